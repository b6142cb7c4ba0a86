// All the ways in which data reaches or leaves the host.
#include "py/ndarray.h"

#include "lazy/contents.h"
#include "lazy/store.h"
#include "lazy/transfer.h"

static ga_view host_view(PyArrayObject *host, ga_dtype dtype) {
    return (ga_view){PyArray_BYTES(host), dtype, PyArray_NDIM(host), PyArray_DIMS(host),
                     PyArray_STRIDES(host)};
}

static PyObject *upload(PyObject *module, PyObject *args) {
    PyArrayObject *source;
    PyObject *device_argument, *memory_argument;
    ga_device *device = NULL;
    ga_memory memory = GA_MEMORY_DEVICE;
    ga_dtype dtype;
    if (!PyArg_ParseTuple(args, "O!OO", &PyArray_Type, &source, &device_argument,
                          &memory_argument) ||
        ga_dtype_from_descr(PyArray_DESCR(source), &dtype) < 0 ||
        ga_parse_memory(memory_argument, &memory) < 0 ||
        ga_parse_device(device_argument, &device) < 0)
        return NULL;
    if (!device) device = ga_current_device();
    if (!device) return NULL;
    ga_view view = host_view(source, dtype);
    PyObject *packed =
        ga_is_dense(&view) && PyArray_ISNOTSWAPPED(source)
            ? Py_NewRef(source)
            : PyObject_CallMethod((PyObject *)source, "astype", "O", ga_descrs[dtype]);
    PyObject *result = packed ? ga_ndarray_new() : NULL;
    if (result) {
        // Axes of length 1 may come with any stride.
        ga_stack_view storage;
        view = host_view((PyArrayObject *)packed, dtype);
        result = ga_finish(result, ga_upload(ga_array_of(result), device,
                                             ga_spec_like(&storage, &view, dtype, 'K'), memory));
    }
    Py_XDECREF(packed);
    return result;
}

static int download_into(ga_array *array, PyObject *out) {
    PyArrayObject *host = (PyArrayObject *)out;
    ga_view view = host_view(host, array->view.dtype);
    return ga_download(array, &view);
}

static PyObject *download(ga_array *array) {
    ga_stack_view storage;
    ga_view *spec = ga_spec_like(&storage, &array->view, array->view.dtype, 'K');
    Py_INCREF(ga_descrs[spec->dtype]);
    PyObject *host = PyArray_NewFromDescr(&PyArray_Type, ga_descrs[spec->dtype], spec->ndim,
                                          spec->shape, spec->strides, NULL, 0, NULL);
    if (host && download_into(array, host) < 0) Py_CLEAR(host);
    return host;
}

static PyObject *to_host(PyObject *module, GA_FASTCALL) {
    static const ga_signature signature = {"to_host", 1, 2, {"", "out"}};
    PyObject *given[2];
    ga_array *array;
    if (ga_parse_arguments(&signature, args, nargs, kwnames, given) < 0 ||
        !ga_array_converter(given[0], (void *)&array))
        return NULL;
    if (!ga_given(given[1])) return download(array);
    if (!PyArray_Check(given[1]))
        return PyErr_Format(PyExc_TypeError, "to_host: out must be a NumPy array, not %s",
                            Py_TYPE(given[1])->tp_name);
    PyArrayObject *out = (PyArrayObject *)given[1];
    const ga_view view = host_view(out, array->view.dtype);
    if (!PyArray_CanCastTypeTo(ga_descrs[view.dtype], PyArray_DESCR(out), NPY_EQUIV_CASTING))
        return PyErr_Format(PyExc_TypeError, "to_host: out has dtype %S, but the array has %S",
                            PyArray_DESCR(out), ga_descrs[view.dtype]);
    int status = PyArray_FailUnlessWriteable(out, "to_host: out");
    if (status == 0 && !ga_same_shape(&view, &array->view))
        status = ga_fail_shapes(PyExc_ValueError,
                                "to_host: out has shape %S, but the array has shape %S", &view,
                                &array->view);
    if (status == 0 && ga_is_dense(&view) && PyArray_ISNOTSWAPPED(out)) {
        status = download_into(array, given[1]);
    } else if (status == 0) {
        PyObject *host = download(array);
        status = host ? PyArray_CopyInto(out, (PyArrayObject *)host) : -1;
        Py_XDECREF(host);
    }
    return status < 0 ? NULL : Py_NewRef(out);
}

static int download_value(ga_array *array, ga_scalar *value) {
    *value = (ga_scalar){{0, 0}};
    const int read = ga_read_element(array, value);
    return read == 0 ? ga_download_scalar(array, value) : read < 0 ? -1 : 0;
}

// As Python's bool, int, float or complex.
static PyObject *download_number(ga_array *array) {
    const ga_dtype dtype = array->view.dtype;
    ga_scalar value;
    if (download_value(array, &value) < 0) return NULL;
    if (dtype == GA_U64) return PyLong_FromUnsignedLongLong((uint64_t)value.integer);
    if (ga_dtype_in(dtype, GA_EXACT))
        return (dtype == GA_BOOL ? PyBool_FromLong
                                 : PyLong_FromLong)(ga_cast_scalar(value, dtype, GA_I64).integer);
    if (ga_dtype_in(dtype, GA_FLOATS))
        return PyFloat_FromDouble(ga_cast_scalar(value, dtype, GA_F64).parts[0]);
    value = ga_cast_scalar(value, dtype, GA_C128);
    return PyComplex_FromDoubles(value.parts[0], value.parts[1]);
}

static PyObject *to_item(PyObject *module, PyObject *self) {
    ga_array *array;
    if (!ga_array_converter(self, (void *)&array)) return NULL;
    if (ga_size(&array->view) == 1) return download_number(array);
    return PyErr_Format(PyExc_ValueError, "can only convert an array of size 1 to a Python scalar");
}

static PyObject *to_number(PyObject *self, PyObject *(*convert)(PyObject *)) {
    if (ga_resolve(self) < 0) return NULL;
    ga_array *array = ga_array_of(self);
    if (array->view.ndim > 0) {
        ga_fail_shapes(PyExc_TypeError,
                       "only a 0-d array converts to a Python number, and this one has shape %S. A "
                       "function of Python "
                       "numbers, such as those in math, cannot run on the device: use gpuarr's, or "
                       "x.item() for one element",
                       &array->view, &array->view);
        return NULL;
    }
    PyObject *item = download_number(array);
    if (item) Py_SETREF(item, convert(item));
    return item;
}

static PyObject *complex_of(PyObject *number) {
    return PyObject_CallOneArg((PyObject *)&PyComplex_Type, number);
}
static PyObject *to_complex(PyObject *module, PyObject *self) {
    ga_array *array;
    return ga_array_converter(self, (void *)&array) ? to_number(self, complex_of) : NULL;
}
static PyObject *to_float(PyObject *self) { return to_number(self, PyNumber_Float); }
static PyObject *to_int(PyObject *self) { return to_number(self, PyNumber_Long); }

static PyObject *to_index(PyObject *self) {
    const ga_view *view = &ga_array_of(self)->view;
    // Python's bools are indices, and NumPy's are not.
    const unsigned whole = ga_array_of(self)->flags & GA_STANDS_FOR_NUMBER ? GA_EXACT : GA_INTEGERS;
    if (view->ndim == 0 && ga_dtype_in(view->dtype, whole)) return to_int(self);
    return PyErr_Format(PyExc_TypeError,
                        "only integer scalar arrays can be converted to a scalar index");
}

static int to_bool(PyObject *self) {
    if (ga_resolve(self) < 0) return -1;
    ga_array *array = ga_array_of(self);
    if (ga_size(&array->view) != 1)
        return ga_fail_shapes(PyExc_ValueError,
                              "The truth value of an array of shape %S is ambiguous. Use a.any() "
                              "or a.all(), or gpuarr.where() in place of `if`",
                              &array->view, &array->view);
    ga_scalar scalar;
    return download_value(array, &scalar) < 0
               ? -1
               : ga_cast_scalar(scalar, array->view.dtype, GA_BOOL).integer != 0;
}

static void release_buffer(PyObject *self, Py_buffer *view) {
    ga_array_of(self)->buffer->exports--;
    Py_DECREF(view->internal);
}

// NumPy describes the memory, and refuses what the consumer cannot take.
static int get_buffer(PyObject *self, Py_buffer *view, int flags) {
    ga_array *array = ga_array_of(self);
    view->obj = NULL;
    if (!array->buffer || array->buffer->memory == GA_MEMORY_DEVICE)
        return ga_fail(
            ga_NoBufferError,
            "the host cannot address \"device\" memory. Download the array with to_host(), "
            "or make it with memory=\"pinned\" or memory=\"unified\"");
    PyObject *described = ga_numpy_view(&array->view);
    if (!described) return -1;
    if (array->flags & GA_READ_ONLY)
        PyArray_CLEARFLAGS((PyArrayObject *)described, NPY_ARRAY_WRITEABLE);
    int status = PyObject_GetBuffer(described, view, flags);
    Py_DECREF(described);
    if (status < 0) return -1;
    if (ga_write_barrier(array) < 0) {
        PyBuffer_Release(view);
        return -1;
    }
    array->buffer->exports++;
    view->internal = view->obj;
    view->obj = Py_NewRef(self);
    if (array->device->methods->wait_for(array->device, &array->view) == 0) return 0;
    PyBuffer_Release(view);
    return -1;
}

PyType_Slot ga_transfer_slots[] = {
    {Py_nb_float, to_float},
    {Py_nb_int, to_int},
    {Py_nb_index, to_index},
    {Py_nb_bool, to_bool},
    {Py_bf_getbuffer, get_buffer},
    {Py_bf_releasebuffer, release_buffer},
    {0},
};

PyMethodDef ga_transfer_functions[] = {
    {"upload", upload, METH_VARARGS, "Copy a NumPy array to a device and a kind of memory."},
    GA_FAST_METHOD(
        "to_host", to_host,
        "to_host(self, /, out=None)\n--\n\nDownload into a new NumPy array, or into out."),
    {"to_item", to_item, METH_O, NULL},
    {"to_complex", to_complex, METH_O, NULL},
    {NULL},
};
