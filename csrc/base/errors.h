// One convention: a function that fails sets a Python exception and returns -1 or NULL.
#ifndef GA_BASE_ERRORS_H
#define GA_BASE_ERRORS_H
#define PY_SSIZE_T_CLEAN
#include <Python.h>

// A third outcome: nothing was done, but other threads or finalisers may have run, so whatever
// the caller had read from the graph is stale. It starts again.
enum { GA_RETRY = 1 };

extern PyObject *ga_ScalarIndexingError, *ga_TransferError, *ga_OutOfMemoryError, *ga_DeviceError,
    *ga_CompileError, *ga_NoBufferError, *ga_AxisError, *ga_ComplexWarning;

int ga_errors_init(PyObject *module);

// Sets the exception, with PyErr_Format's codes, and returns -1.
#define ga_fail(...) (PyErr_Format(__VA_ARGS__), -1)
#define ga_fail_host_memory() (PyErr_NoMemory(), -1)

#endif
