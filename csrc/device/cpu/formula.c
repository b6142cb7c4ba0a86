#include "device/cpu/cpu.h"

#include "device/cpu/gil.h"
#include "device/cpu/numpy_loops.h"
#include "program/loops.h"

bool ga_cpu_takes_formulas(const ga_device *device) { return !ga_cpu_is_locked(); }

int ga_cpu_run_formula(ga_device *device, const ga_formula *formula) {
    // Values that touched would send some of NumPy's loops down their path for overlaps.
    ga_scalar values[GA_MAX_TERMS];
    for (int i = 0; i < formula->count; i++) {
        const ga_term *term = &formula->terms[i];
        const void *operands[GA_MAX_ARITY] = {&values[term->args[0]], &values[term->args[1]]};
        const ga_instruction step = {term->op, term->dtype, term->loop};
        if (term->op == GA_OP_SCALAR) values[i].integer = term->bits;
        else if (term->op == GA_OP_LOAD)
            memcpy(&values[i], term->address, ga_itemsize(term->dtype));
        else if (term->op == GA_OP_CAST)
            ga_cast_loop(term->loop, term->dtype)(&values[i], operands, 1);
        else if (!ga_run_numpy_loop(&step, &values[i], operands, 1, true))
            ga_op_loop(term->op, term->loop)(&values[i], operands, 1);
    }
    const int last = formula->count - 1;
    memcpy(formula->target, &values[last], ga_itemsize(formula->terms[last].dtype));
    return 0;
}
