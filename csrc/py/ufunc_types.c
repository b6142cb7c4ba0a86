// Which loop a call uses. NumPy's ufunc decides, and its plain answers are kept.
#include "py/ufunc.h"

static PyObject *kind_object(int kind) {
    PyTypeObject *const weak[] = {&PyLong_Type, &PyFloat_Type, &PyComplex_Type};
    return kind < GA_WEAK_INT ? (PyObject *)ga_descrs[kind] : (PyObject *)weak[kind - GA_WEAK_INT];
}

static PyObject *dtype_of_output(PyObject *out) {
    return out ? (PyObject *)ga_descrs[ga_array_of(out)->view.dtype] : Py_None;
}

// Takes over the references to `dtypes` and `keywords`.
static int ask_numpy(ga_ufunc *ufunc, PyObject *dtypes, PyObject *keywords, int count,
                     ga_loop_types *types) {
    PyObject *method =
        dtypes && keywords ? PyObject_GetAttrString(ufunc->numpy, "resolve_dtypes") : NULL;
    PyObject *answer = method ? PyObject_VectorcallDict(method, &dtypes, 1, keywords) : NULL;
    int status = answer ? 0 : -1;
    for (int k = 0; k < ga_min(count, GA_MAX_ARITY) && status == 0; k++) {
        ga_dtype dtype = GA_BOOL;
        status = ga_dtype_from_object(PyTuple_GET_ITEM(answer, k), &dtype);
        types->inputs[k] = dtype;
    }
    // A later NumPy may have more loops.
    if (status == 0 && !ga_dtype_in(types->inputs[0], ga_ops[ufunc->ops[0]].types))
        status = ga_fail(PyExc_TypeError, "gpuarr's %s has no loop for %S: cast the operands first",
                         ufunc->name, ga_descrs[types->inputs[0]]);
    types->known = status == 0;
    Py_XDECREF(answer);
    Py_XDECREF(method);
    Py_XDECREF(keywords);
    Py_XDECREF(dtypes);
    return status;
}

static PyObject *call_keywords(const ga_ufunc *ufunc, const ga_call_options *options) {
    if (ga_given(options->dtype) && ga_given(options->signature))
        return PyErr_Format(PyExc_TypeError, "cannot specify both 'signature' and 'dtype'");
    PyObject *signature = ga_given(options->signature) ? Py_NewRef(options->signature)
                                                       : PyTuple_New(ufunc->nin + ufunc->nout);
    for (int k = 0; signature && signature != options->signature && k < ufunc->nin + ufunc->nout;
         k++)
        PyTuple_SET_ITEM(signature, k,
                         Py_NewRef(k >= ufunc->nin && options->dtype ? options->dtype : Py_None));
    if (ga_given(options->casting))
        return Py_BuildValue("{sNsO}", "signature", signature, "casting", options->casting);
    return Py_BuildValue("{sN}", "signature", signature);
}

static int resolve_with_numpy(ga_ufunc *ufunc, const ga_operand *operands,
                              const ga_call_options *options, bool with_outputs,
                              ga_loop_types *types) {
    // NumPy compares two Python ints as objects.
    const bool two_ints =
        ufunc->nin == 2 && operands[0].kind == GA_WEAK_INT && operands[1].kind == GA_WEAK_INT;
    PyObject *dtypes = PyTuple_New(ufunc->nin + ufunc->nout);
    for (int k = 0; dtypes && k < ufunc->nin + ufunc->nout; k++) {
        PyObject *item = k < ufunc->nin
                             ? kind_object(two_ints ? GA_I64 : operands[k].kind)
                             : dtype_of_output(with_outputs ? options->out[k - ufunc->nin] : NULL);
        PyTuple_SET_ITEM(dtypes, k, Py_NewRef(item));
    }
    return ask_numpy(ufunc, dtypes, dtypes ? call_keywords(ufunc, options) : NULL, ufunc->nin,
                     types);
}

// SciPy's rule: the first loop that holds all the operands.
static int resolve_by_table(const ga_ufunc *ufunc, const ga_operand *operands,
                            const ga_call_options *options, ga_loop_types *types) {
    const ga_op op = ufunc->ops[0];
    const ga_dtype common = ga_common_dtype(operands, ufunc->nin);
    NPY_CASTING casting = NPY_SAME_KIND_CASTING;
    ga_dtype loop = GA_BOOL;
    while (loop < GA_C128 &&
           !(ga_dtype_in(loop, ga_ops[op].types) && ga_can_cast(common, loop, NPY_SAFE_CASTING)))
        loop++;
    if (ga_given(options->signature))
        return ga_fail(PyExc_TypeError, "%s takes dtype=, not signature=", ufunc->name);
    if (ga_parse_dtype(options->dtype, &loop) < 0 ||
        ga_parse_casting(options->casting, &casting) < 0)
        return -1;
    if (!ga_dtype_in(loop, ga_ops[op].types) || !ga_can_cast(common, loop, casting))
        return ga_fail(PyExc_TypeError, "gpuarr's %s cannot compute %S input as %S", ufunc->name,
                       ga_descrs[common], ga_descrs[loop]);
    if (ga_ops[op].signature[0] == 'R' && ga_dtype_in(ga_common_dtype(operands, 1), GA_COMPLEXES))
        return ga_fail(PyExc_TypeError, "the order of %s must be real", ufunc->name);
    for (int k = 0; k < ufunc->nin; k++) types->inputs[k] = ga_operand_dtype(op, loop, k);
    return 0;
}

int ga_resolve_loop(ga_ufunc *ufunc, const ga_operand *operands, const ga_call_options *options,
                    ga_loop_types *types) {
    if (!ufunc->numpy) return resolve_by_table(ufunc, operands, options, types);
    if (options->dtype || options->signature || options->casting)
        return resolve_with_numpy(ufunc, operands, options, true, types);
    ga_loop_types *kept = &ufunc->loops[operands[0].kind][operands[ufunc->nin - 1].kind];
    if (!kept->known && resolve_with_numpy(ufunc, operands, options, false, kept) < 0) return -1;
    *types = *kept;
    return 0;
}

int ga_check_output_cast(ga_ufunc *ufunc, const ga_operand *operands,
                         const ga_call_options *options, int output, ga_dtype result) {
    const ga_dtype target = ga_array_of(options->out[output])->view.dtype;
    NPY_CASTING casting = NPY_SAME_KIND_CASTING;
    if (ga_parse_casting(options->casting, &casting) < 0) return -1;
    if (ga_can_cast(result, target, casting)) return ga_warn_if_dropping_imaginary(result, target);
    // NumPy raises its own subclass of TypeError.
    if (ufunc->numpy && resolve_with_numpy(ufunc, operands, options, true, &(ga_loop_types){0}) < 0)
        return -1;
    return ga_fail(PyExc_TypeError,
                   "cannot cast the output of %s from %S to %S under this casting rule",
                   ufunc->name, ga_descrs[result], ga_descrs[target]);
}

int ga_resolve_reduction(ga_ufunc *ufunc, ga_dtype values, PyObject *dtype, PyObject *out,
                         ga_dtype *loop) {
    if (ufunc->nin != 2 || ufunc->nout != 1)
        return ga_fail(PyExc_ValueError, "%s cannot reduce: that needs two inputs and one output",
                       ufunc->name);
    ga_loop_types fresh = {0},
                  *types = ga_given(dtype) || out ? &fresh : &ufunc->reductions[values];
    int status = 0;
    if (!ufunc->numpy) {
        status = resolve_by_table(ufunc, (ga_operand[]){{.kind = values}, {.kind = values}},
                                  &(ga_call_options){.dtype = dtype}, types);
        types->inputs[2] = ga_result_dtype(ufunc->ops[0], types->inputs[0]);
    } else if (!types->known) {
        status =
            ask_numpy(ufunc,
                      PyTuple_Pack(3, dtype_of_output(ga_given(dtype) ? NULL : out),
                                   ga_descrs[values], Py_None),
                      Py_BuildValue("{s(OOO)sssO}", "signature", dtype ? dtype : Py_None, Py_None,
                                    Py_None, "casting", "unsafe", "reduction", Py_True),
                      3, types);
    }
    if (status < 0) return -1;
    *loop = types->inputs[0];
    if (types->inputs[1] == *loop && types->inputs[2] == *loop) return 0;
    if (ufunc->ops[0] == GA_OP_ldexp) return 0;
    return ga_fail(PyExc_TypeError, "%s cannot reduce %S: its inputs and output differ in dtype",
                   ufunc->name, ga_descrs[values]);
}
