#include "program/program.h"

const ga_reducer_info ga_reducers[] = {
#define GA_REDUCER(enumerator, ...) {__VA_ARGS__},
#include "program/reducers.def"
#undef GA_REDUCER
};

int ga_program_weight(const ga_program *program) {
    // weights[i] is that of the instructions before i.
    int weights[GA_MAX_INSTRUCTIONS], weight = 0;
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        weights[i] = weight;
        if (ga_op_is_leaf(step->op)) continue;
        const ga_op op = ga_arithmetic_of(step);
        bool costly = ga_ops[op].flags & GA_COSTLY && op != GA_OP_FETCH;
        weight += (costly ? 20 : 1) * (ga_dtype_in(step->loop, GA_COMPLEXES) ? 4 : 1);
        if (step->op == GA_OP_NESTED)
            weight += (weight - weights[step->args[1]]) * (step->args[2] - 1);
    }
    return weight;
}

bool ga_scatters_atomically(ga_op op, ga_dtype dtype) {
    switch (op) {
    case GA_OP_add: return dtype == GA_BOOL || ga_itemsize(dtype) >= 4;
    case GA_OP_multiply:
    case GA_OP_logical_and:
    case GA_OP_logical_or: return dtype == GA_BOOL;
    case GA_OP_bitwise_and:
    case GA_OP_bitwise_or: return ga_dtype_in(dtype, GA_EXACT);
    case GA_OP_bitwise_xor: return ga_dtype_in(dtype, GA_INTEGERS) && ga_itemsize(dtype) >= 4;
    case GA_OP_maximum:
    case GA_OP_minimum:
    case GA_OP_fmax:
    case GA_OP_fmin: return !ga_dtype_in(dtype, GA_COMPLEXES);
    default: return false;
    }
}
