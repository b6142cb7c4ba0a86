// Divides a task's outputs into boxes, which threads compute apart. A box has one index of some
// leading axes, a range of the next, and all of the rest.
#ifndef GA_DEVICE_CPU_BOXES_H
#define GA_DEVICE_CPU_BOXES_H
#include "device/layout.h"

// So many that threads end at about the same time.
enum { GA_PARTS_FOR_A_THREAD = 4 };

typedef struct {
    int axis; // that of the range
    int64_t range, count;
} ga_boxes;

// Each box has at most `size` elements of the shape, and the first has the most.
ga_boxes ga_divide_shape(const int64_t *shape, int ndim, int64_t size);
// Gives where a box starts, and its lengths, along the axes up to that of the range.
void ga_find_box(const ga_boxes *boxes, const int64_t *shape, int64_t box, int64_t *starts,
                 int64_t *lengths);

// Divides the kept axes. A box has few enough outputs for their states to stay in the cache, and
// about `narrowest` or more.
ga_boxes ga_divide_outputs(const ga_layout *layout, int threads, int64_t narrowest);
// The layout of a box: `whole` itself if that is the only one, and otherwise `room`.
const ga_layout *ga_lay_out_box(const ga_layout *whole, const ga_boxes *boxes, int64_t box,
                                ga_layout *room);

// Through integers, since positions count from a null pointer.
static inline char *ga_moved(const char *data, int64_t bytes) {
    return (char *)((int64_t)data + bytes);
}

#endif
