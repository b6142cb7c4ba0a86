// Reduces an index with one array, as in a[i, columns], a[rows, 2:5] or a[[i, j]], to the form that
// offsets.h takes. Its integers and slices make a view, and a short list is checked and uploaded.
#ifndef GA_PY_NARROWING_H
#define GA_PY_NARROWING_H
#include "py/ndarray.h"

typedef struct {
    PyObject *array, *index;
} ga_narrowed;

// 1 if narrowed->array[narrowed->index] is x[index], and the caller is to release both. 0 for an
// index of another kind, or with an entry out of range. Or -1.
int ga_narrow_index(PyObject *x, PyObject *index, ga_narrowed *narrowed);

static inline void ga_release_narrowed(ga_narrowed *narrowed) {
    Py_XDECREF(narrowed->array);
    Py_XDECREF(narrowed->index);
}

#endif
