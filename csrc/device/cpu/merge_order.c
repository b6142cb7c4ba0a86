#include "device/cpu/merge_order.h"

#include "device/cpu/interpreter.h"

// A slab of fewer values is not worth its own calls.
enum { SMALLEST_SLAB = 256 };

// Whether the positions, which are the last input, count up from 0 along the walk of a row.
static bool positions_follow_walk(const ga_task *task, const ga_layout *layout) {
    const int positions = task->input_count - 1;
    int64_t step = 1;
    for (int i = layout->ndim - 1; i >= layout->kept_ndim; step *= layout->axes[i--].length)
        if (layout->axes[i].strides[positions] != step) return false;
    return true;
}

// The layout that the task would have if its one input were the stored operand.
static void lay_out_as_stored(const ga_task *task, ga_layout *stored) {
    ga_task bare;
    memcpy(&bare, task, offsetof(ga_task, scalars));
    bare.operands[0] = task->space;
    bare.input_count = 1;
    bare.output_count = 0;
    bare.positions = bare.nested = 0;
    ga_lay_out(&bare, stored);
}

// Pieces end where the stored operand's long rows do, so that it is read in place.
static int64_t choose_segment(const ga_task *task, int64_t reduced_size) {
    if (reduced_size <= GA_SHORT_ROW || __builtin_popcountll(task->reduced_axes) == 1)
        return reduced_size;
    ga_layout stored;
    lay_out_as_stored(task, &stored);
    const int64_t row = stored.axes[stored.ndim - 1].length;
    return row < GA_SHORT_ROW ? reduced_size : row;
}

// A slab spans the kept axes that lie within the reduced ones in memory.
static int64_t choose_slab_width(const ga_task *task) {
    ga_layout stored;
    lay_out_as_stored(task, &stored);
    const int64_t reduced_stride = stored.axes[stored.kept_ndim].strides[0];
    int first = stored.kept_ndim - 1;
    int64_t width = stored.axes[first].length;
    while (first > 0 && (width * stored.reduced_size < SMALLEST_SLAB ||
                         stored.axes[first - 1].strides[0] < reduced_stride))
        width *= stored.axes[--first].length;
    return width;
}

// Gives the number of last kept axes that span `width` columns. An axis that the program's inputs
// let merge across that boundary is split again.
static int split_at_slab(ga_layout *layout, int64_t width) {
    int first = layout->kept_ndim - 1;
    for (; layout->axes[first].length < width; first--) width /= layout->axes[first].length;
    const int slab_ndim = layout->kept_ndim - first;
    ga_axis *outer = &layout->axes[first];
    if (outer->length == width) return slab_ndim;
    memmove(outer + 1, outer, (layout->ndim - first) * sizeof *outer);
    outer[1].length = width;
    outer->length /= width;
    for (int k = 0; k < layout->operand_count; k++) outer->strides[k] *= width;
    layout->ndim++;
    layout->kept_ndim++;
    return slab_ndim;
}

ga_merge_order ga_choose_merge_order(const ga_task *task, ga_layout *layout) {
    const int64_t row = layout->reduced_size;
    const bool finds = ga_finds_position(task->reducer);
    ga_merge_order order = {.lanes = 1, .pieces = 1};
    order.implicit_positions = finds && positions_follow_walk(task, layout);
    order.by_rows = task->reducer == GA_REDUCE_ORDERED ||
                    (layout->reduces_fastest && (!finds || order.implicit_positions));
    if (order.by_rows) {
        order.segment = choose_segment(task, row);
        if (task->reducer != GA_REDUCE_ORDERED)
            order.pieces = row / order.segment * ga_ceil_divide(order.segment, GA_BLOCK);
    } else {
        const int64_t width = choose_slab_width(task);
        order.slab_ndim = split_at_slab(layout, width);
        order.lanes = ga_max(1, ga_min(GA_BLOCK / width, row));
        // The last piece takes in a rest that would not reach every lane.
        order.pieces = (row - order.lanes) / (order.lanes * GA_COLUMN_PIECE) + 1;
    }
    return order;
}

int64_t ga_slab_width(const ga_merge_order *order, const ga_layout *layout) {
    int64_t width = 1;
    for (int i = 1; i <= order->slab_ndim; i++) width *= layout->axes[layout->kept_ndim - i].length;
    return width;
}

int64_t ga_piece_start(const ga_merge_order *order, const ga_layout *layout, int64_t piece) {
    const int64_t width = ga_slab_width(order, layout);
    if (piece >= order->pieces) return layout->reduced_size * width;
    if (!order->by_rows) return piece * GA_COLUMN_PIECE * order->lanes * width;
    const int64_t in_segment = ga_ceil_divide(order->segment, GA_BLOCK);
    return piece / in_segment * order->segment + piece % in_segment * GA_BLOCK;
}
