// Reads and writes by a plain index (plain_index.h).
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
// merge_at(ufunc, x, index, value, most): ufunc.at for such an index and such a value, if the op is
// atomic and there are no more than `most` values. False if it has declined.
PyObject *ga_merge_at(PyObject *module, PyObject *args);

#endif
