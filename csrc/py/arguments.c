#include "py/arguments.h"

#include "base/hooks.h"
#include "py/ndarray.h"

const char *const ga_memory_names[3] = {"device", "pinned", "unified"};

int ga_parse_arguments(const ga_signature *signature, GA_FASTCALL, PyObject **values) {
    const char *function = signature->function;
    if (nargs > signature->positional)
        return ga_fail(PyExc_TypeError, "%s() takes at most %d positional arguments (%zd given)",
                       function, signature->positional, nargs);
    for (int i = 0; signature->names[i]; i++) values[i] = i < nargs ? args[i] : NULL;
    for (Py_ssize_t k = 0; kwnames && k < PyTuple_GET_SIZE(kwnames); k++) {
        PyObject *keyword = PyTuple_GET_ITEM(kwnames, k);
        int i = 0;
        while (signature->names[i] &&
               PyUnicode_CompareWithASCIIString(keyword, signature->names[i]) != 0)
            i++;
        if (!signature->names[i])
            return ga_fail(PyExc_TypeError, "%s() got an unexpected keyword argument %R", function,
                           keyword);
        if (values[i])
            return ga_fail(PyExc_TypeError, "%s() got multiple values for argument %R", function,
                           keyword);
        values[i] = args[nargs + k];
    }
    for (int i = 0; i < signature->required; i++)
        if (!values[i])
            return ga_fail(PyExc_TypeError, "%s() missing required argument '%s'", function,
                           signature->names[i]);
    return 0;
}

int ga_parse_dtype(PyObject *argument, ga_dtype *dtype) {
    return ga_given(argument) ? ga_dtype_from_object(argument, dtype) : 0;
}

int ga_parse_order(PyObject *argument, char *order) {
    NPY_ORDER parsed;
    if (!ga_given(argument)) return 0;
    if (!PyArray_OrderConverter(argument, &parsed)) return -1;
    *order = "ACFK"[parsed - NPY_ANYORDER];
    return 0;
}

int ga_parse_casting(PyObject *argument, NPY_CASTING *casting) {
    return !ga_given(argument) || PyArray_CastingConverter(argument, casting) ? 0 : -1;
}

int ga_parse_flag(PyObject *argument, bool *flag) {
    if (!ga_given(argument)) return 0;
    int truth = PyObject_IsTrue(argument);
    *flag = truth > 0;
    return truth < 0 ? -1 : 0;
}

int ga_parse_memory(PyObject *argument, ga_memory *memory) {
    if (!ga_given(argument)) return 0;
    for (int i = 0; i < 3 && PyUnicode_Check(argument); i++) {
        if (PyUnicode_CompareWithASCIIString(argument, ga_memory_names[i]) != 0) continue;
        *memory = i;
        return 0;
    }
    return ga_fail(PyExc_ValueError, "memory must be 'device', 'pinned' or 'unified', not %R",
                   argument);
}

int ga_parse_device(PyObject *argument, ga_device **device) {
    if (!ga_given(argument)) return 0;
    if (ga_has_ndarray_type(argument)) {
        *device = ga_array_of(argument)->device;
        return 0;
    }
    PyObject *number = ga_call_hook("device_number", "(O)", argument);
    if (!number) return -1;
    long value = PyLong_AsLong(number);
    Py_DECREF(number);
    *device = value < 0 ? NULL : ga_device_by_number((int)value);
    return *device ? 0 : -1;
}

static int parse_integer(PyObject *argument, int64_t *value) {
    if (PyBool_Check(argument))
        return ga_fail(PyExc_TypeError, "an integer is required, not a bool");
    *value = PyNumber_AsSsize_t(argument, PyExc_ValueError);
    return *value == -1 && PyErr_Occurred() ? -1 : 0;
}

int ga_parse_integers(PyObject *argument, int64_t values[GA_MAX_DIMS]) {
    if (!PyTuple_Check(argument) && !PyList_Check(argument)) {
        if (PyLong_Check(argument) || !PySequence_Check(argument))
            return parse_integer(argument, values) < 0 ? -1 : 1;
    }
    // An array gives a list, or an integer if it is 0-d, in one download.
    bool is_array = !PyTuple_Check(argument) && !PyList_CheckExact(argument) &&
                    PyObject_HasAttrString(argument, "tolist");
    PyObject *items =
        is_array ? PyObject_CallMethod(argument, "tolist", NULL) : PySequence_Tuple(argument);
    // An item's __index__ could change a list.
    if (items && PyList_Check(items)) Py_SETREF(items, PyList_AsTuple(items));
    if (!items) return -1;
    int count = -1;
    if (!PyTuple_Check(items)) {
        count = parse_integer(items, values) < 0 ? -1 : 1;
    } else if (Py_SIZE(items) > GA_MAX_DIMS) {
        PyErr_Format(PyExc_ValueError, "an array has at most 64 dimensions, found %zd",
                     Py_SIZE(items));
    } else {
        count = (int)Py_SIZE(items);
        for (int i = 0; i < count; i++)
            if (parse_integer(PyTuple_GET_ITEM(items, i), &values[i]) < 0) count = -1;
    }
    Py_DECREF(items);
    return count;
}

int ga_check_axis(int64_t axis, int ndim) {
    if (axis >= -ndim && axis < ndim) return (int)(axis < 0 ? axis + ndim : axis);
    PyObject *error = PyObject_CallFunction(ga_AxisError, "Li", (long long)axis, ndim);
    if (error) PyErr_SetObject(ga_AxisError, error);
    Py_XDECREF(error);
    return -1;
}

int ga_parse_axes(PyObject *argument, int ndim, uint64_t *axes) {
    *axes = ga_given(argument) ? 0 : ga_all_axes(ndim);
    if (!ga_given(argument)) return 0;
    int64_t listed[GA_MAX_DIMS];
    const bool several = PyTuple_Check(argument);
    int count = several                               ? ga_parse_integers(argument, listed)
                : parse_integer(argument, listed) < 0 ? -1
                                                      : 1;
    // NumPy lets a 0-d array be reduced along axis 0 or -1.
    if (count == 1 && !several && ndim == 0 && (listed[0] == 0 || listed[0] == -1)) return 0;
    for (int i = 0; i < count; i++) {
        int axis = ga_check_axis(listed[i], ndim);
        if (axis < 0) return -1;
        if (*axes & ga_axis_bit(axis))
            return ga_fail(PyExc_ValueError, "duplicate value in 'axis'");
        *axes |= ga_axis_bit(axis);
    }
    return count < 0 ? -1 : 0;
}
