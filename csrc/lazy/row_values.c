#include "lazy/row_values.h"

// Whether each row meets its own element of `kept` when the operand is broadcast along them.
static bool meets_own_rows(const ga_view *operand, const ga_view *kept) {
    if (operand->data || operand->dtype != kept->dtype) return false;
    for (int axis = 0; axis < kept->ndim; axis++)
        if (ga_broadcast_stride(operand, kept->ndim, axis) !=
            ga_broadcast_stride(kept, kept->ndim, axis))
            return false;
    return true;
}

int ga_wrap_row_value(ga_array **operand, ga_array *wrapped, const ga_view *spec) {
    ga_node *value = ga_pending_op(*operand);
    const ga_node *total = value ? ga_find_held(value, GA_OP_NESTED) : NULL;
    if (!total) return 0;
    const ga_rows rows = ga_rows_of(total);
    // An op on the totals alone needs the node only to see them with their axis put back.
    const bool adds_axis = value->view.ndim < spec->ndim && ga_has_one_for_each_row(spec, rows);
    if (!ga_has_one_for_each_row(&value->view, rows) ||
        !(ga_same_shape(spec, rows.space) || adds_axis))
        return 0;
    ga_nested_view room;
    const ga_view *kept = ga_with_row_axis(&value->view, rows, &room);
    if (!meets_own_rows(&(*operand)->view, kept)) return 0;
    ga_node *node = ga_node_new(GA_OP_ROW_VALUE, kept->dtype, kept);
    if (!node) return -1;
    node->axis = rows.axis;
    ga_node_set_operands(node, (ga_node *[]){ga_node_retain(value)}, 0);
    wrapped->flags = GA_TRANSIENT;
    wrapped->device = (*operand)->device;
    ga_node_hold(wrapped, node);
    *operand = wrapped;
    return ga_view_keep(&wrapped->view, wrapped->axes, kept);
}

bool ga_rows_for(const ga_lowering *lowering, ga_rows *rows) {
    const ga_task *task = &lowering->task;
    ga_node *around = lowering->around_row_value;
    const ga_node *total = ga_find_held(around ? around : lowering->row_value, GA_OP_NESTED);
    if (task->skeleton != GA_SKELETON_MAP || !total) return false;
    const ga_rows own = ga_rows_of(total);
    if (!ga_same_shape(task->space, own.space) && !ga_has_one_for_each_row(task->space, own))
        return false;
    *rows = own;
    return true;
}

int ga_meet_row_value(ga_launch *launch, ga_task_builder build, void *context, ga_node **first) {
    const ga_lowering *lowering = &launch->lowering;
    *first = NULL;
    if (!launch->tried_rows && ga_rows_for(lowering, &launch->rows)) {
        const int status = ga_build_afresh(launch, build, context);
        launch->rows.space = NULL;
        const bool failed = status == 0 && (lowering->overflowed || lowering->has_bodies);
        return failed ? ga_give_up_rows(launch) : status;
    }
    // The outermost value's own launch may go by rows. The innermost has no need to.
    ga_node *value = lowering->row_value;
    if (lowering->task.skeleton != GA_SKELETON_MAP && lowering->around_row_value)
        value = lowering->around_row_value;
    for (ga_node *inner;
         launch->tried_rows && (inner = ga_find_held(value->uses[0].operand, GA_OP_ROW_VALUE));)
        value = inner;
    *first = value;
    return GA_RETRY;
}

void ga_bind_rows(ga_lowering *lowering, ga_nested_view rooms[GA_MAX_RESULTS]) {
    ga_task *task = &lowering->task;
    const ga_view **outputs = task->operands + task->input_count;
    for (int i = 0; i < task->output_count; i++)
        outputs[i] = ga_with_row_axis(outputs[i], lowering->rows, &rooms[i]);
    if (!ga_same_shape(task->space, lowering->rows.space)) task->space = lowering->rows.space;
    task->skeleton = GA_SKELETON_STAGES;
    task->reduced_axes = ga_axis_bit(lowering->rows.axis);
    task->reducer = GA_REDUCE_ORDERED;
    task->combine = GA_OP_CAST;
}

int ga_finish_row_value(ga_node *node) {
    const ga_node *stored = node->uses[0].operand;
    ga_nested_view room;
    ga_node *load = ga_node_like_leaf(
        stored, ga_with_row_axis(&stored->view, (ga_rows){&node->view, node->axis}, &room));
    if (!load) return -1;
    ga_node_become_copy(node, load);
    return 0;
}
