// Memory that is known by its bare address, both ways.
#include "py/ndarray.h"

#include "lazy/store.h"
#include "py/gpu.h"

// Nobody says when they are done with an address, so this export lasts for the buffer's life.
static PyObject *export_address(PyObject *module, PyObject *object) {
    ga_array *array;
    if (!ga_array_converter(object, (void *)&array) || ga_write_barrier(array) < 0) return NULL;
    if (!ga_is_gpu(array->device))
        return PyErr_Format(PyExc_ValueError, "%s is not a GPU", array->device->name);
    if (!array->buffer->address_exported) {
        if (array->device->methods->prepare_export(array->device) < 0) return NULL;
        array->buffer->address_exported = array->buffer->has_had_consumers = true;
        array->buffer->exports++;
        if (array->device->methods->wait(array->device) < 0) return NULL;
    }
    return PyLong_FromVoidPtr(array->view.data);
}

static void give_back(void *owner) { Py_DECREF(owner); }

static int borrow(ga_array *array, uintptr_t address, int64_t nbytes, PyObject *owner) {
    ga_memory memory;
    ga_device *device = ga_gpu_holding(address, nbytes, &memory);
    const ga_view view = {(char *)address, GA_U8, 1, &nbytes, &(int64_t){1}};
    if (!device || ga_view_keep(&array->view, array->axes, &view) < 0) return -1;
    if (ga_buffer_borrow(&array->buffer, device, view.data, nbytes, memory, give_back, owner) < 0)
        return -1;
    Py_INCREF(owner);
    array->device = device;
    return 0;
}

static PyObject *borrow_bytes(PyObject *module, PyObject *args) {
    long long address, nbytes;
    PyObject *owner;
    PyObject *result =
        PyArg_ParseTuple(args, "LLO", &address, &nbytes, &owner) ? ga_ndarray_new() : NULL;
    return result ? ga_finish(result, borrow(ga_array_of(result), address, nbytes, owner)) : NULL;
}

static int wait_for_context(void) {
    PyThreadState *thread = PyEval_SaveThread();
    CUresult result = ga_driver.cuCtxSynchronize();
    PyEval_RestoreThread(thread);
    return ga_driver_check(result, "waiting for the GPU");
}

static PyObject *wait_for_all_libraries(PyObject *module, PyObject *number) {
    ga_gpu *gpu;
    if (!ga_gpu_converter(number, (void *)&gpu)) return NULL;
    return ga_none_unless(GA_ON_GPU(gpu, wait_for_context()));
}

static PyObject *call_on_gpu(PyObject *module, PyObject *args) {
    ga_gpu *gpu;
    PyObject *function;
    if (!PyArg_ParseTuple(args, "O&O", ga_gpu_converter, &gpu, &function)) return NULL;
    const int entered = ga_gpu_enter(gpu);
    if (entered < 0) return NULL;
    PyObject *result = PyObject_CallNoArgs(function);
    if (ga_gpu_leave(entered, 0) < 0) Py_CLEAR(result);
    return result;
}

PyMethodDef ga_pointer_functions[] = {
    {"export_address", export_address, METH_O, "The array's address, for outside code to keep."},
    {"borrow_bytes", borrow_bytes, METH_VARARGS,
     "borrow_bytes(address, nbytes, owner): a uint8 vector over checked GPU memory."},
    {"wait_for_all_libraries", wait_for_all_libraries, METH_O,
     "Wait for every stream of a GPU, whoever made it."},
    {"call_on_gpu", call_on_gpu, METH_VARARGS,
     "call_on_gpu(device, function): calls it with that GPU current for every library."},
    {NULL},
};
