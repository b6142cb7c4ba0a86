// What is known of an array's integers without reading them. Indices such as (i + 1) % n,
// clip(k, 0, 9), random draws or the result of argsort are in range whatever the data are, and so
// need no check and no wait.
#ifndef GA_LAZY_RANGES_H
#define GA_LAZY_RANGES_H
#include "lazy/array.h"

// The new buffer is to hold only int64 from 0 to below the length. That stands until its first
// write.
static inline void ga_note_positions(ga_buffer *buffer, int64_t length, bool all_differ) {
    buffer->position_bound = length;
    buffer->positions_differ = all_differ;
}

// Whether the integers are known to be such positions, of which none repeats.
bool ga_are_distinct_positions(const ga_array *integers);

// The least length that the integers are known to lie below, none being negative, or 0. It launches
// nothing, and cannot fail.
int64_t ga_known_bound(const ga_array *integers);

static inline bool ga_is_known_below(const ga_array *integers, int64_t length) {
    const int64_t bound = ga_known_bound(integers);
    return bound > 0 && bound <= length;
}

// Call this before a check that they lie below the length. Where such checks repeat, it measures
// the arrays that the integers come from (contents.h), after which that may be known.
int ga_measure_sources(const ga_array *integers, int64_t length);

#endif
