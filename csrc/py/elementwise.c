// Elementwise functions that are not ufuncs.
#include "py/operands.h"

#include "base/hooks.h"
#include "py/masks.h"

// Releases the operands.
static PyObject *apply_op(ga_op op, ga_dtype loop, ga_operand *operands, ga_device *device) {
    ga_value values[GA_MAX_ARITY];
    int status = 0;
    for (int k = 0; k < ga_ops[op].arity && status == 0; k++) {
        status = ga_bind_scalar(&operands[k], ga_operand_dtype(op, loop, k));
        values[k] = operands[k].value;
    }
    PyObject *result = status < 0 ? NULL : ga_ndarray_new();
    if (result) result = ga_finish(result, ga_apply(ga_array_of(result), device, op, loop, values));
    ga_release_operands(operands, ga_ops[op].arity);
    return result;
}

static PyObject *choose(PyObject *const *given) {
    ga_operand operands[3];
    ga_device *device = NULL;
    if (ga_parse_operands("where", given, 3, operands, &device) < 0) return NULL;
    return apply_op(GA_OP_where, ga_common_dtype(operands + 1, 2), operands, device);
}

static PyObject *where(PyObject *module, GA_FASTCALL) {
    static const ga_signature signature = {"where", 1, 3, {"", "", ""}};
    PyObject *given[3];
    if (ga_parse_arguments(&signature, args, nargs, kwnames, given) < 0) return NULL;
    if (nargs == 1) return ga_call_hook("nonzero", "(O)", given[0]);
    if (nargs == 2)
        return PyErr_Format(PyExc_ValueError, "either both or neither of x and y should be given");
    ga_masked_call masked;
    return ga_start_masked_call(&masked, given, 3)
               ? ga_finish_masked_call(&masked, choose(masked.operands))
               : choose(given);
}

// GA_OP_COUNT if there is none. Callers repeat a few names, so each hash remembers its last op.
static ga_op op_named(PyObject *name) {
    static ga_op recent[256];
    ga_op *op = &recent[(size_t)PyUnicode_Type.tp_hash(name) % Py_ARRAY_LENGTH(recent)];
    if (*op >= GA_OP_FETCH && *op < GA_OP_COUNT &&
        PyUnicode_CompareWithASCIIString(name, ga_ops[*op].name) == 0)
        return *op;
    *op = GA_OP_FETCH;
    while (*op < GA_OP_COUNT && PyUnicode_CompareWithASCIIString(name, ga_ops[*op].name) != 0)
        ++*op;
    return *op;
}

static PyObject *apply(PyObject *module, PyObject *const *args, Py_ssize_t nargs) {
    if (nargs < 2 || !PyUnicode_Check(args[0]))
        return PyErr_Format(PyExc_TypeError, "apply(name, dtype, *operands)");
    const ga_op op = op_named(args[0]);
    ga_dtype loop;
    if (ga_dtype_from_object(args[1], &loop) < 0) return NULL;
    if (op == GA_OP_COUNT || nargs - 2 != ga_ops[op].arity || !ga_dtype_in(loop, ga_ops[op].types))
        return PyErr_Format(PyExc_TypeError, "there is no op %R of %zd %S operands", args[0],
                            nargs - 2, args[1]);
    ga_operand operands[GA_MAX_ARITY];
    ga_device *device = NULL;
    if (ga_parse_operands(ga_ops[op].name, args + 2, ga_ops[op].arity, operands, &device) < 0)
        return NULL;
    return apply_op(op, loop, operands, device);
}

// Of the source's flags, the copy has those in `kept`.
static PyObject *copy_as(PyObject *source, ga_dtype dtype, char order, unsigned kept) {
    const ga_array *array = ga_array_of(source);
    ga_stack_view storage;
    return ga_ndarray_copy(source, ga_spec_like(&storage, &array->view, dtype, order),
                           array->flags & kept);
}

static PyObject *astype(PyObject *module, GA_FASTCALL) {
    static const ga_signature signature = {
        "astype", 2, 6, {"", "dtype", "order", "casting", "subok", "copy"}};
    PyObject *given[6];
    ga_array *array;
    ga_dtype dtype = GA_F64;
    char order = 'K';
    NPY_CASTING casting = NPY_UNSAFE_CASTING;
    bool copy = true;
    ga_masked_call masked;
    if (nargs == 2 && !kwnames && ga_start_masked_call(&masked, args, 1))
        return ga_finish_masked_call(
            &masked, astype(module, (PyObject *[]){masked.operands[0], args[1]}, 2, NULL));
    if (ga_parse_arguments(&signature, args, nargs, kwnames, given) < 0 ||
        !ga_array_converter(given[0], (void *)&array) || ga_parse_dtype(given[1], &dtype) < 0 ||
        ga_parse_order(given[2], &order) < 0 || ga_parse_casting(given[3], &casting) < 0 ||
        ga_parse_flag(given[5], &copy) < 0)
        return NULL;
    const ga_view *view = &array->view;
    if (casting > NPY_UNSAFE_CASTING)
        return PyErr_Format(PyExc_ValueError, "astype: casting=%R is not supported", given[3]);
    if (!ga_can_cast(view->dtype, dtype, casting))
        return PyErr_Format(PyExc_TypeError,
                            "Cannot cast array data from %R to %R according to the rule %R",
                            ga_descrs[view->dtype], ga_descrs[dtype], given[3]);
    bool in_order = order == 'K' || (order != 'F' && ga_is_contiguous(view, 'C')) ||
                    (order != 'C' && ga_is_contiguous(view, 'F'));
    if (!copy && dtype == view->dtype && in_order) return Py_NewRef(given[0]);
    return ga_warn_if_dropping_imaginary(view->dtype, dtype) < 0
               ? NULL
               : copy_as(given[0], dtype, order, GA_STANDS_FOR_SCALAR);
}

static PyObject *copy(PyObject *module, GA_FASTCALL) {
    static const ga_signature signature = {"copy", 1, 2, {"", "order"}};
    PyObject *given[2];
    ga_array *array;
    char order = 'C';
    if (ga_parse_arguments(&signature, args, nargs, kwnames, given) < 0 ||
        !ga_array_converter(given[0], (void *)&array) || ga_parse_order(given[1], &order) < 0)
        return NULL;
    return copy_as(given[0], array->view.dtype, order, GA_STANDS_FOR_SCALAR | GA_STANDS_FOR_NUMBER);
}

static PyObject *as_array(PyObject *module, PyObject *const *args, Py_ssize_t nargs) {
    if (nargs < 2 || nargs > 3)
        return PyErr_Format(PyExc_TypeError, "as_array(operand, function, device=None)");
    PyObject *object = args[0];
    const char *function = PyUnicode_AsUTF8(args[1]);
    ga_device *device = NULL;
    if (!function || ga_parse_device(nargs == 3 ? args[2] : NULL, &device) < 0) return NULL;
    return ga_as_ndarray(function, object, &device);
}

static PyObject *check_output(PyObject *module, PyObject *args) {
    const char *function;
    PyObject *out;
    ga_device *device = NULL;
    if (!PyArg_ParseTuple(args, "sO", &function, &out) ||
        ga_check_output(function, out, &device) < 0)
        return NULL;
    ga_make_mutable(out);
    Py_RETURN_NONE;
}

PyMethodDef ga_elementwise_functions[] = {
    GA_FAST_METHOD(
        "where", where,
        "where(condition, x=None, y=None, /)\n--\n\nx where the condition holds, and y elsewhere."),
    GA_FAST_METHOD("astype", astype,
                   "astype(self, /, dtype, order='K', casting='unsafe', subok=True, "
                   "copy=True)\n--\n\nA copy with another dtype."),
    GA_FAST_METHOD("copy", copy, "copy(self, /, order='C')\n--\n\nA copy on the same device."),
    {"apply", (PyCFunction)(void (*)(void))apply, METH_FASTCALL,
     "Record any row of the op table, with T as dtype."},
    {"as_array", (PyCFunction)(void (*)(void))as_array, METH_FASTCALL,
     "An operand of the named function, as an array."},
    {"check_output", check_output, METH_VARARGS,
     "Raise unless the named function may write there."},
    {NULL},
};
