// What gpuarr/_sorting and gpuarr/_indexing build on.
#include "py/offsets.h"

#include "vendor/sort.h"

static PyObject *sort_rows(PyObject *module, PyObject *args) {
    ga_array *keys;
    int key_bits, wants_indices, rising_bits = 0;
    if (!PyArg_ParseTuple(args, "O&ip|i", ga_array_converter, &keys, &key_bits, &wants_indices,
                          &rising_bits))
        return NULL;
    const ga_dtype dtype = keys->view.dtype;
    const int width = 8 * ga_itemsize(dtype);
    const int fewest_bits = ga_dtype_in(dtype, GA_SIGNED | GA_FLOATS) ? width : 1;
    if (keys->view.ndim == 0 || width < 32 || ga_dtype_in(dtype, GA_COMPLEXES) ||
        key_bits < fewest_bits || key_bits > width || rising_bits < 0 ||
        rising_bits > key_bits - fewest_bits)
        return PyErr_Format(PyExc_TypeError, "sort_rows cannot take %d bits of a %d-d array of %S",
                            key_bits, keys->view.ndim, ga_descrs[dtype]);
    PyObject *result = ga_ndarray_new();
    if (!result) return NULL;
    return ga_finish(result,
                     ga_sort_rows(ga_array_of(result), keys, key_bits, rising_bits, wants_indices));
}

PyMethodDef ga_sorting_functions[] = {
    {"sort_rows", sort_rows, METH_VARARGS,
     "sort_rows(keys, key_bits, wants_indices, rising_bits=0): a stable sort along the last axis."},
    {"is_known_below", ga_known_below, METH_VARARGS,
     "Whether integers are known, without being read, to lie from 0 to below a length."},
    {"checked_offsets", ga_checked_offsets, METH_VARARGS,
     "Byte offsets for integer arrays on an array's first axes, or None."},
    {"merge_at", ga_merge_at, METH_VARARGS, "ufunc.at in its plainest case, or False."},
    {NULL},
};
