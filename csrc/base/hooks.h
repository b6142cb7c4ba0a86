// The only upward calls: functions that the Python package registers by name.
#ifndef GA_BASE_HOOKS_H
#define GA_BASE_HOOKS_H
#include "base/errors.h"

// Adds the dict `hooks` to the module.
int ga_hooks_init(PyObject *module);

// `format` is Py_BuildValue's, for a tuple. Any Python code may run, other threads included.
PyObject *ga_call_hook(const char *name, const char *format, ...);

// For a call whose result does not matter: drops it and returns 0 or -1.
static inline int ga_discard(PyObject *result) {
    Py_XDECREF(result);
    return result ? 0 : -1;
}

#endif
