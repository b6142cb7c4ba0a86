// Finds the integers of a program that are linear in the indices, within a region of its space.
#ifndef GA_DEVICE_CPU_LINEAR_H
#define GA_DEVICE_CPU_LINEAR_H
#include "device/layout.h"

enum { GA_REGION_DIMS = 8 };

// A box within a layout.
typedef struct {
    int64_t starts[GA_REGION_DIMS], lengths[GA_REGION_DIMS];
} ga_region;

// An integer, as a function of the indices within a region.
typedef struct {
    bool known;
    int64_t first, slopes[GA_REGION_DIMS];
} ga_linear;

static inline bool ga_is_constant(const ga_linear *f) {
    for (int axis = 0; axis < GA_REGION_DIMS; axis++)
        if (f->slopes[axis] != 0) return false;
    return f->known;
}

// What is known of a program's registers within a region.
typedef struct {
    const ga_task *task;
    const ga_layout *layout;
    const ga_region *region;
    bool may_cut;
    // Where the region should be cut for more to be known. The axis is -1 if nowhere.
    int cut_axis;
    int64_t cut;
    ga_linear values[GA_MAX_INSTRUCTIONS];
} ga_linear_analysis;

// Takes the first four members. It stops at the first cut that it finds.
void ga_analyse_region(ga_linear_analysis *analysis);
// The address of an operand's elements.
ga_linear ga_linear_address(const ga_linear_analysis *analysis, int operand);

#endif
