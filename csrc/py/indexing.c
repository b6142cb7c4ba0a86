// Basic indexing, which makes views, and the scalar guard. The commonest index arrays and masks
// are handled in C too, and the rest go to a hook.
#include "py/operands.h"

#include "base/counters.h"
#include "base/hooks.h"
#include "base/integers.h"
#include "base/settings.h"
#include "lazy/transfer.h"
#include "py/masks.h"
#include "py/narrowing.h"
#include "py/offsets.h"

typedef enum { INTEGER, DEVICE_INTEGER, SLICE, NEW_AXIS, ELLIPSIS, ADVANCED } entry_kind;

typedef struct {
    ga_stack_view storage;
    int64_t offset;
    bool advanced;
    bool one_element; // integers for all the axes
    bool guarded;     // and they are all on the host
    bool copies;      // NumPy copies for a 0-d array as an index
} subscript;

static entry_kind kind_of(PyObject *entry) {
    if (PySlice_Check(entry)) return SLICE;
    if (PyLong_CheckExact(entry)) return INTEGER;
    if (entry == Py_None) return NEW_AXIS;
    if (entry == Py_Ellipsis) return ELLIPSIS;
    if (ga_is_ndarray(entry)) {
        const ga_view *view = &ga_array_of(entry)->view;
        return view->ndim == 0 && ga_dtype_in(view->dtype, GA_INTEGERS) ? DEVICE_INTEGER : ADVANCED;
    }
    if (PyArray_Check(entry))
        return PyArray_NDIM((PyArrayObject *)entry) == 0 &&
                       PyArray_ISINTEGER((PyArrayObject *)entry)
                   ? INTEGER
                   : ADVANCED;
    // Other libraries' arrays have __index__ too.
    return PyIndex_Check(entry) && !PyBool_Check(entry) && !PyArray_IsScalar(entry, Bool) &&
                   !PySequence_Check(entry) &&
                   (!PyMapping_Check(entry) || PyArray_IsScalar(entry, Integer))
               ? INTEGER
               : ADVANCED;
}

static int take_integer(subscript *s, const ga_view *source, int axis, PyObject *entry) {
    const int64_t length = source->shape[axis], index = PyNumber_AsSsize_t(entry, PyExc_IndexError);
    if (index == -1 && PyErr_Occurred()) return -1;
    if (index < -length || index >= length)
        return ga_fail(PyExc_IndexError, "index %lld is out of bounds for axis %d with size %lld",
                       (long long)index, axis, (long long)length);
    s->offset += (index < 0 ? index + length : index) * source->strides[axis];
    s->copies |= ga_is_ndarray(entry) ? !(ga_array_of(entry)->flags & GA_STANDS_FOR_SCALAR)
                                      : !PyLong_Check(entry) && PyArray_Check(entry);
    return 0;
}

static int take_slice(subscript *s, const ga_view *source, int axis, PyObject *entry) {
    Py_ssize_t start, stop, step;
    if (PySlice_Unpack(entry, &start, &stop, &step) < 0) return -1;
    Py_ssize_t length = PySlice_AdjustIndices(source->shape[axis], &start, &stop, step);
    if (length > 0) s->offset += start * source->strides[axis];
    int64_t stride;
    if (length == 0 || __builtin_mul_overflow(source->strides[axis], step, &stride))
        stride = source->strides[axis];
    ga_append_axis(&s->storage.view, length, stride);
    return 0;
}

static int select_from(const ga_view *source, PyObject *index, subscript *s) {
    const bool several = PyTuple_Check(index);
    PyObject *const *entries = several ? &PyTuple_GET_ITEM(index, 0) : &index;
    const Py_ssize_t count = several ? PyTuple_GET_SIZE(index) : 1;
    Py_ssize_t counts[ADVANCED + 1] = {0};
    for (Py_ssize_t i = 0; i < count; i++) counts[kind_of(entries[i])]++;
    const Py_ssize_t integers = counts[INTEGER] + counts[DEVICE_INTEGER],
                     used = integers + counts[SLICE];
    s->advanced = counts[ADVANCED] > 0;
    if (s->advanced) return 0;
    if (counts[ELLIPSIS] > 1)
        return ga_fail(PyExc_IndexError, "an index can only have a single ellipsis ('...')");
    if (used > source->ndim)
        return ga_fail(PyExc_IndexError,
                       "too many indices for array: array is %d-dimensional, but %zd were indexed",
                       source->ndim, used);
    if (source->ndim - integers + counts[NEW_AXIS] > GA_MAX_DIMS)
        return ga_fail(PyExc_IndexError, "number of dimensions must be within [0, 64]");
    s->one_element = integers == count && count == source->ndim;
    s->guarded = s->one_element && count > 0 && counts[DEVICE_INTEGER] == 0;
    s->copies = false;
    s->offset = 0;

    ga_view *view = ga_view_init(&s->storage, NULL, source->dtype);
    int axis = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *entry = entries[i];
        if (entry == Py_None) {
            ga_append_axis(view, 1, 0);
        } else if (entry == Py_Ellipsis) {
            for (Py_ssize_t k = used; k < source->ndim; k++, axis++)
                ga_append_axis(view, source->shape[axis], source->strides[axis]);
        } else if ((PySlice_Check(entry) ? take_slice : take_integer)(s, source, axis++, entry) <
                   0) {
            return -1;
        }
    }
    for (; axis < source->ndim; axis++)
        ga_append_axis(view, source->shape[axis], source->strides[axis]);
    return 0;
}

static inline bool read_plain_bound(PyObject *bound, int64_t length, int64_t *value) {
    if (bound == Py_None) return true;
    if (!ga_read_small_integer(bound, value)) return false;
    *value = *value < 0 ? ga_max(*value + length, 0) : ga_min(*value, length);
    return true;
}

// The short way, for Python's ints in range and slices of them with no step. False for all else.
static inline __attribute__((always_inline)) bool select_plain(const ga_view *source,
                                                               PyObject *index, subscript *s) {
    const bool several = PyTuple_CheckExact(index);
    PyObject *const *entries = several ? &PyTuple_GET_ITEM(index, 0) : &index;
    const Py_ssize_t count = several ? PyTuple_GET_SIZE(index) : 1;
    if (count == 0 || count > source->ndim) return false;
    int64_t offset = 0;
    int ndim = 0;
    for (int axis = 0; axis < source->ndim; axis++) {
        const int64_t length = source->shape[axis], stride = source->strides[axis];
        int64_t start = 0, stop = length;
        if (axis < count && !PySlice_Check(entries[axis])) {
            if (!ga_read_small_integer(entries[axis], &start) || start < -length || start >= length)
                return false;
            offset += (start < 0 ? start + length : start) * stride;
            continue;
        }
        const PySliceObject *slice = axis < count ? (PySliceObject *)entries[axis] : NULL;
        if (slice && (slice->step != Py_None || !read_plain_bound(slice->start, length, &start) ||
                      !read_plain_bound(slice->stop, length, &stop)))
            return false;
        if (stop > start) offset += start * stride;
        s->storage.shape[ndim] = ga_max(stop - start, 0);
        s->storage.strides[ndim++] = stride;
    }
    ga_view_init(&s->storage, NULL, source->dtype)->ndim = ndim;
    s->offset = offset;
    s->advanced = s->copies = false;
    s->one_element = s->guarded = ndim == 0;
    return true;
}

// An entry's __index__ can run any code, even ndarray.resize.
static int select_any(const ga_view *source, PyObject *index, subscript *s) {
    ga_stack_view storage;
    const ga_view *before = ga_view_copy(&storage, source);
    if (select_from(before, index, s) < 0) return -1;
    return ga_same_shape(before, source)
               ? 0
               : ga_fail(PyExc_RuntimeError, "the array was resized while it was being indexed");
}

static inline int select_basic(const ga_view *source, PyObject *index, subscript *s) {
    return select_plain(source, index, s) ? 0 : select_any(source, index, s);
}

static inline int pass_guard(const subscript *s, const char *doing, const char *in_bulk) {
    if (!s->guarded) return 0;
    const int mode = ga_setting_get(GA_SETTING_ALLOW_SCALAR);
    if (mode < 0) return -1;
    ga_counters.element_accesses += mode != GA_SCALAR_REFUSE;
    if (mode == GA_SCALAR_ALLOW) return 0;
    if (mode == GA_SCALAR_WARN) return ga_discard(ga_call_hook("count_element", "()"));
    if (ga_refuse_numpy_shuffle() < 0) return -1;
    return ga_discard(ga_call_hook("refuse_element", "(ss)", doing, in_bulk));
}

static int gather(PyObject *self, PyObject *index, PyObject **result) {
    ga_narrowed narrowed;
    int status = ga_narrow_index(self, index, &narrowed);
    if (status <= 0) return status < 0 ? -1 : ga_gather(ga_array_of(self), index, result);
    status = ga_gather(ga_array_of(narrowed.array), narrowed.index, result);
    ga_release_narrowed(&narrowed);
    return status;
}

static int scatter(PyObject *self, PyObject *index, PyObject *value) {
    if (!ga_is_simple_to_store(ga_array_of(self), value)) return 0;
    // In any other tuple, xarray may mean an outer index, which the hook finds out.
    if (ga_is_ndarray(index)) return ga_store_at_indices(ga_array_of(self), index, value);
    ga_narrowed narrowed;
    int status = ga_narrow_index(self, index, &narrowed);
    if (status <= 0) return status;
    status = ga_store_at_indices(ga_array_of(narrowed.array), narrowed.index, value);
    ga_release_narrowed(&narrowed);
    return status;
}

static int resolve_entries(PyObject *index) {
    for (Py_ssize_t i = 0; PyTuple_Check(index) && i < PyTuple_GET_SIZE(index); i++)
        if (ga_resolve(PyTuple_GET_ITEM(index, i)) < 0) return -1;
    return ga_resolve(index);
}

static PyObject *get_advanced(PyObject *self, PyObject *index) {
    PyObject *result = NULL;
    if (resolve_entries(index) < 0 || ga_select_later(self, index, &result) < 0 ||
        (!result && gather(self, index, &result) < 0))
        return NULL;
    return result ? result : ga_call_hook("get_advanced", "(OO)", self, index);
}

static int set_advanced(PyObject *self, PyObject *index, PyObject *value) {
    int stored = resolve_entries(index) < 0 ? -1 : ga_store_through_mask(self, index, value);
    if (stored == 0) stored = scatter(self, index, value);
    if (stored != 0) return stored < 0 ? -1 : 0;
    return ga_discard(ga_call_hook("set_advanced", "(OOO)", self, index, value));
}

static PyObject *get_element(PyObject *self, int64_t offset) {
    PyObject *element = ga_ndarray_new();
    if (!element) return NULL;
    ga_peek_array(element)->flags = GA_STANDS_FOR_SCALAR;
    if (ga_draft_element(ga_peek_array(element), ga_peek_array(self), offset)) return element;
    return ga_finish(element, ga_record_element(ga_array_of(element), ga_array_of(self), offset));
}

static PyObject *get_item(PyObject *self, PyObject *index) {
    if (ga_resolve(self) < 0) return NULL;
    subscript s;
    if (select_basic(&ga_peek_array(self)->view, index, &s) < 0) return NULL;
    if (s.advanced) return get_advanced(self, index);
    if (pass_guard(&s, "reading",
                   "keep it on the device with x[i, ...], download with x.item(i) or x.tolist()") <
        0)
        return NULL;
    if (ga_is_scalar(self)) {
        ga_pack(&s.storage.view, 'C');
        return ga_ndarray_copy(self, &s.storage.view, s.one_element ? GA_STANDS_FOR_SCALAR : 0);
    }
    if (s.one_element && !ga_is_pending(ga_peek_array(self))) return get_element(self, s.offset);
    PyObject *view = ga_ndarray_view(self, &s.storage.view, s.offset);
    if (!view || !(s.one_element || s.copies)) return view;
    const ga_view *part = &ga_array_of(view)->view;
    PyObject *copy = ga_ndarray_copy(view, ga_spec_like(&s.storage, part, part->dtype, 'K'),
                                     s.one_element ? GA_STANDS_FOR_SCALAR : 0);
    Py_DECREF(view);
    return copy;
}

// Such a value needs no conversion, and no check.
static bool is_draft_for(PyObject *value, const ga_array *target) {
    const ga_array *array = ga_peek_array(value);
    return ga_is_ndarray(value) && array->flags & GA_DRAFT && target->buffer &&
           array->device == target->device && array->view.dtype == target->view.dtype;
}

static bool is_advanced(PyObject *index) {
    if (!PyTuple_Check(index)) return kind_of(index) == ADVANCED;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(index); i++)
        if (kind_of(PyTuple_GET_ITEM(index, i)) == ADVANCED) return true;
    return false;
}

// With a basic index, NumPy refuses a scalar that a signed integer cannot hold. That takes a wait.
static int check_scalar_fits(PyObject *value, ga_dtype dtype, PyObject *index) {
    if (!ga_dtype_in(dtype, GA_SIGNED) || !ga_is_ndarray(value) || !ga_is_scalar(value)) return 0;
    const ga_dtype own = ga_peek_array(value)->view.dtype;
    if (own == dtype || !ga_dtype_in(own, GA_REALS) || ga_can_cast(own, dtype, NPY_SAFE_CASTING) ||
        is_advanced(index))
        return 0;
    ga_scalar scalar;
    if (ga_download_scalar(ga_array_of(value), &scalar) < 0) return -1;
    PyObject *number = PyArray_Scalar(&scalar, ga_descrs[own], NULL);
    const int status = number ? PyArray_Pack(ga_descrs[dtype], &scalar, number) : -1;
    Py_XDECREF(number);
    return status;
}

static int set_item(PyObject *self, PyObject *index, PyObject *value) {
    if (ga_resolve(self) < 0) return -1;
    ga_array *array = ga_peek_array(self);
    if (!value) return ga_fail(PyExc_ValueError, "cannot delete array elements");
    if (array->flags & GA_READ_ONLY)
        return ga_fail(PyExc_ValueError, "assignment destination is read-only");
    // Other threads may run meanwhile, so this comes before the offsets are found.
    if (check_scalar_fits(value, array->view.dtype, index) < 0) return -1;
    subscript s;
    if (select_basic(&array->view, index, &s) < 0) return -1;
    ga_make_mutable(self);
    if (s.advanced) return set_advanced(self, index, value);
    if (pass_guard(&s, "writing", "write x[i, ...] = v for a single element") < 0) return -1;
    ga_view *part = &s.storage.view;
    part->data = (char *)((int64_t)array->view.data + s.offset);
    if (s.one_element && is_draft_for(value, array)) {
        const int stored = ga_store_draft(array, s.offset, ga_peek_array(value));
        if (stored != 0) return stored < 0 ? -1 : 0;
    }
    ga_settle_drafts();
    if (array->buffer && ga_is_ndarray(value) && ga_array_of(value)->buffer == array->buffer) {
        // The last step of x[i:j] += y assigns a view to itself.
        if (ga_same_elements(part, &ga_array_of(value)->view)) return 0;
        if (PyLong_CheckExact(index) && ga_refuse_numpy_shuffle() < 0) return -1;
    }
    // A pending array that is overwritten whole need never be computed.
    if (ga_same_elements(part, &array->view)) return ga_assign_object(array, value);
    ga_array target;
    ga_array_init(&target, 0);
    target.owner = array->owner ? array->owner : array;
    const int status =
        ga_array_view(&target, array, part) < 0 ? -1 : ga_assign_object(&target, value);
    ga_array_clear(&target);
    return status;
}

static PyObject *item_at(PyObject *self, Py_ssize_t position) {
    // Each iteration ends with this error, so its text is not worked out.
    const ga_view *view = &ga_array_of(self)->view;
    if (view->ndim > 0 && position == view->shape[0] && !ga_is_selection(self)) {
        PyErr_SetString(PyExc_IndexError, "index is out of bounds for axis 0");
        return NULL;
    }
    // A loop such as sum(x) runs no Python code, so nothing else would notice Ctrl-C.
    PyObject *index = PyErr_CheckSignals() < 0 ? NULL : PyLong_FromSsize_t(position);
    PyObject *item = index ? get_item(self, index) : NULL;
    Py_XDECREF(index);
    return item;
}

static Py_ssize_t length(PyObject *self) {
    if (ga_resolve(self) < 0) return -1;
    const ga_view *view = &ga_array_of(self)->view;
    return view->ndim ? view->shape[0] : ga_fail(PyExc_TypeError, "len() of unsized object");
}

static PyObject *iterate(PyObject *self) {
    if (ga_array_of(self)->view.ndim == 0)
        return PyErr_Format(PyExc_TypeError, "iteration over a 0-d array");
    return PySeqIter_New(self);
}

PyType_Slot ga_indexing_slots[] = {
    {Py_mp_subscript, get_item},
    {Py_mp_ass_subscript, set_item},
    {Py_mp_length, length},
    {Py_sq_length, length},
    {Py_sq_item, item_at},
    {Py_tp_iter, iterate},
    {0},
};
