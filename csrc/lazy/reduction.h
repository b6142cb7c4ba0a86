// The description of a reduction, whether it runs at once (reduce.h) or is nested (nested.h).
#ifndef GA_LAZY_REDUCTION_H
#define GA_LAZY_REDUCTION_H
#include "lazy/record.h"

typedef struct {
    ga_reducer reducer;
    ga_op op;       // for an arg reduction, maximum or minimum; for a variance, add
    ga_dtype dtype; // the values are cast to this first
    uint64_t axes;
    bool keepdims;
    // These two are optional, and only for an op.
    const ga_value *initial; // for an ordered reduction, a scalar of `dtype`
    ga_array *mask;          // of bools, and broadcasts to the source
    ga_memory memory;        // of the result
    // Optional, for an inexact total of at least one value, with no initial one.
    const double *divisor;
    bool may_nest; // the result may be left pending
} ga_reduction;

#endif
