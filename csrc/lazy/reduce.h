// Reductions run at once, with their pending operands inlined. nested.h has the exception.
#ifndef GA_LAZY_REDUCE_H
#define GA_LAZY_REDUCE_H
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

// With no value and no initial one, an output is the op's neutral element.
int ga_reduce(ga_array *result, ga_array *source, const ga_reduction *reduction);

// The product of the lengths of the given axes.
int64_t ga_size_along(const ga_view *view, uint64_t axes);
// Reduces every axis, and waits for the answer.
int ga_reduce_to_host(ga_scalar *result, ga_array *source, ga_op op, ga_dtype dtype);

#endif
