// Shifts an array along its axes, into a shape that may be larger. roll, pad, tile and concatenate
// are such shifts. Each load of the array becomes a fetch at an offset that the kernel computes.
#ifndef GA_LAZY_SHIFT_H
#define GA_LAZY_SHIFT_H
#include "lazy/record.h"

// What lies beyond the ends of an axis, by the names of numpy.pad's modes.
typedef enum {
    GA_EDGE_CONSTANT,
    GA_EDGE_NEAREST, // "edge"
    GA_EDGE_WRAP,
    GA_EDGE_REFLECT,
    GA_EDGE_SYMMETRIC,
} ga_edge;

typedef struct {
    const int64_t *distances; // for each axis, the index that the source's first element moves to
    ga_edge edge;
    ga_value fill;   // the constant. An array broadcasts to the result
    bool skips_fill; // what lies beyond a constant edge will not be used
    // Whether a costly source may stay pending. Otherwise it is stored, as more shifts may follow.
    bool inlines_costly;
} ga_shift;

// The source has elements, and the rank of `spec`. It is cast to the dtype of `spec`.
int ga_record_shift(ga_array *result, const ga_view *spec, ga_array *source, const ga_shift *shift);

#endif
