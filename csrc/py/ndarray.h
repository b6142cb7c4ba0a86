// The Python type. Its methods that are composed from others are added by gpuarr/_methods.py.
#ifndef GA_PY_NDARRAY_H
#define GA_PY_NDARRAY_H
#include "py/arguments.h"

#include "lazy/drafts.h"

typedef struct {
    PyObject ob_base;
    ga_array array;
    PyObject *base; // the array that owns the memory, for a view
    PyObject *weak_references;
    struct ga_selection *selection; // while it is one; see selection.h
} ga_ndarray;

extern PyTypeObject *ga_ndarray_type;

int ga_ndarray_init(PyObject *module);
int ga_scopes_init(PyObject *module);

// The size rules out numbers, tuples and slices without a search of their bases.
static inline bool ga_has_ndarray_type(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    return type == ga_ndarray_type || (type->tp_basicsize >= (Py_ssize_t)sizeof(ga_ndarray) &&
                                       PyType_IsSubtype(type, ga_ndarray_type));
}

static inline bool ga_is_selection(PyObject *object) {
    return Py_IS_TYPE(object, ga_ndarray_type) && ((ga_ndarray *)object)->selection;
}
// Makes a selection an ordinary array, which takes a wait. Leaves any other object alone.
int ga_resolve_selection(PyObject *object);
static inline int ga_resolve(PyObject *object) {
    return ga_is_selection(object) ? ga_resolve_selection(object) : 0;
}

// Call ga_resolve first for an object that a user may have given.
static inline bool ga_is_ndarray(PyObject *object) {
    return ga_has_ndarray_type(object) && !((ga_ndarray *)object)->selection;
}
// Leaves drafts as they are (lazy/drafts.h), so a pending array may have no node.
static inline ga_array *ga_peek_array(PyObject *object) { return &((ga_ndarray *)object)->array; }
static inline ga_array *ga_array_of(PyObject *object) {
    ga_settle_drafts();
    return ga_peek_array(object);
}

// Whether a gpuarr array stands for one of NumPy's or Python's scalars.
static inline bool ga_is_scalar(PyObject *array) {
    return (ga_peek_array(array)->flags & GA_STANDS_FOR_SCALAR) != 0;
}
// Scalars cannot be written, so one that is becomes a 0-d array, whose views share its memory.
static inline void ga_make_mutable(PyObject *array) {
    ga_peek_array(array)->flags &= ~(GA_STANDS_FOR_SCALAR | GA_STANDS_FOR_NUMBER);
}

// For the "O&" format: the array of a gpuarr.ndarray.
int ga_array_converter(PyObject *object, void *array);

// An object with no array yet. Fill it, then hand it to ga_finish with the outcome.
PyObject *ga_ndarray_new(void);
// Gives back the memory of an object that has been cleared.
void ga_ndarray_free(PyObject *object);
// Evaluates a pending array that may not stay so: fusion is off, or it reads exported memory.
int ga_evaluate_if_eager(ga_array *array);
// Returns the object after ga_evaluate_if_eager, or drops it and returns NULL if `status` is
// negative.
PyObject *ga_finish(PyObject *object, int status);
// The same, for a call that NumPy answers with a scalar where it has no dimension.
PyObject *ga_finish_scalar(PyObject *object, int status);

// A pending copy, cast and broadcast to `spec`, whose strides are dense.
PyObject *ga_ndarray_copy(PyObject *source, const ga_view *spec, unsigned flags);
// A view of `source`, which starts `offset` bytes after it.
PyObject *ga_ndarray_view(PyObject *source, ga_view *view, int64_t offset);
// A view of all of `source`, as an instance of a subclass.
PyObject *ga_ndarray_view_as(PyObject *source, PyTypeObject *type);

// Fails if the running subscript was called by NumPy's shuffle.
int ga_refuse_numpy_shuffle(void);

// What each file adds to the type and to the module.
extern PyType_Slot ga_operator_slots[], ga_indexing_slots[], ga_transfer_slots[];
extern PyMethodDef ga_view_methods[], ga_view_functions[], ga_creation_functions[],
    ga_transfer_functions[], ga_reduction_functions[], ga_product_functions[],
    ga_elementwise_functions[], ga_runtime_functions[], ga_skeleton_functions[],
    ga_sorting_functions[], ga_linalg_functions[], ga_fft_functions[], ga_sparse_functions[],
    ga_dlpack_functions[], ga_resizing_functions[], ga_stream_functions[],
    ga_user_kernel_functions[], ga_pointer_functions[], ga_inspection_functions[],
    ga_joining_functions[], ga_compiler_functions[], ga_routine_functions[];
extern PyMethodDef ga_prebuilt_functions[];
extern PyMethodDef ga_window_functions[];
PyObject *ga_transposed(PyObject *self, void *unused);

#endif
