// Work through a mask that needs no wait: x[m] = f(x[m], y[m]) is x[...] = where(m, f(x, y), x).
// Each function declines, with no effect, what it cannot do so. See selection.h.
#ifndef GA_PY_MASKS_H
#define GA_PY_MASKS_H
#include "py/selection.h"

// x[index]. Sets *result, or leaves it NULL to decline.
int ga_select_later(PyObject *x, PyObject *index, PyObject **result);
// x[index] = value. Returns 1 if it has stored it, 0 to decline, or -1.
int ga_store_through_mask(PyObject *x, PyObject *index, PyObject *value);

// An elementwise call on selections by one mask, which is made on their full values instead.
typedef struct {
    struct ga_selection model;
    int count;
    PyObject *operands[GA_MAX_ARITY];
} ga_masked_call;

// False to decline. Otherwise the caller applies its function to call->operands, and must pass the
// outcome to ga_finish_masked_call. That function may not raise an error that depends on the
// values.
bool ga_start_masked_call(ga_masked_call *call, PyObject *const *operands, int count);
// Takes over `values`, which may be NULL, and returns them as a selection.
PyObject *ga_finish_masked_call(ga_masked_call *call, PyObject *values);
// target[...] = result, for the result of a masked call on `target`, whose values were `old`.
int ga_update_selection(PyObject *target, PyObject *old, PyObject *result);

#endif
