#include "py/narrowing.h"

#include "lazy/transfer.h"
#include "lazy/value_cache.h"

enum { LONGEST_LIST = 32 };

static bool is_host_integer(PyObject *entry) {
    return PyLong_CheckExact(entry) || PyArray_IsScalar(entry, SignedInteger);
}

// Any other bound has an __index__, which may run any code, and should run once.
static bool is_plain_slice(PyObject *entry) {
    const PySliceObject *slice = (PySliceObject *)entry;
    return PySlice_Check(entry) && (slice->start == Py_None || is_host_integer(slice->start)) &&
           (slice->stop == Py_None || is_host_integer(slice->stop)) &&
           (slice->step == Py_None || is_host_integer(slice->step));
}

static bool is_device_integers(PyObject *entry) {
    return ga_is_ndarray(entry) && ga_dtype_in(ga_array_of(entry)->view.dtype, GA_INTEGERS);
}

// One of them may be on the device, as a pivot is. Its download costs the wait that its check
// would.
static bool is_short_list(PyObject *entry, const ga_device *device) {
    if (!PyList_CheckExact(entry) || Py_SIZE(entry) == 0 || Py_SIZE(entry) > LONGEST_LIST)
        return false;
    int downloads = 0;
    for (Py_ssize_t i = 0; i < Py_SIZE(entry); i++) {
        PyObject *item = PyList_GET_ITEM(entry, i);
        if (is_host_integer(item)) continue;
        if (!is_device_integers(item) || ga_array_of(item)->view.ndim > 0 ||
            ga_array_of(item)->view.dtype == GA_U64 || ga_array_of(item)->device != device ||
            ++downloads > 1)
            return false;
    }
    return true;
}

// Leaves *array NULL if an index is out of range.
static int upload_list(PyObject *list, ga_device *device, int64_t length, PyObject **array) {
    int64_t indices[GA_MAX_DIMS], stride = sizeof *indices;
    int64_t count = ga_parse_integers(list, indices);
    if (count < 0 && !PyErr_ExceptionMatches(PyExc_ValueError)) return -1;
    PyErr_Clear();
    bool repeats = false;
    for (int i = 0; i < count; i++) {
        if (indices[i] < -length || indices[i] >= length) return 0;
        if (indices[i] < 0) indices[i] += length;
        for (int earlier = 0; earlier < i; earlier++) repeats |= indices[earlier] == indices[i];
    }
    if (count <= 0) return 0;
    *array = ga_ndarray_new();
    if (!*array) return -1;
    ga_array *uploaded = ga_array_of(*array);
    const ga_view host = {(char *)indices, GA_I64, 1, &count, &stride};
    *array = ga_finish(*array, ga_upload(uploaded, device, &host, GA_MEMORY_DEVICE));
    if (!*array) return -1;
    ga_cache_value(uploaded, ga_version(uploaded), length);
    uploaded->cache.stored_length = length;
    uploaded->cache.repeats = repeats ? GA_REPEATS : GA_NO_REPEATS;
    return 0;
}

// The place of the one entry that is neither an integer nor a slice, or -1. Sets its axis in the
// view.
static int find_array(PyObject *const *entries, int count, int *axis) {
    int place = -1, slices = 0, blocks = 0;
    for (int i = 0; i < count; i++) {
        if (is_plain_slice(entries[i])) {
            slices++;
            continue;
        }
        blocks += i == 0 || PySlice_Check(entries[i - 1]);
        if (is_host_integer(entries[i])) continue;
        if (place >= 0) return -1;
        place = i;
        *axis = slices;
    }
    // NumPy moves the array's axes to the front if a slice parts it from an integer.
    return place >= 0 && (blocks == 1 || *axis == 0) ? place : -1;
}

// A tuple of the entries, or of whole slices if there are none, with `item` at one place.
static PyObject *with_item(PyObject *const *entries, int count, int place, PyObject *item) {
    PyObject *whole = PySlice_New(NULL, NULL, NULL), *tuple = whole ? PyTuple_New(count) : NULL;
    for (int i = 0; tuple && i < count; i++) {
        PyObject *entry = i == place ? item : entries ? entries[i] : NULL;
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(entry ? entry : whole));
    }
    Py_XDECREF(whole);
    return tuple;
}

int ga_narrow_index(PyObject *x, PyObject *index, ga_narrowed *narrowed) {
    const bool several = PyTuple_CheckExact(index);
    PyObject *const *entries = several ? &PyTuple_GET_ITEM(index, 0) : &index;
    if (several && PyTuple_GET_SIZE(index) > ga_array_of(x)->view.ndim) return 0;
    const int count = several ? (int)PyTuple_GET_SIZE(index) : 1;
    ga_device *device = ga_array_of(x)->device;
    int axis = 0;
    const int place = ga_array_of(x)->view.ndim ? find_array(entries, count, &axis) : -1;
    if (place < 0) return 0;
    PyObject *entry = entries[place], *indices = NULL;
    if (!(several && is_device_integers(entry)) && !is_short_list(entry, device)) return 0;

    PyObject *basic = with_item(entries, count, place, NULL);
    *narrowed = (ga_narrowed){basic ? PyObject_GetItem(x, basic) : NULL};
    Py_XDECREF(basic);
    if (!narrowed->array) return -1;
    int status = 0;
    if (ga_is_ndarray(entry)) indices = Py_NewRef(entry);
    else if (ga_size(&ga_array_of(narrowed->array)->view) > 0)
        status =
            upload_list(entry, device, ga_array_of(narrowed->array)->view.shape[axis], &indices);
    if (indices) {
        narrowed->index = with_item(NULL, axis + 1, axis, indices);
        Py_DECREF(indices);
        status = narrowed->index ? 1 : -1;
    }
    if (status <= 0) ga_release_narrowed(narrowed);
    return status;
}
