// Whether two views touch the same bytes. The exact question is NP-hard, so the answer errs
// toward "they may": it proves disjointness only by address range, or by the offsets that each view
// covers within a common period (two columns of a matrix, even and odd elements, real and imag).
#ifndef GA_BASE_OVERLAP_H
#define GA_BASE_OVERLAP_H
#include "base/view.h"

// The bytes from `low` up to, and not including, `high`, as offsets from the view's data.
typedef struct {
    int64_t low, high;
} ga_extent;

ga_extent ga_extent_of(const ga_view *view);
bool ga_may_overlap(const ga_view *a, const ga_view *b);
// Whether two indices may name the same bytes, as in a broadcast.
bool ga_may_overlap_itself(const ga_view *view);
// Whether `source`, broadcast to `target`, has the target's very bytes at every index.
bool ga_same_addresses(const ga_view *source, const ga_view *target);

#endif
