// Reads the arguments that are not operands.
#ifndef GA_PY_ARGUMENTS_H
#define GA_PY_ARGUMENTS_H
#include "base/numpy.h"
#include "device/device.h"

// The parameter list of a METH_FASTCALL | METH_KEYWORDS function, and a row for its method table.
#define GA_FASTCALL PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames
#define GA_FAST_METHOD(name, function, doc)                                                        \
    {name, (PyCFunction)(void (*)(void))(function), METH_FASTCALL | METH_KEYWORDS, doc}

typedef struct {
    const char *function;
    int required, positional; // how many of the names must be given, and may go without a keyword
    const char *names[12];
} ga_signature;

// Sets values[i] to the borrowed argument for names[i], or to NULL.
int ga_parse_arguments(const ga_signature *signature, GA_FASTCALL, PyObject **values);

static inline bool ga_given(PyObject *argument) { return argument && argument != Py_None; }

// Each of these leaves its result alone when the argument is NULL or None.
int ga_parse_dtype(PyObject *argument, ga_dtype *dtype);
int ga_parse_order(PyObject *argument, char *order);
int ga_parse_casting(PyObject *argument, NPY_CASTING *casting);
int ga_parse_flag(PyObject *argument, bool *flag);
int ga_parse_memory(PyObject *argument, ga_memory *memory);
int ga_parse_device(PyObject *argument, ga_device **device);

extern const char *const ga_memory_names[3];

// An integer or a sequence of them, of which it returns the count.
int ga_parse_integers(PyObject *argument, int64_t values[GA_MAX_DIMS]);
// Returns the axis counted from the front, or -1.
int ga_check_axis(int64_t axis, int ndim);
// An integer, a tuple of them, or None for all.
int ga_parse_axes(PyObject *argument, int ndim, uint64_t *axes);

#endif
