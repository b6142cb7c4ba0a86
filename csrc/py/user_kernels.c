// Compiles, loads and launches users' own CUDA. gpuarr/_kernels checks and packs the arguments.
#include "py/ndarray.h"

#include "base/counters.h"
#include "device/cuda/runtime/streams.h"
#include "device/profile.h"
#include "lazy/kernel_access.h"
#include "py/gpu.h"

// A kernel's parameters may have 32764 bytes, so no real one has more.
enum { MAX_PARAMETERS = 4096, MAX_STRINGS = 4096 };

static const char capsule_name[] = "gpuarr.module";

typedef struct {
    ga_gpu *gpu;
    CUmodule handle;
} user_module;

typedef struct {
    user_module *module;
    CUfunction function;
    const char *name;
    unsigned grid[3], block[3], shared_bytes;
    int cooperative;
    int reaches_further; // it may touch memory outside its arrays, so it needs the default stream
} launch;

static int module_converter(PyObject *capsule, void *result) {
    *(user_module **)result = PyCapsule_GetPointer(capsule, capsule_name);
    return *(user_module **)result != NULL;
}

static int read_strings(PyObject *tuple, const char *strings[MAX_STRINGS + 1]) {
    const Py_ssize_t count = PyTuple_GET_SIZE(tuple);
    if (count > MAX_STRINGS)
        return ga_fail(PyExc_ValueError, "at most %d options or names can be given", MAX_STRINGS);
    strings[count] = NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_Parse(PyTuple_GET_ITEM(tuple, i), "s", &strings[i])) return -1;
    return 0;
}

static PyObject *nvrtc_build(PyObject *module, PyObject *args) {
    const char *source, *filename, *options[MAX_STRINGS + 1], *names[MAX_STRINGS + 1];
    PyObject *option_tuple, *name_tuple;
    if (!PyArg_ParseTuple(args, "ssO!O!", &source, &filename, &PyTuple_Type, &option_tuple,
                          &PyTuple_Type, &name_tuple) ||
        read_strings(option_tuple, options) < 0 || read_strings(name_tuple, names) < 0)
        return NULL;
    return ga_nvrtc_build(source, filename, options, names);
}

static CUresult unload(void *handle) { return ga_driver.cuModuleUnload(handle); }

static void destroy_module(PyObject *capsule) {
    user_module *self = PyCapsule_GetPointer(capsule, capsule_name);
    ga_gpu_defer(self->gpu, unload, self->handle);
    PyMem_Free(self);
}

// Loading may wait for the GPU.
static int load(user_module *self, const char *image) {
    if (ga_gpu_destroy_deferred(self->gpu) < 0) return -1;
    PyThreadState *thread = PyEval_SaveThread();
    const CUresult result = ga_driver.cuModuleLoadData(&self->handle, image);
    PyEval_RestoreThread(thread);
    return ga_driver_check(result, "cuModuleLoadData");
}

static PyObject *load_module(PyObject *module, PyObject *args) {
    ga_gpu *gpu;
    PyObject *image;
    if (!PyArg_ParseTuple(args, "O&S", ga_gpu_converter, &gpu, &image)) return NULL;
    user_module *self = PyMem_Malloc(sizeof *self);
    if (!self) return PyErr_NoMemory();
    self->gpu = gpu;
    PyObject *capsule = GA_ON_GPU(gpu, load(self, PyBytes_AS_STRING(image))) < 0
                            ? NULL
                            : PyCapsule_New(self, capsule_name, destroy_module);
    if (capsule) ga_counters.compiles++;
    else PyMem_Free(self);
    return capsule;
}

// Leaves *function NULL if there is none of that name.
static int look_up(const user_module *self, const char *name, CUfunction *function,
                   PyObject *sizes) {
    CUresult result = ga_driver.cuModuleGetFunction(function, self->handle, name);
    if (result == CUDA_ERROR_NOT_FOUND) *function = NULL;
    if (result == CUDA_ERROR_NOT_FOUND) return 0;
    if (ga_driver_check(result, "cuModuleGetFunction") < 0) return -1;
    for (size_t index = 0, offset, size;; index++) {
        result = ga_driver.cuFuncGetParamInfo(*function, index, &offset, &size);
        if (result == CUDA_ERROR_INVALID_VALUE) return 0; // past the last
        PyObject *item =
            ga_driver_check(result, "cuFuncGetParamInfo") < 0 ? NULL : PyLong_FromSize_t(size);
        const int status = item ? PyList_Append(sizes, item) : -1;
        Py_XDECREF(item);
        if (status < 0) return -1;
    }
}

static PyObject *find_kernel(PyObject *module, PyObject *args) {
    user_module *self;
    const char *name;
    CUfunction function = NULL;
    PyObject *sizes =
        PyArg_ParseTuple(args, "O&s", module_converter, &self, &name) ? PyList_New(0) : NULL;
    if (sizes && GA_ON_GPU(self->gpu, look_up(self, name, &function, sizes)) < 0) Py_CLEAR(sizes);
    return sizes ? Py_BuildValue("(KN)", (unsigned long long)function, sizes) : NULL;
}

static int locate(const user_module *self, const char *name, CUdeviceptr *address, size_t *nbytes) {
    CUresult result = ga_driver.cuModuleGetGlobal(address, nbytes, self->handle, name);
    return result == CUDA_ERROR_NOT_FOUND ? 0 : ga_driver_check(result, "cuModuleGetGlobal");
}

static PyObject *find_global(PyObject *module, PyObject *args) {
    user_module *self;
    const char *name;
    CUdeviceptr address = 0;
    size_t nbytes = 0;
    if (!PyArg_ParseTuple(args, "O&s", module_converter, &self, &name) ||
        GA_ON_GPU(self->gpu, locate(self, name, &address, &nbytes)) < 0)
        return NULL;
    return Py_BuildValue("(Kn)", address, (Py_ssize_t)nbytes);
}

static PyObject *kernel_attribute(PyObject *module, PyObject *args) {
    user_module *self;
    CUfunction function;
    int attribute, value = 0;
    if (!PyArg_ParseTuple(args, "O&Ki|i", module_converter, &self, &function, &attribute, &value))
        return NULL;
    const int status =
        GA_ON_GPU(self->gpu, PyTuple_GET_SIZE(args) > 3
                                 ? GA_CU(cuFuncSetAttribute, function, attribute, value)
                                 : GA_CU(cuFuncGetAttribute, &value, attribute, function));
    return status < 0 ? NULL : PyLong_FromLong(value);
}

// The first `written` of the arrays may be written.
static int queue(const launch *l, void **parameters, ga_array *const *arrays, int count,
                 int written) {
    ga_gpu *gpu = l->module->gpu;
    const int stream = l->reaches_further ? GA_DEFAULT_STREAM : ga_current_stream(gpu);
    if (stream < 0) return -1;
    for (int i = 0; i < count; i++)
        if (ga_record_view_access(gpu, stream, &arrays[i]->view, i < written) < 0) return -1;
#define CONFIGURATION                                                                              \
    l->function, l->grid[0], l->grid[1], l->grid[2], l->block[0], l->block[1], l->block[2],        \
        l->shared_bytes, ga_stream_handle(gpu, stream), parameters
    return l->cooperative ? GA_CU(cuLaunchCooperativeKernel, CONFIGURATION)
                          : GA_CU(cuLaunchKernel, CONFIGURATION, NULL);
#undef CONFIGURATION
}

static ga_span log_launch(const launch *l, ga_array *const *arrays, int count) {
    const ga_view nothing = {NULL, GA_U8, 1, &(int64_t){0}, &(int64_t){1}};
    const ga_view *views[GA_MAX_ACCESSES + 1] = {&nothing};
    for (int i = 0; i < count; i++) views[i] = &arrays[i]->view;
    return ga_log_call(&l->module->gpu->base, "kernel", l->name, views);
}

static PyObject *launch_kernel(PyObject *module, PyObject *args) {
    launch l;
    PyObject *packed, *objects;
    int written;
    if (!PyArg_ParseTuple(args, "O&Ks(III)(III)IpO!O!ip", module_converter, &l.module, &l.function,
                          &l.name, &l.grid[0], &l.grid[1], &l.grid[2], &l.block[0], &l.block[1],
                          &l.block[2], &l.shared_bytes, &l.cooperative, &PyTuple_Type, &packed,
                          &PyTuple_Type, &objects, &written, &l.reaches_further))
        return NULL;
    if (PyTuple_GET_SIZE(packed) > MAX_PARAMETERS || PyTuple_GET_SIZE(objects) > GA_MAX_ACCESSES)
        return PyErr_Format(PyExc_ValueError,
                            "a kernel can be given %d arguments, %d of them arrays", MAX_PARAMETERS,
                            GA_MAX_ACCESSES);
    void *parameters[MAX_PARAMETERS];
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(packed); i++) {
        parameters[i] = PyBytes_AsString(PyTuple_GET_ITEM(packed, i));
        if (!parameters[i]) return NULL;
    }
    ga_array *arrays[GA_MAX_ACCESSES];
    const int count = (int)PyTuple_GET_SIZE(objects);
    for (int i = 0; i < count; i++)
        if (!ga_array_converter(PyTuple_GET_ITEM(objects, i), (void *)&arrays[i])) return NULL;

    // A kernel can cast const away, so the barrier is for all the arrays.
    ga_gpu *gpu = l.module->gpu;
    if (ga_ready_for_kernel(arrays, count, count) < 0) return NULL;
    const ga_span span = ga_open_profiles ? log_launch(&l, arrays, count) : 0;
    if (ga_span_end(span, GA_ON_GPU(gpu, queue(&l, parameters, arrays, count, written))) < 0)
        return NULL;
    ga_counters.launches++;
    bool must_wait = false;
    for (int i = 0; i < count; i++) must_wait |= arrays[i]->buffer->exports > 0;
    return ga_none_unless(must_wait ? gpu->base.methods->wait(&gpu->base) : 0);
}

PyMethodDef ga_user_kernel_functions[] = {
    {"nvrtc_build", nvrtc_build, METH_VARARGS,
     "nvrtc_build(source, filename, options, names): (log, cubin or None, lowered names)."},
    {"load_module", load_module, METH_VARARGS, "load_module(device, cubin or PTX)"},
    {"find_kernel", find_kernel, METH_VARARGS,
     "find_kernel(module, name): (its handle or 0, the sizes of its parameters)."},
    {"find_global", find_global, METH_VARARGS,
     "find_global(module, name): (its address or 0, its size)."},
    {"kernel_attribute", kernel_attribute, METH_VARARGS,
     "kernel_attribute(module, kernel, attribute[, new value])"},
    {"launch_kernel", launch_kernel, METH_VARARGS,
     "launch_kernel(module, kernel, name, grid, block, shared bytes, cooperative, parameters, "
     "arrays, "
     "how many of those it writes, whether it reaches other memory)"},
    {NULL},
};
