// What gpuarr/_math/_sliding.py builds on. It refuses all that could make a kernel stray.
#include "py/ndarray.h"

#include "lazy/window.h"

// No array is this long, and sums of a few such lengths still fit 64 bits.
static const int64_t LONGEST = (int64_t)1 << 60;
enum { MOST_TAPS = INT32_MAX };

static int parse_axes(PyObject *sequences[4], const ga_view *source, ga_sliding *sliding,
                      ga_view *spec) {
    int64_t values[4][GA_MAX_DIMS];
    for (int i = 0; i < 4; i++) {
        const int count = ga_parse_integers(sequences[i], values[i]);
        if (count < 0) return -1;
        if (count != source->ndim)
            return ga_fail(PyExc_ValueError, "%R does not have a value for each of %d axes",
                           sequences[i], source->ndim);
    }
    int64_t all_taps = 1;
    for (int axis = 0; axis < source->ndim; axis++) {
        const int64_t taps = values[0][axis], start = values[1][axis], step = values[2][axis],
                      length = values[3][axis];
        if (taps < 1 || taps > MOST_TAPS / all_taps || start < -LONGEST || start > LONGEST ||
            step < 1 || step > INT32_MAX || length < 0 || length > LONGEST / step)
            return ga_fail(PyExc_ValueError, "cannot slide a window of shape %R in steps of %R",
                           sequences[0], sequences[2]);
        sliding->axes[axis] = (ga_window_axis){source->shape[axis], length, taps, start, step};
        all_taps *= taps;
        ga_append_axis(spec, length, 0);
    }
    if (ga_check_shape(spec) < 0) return -1;
    ga_pack(spec, 'C');
    if (ga_size(source) == 0 && ga_size(spec) > 0)
        return ga_fail(PyExc_ValueError, "cannot slide a window over an empty array");
    return 0;
}

static int check_weights(const ga_view *weights, const ga_sliding *sliding, int ndim) {
    bool fits = weights->dtype == sliding->work && weights->ndim == ndim;
    for (int axis = 0; fits && axis < ndim; axis++)
        fits = weights->shape[axis] == sliding->axes[axis].taps;
    return fits ? 0
                : ga_fail(PyExc_ValueError, "the weights must have the window's rank and dtype");
}

static int copy_host_weights(PyArrayObject *array, ga_sliding *sliding, int ndim) {
    if (!PyArray_ISCARRAY_RO(array) || PyArray_NBYTES(array) > GA_HOST_WEIGHT_BYTES)
        return ga_fail(PyExc_ValueError, "weights on the host must be packed, in at most %d bytes",
                       GA_HOST_WEIGHT_BYTES);
    ga_view view = {.ndim = PyArray_NDIM(array), .shape = PyArray_DIMS(array)};
    if (ga_dtype_from_descr(PyArray_DESCR(array), &view.dtype) < 0 ||
        check_weights(&view, sliding, ndim) < 0)
        return -1;
    for (int axis = 0; axis < ndim; axis++)
        sliding->axes[axis].weight_stride = PyArray_STRIDE(array, axis);
    sliding->host_weight_bytes = PyArray_NBYTES(array);
    memcpy(sliding->host_weights, PyArray_DATA(array), sliding->host_weight_bytes);
    return 0;
}

static int parse_weights(PyObject *weights, const ga_array *source, ga_sliding *sliding,
                         ga_array **on_device) {
    const int ndim = source->view.ndim;
    if (weights == Py_None) return 0;
    if (PyArray_Check(weights)) return copy_host_weights((PyArrayObject *)weights, sliding, ndim);
    if (!ga_array_converter(weights, (void *)on_device)) return -1;
    if ((*on_device)->device != source->device)
        return ga_fail(ga_TransferError,
                       "the input is on %s and the weights on %s. Move one with x.to_device()",
                       source->device->name, (*on_device)->device->name);
    return check_weights(&(*on_device)->view, sliding, ndim);
}

static bool is_supported(const ga_sliding *sliding, const ga_view *source, bool weighs) {
    const ga_window_rules *rules = &sliding->rules;
    const unsigned dtypes = GA_WIDE_FLOATS | GA_COMPLEXES | GA_ONLY(GA_I32) | GA_ONLY(GA_I64);
    if (!ga_dtype_in(sliding->work, dtypes) || (unsigned)rules->reducer > GA_WINDOW_MAX ||
        (unsigned)rules->edge > GA_EDGE_OMIT || (unsigned)rules->order > GA_ORDER_FOLDED)
        return false;
    int long_axes = 0;
    bool skips = false;
    for (int axis = 0; axis < source->ndim; axis++) {
        long_axes += sliding->axes[axis].taps > 1;
        skips |= sliding->axes[axis].step > 1;
    }
    const bool real = ga_dtype_in(sliding->work, GA_WIDE_FLOATS);
    if (rules->reducer != GA_WINDOW_SUM)
        return real && rules->order == GA_ORDER_QUICK && rules->edge != GA_EDGE_OMIT;
    if (rules->order == GA_ORDER_QUICK) return true;
    return real && weighs && !skips && rules->edge != GA_EDGE_OMIT &&
           (rules->order == GA_ORDER_EXACT || (long_axes <= 1 && rules->negligible < 0));
}

static PyObject *slide(PyObject *module, PyObject *args) {
    ga_array *source, *on_device = NULL;
    PyObject *weights, *sequences[4], *constant, *dtype;
    ga_sliding sliding;
    sliding.rules = (ga_window_rules){0};
    sliding.host_weight_bytes = 0;
    ga_window_rules *rules = &sliding.rules;
    ga_stack_view storage;
    ga_view *spec = ga_view_init(&storage, NULL, GA_F64);
    if (!PyArg_ParseTuple(args, "O&OOOOOOO!iiidd(dd)", ga_array_converter, &source, &weights,
                          &sequences[0], &sequences[1], &sequences[2], &sequences[3], &dtype,
                          &PyArray_Type, &constant, &rules->reducer, &rules->edge, &rules->order,
                          &rules->negligible, &rules->divisor, &rules->wrap_low,
                          &rules->wrap_span) ||
        ga_dtype_from_object(dtype, &spec->dtype) < 0 ||
        ga_dtype_from_descr(PyArray_DESCR((PyArrayObject *)constant), &sliding.work) < 0 ||
        parse_axes(sequences, &source->view, &sliding, spec) < 0 ||
        parse_weights(weights, source, &sliding, &on_device) < 0)
        return NULL;
    if (PyArray_SIZE((PyArrayObject *)constant) != 1 ||
        !is_supported(&sliding, &source->view, weights != Py_None))
        return PyErr_Format(PyExc_TypeError, "no window has these rules and works in %S",
                            ga_descrs[sliding.work]);
    memcpy(rules->constant, PyArray_DATA((PyArrayObject *)constant), ga_itemsize(sliding.work));
    PyObject *result = ga_ndarray_new();
    return result ? ga_finish(result, ga_record_window(ga_array_of(result), spec, source, on_device,
                                                       &sliding))
                  : NULL;
}

PyMethodDef ga_window_functions[] = {
    {"slide", slide, METH_VARARGS,
     "(x, weights or None, taps, starts, steps, shape, dtype, 0-d constant in the work's dtype, "
     "reducer, edge, order, negligible, divisor, (wrap_low, wrap_span))"},
    {NULL},
};
