// The plain tasks that a task of GA_SKELETON_STAGES stands for. Its results must have their bits.
#ifndef GA_DEVICE_STAGES_H
#define GA_DEVICE_STAGES_H
#include "device/device.h"
#include "program/stages.h"

// A bit for each operand that has one element for a row.
uint64_t ga_per_row_operands(const ga_task *task);

// Whether its totals are those of nested reductions, and so go in index order.
static inline bool ga_has_short_rows(const ga_task *task) {
    return task->reducer == GA_REDUCE_ORDERED;
}

// The number of the first result that is a total.
static inline int ga_first_total(const ga_task *task) {
    return task->program.result_count - task->total_count;
}

// These read the totals that they need from the task's outputs.
// The reduction that gives the result with that number.
void ga_plain_reduction(const ga_task *task, int result, ga_task *plain);
// The map that gives the results that are no totals. There must be some.
void ga_plain_map(const ga_task *task, ga_task *plain);
// The map that stores one step's value.
void ga_plain_value(const ga_task *task, int step, const ga_view *output, ga_task *plain);
// A reduction whose results are what the totals with those result numbers reduce, and whose outputs
// are theirs.
void ga_plain_summands(const ga_task *task, const uint8_t *results, int count, ga_task *plain);

#endif
