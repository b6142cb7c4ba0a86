// The short way through a store of one element: as a formula, with no lowering.
#ifndef GA_LAZY_ELEMENT_STORE_H
#define GA_LAZY_ELEMENT_STORE_H
#include "lazy/claims.h"
#include "lazy/record.h"

// Whether a formula may read or write it.
static inline bool ga_is_plain_element(const ga_buffer *buffer, const ga_view *view) {
    return buffer->exports == 0 && view->dtype != GA_C128 &&
           ((int64_t)view->data & (ga_itemsize(view->dtype) - 1)) == 0;
}

// Such a store keeps the GIL, and so needs no claim of its own.
static inline bool ga_may_store_element(const ga_buffer *buffer, const ga_view *target) {
    return ga_is_plain_element(buffer, target) && !ga_has_claims() &&
           ga_device_takes_formulas(buffer->device);
}

// The write barrier. Gives how many loads with that mark the write would destroy, or -1 if it might
// disturb another.
int ga_count_lost_loads(const ga_buffer *buffer, const ga_view *target, uint64_t mark);

// The array has no axes. Gives 1 if it has been written, 0 if nothing was done, or -1.
int ga_try_element_store(ga_array *array, ga_value source);

#endif
