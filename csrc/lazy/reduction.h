// The description of a reduction, whether it runs at once (reduce.h), is nested (nested.h) or is
// left pending (pending_reduction.h).
#ifndef GA_LAZY_REDUCTION_H
#define GA_LAZY_REDUCTION_H
#include "lazy/lower.h"
#include "lazy/ranges.h"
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
    bool may_defer; // the result may be left pending
} ga_reduction;

// NumPy too adds float16 in float32, where it can.
static inline ga_dtype ga_running_dtype(const ga_reduction *r) {
    return r->dtype == GA_F16 && r->reducer != GA_REDUCE_ORDERED ? GA_F32 : r->dtype;
}

static inline void ga_note_reduced_positions(ga_buffer *result, const ga_view *space,
                                             const ga_reduction *r) {
    if (ga_finds_position(r->reducer))
        ga_note_positions(result, ga_size_along(space, r->axes), false);
}

// Starts the plain task for it.
void ga_start_reduction(ga_lowering *lowering, const ga_view *space, const ga_reduction *r);
// Casts the source's register to the value that is merged.
int ga_emit_summand(ga_lowering *lowering, int source, const ga_reduction *r);

#endif
