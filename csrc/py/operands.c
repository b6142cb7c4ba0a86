#include "py/operands.h"

#include <numpy/arrayscalars.h>

#include "base/hooks.h"
#include "base/overlap.h"
#include "lazy/evaluate.h"
#include "lazy/store.h"

static int share_device(const char *function, ga_device *own, ga_device **device) {
    if (*device && *device != own)
        return ga_fail(ga_TransferError,
                       "%s: the arrays are on two devices, %s and %s. Move one with x.to_device()",
                       function, (*device)->name, own->name);
    *device = own;
    return 0;
}

static int read_numpy_scalar(PyObject *object, ga_operand *operand) {
    PyArray_Descr *descr = PyArray_DescrFromScalar(object);
    if (!descr) return -1;
    int status = ga_dtype_from_descr(descr, &operand->value.dtype);
    Py_DECREF(descr);
    if (status == 0) PyArray_ScalarAsCtype(object, &operand->value.scalar);
    operand->kind = operand->value.dtype;
    return status;
}

// Returns 1 for an object that needs no conversion, 0 for any other, or -1.
static int read_plain(PyObject *object, ga_operand *operand) {
    operand->value = (ga_value){0};
    if (ga_resolve(object) < 0) return -1;
    if (ga_is_ndarray(object)) {
        operand->value.array = ga_array_of(object);
        operand->kind = operand->value.dtype = ga_array_of(object)->view.dtype;
        if (ga_array_of(object)->flags & GA_STANDS_FOR_NUMBER && operand->kind != GA_BOOL)
            operand->kind = ga_dtype_in(operand->kind, GA_INTEGERS) ? GA_WEAK_INT
                            : ga_dtype_in(operand->kind, GA_FLOATS) ? GA_WEAK_FLOAT
                                                                    : GA_WEAK_COMPLEX;
    } else if (PyFloat_CheckExact(object)) {
        operand->kind = GA_WEAK_FLOAT;
    } else if (PyLong_CheckExact(object)) {
        operand->kind = GA_WEAK_INT;
    } else if (PyComplex_CheckExact(object)) {
        operand->kind = GA_WEAK_COMPLEX;
    } else if (PyBool_Check(object)) {
        operand->kind = GA_BOOL;
        operand->value.scalar.integer = object == Py_True;
    } else if (!PyArray_IsScalar(object, Generic)) {
        return 0;
    } else if (read_numpy_scalar(object, operand) < 0) {
        return -1;
    }
    operand->object = Py_NewRef(object);
    return 1;
}

// Takes over the reference to what a hook has made of an object.
static int read_converted(PyObject *converted, ga_operand *operand) {
    int status = converted ? read_plain(converted, operand) : -1;
    if (status == 0) status = ga_fail(PyExc_TypeError, "cannot use %R as an array", converted);
    Py_XDECREF(converted);
    return status < 0 ? -1 : 0;
}

int ga_parse_operands(const char *function, PyObject *const *objects, int count,
                      ga_operand *operands, ga_device **device) {
    for (int i = 0; i < count; i++)
        if (ga_has_ndarray_type(objects[i]) &&
            share_device(function, ga_array_of(objects[i])->device, device) < 0)
            return -1;
    for (int i = 0; i < count; i++) {
        int status = read_plain(objects[i], &operands[i]);
        if (status == 0) {
            const char *name = *device ? (*device)->name : NULL;
            status = read_converted(
                ga_call_hook("as_operand", "(Ozsi)", objects[i], name, function, i), &operands[i]);
            if (status == 0 && operands[i].value.array &&
                share_device(function, operands[i].value.array->device, device) < 0) {
                ga_release_operands(operands, i + 1);
                return -1;
            }
        }
        if (status < 0) {
            ga_release_operands(operands, i);
            return -1;
        }
    }
    if (!*device) *device = ga_current_device();
    if (!*device) ga_release_operands(operands, count);
    return *device ? 0 : -1;
}

void ga_release_operands(ga_operand *operands, int count) {
    for (int i = 0; i < count; i++) Py_DECREF(operands[i].object);
}

static int convert_int(PyObject *number, ga_dtype dtype, ga_scalar *scalar) {
    int overflow;
    int64_t value = PyLong_AsLongLongAndOverflow(number, &overflow);
    *scalar = ga_scalar_from_integer(value, dtype);
    bool fits = !overflow && (value >= 0 || ga_dtype_in(dtype, GA_SIGNED)) &&
                ga_cast_scalar(*scalar, dtype, GA_I64).integer == value;
    return fits ? 0 : PyArray_Pack(ga_descrs[dtype], scalar, number);
}

// A Python int that is on the device must fit the dtype too. For a narrow one, that takes a wait.
static int check_device_int(const ga_operand *operand, ga_dtype dtype) {
    if (operand->kind != GA_WEAK_INT || !ga_dtype_in(dtype, GA_INTEGERS) || dtype == GA_I64)
        return 0;
    PyObject *number = PyNumber_Index(operand->object);
    int status = number ? convert_int(number, dtype, &(ga_scalar){{0, 0}}) : -1;
    Py_XDECREF(number);
    return status;
}

int ga_bind_scalar(ga_operand *operand, ga_dtype dtype) {
    ga_value *value = &operand->value;
    if (value->array) return check_device_int(operand, dtype);
    if (operand->kind == GA_WEAK_INT && ga_dtype_in(dtype, GA_EXACT)) {
        value->dtype = dtype;
        return convert_int(operand->object, dtype, &value->scalar);
    }
    if (operand->kind == GA_WEAK_COMPLEX) {
        Py_complex number = PyComplex_AsCComplex(operand->object);
        value->scalar = (ga_scalar){.parts = {number.real, number.imag}};
        value->dtype = GA_C128;
    } else if (ga_is_weak(operand)) {
        double number = operand->kind == GA_WEAK_FLOAT ? PyFloat_AS_DOUBLE(operand->object)
                                                       : PyLong_AsDouble(operand->object);
        if (number == -1 && PyErr_Occurred()) return -1;
        value->scalar = (ga_scalar){.parts = {number, 0}};
        value->dtype = GA_F64;
    }
    value->scalar = ga_cast_scalar(value->scalar, value->dtype, dtype);
    value->dtype = dtype;
    return 0;
}

ga_dtype ga_common_dtype(const ga_operand *operands, int count) {
    ga_dtype dtype = GA_BOOL;
    int weakest = 0;
    for (int i = 0; i < count; i++) {
        if (ga_is_weak(&operands[i])) weakest = (int)ga_max(weakest, operands[i].kind);
        else dtype = ga_promote(dtype, operands[i].kind);
    }
    if (weakest == GA_WEAK_INT) return dtype == GA_BOOL ? GA_I64 : dtype;
    if (weakest && ga_dtype_in(dtype, GA_EXACT)) dtype = GA_F64;
    return weakest == GA_WEAK_COMPLEX ? ga_promote(dtype, GA_C64) : dtype;
}

PyObject *ga_as_ndarray(const char *function, PyObject *object, ga_device **device) {
    ga_operand operand;
    if (ga_parse_operands(function, &object, 1, &operand, device) < 0) return NULL;
    if (operand.value.array) {
        if (operand.value.array->flags & GA_STANDS_FOR_NUMBER)
            Py_SETREF(operand.object, ga_ndarray_copy(operand.object, &operand.value.array->view,
                                                      GA_STANDS_FOR_SCALAR));
        return operand.object;
    }
    ga_view spec = {.dtype = ga_common_dtype(&operand, 1)};
    // As in NumPy, a Python int past int64 becomes a uint64.
    int overflow = 0;
    if (operand.kind == GA_WEAK_INT) PyLong_AsLongLongAndOverflow(operand.object, &overflow);
    if (overflow > 0) spec.dtype = GA_U64;
    PyObject *result = ga_bind_scalar(&operand, spec.dtype) < 0 ? NULL : ga_ndarray_new();
    if (result)
        result =
            ga_finish(result, ga_record_cast(ga_array_of(result), *device, &spec, operand.value));
    ga_release_operands(&operand, 1);
    return result;
}

int ga_parse_mask(const char *function, PyObject *argument, ga_device **device, PyObject **mask) {
    *mask = NULL;
    if (!argument || argument == Py_True) return 0;
    *mask = ga_as_ndarray(function, argument, device);
    if (!*mask) return -1;
    ga_dtype dtype = ga_array_of(*mask)->view.dtype;
    if (dtype == GA_BOOL) return 0;
    // As in NumPy, Python's numbers count by their truth, and arrays must hold bools.
    if (ga_is_ndarray(argument) || PyArray_Check(argument)) {
        Py_CLEAR(*mask);
        return ga_fail(PyExc_TypeError, "%s: where= must have dtype bool, not %S", function,
                       ga_descrs[dtype]);
    }
    Py_SETREF(*mask, PyObject_CallMethod(*mask, "astype", "O", ga_descrs[GA_BOOL]));
    return *mask ? 0 : -1;
}

int ga_check_output(const char *function, PyObject *out, ga_device **device) {
    if (ga_resolve(out) < 0) return -1;
    if (PyArray_Check(out))
        return ga_fail(
            ga_TransferError,
            "%s: the output is a NumPy array, and gpuarr writes only to its own. Upload it with "
            "gpuarr.to_device(), or download the result with x.to_host(out=...)",
            function);
    if (!ga_is_ndarray(out))
        return ga_fail(PyExc_TypeError, "%s: the output must be a gpuarr array, not %s", function,
                       Py_TYPE(out)->tp_name);
    if (ga_array_of(out)->flags & GA_READ_ONLY)
        return ga_fail(PyExc_ValueError, "%s: output array is read-only", function);
    // Its base is stored first, so that an update in place does not compute it twice.
    if (ga_array_of(out)->base && ga_evaluate(ga_array_of(out)) < 0) return -1;
    return share_device(function, ga_array_of(out)->device, device);
}

PyObject *ga_deliver(PyObject *out, ga_array *result) {
    ga_array *target = ga_array_of(out);
    return ga_assign(target, ga_array_value(result)) < 0 || ga_evaluate_if_eager(target) < 0
               ? NULL
               : Py_NewRef(out);
}

bool ga_is_known_operand(PyObject *object) {
    return ga_has_ndarray_type(object) || PyFloat_Check(object) || PyLong_Check(object) ||
           PyComplex_Check(object) || PyArray_IsScalar(object, Number) ||
           PyArray_IsScalar(object, Bool) || PyArray_Check(object) || PyList_Check(object) ||
           PyTuple_Check(object) || PyRange_Check(object) ||
           PyObject_HasAttrString((PyObject *)Py_TYPE(object), "__cuda_array_interface__");
}

int ga_warn_if_dropping_imaginary(ga_dtype from, ga_dtype to) {
    if (!ga_dtype_in(from, GA_COMPLEXES) || !ga_dtype_in(to, GA_REALS)) return 0;
    return PyErr_WarnEx(ga_ComplexWarning,
                        "Casting complex values to real discards the imaginary part", 1);
}

int ga_parse_assigned(PyObject *source, ga_dtype dtype, ga_device *device, ga_operand *operand) {
    int status = read_plain(source, operand);
    if (status == 0)
        status = read_converted(
            ga_call_hook("as_assigned", "(OOs)", source, ga_descrs[dtype], device->name), operand);
    if (status < 0) return -1;
    if (operand->value.array) {
        status = share_device("assignment", operand->value.array->device, &device);
        if (status == 0) status = ga_warn_if_dropping_imaginary(operand->value.dtype, dtype);
        if (status == 0) status = check_device_int(operand, dtype);
    } else if (ga_dtype_in(dtype, operand->kind == GA_WEAK_FLOAT || operand->kind == GA_WEAK_INT
                                      ? GA_INEXACT
                                      : GA_COMPLEXES)) {
        status = ga_bind_scalar(operand, dtype);
    } else {
        // NumPy's rules decide what may lose part of its value.
        operand->value = ga_scalar_value((ga_scalar){{0, 0}}, dtype);
        status = PyArray_Pack(ga_descrs[dtype], &operand->value.scalar, operand->object);
    }
    if (status < 0) ga_release_operands(operand, 1);
    return status;
}

static int assign_array(ga_array *target, PyObject *source_object) {
    ga_array *source = ga_array_of(source_object);
    ga_view trimmed = source->view;
    for (; trimmed.ndim > target->view.ndim && trimmed.shape[0] == 1; trimmed.ndim--) {
        trimmed.shape++;
        trimmed.strides++;
    }
    if (!ga_broadcasts_to(&trimmed, &target->view))
        return ga_fail_shapes(PyExc_ValueError,
                              "could not broadcast input array from shape %S into shape %S",
                              &source->view, &target->view);
    // The last step of x[i:j] += y assigns a view to itself.
    if (source == target || (source->buffer && source->view.dtype == target->view.dtype &&
                             ga_same_addresses(&trimmed, &target->view)))
        return 0;
    if (trimmed.ndim == source->view.ndim) return ga_assign(target, ga_array_value(source));
    PyObject *view = ga_ndarray_view(source_object, &trimmed, 0);
    int status = view ? ga_assign(target, ga_array_value(ga_array_of(view))) : -1;
    Py_XDECREF(view);
    return status;
}

int ga_assign_object(ga_array *target, PyObject *source) {
    if (target->flags & GA_READ_ONLY)
        return ga_fail(PyExc_ValueError, "assignment destination is read-only");
    ga_operand operand;
    if (ga_parse_assigned(source, target->view.dtype, target->device, &operand) < 0) return -1;
    int status = operand.value.array ? assign_array(target, operand.object)
                                     : ga_assign(target, operand.value);
    ga_release_operands(&operand, 1);
    return status < 0 ? -1 : ga_evaluate_if_eager(target);
}
