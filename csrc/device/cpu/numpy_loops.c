#include "base/numpy.h"

#include "device/cpu/numpy_loops.h"

#include <fenv.h>
#define NO_IMPORT_UFUNC
#include <numpy/ufuncobject.h>

enum { WIDE_REALS = GA_EXACT | GA_WIDE_FLOATS, WIDE_NUMBERS = WIDE_REALS | GA_COMPLEXES };

// Each list of ops ends with 0.
static const struct {
    unsigned dtypes;
    bool is_exact;
    const ga_op *ops;
} choices[] = {
    {GA_FLOATS, false, (const ga_op[]){GA_OP_exp,     GA_OP_exp2,    GA_OP_expm1,     GA_OP_log,
                                       GA_OP_log2,    GA_OP_log10,   GA_OP_log1p,     GA_OP_sin,
                                       GA_OP_cos,     GA_OP_tan,     GA_OP_sinh,      GA_OP_cosh,
                                       GA_OP_tanh,    GA_OP_cbrt,    GA_OP_arcsin,    GA_OP_arccos,
                                       GA_OP_arctan,  GA_OP_arcsinh, GA_OP_arccosh,   GA_OP_arctanh,
                                       GA_OP_arctan2, GA_OP_power,   GA_OP_remainder, 0}},
    // Not nextafter, whose step between the two zeros depends on NumPy's release.
    {GA_ONLY(GA_F16), true, (const ga_op[]){GA_OP_spacing, GA_OP_absolute, 0}},
    {GA_COMPLEXES, false,
     (const ga_op[]){GA_OP_absolute, GA_OP_sqrt, GA_OP_power, GA_OP_float_power, GA_OP_arcsin,
                     GA_OP_arccos, GA_OP_arcsinh, GA_OP_arccosh, 0}},
    {GA_ONLY(GA_C128), false, (const ga_op[]){GA_OP_sinh, GA_OP_cosh, GA_OP_tan, GA_OP_log1p, 0}},
    {GA_ALL, true, (const ga_op[]){GA_OP_positive, GA_OP_conjugate, 0}},
    {WIDE_NUMBERS, true,
     (const ga_op[]){GA_OP_add, GA_OP_subtract, GA_OP_negative, GA_OP_equal, GA_OP_not_equal,
                     GA_OP_less, GA_OP_less_equal, GA_OP_greater, GA_OP_greater_equal, 0}},
    {WIDE_REALS, true,
     (const ga_op[]){GA_OP_multiply, GA_OP_divide, GA_OP_square, GA_OP_absolute, GA_OP_sqrt,
                     GA_OP_isnan, GA_OP_isinf, GA_OP_isfinite, GA_OP_signbit, GA_OP_floor,
                     GA_OP_ceil, GA_OP_trunc, GA_OP_rint, GA_OP_spacing, 0}},
    // NumPy's loops for 64 bits are slow beside a number.
    {(GA_EXACT | GA_COMPLEXES) & ~(GA_ONLY(GA_I64) | GA_ONLY(GA_U64)), true,
     (const ga_op[]){GA_OP_maximum, GA_OP_minimum, GA_OP_fmax, GA_OP_fmin, 0}},
    {GA_EXACT, true,
     (const ga_op[]){GA_OP_sign, GA_OP_bitwise_and, GA_OP_bitwise_or, GA_OP_bitwise_xor,
                     GA_OP_invert, GA_OP_left_shift, GA_OP_right_shift, GA_OP_bitwise_count,
                     GA_OP_logical_and, GA_OP_logical_or, GA_OP_logical_xor, GA_OP_logical_not, 0}},
    // NumPy multiplies, where all elements have one divisor.
    {GA_INTEGERS, true, (const ga_op[]){GA_OP_floor_divide, 0}},
    {GA_ONLY(GA_I64) | GA_ONLY(GA_U64), true, (const ga_op[]){GA_OP_remainder, 0}},
};

static const struct {
    const char *name;
    ga_op ops[2];
    unsigned dtypes;
} pairs[] = {
    {"frexp", {GA_OP_mantissa, GA_OP_exponent}, GA_FLOATS},
    {"divmod", {GA_OP_floor_divide, GA_OP_remainder}, GA_INTEGERS | GA_FLOATS},
};

bool ga_uses_numpy_loops = true;

static ga_numpy_loop loops[GA_OP_COUNT][GA_DTYPE_COUNT];
static ga_numpy_loop pair_loops[sizeof pairs / sizeof *pairs][GA_DTYPE_COUNT];

// `ops` has one for each of the ufunc's results.
static void take_loop(ga_numpy_loop *loop, const PyUFuncObject *ufunc, const ga_op *ops,
                      ga_dtype dtype, bool is_exact) {
    char wanted[GA_MAX_LOOP_OPERANDS] = {0};
    for (int k = 0; k < ufunc->nargs; k++) {
        const ga_dtype own = k < ufunc->nin ? dtype : ga_result_dtype(ops[k - ufunc->nin], dtype);
        wanted[k] = (char)ga_descrs[own]->type_num;
    }
    for (int i = ufunc->ntypes - 1; i >= 0; i--)
        if (memcmp(ufunc->types + (ptrdiff_t)i * ufunc->nargs, wanted, ufunc->nargs) == 0)
            *loop =
                (ga_numpy_loop){ufunc->functions[i], ufunc->data ? ufunc->data[i] : NULL, is_exact};
}

static int take_loops(ga_numpy_loop *by_dtype, PyObject *type, const char *name, const ga_op *ops,
                      unsigned dtypes, bool is_exact) {
    PyObject *ufunc = PyObject_GetAttrString(ga_numpy, name);
    if (!ufunc) return -1;
    // A program may have put a function of its own in NumPy's place.
    for (ga_dtype dtype = 0; (PyObject *)Py_TYPE(ufunc) == type && dtype < GA_DTYPE_COUNT; dtype++)
        if (ga_dtype_in(dtype, dtypes & ga_ops[*ops].types))
            take_loop(&by_dtype[dtype], (PyUFuncObject *)ufunc, ops, dtype, is_exact);
    Py_DECREF(ufunc);
    return 0;
}

int ga_find_numpy_loops(void) {
    PyObject *type = PyObject_GetAttrString(ga_numpy, "ufunc");
    int status = type ? 0 : -1;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(choices); i++)
        for (const ga_op *op = choices[i].ops; status == 0 && *op; op++)
            status = take_loops(loops[*op], type, ga_ops[*op].name, op, choices[i].dtypes,
                                choices[i].is_exact);
    for (size_t i = 0; status == 0 && i < Py_ARRAY_LENGTH(pairs); i++)
        status =
            take_loops(pair_loops[i], type, pairs[i].name, pairs[i].ops, pairs[i].dtypes, true);
    Py_XDECREF(type);
    return status;
}

static const ga_numpy_loop *if_usable(const ga_numpy_loop *loop) {
    return loop->function && ga_uses_numpy_loops ? loop : NULL;
}

const ga_numpy_loop *ga_numpy_loop_for(ga_op op, ga_dtype dtype) {
    return if_usable(&loops[op][dtype]);
}

const ga_numpy_loop *ga_numpy_loop_for_pair(ga_op first, ga_op second, ga_dtype dtype) {
    for (size_t i = 0; i < Py_ARRAY_LENGTH(pairs); i++)
        if (pairs[i].ops[0] == first && pairs[i].ops[1] == second)
            return if_usable(&pair_loops[i][dtype]);
    return NULL;
}

void ga_call_numpy_loop(const ga_numpy_loop *loop, char **data, const intptr_t *strides,
                        intptr_t length) {
    // Some loops clear the flags, by which a sum knows that it has overflowed.
    const bool overflowed = fetestexcept(FE_OVERFLOW);
    loop->function(data, &length, strides, loop->own);
    if (overflowed && !fetestexcept(FE_OVERFLOW)) (void)feraiseexcept(FE_OVERFLOW);
}

bool ga_run_numpy_loop(const ga_instruction *step, void *result, const void *const *operands,
                       int count, bool second_is_uniform) {
    const ga_numpy_loop *loop = ga_numpy_loop_for(step->op, step->loop);
    const bool divides = step->op == GA_OP_floor_divide && second_is_uniform;
    if (!loop || (loop->is_exact && !divides)) return false;
    char *data[] = {(char *)operands[0], (char *)operands[1], result};
    data[ga_ops[step->op].arity] = result;
    const intptr_t size = ga_itemsize(step->loop);
    intptr_t strides[] = {size, divides ? 0 : size, size};
    strides[ga_ops[step->op].arity] = ga_itemsize(step->dtype);
    ga_call_numpy_loop(loop, data, strides, count);
    return true;
}
