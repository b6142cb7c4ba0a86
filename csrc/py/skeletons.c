// Scan, select, scatter and fold, for gpuarr/_math/_scanning.py and _scattering.py to build on.
#include "py/ufunc.h"

#include "lazy/scan.h"
#include "lazy/scatter.h"

static int optional_array(PyObject *object, void *array) {
    return object == Py_None || ga_array_converter(object, array);
}

// Arrays after the first may be NULL.
static int check_one_device(const char *function, ga_array *const *arrays, int count) {
    for (int i = 1; i < count; i++)
        if (arrays[i] && arrays[i]->device != arrays[0]->device)
            return ga_fail(ga_TransferError,
                           "%s: the operands are on %s and on %s. Move one with x.to_device()",
                           function, arrays[0]->device->name, arrays[i]->device->name);
    return 0;
}

static int check_broadcasts(const ga_array *source, const ga_array *space) {
    if (!source || ga_broadcasts_to(&source->view, &space->view)) return 0;
    return ga_fail_shapes(PyExc_ValueError, "shape %S does not broadcast to %S", &source->view,
                          &space->view);
}

static PyObject *reduction_dtype(PyObject *module, PyObject *args) {
    ga_ufunc *ufunc;
    ga_array *source;
    PyObject *dtype, *out;
    if (!PyArg_ParseTuple(args, "O!O&OO", ga_ufunc_type, &ufunc, ga_array_converter, &source,
                          &dtype, &out))
        return NULL;
    ga_device *device = source->device;
    ga_dtype loop;
    if ((ga_given(out) && ga_check_output(ufunc->name, out, &device) < 0) ||
        ga_resolve_reduction(ufunc, source->view.dtype, dtype, ga_given(out) ? out : NULL, &loop) <
            0)
        return NULL;
    if (ufunc->ops[0] == GA_OP_ldexp)
        return PyErr_Format(PyExc_TypeError, "ldexp cannot accumulate: its inputs differ in dtype");
    return Py_NewRef(ga_descrs[loop]);
}

static PyObject *scan(PyObject *module, PyObject *args) {
    ga_ufunc *ufunc;
    ga_array *source, *restarts = NULL;
    int axis;
    if (!PyArg_ParseTuple(args, "O!O&iO&", ga_ufunc_type, &ufunc, ga_array_converter, &source,
                          &axis, optional_array, &restarts) ||
        check_one_device(ufunc->name, (ga_array *[]){source, restarts}, 2) < 0 ||
        check_broadcasts(restarts, source) < 0)
        return NULL;
    const ga_op op = ufunc->ops[0];
    const ga_dtype dtype = source->view.dtype;
    if (axis < GA_ALL_IN_C_ORDER || axis >= source->view.ndim || ufunc->nin != 2 ||
        !ga_dtype_in(dtype, ga_ops[op].types) || ga_result_dtype(op, dtype) != dtype ||
        ga_operand_dtype(op, dtype, 1) != dtype)
        return PyErr_Format(PyExc_TypeError, "%s cannot accumulate %S along axis %d", ufunc->name,
                            ga_descrs[dtype], axis);
    PyObject *result = ga_ndarray_new();
    if (!result) return NULL;
    return ga_finish(result, ga_scan(ga_array_of(result), source, op, axis, restarts));
}

static PyObject *count_true(PyObject *module, PyObject *object) {
    ga_array *mask;
    if (!ga_array_converter(object, &mask)) return NULL;
    if (mask->view.dtype != GA_BOOL) return PyErr_Format(PyExc_TypeError, "a mask must be bool");
    const int64_t count = ga_count_true(mask);
    return count < 0 ? NULL : PyLong_FromLongLong(count);
}

static PyObject *select_values(PyObject *module, PyObject *args) {
    ga_array *mask, *values;
    long long count;
    if (!PyArg_ParseTuple(args, "O&O&L", ga_array_converter, &mask, ga_array_converter, &values,
                          &count) ||
        check_one_device("select", (ga_array *[]){values, mask}, 2) < 0 ||
        check_broadcasts(values, mask) < 0)
        return NULL;
    PyObject *result = ga_ndarray_new();
    return result ? ga_finish(result, ga_select(ga_array_of(result), mask, values, count)) : NULL;
}

static PyObject *scatters_atomically(PyObject *module, PyObject *args) {
    ga_ufunc *ufunc;
    ga_array *target;
    if (!PyArg_ParseTuple(args, "O!O&", ga_ufunc_type, &ufunc, ga_array_converter, &target))
        return NULL;
    return PyBool_FromLong(ga_scatters_atomically(ufunc->ops[0], target->view.dtype));
}

static PyObject *scatter(PyObject *module, PyObject *args) {
    ga_array *target, *offsets, *values, *mask = NULL;
    ga_ufunc *ufunc = NULL;
    if (!PyArg_ParseTuple(args, "O&O&O&O&|O!", ga_array_converter, &target, ga_array_converter,
                          &offsets, ga_array_converter, &values, optional_array, &mask,
                          ga_ufunc_type, &ufunc) ||
        check_one_device("scatter", (ga_array *[]){target, offsets, values, mask}, 4) < 0)
        return NULL;
    if (ufunc && !ga_scatters_atomically(ufunc->ops[0], target->view.dtype))
        return PyErr_Format(PyExc_TypeError, "there is no atomic %s of %S", ufunc->name,
                            ga_descrs[target->view.dtype]);
    if (ga_scatter(target, offsets, values, mask, ufunc ? ufunc->ops[0] : GA_OP_CAST) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *fold(PyObject *module, PyObject *args) {
    ga_array *target, *offsets, *values, *old;
    long long launches;
    if (!PyArg_ParseTuple(args, "O&O&O&O&L", ga_array_converter, &target, ga_array_converter,
                          &offsets, ga_array_converter, &values, ga_array_converter, &old,
                          &launches) ||
        check_one_device("scatter", (ga_array *[]){target, offsets, values, old}, 4) < 0 ||
        check_broadcasts(values, offsets) < 0)
        return NULL;
    if (ga_is_pending(offsets) || ga_is_pending(old) || offsets->view.ndim != 1 ||
        offsets->view.dtype != GA_I64 || old->view.dtype != target->view.dtype ||
        ga_size(&offsets->view) == 0)
        return PyErr_Format(PyExc_ValueError, "fold needs stored offsets, and a stored stand-in");
    int done = ga_fold(target, offsets, values, old, launches);
    return done < 0 ? NULL : PyBool_FromLong(done);
}

PyMethodDef ga_skeleton_functions[] = {
    {"reduction_dtype", reduction_dtype, METH_VARARGS,
     "The dtype in which (ufunc, x, dtype, out) accumulates."},
    {"scan", scan, METH_VARARGS, "(ufunc, x, axis or -1 for all, restarts or None)"},
    {"count_true", count_true, METH_O, "(mask)"},
    {"select", select_values, METH_VARARGS, "(mask, values, count)"},
    {"scatters_atomically", scatters_atomically, METH_VARARGS, "(ufunc, target)"},
    {"scatter", scatter, METH_VARARGS, "(target, byte offsets, values, mask or None[, ufunc])"},
    {"fold", fold, METH_VARARGS, "(target, sorted byte offsets, values, old, launches)"},
    {NULL},
};
