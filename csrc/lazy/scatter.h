// Writes to elements given by byte offsets. The offsets count from the target's first element
// and are not checked here. The target is aligned to its itemsize.
#ifndef GA_LAZY_SCATTER_H
#define GA_LAZY_SCATTER_H
#include "lazy/record.h"

// The offsets, the values and the optional mask broadcast together. `combine` is GA_OP_CAST to
// overwrite, and then any one of the values for a repeated offset wins.
int ga_scatter(ga_array *target, ga_array *offsets, ga_array *values, ga_array *mask,
               ga_op combine);

// Replaces the element at each offset by the value at that index, in order. Equal offsets are
// adjacent. `values` is pending, and `old` is a placeholder in it (a broadcast of one element),
// for which the kernel substitutes the element's current value. That fails if any part of `values`
// has been evaluated, so this returns 0 and does nothing unless the count of launches is still
// `launches`. Otherwise it returns 1.
int ga_fold(ga_array *target, ga_array *offsets, ga_array *values, ga_array *old, int64_t launches);

#endif
