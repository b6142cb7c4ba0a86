// A value of short totals (nested.h) that is broadcast back along their rows, as the length is in
// x / norm(x, axis=1, keepdims=True). Storing it first would take a second pass over the rows.
//
// A GA_OP_ROW_VALUE node stands for it, and has the rows' shape with 1 for their length. Its
// operand may lack that axis. A map that meets one is lowered again by rows (lower.h), so that one
// thread takes a whole row. Any other launch evaluates it first, which stores its operand.
#ifndef GA_LAZY_ROW_VALUES_H
#define GA_LAZY_ROW_VALUES_H
#include "lazy/evaluate.h"

// If *operand is such a value for an op of `spec`, makes `wrapped` its node's array and points
// *operand there.
int ga_wrap_row_value(ga_array **operand, ga_array *wrapped, const ga_view *spec);

// For a lowering that has met a row value. False, with *rows as it was, unless it is of a map that
// could go by that value's rows.
bool ga_rows_for(const ga_lowering *lowering, ga_rows *rows);

// For a launch that has met one. Builds its map again by rows, and returns as the builder does. If
// it cannot, it returns GA_RETRY, and *first, unless it is NULL, must be evaluated before that.
int ga_meet_row_value(ga_launch *launch, ga_task_builder build, void *context, ga_node **first);
static inline int ga_give_up_rows(ga_launch *launch) {
    launch->tried_rows = true;
    return GA_RETRY;
}
// Makes a finished map by rows a task of stages. `rooms` is for its outputs' views.
void ga_bind_rows(ga_lowering *lowering, ga_nested_view rooms[GA_MAX_RESULTS]);

// The node's operand has been stored, and the node becomes a copy of that.
int ga_finish_row_value(ga_node *node);

#endif
