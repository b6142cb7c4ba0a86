// Shapes and strides. Strides count bytes unless a name says otherwise.
#ifndef GA_BASE_VIEW_H
#define GA_BASE_VIEW_H
#include "base/errors.h"

#include "base/dtype.h"

enum { GA_MAX_DIMS = 64, GA_INLINE_DIMS = 4 };

// Where an array's elements lie. It owns nothing.
typedef struct {
    char *data;
    ga_dtype dtype;
    int ndim;
    int64_t *shape, *strides;
} ga_view;

// A view with storage for any rank, for use as a local variable.
typedef struct {
    ga_view view;
    int64_t shape[GA_MAX_DIMS], strides[GA_MAX_DIMS];
} ga_stack_view;

// Room for the axes of a long-lived view. Higher ranks go to the heap.
typedef int64_t ga_axis_storage[2 * GA_INLINE_DIMS];

// Copies `source` into a view whose axes are to lie at `shape` and `strides`.
static inline ga_view *ga_view_copy_to(ga_view *view, int64_t *shape, int64_t *strides,
                                       const ga_view *source) {
    const int ndim = source->ndim;
    for (int axis = 0; axis < ndim; axis++) {
        shape[axis] = source->shape[axis];
        strides[axis] = source->strides[axis];
    }
    *view = (ga_view){source->data, source->dtype, ndim, shape, strides};
    return view;
}

// These return the view in `storage`: a 0-d one, or a copy of `source`.
static inline ga_view *ga_view_init(ga_stack_view *storage, char *data, ga_dtype dtype) {
    storage->view = (ga_view){data, dtype, 0, storage->shape, storage->strides};
    return &storage->view;
}

static inline ga_view *ga_view_copy(ga_stack_view *storage, const ga_view *source) {
    return ga_view_copy_to(&storage->view, storage->shape, storage->strides, source);
}

static inline void ga_append_axis(ga_view *view, int64_t length, int64_t stride) {
    view->shape[view->ndim] = length;
    view->strides[view->ndim++] = stride;
}

// Copies `source` into a long-lived view, which ga_view_drop frees.
static inline int ga_view_keep(ga_view *view, ga_axis_storage storage, const ga_view *source) {
    if (source->ndim > GA_INLINE_DIMS) storage = PyMem_Malloc(sizeof(int64_t[2]) * source->ndim);
    if (!storage) return ga_fail_host_memory();
    ga_view_copy_to(view, storage, storage + source->ndim, source);
    return 0;
}

static inline void ga_view_drop(ga_view *view) {
    if (view->ndim > GA_INLINE_DIMS) PyMem_Free(view->shape);
    view->ndim = 0;
}

// Saturates, so that an unchecked shape that is too big cannot wrap round to look empty.
static inline int64_t ga_size(const ga_view *view) {
    int64_t size = 1;
    for (int axis = 0; axis < view->ndim; axis++)
        if (__builtin_mul_overflow(size, view->shape[axis], &size)) size = INT64_MAX;
    return size;
}

static inline int64_t ga_nbytes(const ga_view *view) {
    return ga_size(view) * ga_itemsize(view->dtype);
}

static inline bool ga_same_shape(const ga_view *a, const ga_view *b) {
    if (a->ndim != b->ndim) return false;
    for (int axis = 0; axis < a->ndim; axis++)
        if (a->shape[axis] != b->shape[axis]) return false;
    return true;
}

static inline bool ga_same_elements(const ga_view *a, const ga_view *b) {
    if (a->data != b->data || a->dtype != b->dtype || a->ndim != b->ndim) return false;
    for (int axis = 0; axis < a->ndim; axis++)
        if (a->shape[axis] != b->shape[axis] || a->strides[axis] != b->strides[axis]) return false;
    return true;
}

// The stride along `axis` of a space of rank `ndim` that the view is broadcast to.
static inline int64_t ga_broadcast_stride(const ga_view *view, int ndim, int axis) {
    axis -= ndim - view->ndim;
    return axis < 0 || view->shape[axis] == 1 ? 0 : view->strides[axis];
}

static inline uint64_t ga_axis_bit(int axis) { return (uint64_t)1 << axis; }
static inline uint64_t ga_all_axes(int ndim) { return ndim ? UINT64_MAX >> (64 - ndim) : 0; }
static inline int64_t ga_ceil_divide(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t ga_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t ga_max(int64_t a, int64_t b) { return a > b ? a : b; }

// The product of the lengths of the given axes.
static inline int64_t ga_size_along(const ga_view *view, uint64_t axes) {
    int64_t size = 1;
    for (int axis = 0; axis < view->ndim; axis++)
        if (axes & ga_axis_bit(axis)) size *= view->shape[axis];
    return size;
}

// A ValueError for a negative length, or for more bytes than int64 counts.
int ga_check_shape(const ga_view *view);

// `order` is 'C' or 'F'.
bool ga_is_contiguous(const ga_view *view, char order);
// Whether the elements fill their memory with no gap, in some order of the axes, forward.
bool ga_is_dense(const ga_view *view);
bool ga_is_aligned(const ga_view *view, int64_t alignment);

// Gives the view dense strides. `axes` lists its axes from the slowest to the fastest.
void ga_pack_axes(ga_view *view, const int *axes);
void ga_pack(ga_view *view, char order);
// NumPy's order "K": the axes keep the order that they have in the models' memory.
void ga_pack_like(ga_view *view, const ga_view *const *models, int count);
// Lists the axes from the largest stride to the smallest.
void ga_sort_axes(const ga_view *view, int *axes);

// Broadcasts a stack view's shape with that of `other`. False if they conflict.
bool ga_broadcast_with(ga_view *view, const ga_view *other);
bool ga_broadcasts_to(const ga_view *source, const ga_view *target);

// Sets the strides that give `target` the elements of `source` in C order, if any do.
bool ga_reshape_strides(const ga_view *source, ga_view *target);

PyObject *ga_integer_tuple(const int64_t *values, int count);
// Sets an exception whose format has one %S for each shape, and returns -1.
int ga_fail_shapes(PyObject *error, const char *format, const ga_view *a, const ga_view *b);

#endif
