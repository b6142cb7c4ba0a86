// A reduction runs at once, with its pending operands inlined, unless it is short (nested.h) or
// large (pending_reduction.h).
#ifndef GA_LAZY_REDUCE_H
#define GA_LAZY_REDUCE_H
#include "lazy/reduction.h"

// An output with no values and no initial value is the op's neutral element.
int ga_reduce(ga_array *result, ga_array *source, const ga_reduction *reduction);

// Reduces every axis into an answer. To download that does not wait for work launched since.
int ga_request_total(ga_array *answer, ga_array *source, ga_op op, ga_dtype dtype);
// Both at once.
int ga_reduce_to_host(ga_scalar *result, ga_array *source, ga_op op, ga_dtype dtype);

#endif
