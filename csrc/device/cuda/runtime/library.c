#include "device/cuda/runtime/library.h"

#include <dlfcn.h>

#include "base/hooks.h"

int ga_library_bind(ga_library *library, void *handle) {
    for (int i = 0; library->symbols[i]; i++) {
        void *function = dlsym(handle, library->symbols[i]);
        if (!function)
            return ga_fail(ga_DeviceError,
                           "the %s library has no %s: it is older than CUDA 13. "
                           "`python -m gpuarr` shows which one was found",
                           library->name, library->symbols[i]);
        ((void **)library->table)[i] = function;
    }
    library->loaded = true;
    return 0;
}

int ga_library_load(ga_library *library) {
    if (library->loaded) return 0;
    PyObject *path = ga_call_hook("find_library", "(s)", library->name), *bytes = NULL;
    if (!path) return -1;
    int converted = PyUnicode_FSConverter(path, (void *)&bytes);
    Py_DECREF(path);
    if (!converted) return -1;
    void *handle = dlopen(PyBytes_AS_STRING(bytes), RTLD_NOW);
    Py_DECREF(bytes);
    if (!handle) return ga_fail(ga_DeviceError, "cannot open %s: %s", library->name, dlerror());
    return ga_library_bind(library, handle);
}
