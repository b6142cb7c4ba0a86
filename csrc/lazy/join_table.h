// Joins many stored parts in one launch, which looks up each element's part in a table of
// addresses.
#ifndef GA_LAZY_JOIN_TABLE_H
#define GA_LAZY_JOIN_TABLE_H
#include "lazy/array.h"

// The arguments are ga_join's. Returns 1 if it has made the result, 0 if the parts do not suit a
// table, or -1. It waits for the table's upload.
int ga_gather_parts(ga_array *result, const ga_view *spec, ga_array *const *parts, int64_t count,
                    int axis);

#endif
