// For the functions of the module that call the CUDA driver themselves.
#ifndef GA_PY_GPU_H
#define GA_PY_GPU_H
#include "py/arguments.h"

#include "device/cuda/runtime/driver.h"

// The status of `call`, which runs with the GPU's context current.
#define GA_ON_GPU(gpu, call)                                                                       \
    ({                                                                                             \
        const int entered = ga_gpu_enter(gpu);                                                     \
        entered < 0 ? -1 : ga_gpu_leave(entered, call);                                            \
    })

// The same, in a destructor, so `call` must not wait. It fails only once the context is gone, which
// the next call reports.
#define GA_CLEAN_UP(gpu, call)                                                                     \
    if (Py_IsInitialized()) {                                                                      \
        PyObject *type, *value, *traceback;                                                        \
        PyErr_Fetch(&type, &value, &traceback);                                                    \
        const int entered = ga_gpu_make_current(gpu);                                              \
        if (entered >= 0) (void)ga_gpu_leave(entered, call);                                       \
        PyErr_Restore(type, value, traceback);                                                     \
    }

// For the "O&" format: the ga_gpu with a device number.
static inline int ga_gpu_converter(PyObject *number, void *result) {
    const int value = (int)PyLong_AsLong(number);
    if (PyErr_Occurred()) return 0;
    *(ga_device **)result = ga_started_gpu(value - GA_FIRST_GPU_NUMBER);
    if (!*(ga_device **)result) PyErr_Format(PyExc_ValueError, "device %d is not a GPU", value);
    return *(ga_device **)result != NULL;
}

static inline PyObject *ga_none_unless(int status) {
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

#endif
