// A reduction along one short axis is recorded like an elementwise op. The launch that needs its
// value then loops over that axis for each of its own elements.
#ifndef GA_LAZY_NESTED_H
#define GA_LAZY_NESTED_H
#include "lazy/reduce.h"

// GA_NESTED_SIZE, except in tests.
extern long long ga_smallest_nested;

// How many ops the reduction counts for if it is nested, or 0 if it had better run at once.
int ga_nested_ops(ga_array *source, const ga_reduction *reduction);
int ga_record_nested(ga_array *result, const ga_view *spec, ga_array *source,
                     const ga_reduction *reduction, int ops);

#endif
