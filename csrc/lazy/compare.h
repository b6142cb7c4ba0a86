// Recognises equal values from their graphs, as in the two masks of x[x > 0] = f(x[x > 0]).
#ifndef GA_LAZY_COMPARE_H
#define GA_LAZY_COMPARE_H
#include "lazy/array.h"

// True only if the arrays are certain to be equal now. Neither is a pending view.
bool ga_known_equal(const ga_array *a, const ga_array *b);

#endif
