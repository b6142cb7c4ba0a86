// ufunc.reduce, the named reductions that are one, and the arg reductions.
#include "py/ufunc.h"

#include "lazy/claims.h"
#include "lazy/initial.h"
#include "lazy/reduce.h"
#include "py/selection.h"

typedef struct {
    PyObject *array, *axis, *dtype, *out, *keepdims, *initial, *where;
} arguments;

static int check_out_shape(const char *function, const ga_view *out, const ga_view *source,
                           const ga_reduction *r) {
    ga_stack_view storage;
    ga_view *wanted = ga_view_init(&storage, NULL, out->dtype);
    for (int axis = 0; axis < source->ndim; axis++)
        if (r->keepdims || !(r->axes & ga_axis_bit(axis)))
            ga_append_axis(wanted, r->axes & ga_axis_bit(axis) ? 1 : source->shape[axis], 0);
    if (ga_same_shape(out, wanted)) return 0;
    char format[128];
    PyOS_snprintf(format, sizeof format, "%s: out has shape %%S, but the result has shape %%S",
                  function);
    return ga_fail_shapes(PyExc_ValueError, format, out, wanted);
}

// Parses what all reductions have. Gives the source as a new reference, and NULLs an absent out.
static PyObject *parse_common(const char *function, arguments *given, ga_reduction *r,
                              ga_device **device) {
    if (given->out && PyTuple_Check(given->out) && PyTuple_GET_SIZE(given->out) == 1)
        given->out = PyTuple_GET_ITEM(given->out, 0);
    if (!ga_given(given->out) || given->out == Py_Ellipsis) given->out = NULL;
    if (given->out && ga_check_output(function, given->out, device) < 0) return NULL;
    PyObject *source = ga_as_ndarray(function, given->array, device);
    if (!source) return NULL;
    const ga_view *view = &ga_array_of(source)->view;
    r->may_defer = true;
    if (ga_parse_axes(given->axis, view->ndim, &r->axes) < 0 ||
        ga_parse_flag(given->keepdims, &r->keepdims) < 0 ||
        (given->out && check_out_shape(function, &ga_array_of(given->out)->view, view, r) < 0))
        Py_CLEAR(source);
    return source;
}

static PyObject *run(PyObject *source, const ga_reduction *r, PyObject *out) {
    ga_claim *claim = NULL;
    if (out &&
        ga_claim_begin(&claim, (ga_array *[]){ga_array_of(out), ga_array_of(source)}, 2, 1) < 0)
        return NULL;
    PyObject *result = ga_ndarray_new();
    if (result)
        result = ga_finish_scalar(
            result, ga_reduce_with_initial(ga_array_of(result), ga_array_of(source), r));
    if (result && out) {
        ga_array *total = ga_array_of(result);
        int warned = ga_warn_if_dropping_imaginary(total->view.dtype, ga_array_of(out)->view.dtype);
        Py_SETREF(result, warned < 0 ? NULL : ga_deliver(out, total));
    }
    ga_claim_end(claim);
    return result;
}

static bool has_identity(ga_op op) {
    const ga_neutral neutral = ga_ops[op].neutral;
    return (neutral >= GA_NEUTRAL_ZERO && neutral <= GA_NEUTRAL_ALL_BITS) ||
           op == GA_OP_logaddexp || op == GA_OP_logaddexp2;
}

// The first element along the axis is a base, and all later ones are exponents.
static int check_reduced_exponents(PyObject *source, const ga_reduction *r) {
    ga_array *array = ga_array_of(source);
    if (r->initial) return ga_check_exponents(array->device, ga_array_value(array), r->mask);
    if (ga_size(&array->view) == 0 || !r->axes) return 0;
    ga_stack_view storage;
    ga_view *later = ga_view_copy(&storage, &array->view);
    int axis = __builtin_ctzll(r->axes);
    later->shape[axis]--;
    PyObject *exponents = ga_ndarray_view(source, later, later->strides[axis]);
    int status =
        exponents ? ga_check_exponents(array->device, ga_array_value(ga_array_of(exponents)), NULL)
                  : -1;
    Py_XDECREF(exponents);
    return status;
}

static int check_reduction(const char *name, PyObject *source, const ga_reduction *r,
                           bool has_start) {
    const ga_view *view = &ga_array_of(source)->view;
    const bool ordered = r->reducer == GA_REDUCE_ORDERED;
    if (ordered && __builtin_popcountll(r->axes) > 1)
        return ga_fail(
            PyExc_ValueError,
            "reduction operation '%s' is not reorderable, so at most one axis may be specified",
            name);
    if (r->initial && r->initial->array && (ordered || r->initial->array->view.ndim > 0))
        return ga_fail(PyExc_ValueError, "%s: initial must be a %s", name,
                       ordered ? "Python or NumPy scalar" : "scalar");
    if (r->mask && !ga_broadcasts_to(&r->mask->view, view))
        return ga_fail_shapes(PyExc_ValueError,
                              "where= has shape %S, which does not broadcast to %S", &r->mask->view,
                              view);
    if (r->mask && !has_start)
        return ga_fail(PyExc_ValueError,
                       "reduction operation '%s' does not have an identity, so to use a where mask "
                       "one has to specify 'initial'",
                       name);
    if (!has_start && ga_size_along(view, r->axes) == 0)
        return ga_fail(PyExc_ValueError,
                       "zero-size array to reduction operation %s which has no identity", name);
    if (r->op == GA_OP_power && ga_dtype_in(r->dtype, GA_SIGNED) &&
        check_reduced_exponents(source, r) < 0)
        return -1;
    return ga_warn_if_dropping_imaginary(view->dtype, r->dtype);
}

// Whether all of a selection is reduced, exactly and from an identity. Its length and the order of
// its elements then do not matter, so it is reduced at full size, under its mask.
static bool reduces_under_mask(ga_op op, const arguments *given) {
    if (!ga_is_selection(given->array) || ga_given(given->axis) || given->out || given->keepdims ||
        given->initial || given->where)
        return false;
    const bool is_exact = ga_dtype_in(ga_array_of(given->array)->view.dtype, GA_EXACT);
    return op == GA_OP_logical_and || op == GA_OP_logical_or ||
           (is_exact && !ga_given(given->dtype) && (op == GA_OP_add || op == GA_OP_multiply));
}

static PyObject *reduce_with(ga_ufunc *ufunc, const char *function, arguments given) {
    if (reduces_under_mask(ufunc->ops[0], &given)) {
        const struct ga_selection *selection = ((ga_ndarray *)given.array)->selection;
        given.array = Py_NewRef(selection->values);
        given.where = Py_NewRef(selection->mask);
        PyObject *result = reduce_with(ufunc, function, given);
        Py_DECREF(given.where);
        Py_DECREF(given.array);
        return result;
    }
    ga_reduction r = {.op = ufunc->ops[0] == GA_OP_ldexp ? GA_OP_ldexp_by_float : ufunc->ops[0]};
    r.reducer = ga_ops[r.op].neutral == GA_NEUTRAL_ORDERED ? GA_REDUCE_ORDERED : GA_REDUCE_OP;
    ga_device *device = NULL;
    PyObject *source = parse_common(function, &given, &r, &device), *mask = NULL, *result = NULL;
    if (!source) return NULL;
    ga_operand initial;
    if (ga_resolve_reduction(ufunc, ga_array_of(source)->view.dtype, given.dtype, given.out,
                             &r.dtype) < 0 ||
        ga_parse_mask(function, given.where, &device, &mask) < 0)
        goto done;
    r.mask = mask ? ga_array_of(mask) : NULL;
    if (ga_given(given.initial)) {
        if (ga_parse_assigned(given.initial, r.dtype, device, &initial) < 0) goto done;
        r.initial = &initial.value;
    }
    if (check_reduction(ufunc->name, source, &r,
                        r.initial || (!given.initial && has_identity(r.op))) == 0)
        result = run(source, &r, given.out);
    if (r.initial) ga_release_operands(&initial, 1);
done:
    Py_XDECREF(mask);
    Py_DECREF(source);
    return result;
}

static PyObject *reduce_like_sum(ga_ufunc *ufunc, const char *function, const char *first,
                                 PyObject *default_axis, GA_FASTCALL) {
    const ga_signature signature = {
        function, 1, 7, {first, "axis", "dtype", "out", "keepdims", "initial", "where"}};
    PyObject *v[7];
    if (ga_parse_arguments(&signature, args, nargs, kwnames, v) < 0) return NULL;
    return reduce_with(ufunc, function,
                       (arguments){v[0], v[1] ? v[1] : default_axis, v[2], v[3], v[4], v[5], v[6]});
}

PyObject *ga_ufunc_reduce(PyObject *self, GA_FASTCALL) {
    PyObject *zero = PyLong_FromLong(0);
    PyObject *result =
        zero ? reduce_like_sum((ga_ufunc *)self, "reduce", "array", zero, args, nargs, kwnames)
             : NULL;
    Py_XDECREF(zero);
    return result;
}

static PyObject *reduce_like_max(ga_op op, const char *function, GA_FASTCALL) {
    const ga_signature signature = {
        function, 1, 6, {"a", "axis", "out", "keepdims", "initial", "where"}};
    PyObject *v[6];
    if (ga_parse_arguments(&signature, args, nargs, kwnames, v) < 0) return NULL;
    return reduce_with(ga_ufuncs[op], function,
                       (arguments){v[0], v[1], NULL, v[2], v[3], v[4], v[5]});
}

static PyObject *reduce_like_any(ga_op op, const char *function, GA_FASTCALL) {
    const ga_signature signature = {function, 1, 4, {"a", "axis", "out", "keepdims", "where"}};
    PyObject *v[5];
    if (ga_parse_arguments(&signature, args, nargs, kwnames, v) < 0) return NULL;
    return reduce_with(ga_ufuncs[op], function,
                       (arguments){v[0], v[1], NULL, v[2], v[3], NULL, v[4]});
}

static PyObject *find_extremum(ga_op op, const char *function, GA_FASTCALL) {
    const ga_signature signature = {function, 1, 3, {"a", "axis", "out", "keepdims"}};
    PyObject *v[4];
    if (ga_parse_arguments(&signature, args, nargs, kwnames, v) < 0) return NULL;
    if (v[1] && PyTuple_Check(v[1]))
        return PyErr_Format(PyExc_TypeError, "%s takes one axis, not a tuple", function);
    arguments given = {.array = v[0], .axis = v[1], .out = v[2], .keepdims = v[3]};
    ga_reduction r = {op == GA_OP_maximum ? GA_REDUCE_ARGMAX : GA_REDUCE_ARGMIN, op};
    ga_device *device = NULL;
    PyObject *source = parse_common(function, &given, &r, &device), *result = NULL;
    if (!source) return NULL;
    r.dtype = ga_array_of(source)->view.dtype;
    if (ga_size_along(&ga_array_of(source)->view, r.axes) == 0)
        PyErr_Format(PyExc_ValueError, "attempt to get %s of an empty sequence", function);
    else if (given.out &&
             !ga_can_cast(ga_array_of(given.out)->view.dtype, GA_I64, NPY_SAFE_CASTING))
        PyErr_Format(PyExc_TypeError, "%s: out must have an integer dtype that int64 holds",
                     function);
    else result = run(source, &r, given.out);
    Py_DECREF(source);
    return result;
}

static PyObject *moment(PyObject *module, PyObject *const *args, Py_ssize_t nargs) {
    if (nargs != 6) return PyErr_Format(PyExc_TypeError, "moment takes 6 arguments");
    arguments given = {.array = args[1], .axis = args[2], .dtype = args[3], .keepdims = args[4]};
    const long order = PyLong_AsLong(args[0]);
    double divisor = order == -1 ? -1 : PyFloat_AsDouble(args[5]);
    ga_reduction r = {.op = GA_OP_add, .divisor = &divisor};
    if (PyErr_Occurred() || ga_dtype_from_object(given.dtype, &r.dtype) < 0) return NULL;
    r.reducer = order == 1 ? GA_REDUCE_OP : GA_REDUCE_VARIANCE;
    ga_device *device = NULL;
    PyObject *source = parse_common(order == 1 ? "mean" : "var", &given, &r, &device);
    if (!source) return NULL;
    const ga_view *view = &ga_array_of(source)->view;
    PyObject *result = NULL;
    if (!ga_dtype_in(r.dtype, GA_INEXACT) || ga_size(view) == 0)
        PyErr_Format(PyExc_ValueError, "a moment needs some values, and an inexact dtype");
    else if (ga_warn_if_dropping_imaginary(view->dtype, r.dtype) == 0)
        result = run(source, &r, NULL);
    Py_DECREF(source);
    return result;
}

static PyObject *request_any(PyObject *module, PyObject *flags) {
    ga_array *source;
    PyObject *answer = ga_array_converter(flags, (void *)&source) ? ga_ndarray_new() : NULL;
    return answer ? ga_finish(answer, ga_request_total(ga_array_of(answer), source,
                                                       GA_OP_logical_or, GA_BOOL))
                  : NULL;
}

#define NAMED(name, call)                                                                          \
    static PyObject *name##_function(PyObject *module, GA_FASTCALL) { return call; }
NAMED(sum, reduce_like_sum(ga_ufuncs[GA_OP_add], "sum", "a", NULL, args, nargs, kwnames))
NAMED(prod, reduce_like_sum(ga_ufuncs[GA_OP_multiply], "prod", "a", NULL, args, nargs, kwnames))
NAMED(max, reduce_like_max(GA_OP_maximum, "max", args, nargs, kwnames))
NAMED(min, reduce_like_max(GA_OP_minimum, "min", args, nargs, kwnames))
NAMED(any, reduce_like_any(GA_OP_logical_or, "any", args, nargs, kwnames))
NAMED(all, reduce_like_any(GA_OP_logical_and, "all", args, nargs, kwnames))
NAMED(argmax, find_extremum(GA_OP_maximum, "argmax", args, nargs, kwnames))
NAMED(argmin, find_extremum(GA_OP_minimum, "argmin", args, nargs, kwnames))

#define LIKE_SUM                                                                                   \
    "(a, axis=None, dtype=None, out=None, keepdims=False, initial=None, where=True)\n--\n\n"
#define LIKE_MAX "(a, axis=None, out=None, keepdims=False, initial=None, where=True)\n--\n\n"
#define LIKE_ANY "(a, axis=None, out=None, keepdims=False, *, where=True)\n--\n\n"
#define LIKE_ARGMAX "(a, axis=None, out=None, *, keepdims=False)\n--\n\n"

PyMethodDef ga_reduction_functions[] = {
    GA_FAST_METHOD("sum", sum_function, "sum" LIKE_SUM "The sum along the axes."),
    GA_FAST_METHOD("prod", prod_function, "prod" LIKE_SUM "The product along the axes."),
    GA_FAST_METHOD("max", max_function, "max" LIKE_MAX "The largest element along the axes."),
    GA_FAST_METHOD("min", min_function, "min" LIKE_MAX "The smallest element along the axes."),
    GA_FAST_METHOD("any", any_function, "any" LIKE_ANY "Whether some element is true."),
    GA_FAST_METHOD("all", all_function, "all" LIKE_ANY "Whether every element is true."),
    GA_FAST_METHOD("argmax", argmax_function, "argmax" LIKE_ARGMAX "Where the first maximum is."),
    GA_FAST_METHOD("argmin", argmin_function, "argmin" LIKE_ARGMAX "Where the first minimum is."),
    {"moment", (PyCFunction)(void (*)(void))moment, METH_FASTCALL,
     "(1 for the values or 2 for their squared distances from the mean, x, axis, dtype, keepdims, "
     "divisor)"},
    {"request_any", request_any, METH_O,
     "(flags): any(flags), only for bool(), which does not wait for work launched since"},
    {NULL},
};
