// NumPy starts a reduction from its `initial` value, while ga_reduce joins that to the total.
// The two differ where the total overflows or is rounded, and where a mask selects nothing.
#ifndef GA_LAZY_INITIAL_H
#define GA_LAZY_INITIAL_H
#include "lazy/reduce.h"

// ga_reduce, with NumPy's result in those cases too.
int ga_reduce_with_initial(ga_array *result, ga_array *source, const ga_reduction *r);

#endif
