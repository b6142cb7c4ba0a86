#include "program/program.h"

const ga_reducer_info ga_reducers[] = {
#define GA_REDUCER(enumerator, ...) {__VA_ARGS__},
#include "program/reducers.def"
#undef GA_REDUCER
};

// A loop is not worth unrolling.
enum { LOOP_WEIGHT = 512 };

bool ga_has_op_flagged(const ga_program *program, unsigned flags) {
    for (int i = 0; i < program->length; i++)
        if (ga_ops[program->code[i].op].flags & flags) return true;
    return false;
}

bool ga_has_loop(const ga_program *program) {
    for (int i = 0; i < program->length; i++)
        if (program->code[i].op == GA_OP_LOOP) return true;
    return false;
}

static int depth_change(const ga_instruction *step) {
    return (step->op == GA_OP_LOOP) - (step->op == GA_OP_REPEAT);
}

int ga_loop_start(const ga_program *program, int i) {
    for (int depth = 1; depth > 0;) depth -= depth_change(&program->code[--i]);
    return i;
}

int ga_loop_end(const ga_program *program, int i) {
    for (int depth = 1; depth > 0;) depth += depth_change(&program->code[++i]);
    return i;
}

void ga_find_last_uses(const ga_program *program, uint8_t *last_use) {
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        last_use[i] = i;
        for (int k = 0; k < ga_ops[step->op].arity; k++) last_use[step->args[k]] = i;
        // The next iteration needs what this one took from outside.
        const int start = step->op == GA_OP_REPEAT ? ga_loop_start(program, i) : 0;
        for (int r = 0; r < start; r++)
            if (last_use[r] > start) last_use[r] = i;
    }
    for (int i = 0; i < program->result_count; i++)
        last_use[program->results[i]] = GA_LIVE_TO_THE_END;
}

int ga_program_weight(const ga_program *program) {
    // weights[i] is that of the instructions before i.
    int weights[GA_MAX_INSTRUCTIONS], weight = 0;
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        weights[i] = weight;
        if (ga_op_is_leaf(step->op)) continue;
        if (step->op == GA_OP_LOOP) weight += LOOP_WEIGHT;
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
