// A ufunc's call: checks the arguments, records the ops, and stores them if out= asks.
#include "py/ufunc.h"

#include "lazy/claims.h"
#include "lazy/reduce.h"
#include "py/masks.h"

typedef struct {
    ga_ufunc *ufunc;
    ga_device *device;
    ga_operand operands[GA_MAX_ARITY];
    ga_value values[GA_MAX_ARITY];
    ga_op op; // of the first output, which a shortcut may replace
    ga_dtype loop;
    PyObject *mask;
    PyObject *ordering; // of a signed and an unsigned operand
    ga_stack_view spec;
} call;

// Compares `order`, the sign of (left - right), with zero instead.
static void compare_by_order(call *c, ga_value order, bool swapped) {
    c->values[swapped] = order;
    c->values[!swapped] = ga_scalar_value((ga_scalar){{0, 0}}, GA_I8);
    c->loop = GA_I8;
}

// A Python int beyond a dtype's range still compares with it.
static int compare_out_of_range(call *c, int k) {
    PyErr_Clear();
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(c->operands[k].object, &overflow);
    int sign = overflow ? overflow : number < 0 ? -1 : 1;
    compare_by_order(c, ga_scalar_value(ga_scalar_from_integer(sign, GA_I8), GA_I8), k == 1);
    return 0;
}

static int compare_mixed_signs(call *c) {
    const bool swapped = c->loop == GA_U64;
    c->ordering = ga_ndarray_new();
    if (!c->ordering) return -1;
    ga_array *ordering = ga_array_of(c->ordering);
    ordering->flags = GA_TRANSIENT;
    if (ga_apply(ordering, c->device, GA_OP_order_mixed, GA_I64,
                 (ga_value[]){c->values[swapped], c->values[!swapped]}) < 0)
        return -1;
    compare_by_order(c, ga_array_value(ordering), swapped);
    return 0;
}

static int any_negative(ga_device *device, ga_value exponents, ga_array *mask, ga_scalar *found) {
    ga_array negative = {.flags = GA_TRANSIENT}, selected = {.flags = GA_TRANSIENT};
    int status =
        ga_apply(&negative, device, GA_OP_less, exponents.dtype,
                 (ga_value[]){exponents, ga_scalar_value((ga_scalar){{0, 0}}, exponents.dtype)});
    if (status == 0 && mask)
        status = ga_apply(&selected, device, GA_OP_logical_and, GA_BOOL,
                          (ga_value[]){ga_array_value(&negative), ga_array_value(mask)});
    if (status == 0)
        status = ga_reduce_to_host(found, mask ? &selected : &negative, GA_OP_logical_or, GA_BOOL);
    ga_array_clear(&selected);
    ga_array_clear(&negative);
    return status;
}

int ga_check_exponents(ga_device *device, ga_value exponents, ga_array *mask) {
    if (ga_dtype_in(exponents.dtype, GA_UNSIGNED | GA_ONLY(GA_BOOL))) return 0;
    ga_scalar found = {.integer =
                           exponents.array ||
                           ga_cast_scalar(exponents.scalar, exponents.dtype, GA_I64).integer < 0};
    if (found.integer && (exponents.array || mask) &&
        any_negative(device, exponents, mask, &found) < 0)
        return -1;
    return found.integer
               ? ga_fail(PyExc_ValueError, "Integers to negative integer powers are not allowed.")
               : 0;
}

// Scaling by a power of two that the dtype holds is a plain product.
static ga_op ldexp_shortcut(ga_value *exponent, ga_dtype loop) {
    if (exponent->array || !ga_dtype_in(loop, GA_WIDE_FLOATS)) return GA_OP_ldexp;
    const double n = ga_cast_scalar(exponent->scalar, exponent->dtype, GA_F64).parts[0];
    if (fabs(n) > 100) return GA_OP_ldexp;
    const ga_scalar factor = {.parts = {ldexp(1, (int)n)}};
    *exponent = ga_scalar_value(ga_cast_scalar(factor, GA_F64, loop), loop);
    return GA_OP_multiply;
}

// NumPy's shortcuts, which are also exact.
static ga_op power_shortcut(const call *c) {
    const ga_value *exponent = &c->values[1];
    if (exponent->array || ga_dtype_in(c->loop, GA_COMPLEXES)) return GA_OP_power;
    double value = ga_cast_scalar(exponent->scalar, exponent->dtype, GA_F64).parts[0];
    if (value == 2) return GA_OP_square;
    if (value == 1) return GA_OP_positive;
    if (!ga_dtype_in(c->loop, GA_WIDE_FLOATS)) return GA_OP_power;
    return value == 0.5 ? GA_OP_sqrt : value == -1 ? GA_OP_reciprocal : GA_OP_power;
}

static int bind_operands(call *c, const ga_call_options *options) {
    ga_loop_types types;
    // Integers compare by value in any dtype, so a weak one on the device needs no check of its
    // range.
    for (int k = 0; k < 2 && ga_is_comparison(c->ufunc->ops[0]); k++)
        if (c->operands[k].kind == GA_WEAK_INT && c->operands[k].value.array &&
            ga_dtype_in(c->operands[!k].kind, GA_INTEGERS))
            c->operands[k].kind = GA_I64;
    if (ga_resolve_loop(c->ufunc, c->operands, options, &types) < 0) return -1;
    c->op = c->ufunc->ops[0];
    c->loop = types.inputs[ga_ops[c->op].signature[0] == 'R'];
    for (int k = 0; k < c->ufunc->nin; k++) {
        if (ga_bind_scalar(&c->operands[k], types.inputs[k]) < 0)
            return ga_is_comparison(c->op) && ga_dtype_in(c->loop, GA_INTEGERS) &&
                           !ga_is_weak(&c->operands[!k]) &&
                           PyErr_ExceptionMatches(PyExc_OverflowError)
                       ? compare_out_of_range(c, k)
                       : -1;
        c->values[k] = c->operands[k].value;
    }
    if (ga_is_comparison(c->op) && types.inputs[0] != types.inputs[1])
        return compare_mixed_signs(c);
    if (c->op == GA_OP_divide) c->op = ga_divide_shortcut(&c->values[1], c->loop);
    if (c->op == GA_OP_ldexp) c->op = ldexp_shortcut(&c->values[1], c->loop);
    if (c->op != GA_OP_power) return 0;
    c->op = power_shortcut(c);
    if (!ga_dtype_in(c->loop, GA_SIGNED) || ga_size(&c->spec.view) == 0) return 0;
    return ga_check_exponents(c->device, c->values[1], c->mask ? ga_array_of(c->mask) : NULL);
}

static int find_spec(call *c, const ga_call_options *options) {
    const ga_view *views[GA_MAX_ARITY + 3];
    int count = 0;
    char order = 'K';
    for (int k = 0; k < c->ufunc->nin; k++)
        if (c->operands[k].value.array) views[count++] = &c->operands[k].value.array->view;
    if (c->mask) views[count++] = &ga_array_of(c->mask)->view;
    const int inputs = count;
    for (int i = 0; i < c->ufunc->nout; i++)
        if (options->out[i]) views[count++] = &ga_array_of(options->out[i])->view;
    if (ga_parse_order(options->order, &order) < 0 ||
        !ga_common_spec(&c->spec, views, count, GA_U8, order))
        return -1;
    for (int i = inputs; i < count; i++)
        if (!ga_same_shape(views[i], &c->spec.view))
            return ga_fail_shapes(PyExc_ValueError,
                                  "non-broadcastable output operand with shape %S doesn't match "
                                  "the broadcast shape %S",
                                  views[i], &c->spec.view);
    return 0;
}

// The call's spec has its strides in elements, so that it serves any dtype.
static int record(call *c, ga_array *result, ga_op op, ga_dtype loop, const ga_value *values) {
    int64_t strides[GA_MAX_DIMS];
    ga_view spec = c->spec.view;
    spec.dtype = ga_result_dtype(op, loop);
    spec.strides = strides;
    for (int axis = 0; axis < spec.ndim; axis++)
        strides[axis] = (int64_t)((uint64_t)c->spec.strides[axis] * ga_itemsize(spec.dtype));
    return ga_record(result, c->device, &spec, op, loop, values);
}

static PyObject *store(call *c, PyObject *out, ga_array *result) {
    if (!c->mask) return ga_deliver(out, result);
    ga_array *target = ga_array_of(out), merged = {.flags = GA_TRANSIENT};
    const ga_value choice[] = {ga_array_value(ga_array_of(c->mask)), ga_array_value(result),
                               ga_array_value(target)};
    PyObject *stored = record(c, &merged, GA_OP_where, target->view.dtype, choice) < 0
                           ? NULL
                           : ga_deliver(out, &merged);
    ga_array_clear(&merged);
    return stored;
}

// Every output is recorded before the first is stored, since out= may be an input.
static PyObject *make_outputs(call *c, const ga_call_options *options) {
    const int nout = c->ufunc->nout;
    PyObject *results[2] = {NULL, NULL}, *answer = NULL;
    for (int i = 0; i < nout; i++) {
        const ga_op op = i == 0 ? c->op : c->ufunc->ops[i];
        PyObject *out = options->out[i];
        if (out && ga_check_output_cast(c->ufunc, c->operands, options, i,
                                        ga_result_dtype(op, c->loop)) < 0)
            goto done;
        results[i] = ga_ndarray_new();
        if (!results[i]) goto done;
        if (out && i == 0) ga_array_of(results[i])->flags = GA_TRANSIENT;
        if (record(c, ga_array_of(results[i]), op, c->loop, c->values) < 0) goto done;
    }
    for (int i = 0; i < nout; i++) {
        if (options->out[i])
            Py_SETREF(results[i], store(c, options->out[i], ga_array_of(results[i])));
        else results[i] = ga_finish_scalar(results[i], 0);
        if (!results[i]) goto done;
    }
    answer = nout == 1 ? Py_NewRef(results[0]) : PyTuple_Pack(2, results[0], results[1]);
done:
    Py_XDECREF(results[0]);
    Py_XDECREF(results[1]);
    return answer;
}

static int claim_outputs(ga_claim **claim, const call *c, const ga_call_options *options) {
    if (!options->out[0] && !options->out[1]) return 0;
    ga_array *arrays[GA_MAX_ARITY + 3];
    int count = 0;
    for (int i = 0; i < c->ufunc->nout; i++)
        if (options->out[i]) arrays[count++] = ga_array_of(options->out[i]);
    const int written = count;
    for (int k = 0; k < c->ufunc->nin; k++) arrays[count++] = c->operands[k].value.array;
    if (c->mask) arrays[count++] = ga_array_of(c->mask);
    return ga_claim_begin(claim, arrays, count, written);
}

static PyObject *call_on_arrays(ga_ufunc *ufunc, PyObject *const *inputs,
                                const ga_call_options *options) {
    call c;
    c.ufunc = ufunc;
    c.device = NULL;
    c.ordering = NULL;
    for (int i = 0; i < ufunc->nout; i++)
        if (options->out[i] && ga_check_output(ufunc->name, options->out[i], &c.device) < 0)
            return NULL;
    if (options->where && ga_has_ndarray_type(options->where) && !c.device)
        c.device = ga_array_of(options->where)->device;
    if (ga_parse_operands(ufunc->name, inputs, ufunc->nin, c.operands, &c.device) < 0) return NULL;
    PyObject *answer = NULL;
    ga_claim *claim = NULL;
    if (ga_parse_mask(ufunc->name, options->where, &c.device, &c.mask) == 0 &&
        claim_outputs(&claim, &c, options) == 0 && find_spec(&c, options) == 0 &&
        bind_operands(&c, options) == 0)
        answer = make_outputs(&c, options);
    ga_claim_end(claim);
    Py_XDECREF(c.ordering);
    Py_XDECREF(c.mask);
    ga_release_operands(c.operands, ufunc->nin);
    return answer;
}

// Integer powers check their exponents, and special functions are too slow to waste outside a mask.
static bool suits_selections(const ga_ufunc *ufunc, PyObject *const *inputs,
                             const ga_call_options *options) {
    bool any = false, inexact = false;
    for (int k = 0; k < ufunc->nin; k++) {
        if (!ga_is_selection(inputs[k])) continue;
        any = true;
        inexact |= ga_dtype_in(ga_array_of(inputs[k])->view.dtype, GA_INEXACT);
    }
    return any && ufunc->numpy && ufunc->nout == 1 && (inexact || ufunc->ops[0] != GA_OP_power) &&
           !options->where && !options->dtype && !options->signature && !options->order &&
           (!options->out[0] || (options->out[0] == inputs[0] && ga_is_selection(inputs[0])));
}

// An update in place works on a copy of the values, which then replaces them.
static PyObject *update_selection(ga_ufunc *ufunc, ga_masked_call *masked,
                                  ga_call_options options) {
    PyObject *out = options.out[0], *old = Py_NewRef(masked->operands[0]);
    options.out[0] = ga_ndarray_copy(old, &ga_array_of(old)->view, 0);
    PyObject *values = options.out[0] ? call_on_arrays(ufunc, masked->operands, &options) : NULL;
    Py_XDECREF(options.out[0]);
    PyObject *result = ga_finish_masked_call(masked, values);
    if (result)
        Py_SETREF(result, ga_update_selection(out, old, result) < 0 ? NULL : Py_NewRef(out));
    Py_DECREF(old);
    return result;
}

PyObject *ga_ufunc_call(ga_ufunc *ufunc, PyObject *const *inputs, const ga_call_options *options) {
    PyObject *result;
    if (!options->where && !options->dtype && !options->signature && !options->casting &&
        !options->order && ga_try_plain_call(ufunc, inputs, options->out[0], &result))
        return result;
    ga_masked_call masked;
    if (!suits_selections(ufunc, inputs, options) ||
        !ga_start_masked_call(&masked, inputs, ufunc->nin))
        return call_on_arrays(ufunc, inputs, options);
    if (options->out[0]) return update_selection(ufunc, &masked, *options);
    return ga_finish_masked_call(&masked, call_on_arrays(ufunc, masked.operands, options));
}
