// concatenate and stack. A few parts stay pending, as a choice among their shifted values.
// Otherwise the parts are computed straight into the result, in as few launches as their shapes
// allow.
#ifndef GA_LAZY_JOIN_H
#define GA_LAZY_JOIN_H
#include "lazy/array.h"

// The parts have elements, the rank of `spec`, and its shape except along the axis. There is at
// least one. They are cast to the dtype of `spec`.
int ga_join(ga_array *result, const ga_view *spec, ga_array *const *parts, int64_t count, int axis);
// The same for parts that cover the result from these byte offsets, and that are stored at once.
int ga_assemble(ga_array *result, const ga_view *spec, ga_array *const *parts,
                const int64_t *offsets, int64_t count);

#endif
