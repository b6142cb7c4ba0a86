// The short way through a ufunc, for the calls that loops make: one or two operands that are arrays
// or real numbers, a loop that an earlier call has chosen, and no option but out=. Whatever might
// raise or warn is left to ufunc_call.c.
#include "py/ufunc.h"

#include <numpy/arrayscalars.h>

#include "base/integers.h"
#include "lazy/claims.h"
#include "lazy/store.h"

typedef struct {
    ga_op op;
    ga_dtype loop;
    ga_device *device;
    int array_count;
    ga_array *arrays[3]; // out= or NULL, and then the operands that are arrays
    ga_value values[2];
} plain_call;

ga_op ga_divide_shortcut(ga_value *divisor, ga_dtype loop) {
    if (divisor->array || !ga_dtype_in(loop, GA_WIDE_FLOATS)) return GA_OP_divide;
    const double value = ga_cast_scalar(divisor->scalar, divisor->dtype, GA_F64).parts[0];
    int exponent;
    if (fabs(frexp(value, &exponent)) != 0.5 || abs(exponent) > 100) return GA_OP_divide;
    const ga_scalar reciprocal = {.parts = {1 / value}};
    *divisor = ga_scalar_value(ga_cast_scalar(reciprocal, GA_F64, loop), loop);
    return GA_OP_multiply;
}

// The operand's kind, or -1 if it is not plain.
static inline int kind_of(PyObject *operand) {
    if (PyFloat_CheckExact(operand)) return GA_WEAK_FLOAT;
    if (PyLong_CheckExact(operand)) return GA_WEAK_INT;
    if (ga_is_ndarray(operand)) {
        const ga_array *array = ga_peek_array(operand);
        return array->flags & GA_STANDS_FOR_NUMBER ? -1 : (int)array->view.dtype;
    }
    return Py_IS_TYPE(operand, &PyDoubleArrType_Type) ? GA_F64 : -1;
}

// Field by field: a struct with a union is otherwise built on the stack and then copied, and the
// wide loads of that copy stall on the narrow stores.
static inline void set_value(ga_value *value, ga_array *array, ga_dtype dtype) {
    value->array = array;
    value->positions = NULL;
    value->dtype = dtype;
    value->scalar.parts[0] = value->scalar.parts[1] = 0;
}

static inline __attribute__((always_inline)) bool bind(plain_call *c, int k, PyObject *operand,
                                                       int kind) {
    if (ga_has_ndarray_type(operand)) {
        ga_array *array = c->arrays[++c->array_count] = ga_peek_array(operand);
        set_value(&c->values[k], array, array->view.dtype);
        return array->device == c->arrays[1]->device;
    }
    int64_t whole = 0;
    if (kind != GA_WEAK_INT || (c->loop == GA_F64 && ga_read_small_integer(operand, &whole))) {
        ga_scalar *number = &c->values[k].scalar;
        set_value(&c->values[k], NULL, c->loop);
        number->parts[0] = kind == GA_WEAK_INT ? (double)whole : PyFloat_AS_DOUBLE(operand);
        if (c->loop != GA_F64) *number = ga_cast_scalar(*number, GA_F64, c->loop);
        return true;
    }
    ga_operand integer = {operand, kind};
    const bool fits = ga_bind_scalar(&integer, c->loop) == 0;
    if (!fits) PyErr_Clear();
    c->values[k] = integer.value;
    return fits;
}

static bool may_receive(PyObject *out, const plain_call *c) {
    const ga_array *target = ga_array_of(out);
    return ga_is_ndarray(out) && !(target->flags & GA_READ_ONLY) && !target->base &&
           target->device == c->device && target->view.dtype == ga_result_dtype(c->op, c->loop);
}

static bool parse(plain_call *c, const ga_ufunc *ufunc, PyObject *const *inputs, PyObject *out) {
    const int last = ufunc->nin - 1;
    c->op = ufunc->ops[0];
    if (!ufunc->numpy || ufunc->nout > 1 || last > 1 || c->op == GA_OP_power) return false;
    const int first_kind = kind_of(inputs[0]), last_kind = kind_of(inputs[last]);
    if (first_kind < 0 || last_kind < 0) return false;
    const ga_loop_types *types = &ufunc->loops[first_kind][last_kind];
    if (!types->known || types->inputs[0] != types->inputs[last]) return false;
    c->loop = types->inputs[0];
    c->array_count = 0;
    if (!bind(c, 0, inputs[0], first_kind) || (last && !bind(c, 1, inputs[1], last_kind)) ||
        c->array_count == 0)
        return false;
    c->device = c->arrays[1]->device;
    c->arrays[0] = out ? ga_array_of(out) : NULL;
    if (last && c->op == GA_OP_divide) c->op = ga_divide_shortcut(&c->values[1], c->loop);
    return !out || may_receive(out, c);
}

static PyObject *into_new_array(const plain_call *c) {
    PyObject *result = ga_ndarray_new();
    if (!result) return NULL;
    ga_array *array = ga_peek_array(result);
    if (ga_draft_count > 0 && ga_draft_op(array, c->device, c->op, c->loop, c->values)) {
        array->flags |= GA_STANDS_FOR_SCALAR;
        return result;
    }
    ga_settle_drafts();
    const ga_view *views[] = {&c->arrays[1]->view, &c->arrays[c->array_count]->view};
    ga_stack_view storage;
    const ga_view *spec =
        ga_common_spec(&storage, views, c->array_count, ga_result_dtype(c->op, c->loop), 'K');
    return ga_finish_scalar(
        result, spec ? ga_record(array, c->device, spec, c->op, c->loop, c->values) : -1);
}

// False, with nothing done, unless the operands broadcast to the target.
static bool into_target(const plain_call *c, int *status) {
    ga_array *target = c->arrays[0];
    const ga_view *views[3];
    for (int k = 0; k < c->array_count; k++) {
        views[k] = &c->arrays[k + 1]->view;
        if (!ga_broadcasts_to(views[k], &target->view)) return false;
    }
    views[c->array_count] = &target->view;
    ga_stack_view storage;
    const ga_view *spec =
        ga_common_spec(&storage, views, c->array_count + 1, target->view.dtype, 'K');
    ga_array result;
    ga_array_init(&result, GA_TRANSIENT);
    *status = ga_record(&result, c->device, spec, c->op, c->loop, c->values);
    if (*status == 0) *status = ga_assign(target, ga_array_value(&result));
    ga_array_clear(&result);
    return true;
}

bool ga_try_plain_call(ga_ufunc *ufunc, PyObject *const *inputs, PyObject *out, PyObject **result) {
    plain_call c;
    if (!parse(&c, ufunc, inputs, out)) return false;
    if (!out) {
        *result = into_new_array(&c);
        return true;
    }
    ga_claim *claim;
    int status = ga_claim_begin(&claim, c.arrays, c.array_count + 1, 1);
    const bool is_done = status < 0 || into_target(&c, &status);
    if (is_done && status == 0) status = ga_evaluate_if_eager(c.arrays[0]);
    ga_claim_end(claim);
    if (is_done) *result = status < 0 ? NULL : Py_NewRef(out);
    return is_done;
}
