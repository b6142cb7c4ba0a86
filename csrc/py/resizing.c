// The one way in which an array's shape and memory change in place: `resize` and `x.shape =`.
#include "py/ndarray.h"

#include "lazy/evaluate.h"
#include "lazy/value_cache.h"

static PyObject *take_over(PyObject *module, PyObject *args) {
    ga_array *array, *successor;
    int checks_views;
    if (!PyArg_ParseTuple(args, "O&O&p", ga_array_converter, &array, ga_array_converter, &successor,
                          &checks_views) ||
        ga_evaluate(successor) < 0 || (array->views && ga_evaluate(array) < 0))
        return NULL;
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
