// Steps through a layout's space, and moves packed blocks to and from the elements that it passes.
#ifndef GA_DEVICE_CPU_WALK_H
#define GA_DEVICE_CPU_WALK_H
#include "device/layout.h"

// An index in a row-major walk over some axes.
typedef struct {
    int ndim;
    const ga_axis *axes[GA_MAX_DIMS + 2];
    int64_t index[GA_MAX_DIMS + 2];
} ga_walk;

// Starts a walk of the layout's first `ndim` axes. The last `inner_ndim` kept axes go fastest.
void ga_walk_start(ga_walk *walk, const ga_layout *layout, int ndim, int inner_ndim);
void ga_walk_advance(ga_walk *walk, int64_t count);
// The byte offset of an operand at the walk's index.
int64_t ga_walk_offset(const ga_walk *walk, int operand);
// Copies packed values to the operand's next `count` elements. The walk stays where it is.
void ga_walk_store(const ga_walk *walk, const ga_layout *layout, int operand, int itemsize,
                   const void *values, int count);
// The other way, from `shift` bytes further on.
void ga_walk_load(const ga_walk *walk, const ga_layout *layout, int operand, int64_t shift,
                  int itemsize, void *values, int count);
// Gives the next `count` addresses of an operand that holds positions.
void ga_walk_count(const ga_walk *walk, const ga_layout *layout, int operand, int64_t shift,
                   void *positions, int count);

void ga_repeat_element(char *to, const void *element, int itemsize, int count);

// With the size known in each branch, this is a move rather than a call.
static inline void ga_copy_element(void *to, const void *from, size_t size) {
    switch (size) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    case 8: memcpy(to, from, 8); break;
    default: memcpy(to, from, GA_MAX_ITEMSIZE);
    }
}

#endif
