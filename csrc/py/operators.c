// Python's operators, each of which is a ufunc.
#include "py/ufunc.h"

#include "base/hooks.h"

static bool is_python_number(PyObject *object) {
    if (ga_is_ndarray(object)) return (ga_array_of(object)->flags & GA_STANDS_FOR_NUMBER) != 0;
    return PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object) ||
           PyComplex_CheckExact(object);
}

static bool is_bool(PyObject *object) {
    return ga_is_ndarray(object) ? ga_array_of(object)->view.dtype == GA_BOOL
                                 : PyBool_Check(object);
}

static bool is_integer(PyObject *object) {
    return ga_is_ndarray(object) ? ga_dtype_in(ga_array_of(object)->view.dtype, GA_EXACT)
                                 : PyLong_Check(object);
}

// Powers and shifts of even small Python ints soon pass 64 bits, or are floats.
static bool outgrows_int64(ga_op op, PyObject *a, PyObject *b) {
    return (op == GA_OP_power || op == GA_OP_left_shift) && is_integer(a) && is_integer(b);
}

// Arithmetic on Python's numbers gives Python's numbers, and counts bools as ints.
static PyObject *on_python_numbers(ga_ufunc *ufunc, PyObject *const *inputs) {
    const ga_op op = ufunc->ops[0];
    const bool takes_bools = op == GA_OP_bitwise_and || op == GA_OP_bitwise_or ||
                             op == GA_OP_bitwise_xor || op == GA_OP_divide || ga_is_comparison(op);
    const bool as_ints = !takes_bools && is_bool(inputs[0]) && is_bool(inputs[ufunc->nin - 1]);
    PyObject *result = ga_ufunc_call(
        ufunc, inputs, &(ga_call_options){.dtype = as_ints ? (PyObject *)ga_descrs[GA_I64] : NULL});
    for (int i = 0; result && i < ufunc->nout; i++)
        ga_array_of(ufunc->nout == 1 ? result : PyTuple_GET_ITEM(result, i))->flags |=
            GA_STANDS_FOR_NUMBER;
    return result;
}

static PyObject *with_foreign_operand(const char *ufunc, PyObject *a, PyObject *b, PyObject *out) {
    return ga_call_hook("foreign_operator", "(sOOO)", ufunc, a, b, out ? out : Py_None);
}

// Whether `[0] * count` is meant, which the sequence's own method does.
static bool repeats(PyObject *sequence, PyObject *count) {
    const PyTypeObject *type = Py_TYPE(sequence);
    return ga_is_ndarray(count) && ga_is_scalar(count) && type->tp_as_sequence &&
           type->tp_as_sequence->sq_repeat &&
           !(type->tp_as_number && type->tp_as_number->nb_multiply);
}

static PyObject *binary(ga_ufunc *ufunc, PyObject *a, PyObject *b, PyObject *out) {
    PyObject *result;
    if (ga_try_plain_call(ufunc, (PyObject *[]){a, b}, out, &result)) return result;
    if (ufunc->ops[0] == GA_OP_multiply && (repeats(a, b) || repeats(b, a)))
        Py_RETURN_NOTIMPLEMENTED;
    if (!ga_is_known_operand(a) || !ga_is_known_operand(b))
        return with_foreign_operand(ufunc->name, a, b, out);
    if (is_python_number(a) && is_python_number(b))
        return outgrows_int64(ufunc->ops[0], a, b)
                   ? ga_call_hook("host_operator", "(sOO)", ufunc->name, a, b)
                   : on_python_numbers(ufunc, (PyObject *[]){a, b});
    return ga_ufunc_call(ufunc, (PyObject *[]){a, b}, &(ga_call_options){.out = {out}});
}

static PyObject *unary(ga_op op, PyObject *x, PyObject *out) {
    if (is_python_number(x)) return on_python_numbers(ga_ufuncs[op], &x);
    return ga_ufunc_call(ga_ufuncs[op], &x, &(ga_call_options){.out = {out}});
}

// NumPy's scalars are immutable, so an augmented assignment rebinds one.
static PyObject *in_place_target(PyObject *self) { return ga_is_scalar(self) ? NULL : self; }

static PyObject *in_place(ga_ufunc *ufunc, PyObject *a, PyObject *b) {
    // Python would look for the repetition only in `a`.
    if (ufunc->ops[0] == GA_OP_multiply && repeats(b, a)) return PyNumber_Multiply(a, b);
    return binary(ufunc, a, b, in_place_target(a));
}

// X(Python's slot, op)
// clang-format off
#define BINARY_OPERATORS(X)                                                                        \
    X(add, add) X(subtract, subtract) X(multiply, multiply) X(true_divide, divide)                 \
    X(floor_divide, floor_divide) X(remainder, remainder) X(lshift, left_shift)                    \
    X(rshift, right_shift) X(and, bitwise_and) X(or, bitwise_or) X(xor, bitwise_xor)
// clang-format on
#define UNARY_OPERATORS(X)                                                                         \
    X(negative, negative) X(positive, positive) X(absolute, absolute) X(invert, invert)

#define DEFINE_BINARY(slot, op)                                                                    \
    static PyObject *nb_##slot(PyObject *a, PyObject *b) {                                         \
        return binary(ga_ufuncs[GA_OP_##op], a, b, NULL);                                          \
    }                                                                                              \
    static PyObject *nb_inplace_##slot(PyObject *a, PyObject *b) {                                 \
        return in_place(ga_ufuncs[GA_OP_##op], a, b);                                              \
    }
#define DEFINE_UNARY(slot, op)                                                                     \
    static PyObject *nb_##slot(PyObject *x) { return unary(GA_OP_##op, x, NULL); }
BINARY_OPERATORS(DEFINE_BINARY)
UNARY_OPERATORS(DEFINE_UNARY)

// NumPy's operator, unlike its ufunc, takes these shortcuts for every dtype that has them.
static PyObject *raise_to(PyObject *base, PyObject *exponent, PyObject *modulus, PyObject *out) {
    if (modulus != Py_None) Py_RETURN_NOTIMPLEMENTED;
    if (ga_has_ndarray_type(base) && !ga_is_scalar(base)) {
        const bool inexact = ga_dtype_in(ga_array_of(base)->view.dtype, GA_INEXACT);
        int overflow;
        long whole =
            PyLong_CheckExact(exponent) ? PyLong_AsLongAndOverflow(exponent, &overflow) : 0;
        if (whole == 2) return unary(GA_OP_square, base, out);
        if (whole == -1 && !overflow && inexact) return unary(GA_OP_reciprocal, base, out);
        if (PyFloat_CheckExact(exponent) && PyFloat_AS_DOUBLE(exponent) == 0.5 && inexact)
            return unary(GA_OP_sqrt, base, out);
    }
    return binary(ga_ufuncs[GA_OP_power], base, exponent, out);
}

static PyObject *nb_power(PyObject *a, PyObject *b, PyObject *modulus) {
    return raise_to(a, b, modulus, NULL);
}

static PyObject *nb_inplace_power(PyObject *a, PyObject *b, PyObject *modulus) {
    return raise_to(a, b, modulus, in_place_target(a));
}

static PyObject *nb_divmod(PyObject *a, PyObject *b) { return binary(ga_divmod, a, b, NULL); }

static PyObject *multiply_matrices(PyObject *a, PyObject *b, PyObject *out) {
    if (!ga_is_known_operand(a) || !ga_is_known_operand(b))
        return with_foreign_operand("matmul", a, b, out);
    return ga_matmul_objects(a, b, &(ga_call_options){.out = {out}});
}

static PyObject *nb_matrix_multiply(PyObject *a, PyObject *b) {
    return multiply_matrices(a, b, NULL);
}
static PyObject *nb_inplace_matrix_multiply(PyObject *a, PyObject *b) {
    return multiply_matrices(a, b, a);
}

static PyObject *compare(PyObject *a, PyObject *b, int comparison) {
    static const ga_op ops[] = {[Py_LT] = GA_OP_less,    [Py_LE] = GA_OP_less_equal,
                                [Py_EQ] = GA_OP_equal,   [Py_NE] = GA_OP_not_equal,
                                [Py_GT] = GA_OP_greater, [Py_GE] = GA_OP_greater_equal};
    return binary(ga_ufuncs[ops[comparison]], a, b, NULL);
}

#define BINARY_SLOTS(slot, op) {Py_nb_##slot, nb_##slot}, {Py_nb_inplace_##slot, nb_inplace_##slot},
#define UNARY_SLOT(slot, op) {Py_nb_##slot, nb_##slot},

// clang-format off
PyType_Slot ga_operator_slots[] = {
    BINARY_OPERATORS(BINARY_SLOTS)
    BINARY_SLOTS(power, power)
    BINARY_SLOTS(matrix_multiply, matmul)
    UNARY_OPERATORS(UNARY_SLOT)
    {Py_nb_divmod, nb_divmod},
    {Py_tp_richcompare, compare},
    {0},
};
