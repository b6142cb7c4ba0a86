// Turns Python objects into operands, and enforces the transfer guard on the way.
#ifndef GA_PY_OPERANDS_H
#define GA_PY_OPERANDS_H
#include "py/ndarray.h"

// An operand's kind is its dtype, or one of these: a Python number adapts to the other operands.
enum { GA_WEAK_INT = GA_DTYPE_COUNT, GA_WEAK_FLOAT, GA_WEAK_COMPLEX, GA_KIND_COUNT };

typedef struct {
    PyObject *object; // a new reference: a gpuarr array, or a Python or NumPy scalar
    int kind;
    ga_value value; // for a Python number, only once it is bound
} ga_operand;

static inline bool ga_is_weak(const ga_operand *operand) { return operand->kind >= GA_WEAK_INT; }

// *device may come in set. It goes out as the operands' one device, or else the current one.
// After a success, the caller releases the operands.
int ga_parse_operands(const char *function, PyObject *const *objects, int count,
                      ga_operand *operands, ga_device **device);
void ga_release_operands(ga_operand *operands, int count);

// Gives a scalar operand the dtype. A Python int that does not fit is an OverflowError.
int ga_bind_scalar(ga_operand *operand, ga_dtype dtype);
// NumPy's result_type.
ga_dtype ga_common_dtype(const ga_operand *operands, int count);

// A new reference to a gpuarr array, also for a scalar. It is never weak.
PyObject *ga_as_ndarray(const char *function, PyObject *object, ga_device **device);
// The same for a where= argument, which must hold bools. Leaves *mask NULL if all is selected.
int ga_parse_mask(const char *function, PyObject *argument, ga_device **device, PyObject **mask);
// Checks that an out= argument is a writable array on the one device.
int ga_check_output(const char *function, PyObject *out, ga_device **device);
// Stores a result in a checked out= argument, which it returns as a new reference.
PyObject *ga_deliver(PyObject *out, ga_array *result);

// Whether an operator takes the object as it is. gpuarr/_math/_operators.py decides for the others.
bool ga_is_known_operand(PyObject *object);

// target[...] = source, where a host array is an explicit upload.
int ga_assign_object(ga_array *target, PyObject *source);
// What `source` means to such an assignment, into `dtype` on `device`. The caller releases it.
int ga_parse_assigned(PyObject *source, ga_dtype dtype, ga_device *device, ga_operand *operand);
int ga_warn_if_dropping_imaginary(ga_dtype from, ga_dtype to);

#endif
