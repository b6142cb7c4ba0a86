#include "base/errors.h"

PyObject *ga_ScalarIndexingError, *ga_TransferError, *ga_OutOfMemoryError, *ga_DeviceError,
    *ga_CompileError, *ga_NoBufferError, *ga_AxisError, *ga_ComplexWarning;

static int add_error(PyObject *module, PyObject **error, const char *name, PyObject *base,
                     const char *doc) {
    *error = PyErr_NewExceptionWithDoc(name, doc, base, NULL);
    return *error ? PyModule_AddObjectRef(module, strchr(name, '.') + 1, *error) : -1;
}

int ga_errors_init(PyObject *module) {
    if (add_error(module, &ga_ScalarIndexingError, "gpuarr.ScalarIndexingError", PyExc_RuntimeError,
                  "One element was read or written outside allow_scalar().") < 0 ||
        add_error(module, &ga_TransferError, "gpuarr.TransferError", PyExc_TypeError,
                  "Data would have to move between host and device unasked.") < 0 ||
        add_error(module, &ga_OutOfMemoryError, "gpuarr.OutOfMemoryError", PyExc_MemoryError,
                  "The device has no room for an array.") < 0 ||
        add_error(module, &ga_DeviceError, "gpuarr.DeviceError", PyExc_RuntimeError,
                  "The device, its driver or one of its libraries failed.") < 0 ||
        add_error(module, &ga_CompileError, "gpuarr.CompileError", ga_DeviceError,
                  "A kernel did not compile.") < 0)
        return -1;
    // Callers that try any object as a buffer, as Numba does, expect a TypeError if it is none.
    PyObject *bases = PyTuple_Pack(2, PyExc_BufferError, PyExc_TypeError);
    if (!bases) return -1;
    ga_NoBufferError = PyErr_NewException("gpuarr._core.NoBufferError", bases, NULL);
    Py_DECREF(bases);
    if (PyModule_AddObjectRef(module, "NoBufferError", ga_NoBufferError) < 0) return -1;
    PyObject *exceptions = PyImport_ImportModule("numpy.exceptions");
    if (!exceptions) return -1;
    ga_AxisError = PyObject_GetAttrString(exceptions, "AxisError");
    if (ga_AxisError) ga_ComplexWarning = PyObject_GetAttrString(exceptions, "ComplexWarning");
    Py_DECREF(exceptions);
    return ga_ComplexWarning ? 0 : -1;
}
