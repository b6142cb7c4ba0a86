// DLPack capsules, both ways. gpuarr/_sharing/_dlpack.py decides on streams, devices and copies.
#include "py/ndarray.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/overlap.h"
#include "device/cuda/cuda.h"
#include "lazy/store.h"
#include "py/dlpack.h"

static const char LEGACY[] = "dltensor", VERSIONED[] = "dltensor_versioned";

static uint8_t code_of(ga_dtype dtype) {
    if (ga_dtype_in(dtype, GA_SIGNED)) return GA_DL_INT;
    if (ga_dtype_in(dtype, GA_UNSIGNED)) return GA_DL_UINT;
    if (ga_dtype_in(dtype, GA_FLOATS)) return GA_DL_FLOAT;
    return dtype == GA_BOOL ? GA_DL_BOOL : GA_DL_COMPLEX;
}

// Exports

typedef struct {
    union {
        ga_dl_legacy legacy;
        ga_dl_versioned versioned;
    };
    PyObject *array;
    bool on_another_stream;
    int64_t axes[]; // the shape, then the strides
} exported;

// A consumer may call this on any thread, or once Python has gone; the memory is then left.
static void end_export(exported *export) {
    if (!Py_IsInitialized()) return;
    PyGILState_STATE state = PyGILState_Ensure();
    ga_buffer *buffer = ga_array_of(export->array)->buffer;
    if (export->on_another_stream) {
        buffer->has_had_consumers = true;
        buffer->device->methods->follow_consumers(buffer->device);
    }
    ga_device_follow_default_stream(buffer->device);
    buffer->exports--;
    Py_DECREF(export->array);
    PyMem_Free(export);
    PyGILState_Release(state);
}

static void delete_legacy(ga_dl_legacy *managed) { end_export(managed->context); }
static void delete_versioned(ga_dl_versioned *managed) { end_export(managed->context); }

// A consumer renames the capsule, and then it is the one to call the deleter.
static void destroy_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, LEGACY) || PyCapsule_IsValid(capsule, VERSIONED))
        end_export(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

static ga_dl_tensor describe(const ga_view *view, int64_t *axes, int device_type, int device_id) {
    const int itemsize = ga_itemsize(view->dtype);
    for (int axis = 0; axis < view->ndim; axis++) {
        axes[axis] = view->shape[axis];
        // A stride that is never stepped may be anything, and some consumers abort on a negative
        // one.
        bool stepped = view->shape[axis] > 1 && ga_size(view) > 0;
        axes[view->ndim + axis] =
            (stepped ? view->strides[axis] : llabs(view->strides[axis])) / itemsize;
    }
    return (ga_dl_tensor){.data = ga_size(view) ? view->data : NULL,
                          .device_type = device_type,
                          .device_id = device_id,
                          .ndim = view->ndim,
                          .code = code_of(view->dtype),
                          .bits = 8 * itemsize,
                          .lanes = 1,
                          .shape = axes,
                          .strides = axes + view->ndim};
}

// The array's strides are whole elements.
static PyObject *export_dlpack(PyObject *module, PyObject *args) {
    PyObject *object;
    int device_type, device_id, versioned, copied, must_wait;
    if (!PyArg_ParseTuple(args, "O!(ii)ppp", ga_ndarray_type, &object, &device_type, &device_id,
                          &versioned, &copied, &must_wait) ||
        ga_resolve(object) < 0)
        return NULL;
    ga_array *array = ga_array_of(object);
    ga_device *device = array->device;
    if (ga_write_barrier(array) < 0 ||
        (ga_is_gpu(device) && device->methods->prepare_export(device) < 0))
        return NULL;
    exported *export = PyMem_Malloc(sizeof *export + sizeof(int64_t) * 2 * array->view.ndim);
    if (!export) return PyErr_NoMemory();
    array->buffer->exports++;
    export->array = Py_NewRef(object);
    export->on_another_stream = must_wait && ga_is_gpu(array->device) && device_type != GA_DL_CPU;

    ga_dl_tensor tensor = describe(&array->view, export->axes, device_type, device_id);
    uint64_t flags =
        (array->flags & GA_READ_ONLY ? GA_DL_READ_ONLY : 0) | (copied ? GA_DL_IS_COPIED : 0);
    if (versioned)
        export->versioned =
            (ga_dl_versioned){GA_DL_MAJOR, GA_DL_MINOR, export, delete_versioned, flags, tensor};
    else export->legacy = (ga_dl_legacy){tensor, export, delete_legacy};

    PyObject *capsule = PyCapsule_New(export, versioned ? VERSIONED : LEGACY, destroy_capsule);
    if (!capsule) end_export(export);
    else if (must_wait && array->device->methods->wait(array->device) < 0) Py_CLEAR(capsule);
    return capsule;
}

// Imports

typedef struct {
    ga_dl_legacy *legacy; // one of these two is set
    ga_dl_versioned *versioned;
    const ga_dl_tensor *tensor; // within it
    ga_device *device;          // once a buffer has taken the loan over
} loan;

static void give_back(void *argument) {
    loan *taken = argument;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (taken->legacy && taken->legacy->deleter) taken->legacy->deleter(taken->legacy);
    if (taken->versioned && taken->versioned->deleter) taken->versioned->deleter(taken->versioned);
    PyErr_Restore(type, value, traceback);
    PyMem_Free(taken);
}

static loan *consume(PyObject *capsule) {
    bool versioned = PyCapsule_IsValid(capsule, VERSIONED);
    if (!versioned && !PyCapsule_IsValid(capsule, LEGACY))
        return (loan *)PyErr_Format(PyExc_BufferError,
                                    "__dlpack__ gave %R, which is not an unused DLPack capsule",
                                    capsule);
    void *managed = PyCapsule_GetPointer(capsule, versioned ? VERSIONED : LEGACY);
    loan *taken = PyMem_Malloc(sizeof *taken);
    if (!taken) return (loan *)PyErr_NoMemory();
    if (PyCapsule_SetName(capsule, versioned ? "used_dltensor_versioned" : "used_dltensor") < 0) {
        PyMem_Free(taken);
        return NULL;
    }
    *taken = versioned ? (loan){.versioned = managed} : (loan){.legacy = managed};
    taken->tensor = versioned ? &taken->versioned->tensor : &taken->legacy->tensor;
    return taken;
}

static int read_dtype(const ga_dl_tensor *tensor, ga_dtype *dtype) {
    for (*dtype = 0; *dtype < GA_DTYPE_COUNT; ++*dtype)
        if (tensor->lanes == 1 && tensor->code == code_of(*dtype) &&
            tensor->bits == 8 * ga_itemsize(*dtype))
            return 0;
    return ga_fail(PyExc_BufferError,
                   "gpuarr has no dtype for DLPack's type code %d with %d bits and %d lanes: "
                   "convert the array in its own library first",
                   tensor->code, tensor->bits, tensor->lanes);
}

static int read_view(const ga_dl_tensor *tensor, ga_stack_view *storage) {
    ga_dtype dtype;
    if (read_dtype(tensor, &dtype) < 0) return -1;
    if (tensor->ndim < 0 || tensor->ndim > GA_MAX_DIMS || (tensor->ndim && !tensor->shape))
        return ga_fail(PyExc_BufferError, "cannot take a DLPack tensor of %d dimensions",
                       tensor->ndim);
    ga_view *view =
        ga_view_init(storage, (char *)((uintptr_t)tensor->data + tensor->byte_offset), dtype);
    for (int axis = 0; axis < tensor->ndim; axis++) ga_append_axis(view, tensor->shape[axis], 0);
    if (ga_check_shape(view) < 0) return -1;
    ga_pack(view, 'C');
    if (ga_size(view) == 0) return 0;
    if (!tensor->data) return ga_fail(PyExc_BufferError, "the DLPack tensor has no data");
    // No address space is this large, so sums of reaches below it cannot overflow.
    const int64_t furthest = (int64_t)1 << 56;
    for (int axis = 0; tensor->strides && axis < view->ndim; axis++) {
        int64_t stride = tensor->strides[axis];
        int64_t limit = furthest / ga_itemsize(dtype) / view->shape[axis];
        if (-limit <= stride && stride <= limit) view->strides[axis] = stride * ga_itemsize(dtype);
        else if (view->shape[axis] > 1)
            return ga_fail(PyExc_BufferError,
                           "the DLPack tensor has an impossible stride, %lld, along axis %d",
                           (long long)stride, axis);
    }
    return 0;
}

static ga_device *read_device(const ga_dl_tensor *tensor, ga_memory *memory) {
    const int type = tensor->device_type;
    *memory = type == GA_DL_PINNED    ? GA_MEMORY_PINNED
              : type == GA_DL_MANAGED ? GA_MEMORY_UNIFIED
                                      : GA_MEMORY_DEVICE;
    if (type == GA_DL_CPU || type == GA_DL_PINNED) return ga_device_by_number(GA_CPU_NUMBER);
    if ((type == GA_DL_CUDA || type == GA_DL_MANAGED) && tensor->device_id >= 0 &&
        tensor->device_id < GA_MAX_GPUS)
        return ga_device_by_number(GA_FIRST_GPU_NUMBER + tensor->device_id);
    return (ga_device *)PyErr_Format(
        PyExc_BufferError,
        "gpuarr cannot address DLPack device (%d, %d): pass device= to have the array copied", type,
        tensor->device_id);
}

// A wrong pointer would otherwise end the process, or the GPU's context.
static int check_memory(const ga_device *device, uintptr_t address, size_t nbytes) {
    if (!ga_is_gpu(device)) {
        // This does nothing, but fails where a page is not mapped.
        const size_t before = address % sysconf(_SC_PAGESIZE);
        if (msync((void *)(address - before), before + nbytes, MS_ASYNC) == 0 &&
            address + nbytes > address)
            return 0;
        return ga_fail(PyExc_BufferError,
                       "the %zu bytes at %p are not all memory of this process: the DLPack "
                       "tensor's pointer, shape, strides or device are wrong",
                       nbytes, (void *)address);
    }
    ga_memory memory;
    const ga_device *holder = ga_gpu_holding(address, nbytes, &memory);
    if (!holder) return -1;
    if (holder == device || memory != GA_MEMORY_DEVICE) return 0;
    return ga_fail(PyExc_BufferError, "the DLPack tensor names %s, but its memory is on %s",
                   device->name, holder->name);
}

// Sets the loan's device if a buffer has taken the loan over.
static int borrow(ga_array *array, loan *taken) {
    if (taken->versioned && taken->versioned->major != GA_DL_MAJOR)
        return ga_fail(PyExc_BufferError, "gpuarr reads DLPack %d, not %u", GA_DL_MAJOR,
                       taken->versioned->major);
    const ga_dl_tensor *tensor = taken->tensor;
    ga_stack_view storage;
    ga_memory memory;
    ga_device *device = read_view(tensor, &storage) < 0 ? NULL : read_device(tensor, &memory);
    if (!device) return -1;
    // A legacy capsule cannot say whether it may be written.
    if (!taken->versioned) array->flags |= GA_READ_ONLY;
    else if (taken->versioned->flags & GA_DL_READ_ONLY) array->flags |= GA_READ_ONLY | GA_SEALED;
    const ga_view *view = &storage.view;
    if (ga_size(view) == 0) return ga_array_new(array, device, view, memory);
    ga_extent extent = ga_extent_of(view);
    if (check_memory(device, (uintptr_t)view->data + extent.low, extent.high - extent.low) < 0 ||
        ga_view_keep(&array->view, array->axes, view) < 0 ||
        ga_buffer_borrow(&array->buffer, device, view->data + extent.low, extent.high - extent.low,
                         memory, give_back, taken) < 0)
        return -1;
    array->device = taken->device = device;
    return 0;
}

// The array behind one of gpuarr's own exports, or NULL with no exception.
static PyObject *own_array(const loan *taken) {
    const exported *export = NULL;
    if (taken->legacy && taken->legacy->deleter == delete_legacy) export = taken->legacy->context;
    if (taken->versioned && taken->versioned->deleter == delete_versioned)
        export = taken->versioned->context;
    return export ? Py_NewRef(export->array) : NULL;
}

static PyObject *import_dlpack(PyObject *module, PyObject *capsule) {
    loan *taken = consume(capsule);
    if (!taken) return NULL;
    PyObject *result = own_array(taken);
    if (!result) {
        result = ga_ndarray_new();
        if (result && borrow(ga_array_of(result), taken) < 0) Py_CLEAR(result);
    }
    if (!taken->device) give_back(taken);
    return result;
}

PyMethodDef ga_dlpack_functions[] = {
    {"export_dlpack", export_dlpack, METH_VARARGS,
     "export_dlpack(x, device, versioned, copied, wait): a capsule over the array's memory."},
    {"import_dlpack", import_dlpack, METH_O, "The array in a capsule, which this consumes."},
    {NULL},
};
