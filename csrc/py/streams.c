// A GPU's streams and events, for gpuarr/_runtime/_streams.py. A stream is passed as its handle.
#include "py/ndarray.h"

#include "base/counters.h"
#include "device/cuda/runtime/streams.h"
#include "py/gpu.h"
#include "py/selection.h"

static const char capsule_name[] = "gpuarr.event";

typedef struct {
    ga_gpu *gpu;
    CUevent handle;
} event;

static int event_converter(PyObject *capsule, void *result) {
    *(event **)result = PyCapsule_GetPointer(capsule, capsule_name);
    return *(event **)result != NULL;
}

static PyObject *launch_pending(PyObject *module, PyObject *unused) {
    return ga_none_unless(ga_launch_everything());
}

static PyObject *open_stream(PyObject *module, PyObject *args) {
    ga_gpu *gpu;
    int stream;
    if (!PyArg_ParseTuple(args, "O&i", ga_gpu_converter, &gpu, &stream)) return NULL;
    if (stream < 1 || stream > GA_SIDE_STREAMS)
        return PyErr_Format(PyExc_ValueError, "there is no stream %d", stream);
    if (GA_ON_GPU(gpu, ga_stream_open(gpu, stream)) < 0) return NULL;
    return PyLong_FromVoidPtr(ga_stream_handle(gpu, stream));
}

static void destroy_event(PyObject *capsule) {
    event *self = PyCapsule_GetPointer(capsule, capsule_name);
    GA_CLEAN_UP(self->gpu, GA_CU(cuEventDestroy, self->handle));
    PyMem_Free(self);
}

static PyObject *new_event(PyObject *module, PyObject *args) {
    ga_gpu *gpu;
    int sleeps, timed;
    if (!PyArg_ParseTuple(args, "O&pp", ga_gpu_converter, &gpu, &sleeps, &timed)) return NULL;
    event *self = PyMem_Malloc(sizeof *self);
    if (!self) return PyErr_NoMemory();
    self->gpu = gpu;
    const unsigned flags =
        (sleeps ? CU_EVENT_BLOCKING_SYNC : 0) | (timed ? 0 : CU_EVENT_DISABLE_TIMING);
    PyObject *capsule = GA_ON_GPU(gpu, GA_CU(cuEventCreate, &self->handle, flags)) < 0
                            ? NULL
                            : PyCapsule_New(self, capsule_name, destroy_event);
    if (!capsule) PyMem_Free(self);
    return capsule;
}

static PyObject *record_event(PyObject *module, PyObject *args) {
    event *self;
    unsigned long long stream;
    if (!PyArg_ParseTuple(args, "O&K", event_converter, &self, &stream)) return NULL;
    return ga_none_unless(
        GA_ON_GPU(self->gpu, GA_CU(cuEventRecord, self->handle, (CUstream)stream)));
}

static PyObject *follow_event(PyObject *module, PyObject *args) {
    event *self;
    ga_gpu *gpu;
    unsigned long long stream;
    if (!PyArg_ParseTuple(args, "O&O&K", event_converter, &self, ga_gpu_converter, &gpu, &stream))
        return NULL;
    return ga_none_unless(
        GA_ON_GPU(gpu, GA_CU(cuStreamWaitEvent, (CUstream)stream, self->handle, 0)));
}

static int has_happened(const event *self, bool wait) {
    ga_counters.waits += wait;
    PyThreadState *thread = PyEval_SaveThread();
    CUresult result = (wait ? ga_driver.cuEventSynchronize : ga_driver.cuEventQuery)(self->handle);
    PyEval_RestoreThread(thread);
    if (result == CUDA_ERROR_NOT_READY) return 0;
    return ga_driver_check(result, "waiting for an event") < 0 ? -1 : 1;
}

static PyObject *query_event(PyObject *module, PyObject *args) {
    event *self;
    int wait;
    if (!PyArg_ParseTuple(args, "O&p", event_converter, &self, &wait)) return NULL;
    const int happened = GA_ON_GPU(self->gpu, has_happened(self, wait));
    return happened < 0 ? NULL : PyBool_FromLong(happened);
}

static PyObject *time_between(PyObject *module, PyObject *args) {
    event *start, *end;
    float milliseconds = 0;
    if (!PyArg_ParseTuple(args, "O&O&", event_converter, &start, event_converter, &end) ||
        GA_ON_GPU(start->gpu,
                  GA_CU(cuEventElapsedTime, &milliseconds, start->handle, end->handle)) < 0)
        return NULL;
    return PyFloat_FromDouble(milliseconds);
}

PyMethodDef ga_stream_functions[] = {
    {"launch_pending", launch_pending, METH_NOARGS, "Launch all pending work, and do not wait."},
    {"open_stream", open_stream, METH_VARARGS, "open_stream(device, number): its handle."},
    {"new_event", new_event, METH_VARARGS, "new_event(device, sleeps, timed)"},
    {"record_event", record_event, METH_VARARGS, "record_event(event, stream)"},
    {"follow_event", follow_event, METH_VARARGS, "follow_event(event, device, stream)"},
    {"query_event", query_event, METH_VARARGS, "query_event(event, wait): whether it is past."},
    {"time_between", time_between, METH_VARARGS, "Milliseconds between two past events."},
    {NULL},
};
