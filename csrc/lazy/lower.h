// Turns nodes into a task. A lowering borrows its nodes, so it is invalid after GA_RETRY.
#ifndef GA_LAZY_LOWER_H
#define GA_LAZY_LOWER_H
#include "lazy/rows.h"

enum { GA_MAX_LOWERED = 2 * GA_MAX_INSTRUCTIONS };

typedef struct {
    bool overflowed; // something did not fit, and the task is unusable
    // What to store if it overflowed: the largest op that is an operand of another.
    ga_node *largest_operand;
    ga_node *window;      // that the task holds
    ga_node *unfit;       // a window or a stack that it could not hold, which is to be stored first
    const ga_node *stack; // see ga_lower_by_parts. Otherwise NULL
    ga_nested_view part_space;
    // A row value that it could not hold, and the nested reduction whose body has that, or NULL.
    ga_node *row_value, *around_row_value;
    ga_rows rows;             // see ga_lower_by_rows. Otherwise its space is NULL
    const ga_node *reduction; // the pending reduction that the task is, or NULL
    bool only_lists_nodes;    // its task will not run, so it looks inside any stack
    bool has_bodies;          // of nested reductions, a window or a loop
    int node_count, op_count, postponed_count;
    ga_node *nodes[GA_MAX_LOWERED];
    uint8_t registers[GA_MAX_LOWERED];
    // The nested reduction or the window in whose body each node was lowered, or NULL. A node that
    // is used in several bodies is listed once for each.
    const ga_node *within[GA_MAX_LOWERED], *nesting;
    int body_start;
    ga_nested_view nested_views[GA_MAX_INPUTS + 1];
    ga_task task;
} ga_lowering;

void ga_lowering_start(ga_lowering *lowering, ga_skeleton skeleton, const ga_view *space);
// Has a map, just started, lower the short reductions of these rows as totals (program/stages.h),
// so that later steps may use them at each element. Any other short reduction overflows it. The
// map's space is the rows', or has one element for each.
void ga_lower_by_rows(ga_lowering *lowering, ga_rows rows);

// Starts a map over one part of the stack (stack.h), with a result for each part of the root.
void ga_lower_by_parts(ga_lowering *lowering, ga_node *root, ga_node *stack);
// The first of the task's outputs is for the whole root. This puts its parts in its place.
void ga_bind_parts(ga_lowering *lowering, ga_nested_view rooms[GA_MAX_ARITY]);

// These return the register that holds the value.
int ga_lower(ga_lowering *lowering, ga_node *node);
int ga_emit_cast(ga_lowering *lowering, int source, ga_dtype dtype);
int ga_emit_scalar(ga_lowering *lowering, ga_scalar scalar, ga_dtype dtype);
// A register whose instruction the caller will write.
int ga_emit_placeholder(ga_lowering *lowering);
// `op` is GA_OP_LOAD or GA_OP_POSITION. The view must outlive the lowering.
int ga_emit_input(ga_lowering *lowering, ga_op op, const ga_view *view);
int ga_emit_op(ga_lowering *lowering, ga_op op, ga_dtype loop, const int *operands);

void ga_add_result(ga_lowering *lowering, int result);
// Lowers the node as one more result of a map. If its shape or its size does not fit, or it would
// bring more postponed nodes, changes nothing and returns false.
bool ga_try_result(ga_lowering *lowering, ga_node *node);

static inline bool ga_is_lowered(const ga_lowering *lowering, const ga_node *node) {
    return node->slot < lowering->node_count && lowering->nodes[node->slot] == node;
}

// The first nested reduction among the nodes, or NULL.
ga_node *ga_nested_node(const ga_lowering *lowering);

// A copy that passes no barrier, and so is for new memory. Returns as ga_device_run.
int ga_run_copy(ga_device *device, const ga_view *target, const ga_view *source);

#endif
