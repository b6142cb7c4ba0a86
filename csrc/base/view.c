#include "base/view.h"

int ga_check_shape(const ga_view *view) {
    int64_t nbytes = ga_itemsize(view->dtype);
    for (int axis = 0; axis < view->ndim; axis++) {
        if (view->shape[axis] < 0)
            return ga_fail_shapes(PyExc_ValueError, "negative dimensions are not allowed: %S", view,
                                  view);
        if (__builtin_mul_overflow(nbytes, ga_max(view->shape[axis], 1), &nbytes))
            return ga_fail_shapes(PyExc_ValueError, "array is too big: shape %S", view, view);
    }
    return 0;
}

static void natural_axes(int ndim, char order, int *axes) {
    for (int i = 0; i < ndim; i++) axes[i] = order == 'F' ? ndim - 1 - i : i;
}

static bool is_packed(const ga_view *view, const int *axes) {
    int64_t expected = ga_itemsize(view->dtype);
    for (int i = view->ndim; i-- > 0;) {
        int64_t length = view->shape[axes[i]];
        if (length != 1 && view->strides[axes[i]] != expected) return ga_size(view) == 0;
        expected *= length;
    }
    return true;
}

bool ga_is_contiguous(const ga_view *view, char order) {
    int axes[GA_MAX_DIMS];
    natural_axes(view->ndim, order, axes);
    return is_packed(view, axes);
}

bool ga_is_dense(const ga_view *view) {
    int axes[GA_MAX_DIMS];
    ga_sort_axes(view, axes);
    return is_packed(view, axes);
}

bool ga_is_aligned(const ga_view *view, int64_t alignment) {
    int64_t bits = (int64_t)view->data;
    for (int axis = 0; axis < view->ndim; axis++)
        if (view->shape[axis] > 1) bits |= view->strides[axis];
    return (bits & (alignment - 1)) == 0 || ga_size(view) == 0;
}

void ga_pack_axes(ga_view *view, const int *axes) {
    // Unsigned, since a shape is checked only when an array takes it.
    uint64_t stride = ga_itemsize(view->dtype);
    for (int axis = 0; axis < view->ndim; axis++)
        if (view->shape[axis] == 0) stride = 0;
    for (int i = view->ndim; i-- > 0;) {
        view->strides[axes[i]] = (int64_t)stride;
        stride *= view->shape[axes[i]];
    }
}

void ga_pack(ga_view *view, char order) {
    if (view->ndim == 1) view->strides[0] = view->shape[0] ? ga_itemsize(view->dtype) : 0;
    if (view->ndim < 2) return;
    int axes[GA_MAX_DIMS];
    natural_axes(view->ndim, order, axes);
    ga_pack_axes(view, axes);
}

void ga_sort_axes(const ga_view *view, int *axes) {
    for (int axis = 0; axis < view->ndim; axis++) {
        int at = axis;
        for (; at > 0 && llabs(view->strides[axes[at - 1]]) < llabs(view->strides[axis]); at--)
            axes[at] = axes[at - 1];
        axes[at] = axis;
    }
}

typedef enum { NO_OPINION, FASTER, NOT_FASTER } verdict;

// A model that is broadcast along either axis has no opinion. Where models disagree, C order wins.
static verdict compare_axes(const ga_view *const *models, int count, int ndim, int a, int b) {
    verdict result = NO_OPINION;
    for (int i = 0; i < count; i++) {
        int64_t along_a = llabs(ga_broadcast_stride(models[i], ndim, a));
        int64_t along_b = llabs(ga_broadcast_stride(models[i], ndim, b));
        if (along_a == 0 || along_b == 0) continue;
        if (along_a >= along_b) return NOT_FASTER;
        result = FASTER;
    }
    return result;
}

void ga_pack_like(ga_view *view, const ga_view *const *models, int count) {
    int axes[GA_MAX_DIMS], ndim = view->ndim;
    for (int axis = ndim - 1; axis >= 0; axis--) {
        int slot = axis;
        for (int at = axis + 1; at < ndim; at++) {
            verdict said = compare_axes(models, count, ndim, axis, axes[at]);
            if (said == NOT_FASTER) break;
            if (said == FASTER) slot = at;
        }
        for (int at = axis; at < slot; at++) axes[at] = axes[at + 1];
        axes[slot] = axis;
    }
    ga_pack_axes(view, axes);
}

bool ga_broadcast_with(ga_view *view, const ga_view *other) {
    int added = other->ndim - view->ndim;
    if (added > 0) {
        for (int axis = other->ndim - 1; axis >= 0; axis--)
            view->shape[axis] = axis < added ? 1 : view->shape[axis - added];
        view->ndim = other->ndim;
    }
    int64_t *tail = view->shape + (view->ndim - other->ndim);
    for (int axis = 0; axis < other->ndim; axis++) {
        if (tail[axis] == 1) tail[axis] = other->shape[axis];
        else if (other->shape[axis] != 1 && other->shape[axis] != tail[axis]) return false;
    }
    return true;
}

bool ga_broadcasts_to(const ga_view *source, const ga_view *target) {
    int added = target->ndim - source->ndim;
    if (added < 0) return false;
    for (int axis = 0; axis < source->ndim; axis++)
        if (source->shape[axis] != 1 && source->shape[axis] != target->shape[axis + added])
            return false;
    return true;
}

bool ga_reshape_strides(const ga_view *source, ga_view *target) {
    if (ga_size(source) == 0) {
        ga_pack(target, 'C');
        return true;
    }
    // From the fastest axis outward, each new axis is cut from a run of evenly spaced elements.
    int from = source->ndim - 1;
    int64_t run = 1, stride = ga_itemsize(source->dtype);
    for (int axis = target->ndim - 1; axis >= 0; axis--) {
        int64_t length = target->shape[axis];
        for (; run % length != 0; from--) {
            if (source->shape[from] == 1) continue;
            if (run == 1) stride = source->strides[from];
            else if (source->strides[from] != stride * run) return false;
            run *= source->shape[from];
        }
        target->strides[axis] = stride;
        stride *= length;
        run /= length;
    }
    return true;
}

PyObject *ga_integer_tuple(const int64_t *values, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(values[i]);
        if (item) PyTuple_SET_ITEM(tuple, i, item);
        else Py_CLEAR(tuple);
    }
    return tuple;
}

int ga_fail_shapes(PyObject *error, const char *format, const ga_view *a, const ga_view *b) {
    PyObject *first = ga_integer_tuple(a->shape, a->ndim);
    PyObject *second = first ? ga_integer_tuple(b->shape, b->ndim) : NULL;
    if (second) PyErr_Format(error, format, first, second);
    Py_XDECREF(first);
    Py_XDECREF(second);
    return -1;
}
