// NumPy's shuffle has no protocol. It treats any array but its own as a list, and swaps with
// `x[i], x[j] = x[j], x[i]`, which loses rows that are views. It is compiled code, and so has no
// Python frame: only the native stack shows that it is the caller.
#include "py/ndarray.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <opcode.h>

enum { FRAMES_SEARCHED = 8 };

// Whether the running Python code is at a subscript, so that no compiled code is in between.
// This spares users' own loops the search of the stack.
static int is_at_subscript(void) {
    PyFrameObject *frame = PyEval_GetFrame();
    const int offset = frame ? PyFrame_GetLasti(frame) : -1;
    if (offset < 0) return 0;
    PyCodeObject *code = PyFrame_GetCode(frame);
    PyObject *bytecode = PyCode_GetCode(code);
    Py_DECREF(code);
    if (!bytecode) return -1;
    const bool found = (unsigned char)PyBytes_AS_STRING(bytecode)[offset] == STORE_SUBSCR;
    Py_DECREF(bytecode);
    return found;
}

int ga_refuse_numpy_shuffle(void) {
    const int direct = is_at_subscript();
    if (direct != 0) return direct < 0 ? -1 : 0;
    void *addresses[FRAMES_SEARCHED];
    const int count = backtrace(addresses, FRAMES_SEARCHED);
    for (int i = 0; i < count; i++) {
        Dl_info library;
        if (dladdr(addresses[i], &library) && library.dli_fname &&
            strstr(library.dli_fname, "/numpy/random/"))
            return ga_fail(PyExc_TypeError,
                           "NumPy cannot shuffle a gpuarr array in place. Use "
                           "gpuarr.random.shuffle(x), or x[...] = x[rng.permutation(len(x))] for "
                           "the order that NumPy's generator gives");
    }
    return 0;
}
