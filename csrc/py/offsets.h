// The commonest advanced index, x[i], x[i, j] or x[:, i] with arrays on the device, is checked and
// turned into byte offsets here. gpuarr/_indexing has the general case, and words the errors.
#ifndef GA_PY_OFFSETS_H
#define GA_PY_OFFSETS_H
#include "py/ndarray.h"

// checked_offsets(x, index): the pending offsets for integer arrays on neighbouring axes.
// None for any other index, and for one that is out of range.
PyObject *ga_checked_offsets(PyObject *module, PyObject *args);
// is_known_below(integers, length): see lazy/ranges.h.
PyObject *ga_known_below(PyObject *module, PyObject *args);
// x[index] for such an index. Otherwise it leaves *result NULL.
int ga_gather(ga_array *x, PyObject *index, PyObject **result);
// Whether the value is a number or an array that needs no cast, and x is aligned.
bool ga_is_simple_to_store(const ga_array *x, PyObject *value);
// x[index] = value, for one index array and such a value, where the order of the writes cannot
// matter. Returns 1 if it has stored it, 0 to decline, or -1.
int ga_store_at_indices(ga_array *x, PyObject *index, PyObject *value);

#endif
