#include "device/cpu/boxes.h"

enum { MOST_OUTPUTS = 1 << 14 };

ga_boxes ga_divide_shape(const int64_t *shape, int ndim, int64_t size) {
    int axis = ndim - 1;
    for (; axis > 0 && shape[axis] <= size; axis--) size /= shape[axis];
    const int64_t range = ga_ceil_divide(shape[axis], ga_ceil_divide(shape[axis], size));
    ga_boxes boxes = {axis, range, ga_ceil_divide(shape[axis], range)};
    while (axis > 0) boxes.count *= shape[--axis];
    return boxes;
}

void ga_find_box(const ga_boxes *boxes, const int64_t *shape, int64_t box, int64_t *starts,
                 int64_t *lengths) {
    for (int64_t axis = boxes->axis, range = boxes->range; axis >= 0; axis--, range = 1) {
        const int64_t ranges = ga_ceil_divide(shape[axis], range);
        starts[axis] = box % ranges * range;
        lengths[axis] = ga_min(range, shape[axis] - starts[axis]);
        box /= ranges;
    }
}

static void kept_shape(const ga_layout *layout, int64_t *shape) {
    int axis = 0;
    do shape[axis] = layout->axes[axis].length;
    while (++axis < layout->kept_ndim);
}

ga_boxes ga_divide_outputs(const ga_layout *layout, int threads, int64_t narrowest) {
    if (threads == 1 && layout->kept_size <= MOST_OUTPUTS) return (ga_boxes){.count = 1};
    const int64_t share =
        threads == 1 ? MOST_OUTPUTS : layout->kept_size / threads / GA_PARTS_FOR_A_THREAD;
    int64_t shape[GA_MAX_DIMS + 2];
    kept_shape(layout, shape);
    return ga_divide_shape(shape, layout->kept_ndim,
                           ga_min(ga_max(share, narrowest), MOST_OUTPUTS));
}

const ga_layout *ga_lay_out_box(const ga_layout *whole, const ga_boxes *boxes, int64_t box,
                                ga_layout *room) {
    if (boxes->count == 1) return whole;
    int64_t shape[GA_MAX_DIMS + 2], starts[GA_MAX_DIMS + 2], lengths[GA_MAX_DIMS + 2];
    kept_shape(whole, shape);
    ga_find_box(boxes, shape, box, starts, lengths);
    memcpy(room, whole, offsetof(ga_layout, axes) + whole->ndim * sizeof(ga_axis));
    for (int axis = 0; axis <= boxes->axis; axis++) {
        ga_axis *cut = &room->axes[axis];
        room->kept_size = room->kept_size / cut->length * lengths[axis];
        cut->length = lengths[axis];
        for (int k = 0; k < room->operand_count; k++)
            room->data[k] = ga_moved(room->data[k], starts[axis] * cut->strides[k]);
    }
    return room;
}
