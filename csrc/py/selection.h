// A selection is an x[mask] whose length has not been asked for. Finding that takes a wait, so
// until then its values are kept at the full size of x, where elementwise calls and a store through
// the same mask can work on them (masks.h). Every other use first resolves it to an ordinary array.
//
// ga_is_ndarray is false of a selection. Only its dtype, rank, device and flags may be read.
#ifndef GA_PY_SELECTION_H
#define GA_PY_SELECTION_H
#include "py/ndarray.h"

struct ga_selection {
    ga_link link; // among all selections, the newest first
    PyObject *owner;
    // Arrays that no user sees. Outside the mask, the values are anything. An update replaces them
    // by a new array. The mask is a copy of the user's, with the rank of the values.
    PyObject *values, *mask;
    // The user's mask, which keeps its count for other selections while it has this version.
    PyObject *origin;
    uint64_t origin_version;
};

// Makes `object`, which has no array yet, a selection like `model`, with other values.
int ga_become_selection(PyObject *object, const struct ga_selection *model, PyObject *values);
void ga_forget_selection(PyObject *object);
void ga_release_selected_arrays(const struct ga_selection *s);

// These release the GIL.

// Resolves all selections, since a resolved one keeps less memory alive. One for which there is no
// room stays as it is.
int ga_resolve_selections(void);
// Comes before a new selection. Resolves the oldest, and those that hold much memory.
int ga_limit_selections(void);
// Launches all pending work, that of selections included.
int ga_launch_everything(void);

#endif
