// Launches gpuarr's own hand-written kernels. docs/internals/prebuilt-kernels.md says how to add
// one.
#include "py/ndarray.h"

#include "base/counters.h"
#include "base/hooks.h"
#include "device/cuda/compile/prebuilt.h"
#include "device/cuda/runtime/streams.h"
#include "device/profile.h"
#include "lazy/kernel_access.h"
#include "py/gpu.h"

enum { MAX_PARAMETER_BYTES = 4096 };

typedef struct {
    const char *name;
    ga_prebuilt_kernel *kernel;
    unsigned grid[3], block[3];
    int shared_bytes;
    bool is_for_cpu;
    int count, written, array_count;
    PyObject *arguments[GA_MAX_PREBUILT_PARAMETERS];
    ga_array *arrays[GA_MAX_PREBUILT_PARAMETERS]; // among the arguments; the written come first
    void *parameters[GA_MAX_PREBUILT_PARAMETERS];
    char bytes[MAX_PARAMETER_BYTES];
} launch;

// For the "O&" format: an integer, or a tuple of x, y and z.
static int extents_converter(PyObject *object, void *result) {
    int64_t values[GA_MAX_DIMS];
    const int count = ga_parse_integers(object, values);
    if (count < 0) return 0;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t extent = axis < count ? values[axis] : 1;
        if (count > 3 || extent < 0 || extent > INT32_MAX)
            return PyErr_Format(PyExc_ValueError, "one launch cannot cover %R", object) != NULL;
        ((unsigned *)result)[axis] = (unsigned)extent;
    }
    return 1;
}

static int collect(launch *l, PyObject *arguments, bool written) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(arguments); i++) {
        PyObject *argument = PyTuple_GET_ITEM(arguments, i);
        if (l->count == GA_MAX_PREBUILT_PARAMETERS)
            return ga_fail(PyExc_TypeError, "%s was given too many arguments", l->name);
        l->arguments[l->count++] = argument;
        if (ga_resolve(argument) < 0) return -1;
        if (!ga_is_ndarray(argument)) continue;
        ga_array *array = l->arrays[l->array_count++] = ga_array_of(argument);
        l->written += written;
        if (written && array->flags & GA_READ_ONLY)
            return ga_fail(PyExc_ValueError, "output array is read-only");
        if (ga_is_gpu(array->device) == l->is_for_cpu || array->device != l->arrays[0]->device)
            return ga_fail(PyExc_ValueError, "%s needs all its arrays on %s", l->name,
                           l->is_for_cpu ? "the cpu device" : "one GPU");
    }
    return 0;
}

static int refuse(const launch *l, int index) {
    return ga_fail(PyExc_TypeError, "parameter %d of %s has %zu bytes, and cannot hold this %s",
                   index, l->name, l->kernel->parameter_sizes[index],
                   Py_TYPE(l->arguments[index])->tp_name);
}

static int pack_bytes(launch *l, int index, const void *value, size_t size) {
    if (size != l->kernel->parameter_sizes[index]) return refuse(l, index);
    memcpy(l->parameters[index], value, size);
    return 0;
}

// A parameter's signedness is not known, so a value may fit either way.
static int pack_integer(launch *l, int index) {
    const size_t size = l->kernel->parameter_sizes[index];
    const uint64_t value = PyLong_AsUnsignedLongLongMask(l->arguments[index]);
    if (PyErr_Occurred()) return -1;
    if (size > sizeof value) return refuse(l, index);
    if (size < sizeof value && value >> 8 * size && ~value >> (8 * size - 1))
        return ga_fail(PyExc_ValueError, "%S is too large for %s", l->arguments[index], l->name);
    return pack_bytes(l, index, &value, size);
}

static int pack_value(launch *l, int index) {
    PyObject *argument = l->arguments[index];
    if (argument == Py_None) return pack_bytes(l, index, &(uintptr_t){0}, sizeof(uintptr_t));
    if (PyLong_Check(argument) || PyArray_IsScalar(argument, Integer))
        return pack_integer(l, index);
    if (PyFloat_Check(argument)) {
        const double value = PyFloat_AS_DOUBLE(argument);
        return l->kernel->parameter_sizes[index] == sizeof(float)
                   ? pack_bytes(l, index, &(float){(float)value}, sizeof(float))
                   : pack_bytes(l, index, &value, sizeof value);
    }
    Py_buffer buffer;
    if (PyObject_GetBuffer(argument, &buffer, PyBUF_SIMPLE) < 0) return -1;
    const int status = pack_bytes(l, index, buffer.buf, (size_t)buffer.len);
    PyBuffer_Release(&buffer);
    return status;
}

// An unaligned access would cost the process its GPU.
static int pack_address(launch *l, int index) {
    const ga_view *view = &ga_array_of(l->arguments[index])->view;
    if (!ga_is_aligned(view, ga_itemsize(view->dtype)))
        return ga_fail(PyExc_ValueError, "%s needs aligned arrays: copy this one first", l->name);
    return pack_bytes(l, index, (const void *)&view->data, sizeof view->data);
}

static int pack(launch *l) {
    if (l->count != l->kernel->parameter_count)
        return ga_fail(PyExc_TypeError, "%s takes %d arguments, not %d", l->name,
                       l->kernel->parameter_count, l->count);
    size_t used = 0;
    for (int i = 0; i < l->count; i++) {
        l->parameters[i] = l->bytes + used;
        used += l->kernel->parameter_sizes[i];
        if (used > sizeof l->bytes) return refuse(l, i);
        if ((ga_is_ndarray(l->arguments[i]) ? pack_address : pack_value)(l, i) < 0) return -1;
    }
    return 0;
}

static int queue(ga_gpu *gpu, launch *l) {
    const int stream = ga_current_stream(gpu);
    if (stream < 0 || ga_allow_shared_bytes(l->kernel, l->shared_bytes) < 0) return -1;
    for (int i = 0; i < l->array_count; i++)
        if (ga_record_view_access(gpu, stream, &l->arrays[i]->view, i < l->written) < 0) return -1;
    return GA_CU(cuLaunchKernel, l->kernel->function, l->grid[0], l->grid[1], l->grid[2],
                 l->block[0], l->block[1], l->block[2], l->shared_bytes,
                 ga_stream_handle(gpu, stream), l->parameters, NULL);
}

static ga_span log_launch(const launch *l) {
    const ga_view *views[GA_MAX_PREBUILT_PARAMETERS + 1] = {0};
    for (int i = 0; i < l->array_count; i++) views[i] = &l->arrays[i]->view;
    return ga_log_call(l->arrays[0]->device, "kernel", l->name, views);
}

static int run(launch *l, const char *module) {
    ga_gpu *gpu = (ga_gpu *)l->arrays[0]->device;
    if (GA_ON_GPU(gpu, ga_find_prebuilt(gpu, module, l->name, &l->kernel)) < 0 ||
        ga_ready_for_kernel(l->arrays, l->array_count, l->written) < 0 || pack(l) < 0)
        return -1;
    const ga_span span = ga_open_profiles ? log_launch(l) : 0;
    if (ga_span_end(span, GA_ON_GPU(gpu, queue(gpu, l))) < 0) return -1;
    ga_counters.launches++;
    for (int i = 0; i < l->array_count; i++)
        if (l->arrays[i]->buffer->exports > 0) return gpu->base.methods->wait(&gpu->base);
    return 0;
}

static PyObject *launch_prebuilt(PyObject *core, PyObject *args, PyObject *keywords) {
    static char *names[] = {"module",  "kernel", "grid",         "block",
                            "outputs", "inputs", "shared_bytes", NULL};
    launch l;
    l.count = l.written = l.array_count = l.shared_bytes = 0;
    l.is_for_cpu = false;
    const char *module;
    PyObject *outputs, *inputs;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "ssO&O&O!O!|i", names, &module, &l.name,
                                     extents_converter, l.grid, extents_converter, l.block,
                                     &PyTuple_Type, &outputs, &PyTuple_Type, &inputs,
                                     &l.shared_bytes) ||
        collect(&l, outputs, true) < 0 || collect(&l, inputs, false) < 0)
        return NULL;
    if (l.array_count == 0) return PyErr_Format(PyExc_TypeError, "%s was given no array", l.name);
    return ga_none_unless(l.grid[0] && l.grid[1] && l.grid[2] ? run(&l, module) : 0);
}

// The view keeps its array alive, since a traceback may keep the view.
static PyObject *cpu_argument(PyObject *argument, bool written) {
    if (!ga_is_ndarray(argument)) return Py_NewRef(argument);
    PyArrayObject *view = (PyArrayObject *)ga_numpy_view(&ga_array_of(argument)->view);
    if (!view) return NULL;
    if (!written) PyArray_CLEARFLAGS(view, NPY_ARRAY_WRITEABLE);
    if (PyArray_SetBaseObject(view, Py_NewRef(argument)) < 0) Py_CLEAR(view);
    return (PyObject *)view;
}

static PyObject *call_on_cpu(PyObject *core, PyObject *args) {
    launch l = {.name = "call_on_cpu", .is_for_cpu = true};
    PyObject *function, *outputs, *inputs;
    if (!PyArg_ParseTuple(args, "OO!O!", &function, &PyTuple_Type, &outputs, &PyTuple_Type,
                          &inputs) ||
        collect(&l, outputs, true) < 0 || collect(&l, inputs, false) < 0 ||
        ga_ready_for_kernel(l.arrays, l.array_count, l.written) < 0)
        return NULL;
    PyObject *arguments = PyTuple_New(l.count);
    for (int i = 0; arguments && i < l.count; i++) {
        PyObject *argument = cpu_argument(l.arguments[i], i < PyTuple_GET_SIZE(outputs));
        if (argument) PyTuple_SET_ITEM(arguments, i, argument);
        else Py_CLEAR(arguments);
    }
    if (!arguments) return NULL;
    const int status = ga_discard(PyObject_Call(function, arguments, NULL));
    Py_DECREF(arguments);
    ga_counters.launches++;
    return ga_none_unless(status);
}

static PyObject *gpu_limits(PyObject *core, PyObject *argument) {
    ga_array *array;
    if (!ga_array_converter(argument, (void *)&array)) return NULL;
    if (!ga_is_gpu(array->device)) Py_RETURN_NONE;
    const ga_gpu *gpu = (const ga_gpu *)array->device;
    int shared_bytes;
    if (GA_CU(cuDeviceGetAttribute, &shared_bytes,
              CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, gpu->handle) < 0)
        return NULL;
    return Py_BuildValue("(ii)", gpu->multiprocessors, shared_bytes);
}

PyMethodDef ga_prebuilt_functions[] = {
    {"launch_prebuilt", (PyCFunction)(void (*)(void))launch_prebuilt, METH_VARARGS | METH_KEYWORDS,
     "launch_prebuilt(module, kernel, grid, block, outputs, inputs, shared_bytes=0)"},
    {"call_on_cpu", call_on_cpu, METH_VARARGS,
     "call_on_cpu(function, outputs, inputs): calls it with NumPy's views of the arrays."},
    {"gpu_limits", gpu_limits, METH_O,
     "gpu_limits(array): its GPU's (multiprocessors, shared bytes for a block), or None on cpu."},
    {NULL},
};
