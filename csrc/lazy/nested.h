// A reduction along one short axis is recorded like an elementwise op. The launch that needs its
// value then loops over that axis for each of its own elements.
#ifndef GA_LAZY_NESTED_H
#define GA_LAZY_NESTED_H
#include "lazy/reduction.h"

// GA_NESTED_SIZE, except in tests.
extern long long ga_smallest_nested;

// Whether its shape and dtypes allow nesting. A pending source may still rule it out.
bool ga_is_short_reduction(const ga_view *space, const ga_reduction *reduction);
// How many ops the reduction counts as towards GA_GRAPH_OPS, or 0 if it should not be nested.
int ga_nested_ops(ga_array *source, const ga_reduction *reduction);
int ga_record_nested(ga_array *result, const ga_view *spec, ga_array *source,
                     const ga_reduction *reduction, int ops);

#endif
