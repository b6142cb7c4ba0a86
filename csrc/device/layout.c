#include "device/layout.h"

static bool continues(const ga_axis *outer, const ga_axis *inner, int operand_count) {
    for (int k = 0; k < operand_count; k++)
        if (outer->strides[k] != inner->strides[k] * inner->length) return false;
    return true;
}

// Appends the task's axes that are in `group`, and gives the product of their lengths.
static int64_t append_group(const ga_task *task, const int *order, uint64_t group,
                            ga_layout *layout) {
    const ga_view *space = task->space;
    const int first = layout->ndim, count = layout->operand_count;
    const bool any_direction =
        task->skeleton == GA_SKELETON_MAP || task->reducer != GA_REDUCE_ORDERED;
    int64_t size = 1;
    for (int i = 0; i < space->ndim; i++) {
        int axis = order[i];
        if (!(group & ga_axis_bit(axis)) || space->shape[axis] == 1) continue;
        ga_axis *added = &layout->axes[layout->ndim];
        added->length = space->shape[axis];
        size *= added->length;
        for (int k = 0; k < count; k++) {
            added->strides[k] =
                ga_broadcast_stride(task->operands[k], space->ndim + ga_is_nested(task, k), axis);
            if (any_direction && space->strides[axis] < 0) {
                // A counter's data is an integer, which may pass zero.
                layout->data[k] =
                    (char *)((int64_t)layout->data[k] + (added->length - 1) * added->strides[k]);
                added->strides[k] = -added->strides[k];
            }
        }
        if (layout->ndim > first && continues(added - 1, added, count)) {
            added[-1].length *= added->length;
            memcpy(added[-1].strides, added->strides, count * sizeof(int64_t));
        } else {
            layout->ndim++;
        }
    }
    if (layout->ndim == first) {
        layout->axes[first].length = 1;
        memset(layout->axes[first].strides, 0, count * sizeof(int64_t));
        layout->ndim++;
    }
    return size;
}

void ga_lay_out(const ga_task *task, ga_layout *layout) {
    const ga_view *space = task->space;
    layout->ndim = 0;
    layout->operand_count = task->input_count + task->output_count;
    for (int k = 0; k < layout->operand_count; k++) layout->data[k] = task->operands[k]->data;

    // A broadcast axis moves through no memory, so it goes outermost.
    ga_stack_view storage;
    ga_view *guide = ga_view_copy(&storage, space);
    for (int axis = 0; axis < guide->ndim; axis++)
        if (guide->strides[axis] == 0 || guide->shape[axis] == 1) guide->strides[axis] = INT64_MAX;
    int order[GA_MAX_DIMS];
    ga_sort_axes(guide, order);

    const uint64_t reduced = task->skeleton == GA_SKELETON_MAP ? 0 : task->reduced_axes;
    layout->kept_size = append_group(task, order, ~reduced, layout);
    layout->kept_ndim = layout->ndim;
    layout->reduced_size =
        task->skeleton == GA_SKELETON_MAP ? 1 : append_group(task, order, reduced, layout);
    layout->reduces_fastest =
        layout->reduced_size > 1 &&
        (layout->kept_size == 1 || reduced & ga_axis_bit(order[space->ndim - 1]));
}
