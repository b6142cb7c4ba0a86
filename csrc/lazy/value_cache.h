// Caches what a wait for the device has shown about an array's values: a mask's count of true
// elements, or a length that bounds all of an index array's entries. An entry holds until the next
// write, so a mask or an index array that is used again needs no second wait.
#ifndef GA_LAZY_VALUE_CACHE_H
#define GA_LAZY_VALUE_CACHE_H
#include "lazy/array.h"

// Grows with each write. Read it before the work whose result is to be cached.
static inline uint64_t ga_version(const ga_array *array) {
    return 1 + array->replacements + (array->buffer ? array->buffer->writes : 0);
}

// Call this before the array's values change in any way but a write to its buffer.
static inline void ga_note_replacement(ga_array *array) { array->replacements = ga_version(array); }

// Nothing is cached for exported memory, which outside code may write unseen.
static inline void ga_cache_value(ga_array *array, uint64_t version, int64_t value) {
    if (array->buffer && array->buffer->exports > 0) return;
    if (array->cache.version != version) array->cache.stored_length = 0;
    array->cache.version = version;
    array->cache.true_count = value;
}

static inline bool ga_has_cached_value(const ga_array *array) {
    return array->cache.version == ga_version(array);
}

#endif
