// Orders a program that holds reductions (GA_OP_REDUCE), all along the same axes. The indices that
// share their totals are a row.
//
// A step either varies along a row, or has one value for it. Stage s computes what the totals of
// earlier stages allow, and ends with its own totals. The last stage has none, and stores.
#ifndef GA_PROGRAM_STAGES_H
#define GA_PROGRAM_STAGES_H
#include "program/program.h"

typedef struct {
    int last_stage, length;
    uint8_t order[GA_MAX_INSTRUCTIONS]; // the steps that results need, each after its operands
    // By register. A step that varies runs as late as it can, and so is held for the least time.
    struct {
        bool listed, varies;
        uint8_t stage, last_use;
    } steps[GA_MAX_INSTRUCTIONS];
} ga_schedule;

// `per_row` has a bit for each operand that has one element for a row.
void ga_schedule_stages(const ga_program *program, uint64_t per_row, ga_schedule *schedule);

// How many of the step's first arguments are registers.
static inline int ga_register_count(const ga_instruction *step) {
    return step->op == GA_OP_REDUCE ? 3 : ga_ops[step->op].arity;
}

static inline ga_reducer ga_reducer_of(const ga_instruction *total) {
    return (ga_reducer)total->args[3];
}
static inline bool ga_total_is_divided(const ga_instruction *total) {
    return total->args[2] != total->args[1];
}

#endif
