// The array. It either has memory or is pending: it holds a node that
// says how to compute it, or it is a view of an array that does. An array must not be moved in
// memory, since its node and its views point back at it.
#ifndef GA_LAZY_ARRAY_H
#define GA_LAZY_ARRAY_H
#include "lazy/buffer.h"

enum {
    GA_READ_ONLY = 1,
    GA_STANDS_FOR_SCALAR = 2,   // NumPy would have given a scalar
    GA_TRANSIENT = 4,           // an intermediate of one call, never stored for later use
    GA_SEALED = 8,              // read-only for good: a write or a resize could crash
    GA_NOT_A_SIBLING = 16,      // is not stored just because a launch for another array could
    GA_DRAFT = 32,              // has a term in place of a node; see drafts.h
    GA_STANDS_FOR_NUMBER = 128, // that scalar would have been Python's, and so is weak
};

// A zeroed array may be cleared. Functions that make an array expect it to be zeroed.
typedef struct ga_array {
    ga_view view; // a pending array has no data yet, but its strides are final
    ga_device *device;
    ga_buffer *buffer;
    // If pending, a strong reference to its op. Otherwise a weak one to a load of it, or NULL.
    struct ga_node *node;
    // A pending view has no node, and its `data` is a byte offset into this array, which must
    // outlive it. When the base is stored, each of its `views` becomes an ordinary one.
    struct ga_array *base;
    ga_link *views, view_link;
    struct ga_array *owner; // the array that a view keeps alive as its `base` in Python, or NULL
    const PyObject *object; // the Python object that it is part of, if any
    unsigned flags;
    int term; // of a draft
    // See value_cache.h.
    uint64_t replacements;
    struct {
        uint64_t version;
        union {
            int64_t true_count, index_bound;
        };
        // For an index array that has been stored through: the length of that axis, and whether two
        // of the indices name one element of it.
        int64_t stored_length;
        enum { GA_REPEATS_UNKNOWN, GA_NO_REPEATS, GA_REPEATS } repeats;
    } cache;
    ga_axis_storage axes;
} ga_array;

// As good as zeroing it, and quicker.
static inline void ga_array_init(ga_array *array, unsigned flags) {
    array->view = (ga_view){0};
    array->device = NULL;
    array->buffer = NULL;
    array->node = NULL;
    array->base = NULL;
    array->views = NULL;
    array->owner = NULL;
    array->object = NULL;
    array->flags = flags;
    array->replacements = array->cache.version = 0;
}

static inline bool ga_is_pending(const ga_array *array) { return !array->buffer; }

// The op that must be evaluated to give the array memory, or NULL if it has some.
static inline struct ga_node *ga_pending_op(const ga_array *array) {
    return array->base ? array->base->node : array->buffer ? NULL : array->node;
}

// False only if the arrays share no byte, and never will.
bool ga_arrays_may_overlap(const ga_array *a, const ga_array *b);

// `spec` gives the dtype, the shape and dense strides. The memory is not cleared.
int ga_array_new(ga_array *array, ga_device *device, const ga_view *spec, ga_memory memory);
int ga_new_vector(ga_array *vector, ga_device *device, ga_dtype dtype, int64_t length);
// `view` lies within the source's memory. If the source is pending, so is the view.
int ga_array_view(ga_array *array, const ga_array *source, const ga_view *view);
void ga_array_clear(ga_array *array);

#endif
