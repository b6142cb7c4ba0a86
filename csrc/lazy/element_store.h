// The short way through a store of one element, as in v[i] = 0.5 * (v[i - 1] + w[i]).
#ifndef GA_LAZY_ELEMENT_STORE_H
#define GA_LAZY_ELEMENT_STORE_H
#include "lazy/record.h"

// The target has no axes, and lies in the buffer, if that is not NULL. Gives 1 if it has been
// written, 0 if nothing was done, or -1. Keeps the GIL, and so needs no claim.
int ga_try_element_store(ga_buffer *buffer, const ga_view *target, ga_value source);

#endif
