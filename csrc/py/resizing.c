// The one way in which an array's shape and memory change in place: `resize` and `x.shape =`.
#include "py/ndarray.h"

#include "device/cpu/gil.h"
#include "lazy/claims.h"
#include "lazy/evaluate.h"
#include "lazy/value_cache.h"

// Whether a function of gpuarr's, other than those of the caller's module, has the object as a
// local.
static int frame_uses(PyFrameObject *frame, const PyObject *object) {
    PyObject *globals = PyFrame_GetGlobals(frame);
    PyObject *name = PyDict_GetItemString(globals, "__name__");
    const char *text = name && PyUnicode_Check(name) ? PyUnicode_AsUTF8(name) : "";
    const bool is_ours = text && strncmp(text, "gpuarr.", 7) == 0 && globals != PyEval_GetGlobals();
    Py_DECREF(globals);
    if (!is_ours) return text ? 0 : -1;
    PyObject *locals = PyFrame_GetLocals(frame), *values = locals ? PyMapping_Values(locals) : NULL;
    int uses = values ? 0 : -1;
    for (Py_ssize_t i = 0; uses == 0 && i < PyList_GET_SIZE(values); i++)
        uses = PyList_GET_ITEM(values, i) == object;
    Py_XDECREF(values);
    Py_XDECREF(locals);
    return uses;
}

// Whether a call of gpuarr's, in any thread, may hold offsets that it found for the array's shape.
// It runs no Python, so that no other thread can start one before the change.
static int is_in_use(const ga_array *array) {
    // A call that works or waits on the cpu device may have no frame to be found by.
    ga_cpu_pin_gil();
    ga_cpu_unpin_gil(false);
    if (ga_is_claimed_elsewhere(array)) return 1;
    PyObject *sys = PyImport_AddModule("sys"), *innermost;
    const int collects = PyGC_Disable();
    PyObject *frames = sys ? PyObject_CallMethod(sys, "_current_frames", NULL) : NULL;
    int uses = frames ? 0 : -1;
    for (Py_ssize_t at = 0; uses == 0 && PyDict_Next(frames, &at, NULL, &innermost);) {
        PyFrameObject *frame = (PyFrameObject *)Py_NewRef(innermost);
        while (frame && (uses = frame_uses(frame, array->object)) == 0)
            Py_SETREF(frame, PyFrame_GetBack(frame));
        Py_XDECREF(frame);
    }
    Py_XDECREF(frames);
    if (collects) PyGC_Enable();
    return uses;
}

static PyObject *take_over(PyObject *module, PyObject *args) {
    ga_array *array, *successor;
    int checks_views;
    if (!PyArg_ParseTuple(args, "O&O&p", ga_array_converter, &array, ga_array_converter, &successor,
                          &checks_views) ||
        ga_evaluate(successor) < 0 || (array->views && ga_evaluate(array) < 0))
        return NULL;
    const int uses = is_in_use(array);
    if (uses > 0)
        PyErr_SetString(PyExc_ValueError,
                        "cannot change the shape of an array while another call is using it");
    if (uses != 0) return NULL;
    if (array == successor) Py_RETURN_NONE;
    if (array->flags & GA_SEALED)
        return PyErr_Format(PyExc_ValueError, "cannot resize this read-only array: copy it first");
    const ga_buffer *old = array->buffer;
    if (old && old != successor->buffer && (old->exports > 0 || (checks_views && old->arrays > 1)))
        return PyErr_Format(PyExc_ValueError,
                            "cannot resize an array whose memory is %s. Use gpuarr.resize(), which "
                            "makes a new array",
                            old->exports > 0 ? "exported" : "viewed by another");
    ga_note_replacement(array);
    ga_array_clear(array);
    if (ga_array_view(array, successor, &successor->view) == 0) Py_RETURN_NONE;
    // The array must stay usable, and a vector's axes need no allocation.
    int64_t length = ga_size(&successor->view), stride = ga_itemsize(successor->view.dtype);
    if (!ga_is_contiguous(&successor->view, 'C')) length = 0;
    (void)ga_array_view(
        array, successor,
        &(ga_view){successor->view.data, successor->view.dtype, 1, &length, &stride});
    return NULL;
}

PyMethodDef ga_resizing_functions[] = {
    {"take_over", take_over, METH_VARARGS,
     "take_over(x, successor, check): x gets the shape and the memory of successor."},
    {NULL},
};
