// A spec is a view with no data: the dtype, the shape and the dense strides of an array to be made.
// `order` is NumPy's: 'C', 'F', 'A' or 'K'.
#ifndef GA_BASE_SPEC_H
#define GA_BASE_SPEC_H
#include "base/view.h"

// The spec of an elementwise result. Fails if the views do not broadcast together.
ga_view *ga_common_spec(ga_stack_view *storage, const ga_view *const *views, int count,
                        ga_dtype dtype, char order);
// The spec of a copy.
ga_view *ga_spec_like(ga_stack_view *storage, const ga_view *model, ga_dtype dtype, char order);
// Lays out a spec, which has the model's rank, as a copy of the model would be.
void ga_pack_in_order_of(ga_view *spec, const ga_view *model, char order);

#endif
