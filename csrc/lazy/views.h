// Reads a view of a pending array without storing that array: (x * 2)[1:] is x[1:] * 2.
#ifndef GA_LAZY_VIEWS_H
#define GA_LAZY_VIEWS_H
#include "lazy/array.h"

// If *array is a pending view, makes it an array of the same values that is not. Either its base is
// evaluated, or *array becomes `pushed`: a transient with a graph of its own. The caller clears
// `pushed`, which comes in zeroed. *array may be NULL. May run other threads.
int ga_push_down_view(ga_array **array, ga_array *pushed);

#endif
