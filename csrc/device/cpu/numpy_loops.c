#include "base/numpy.h"

#include "device/cpu/numpy_loops.h"

#include <fenv.h>
#define NO_IMPORT_UFUNC
#include <numpy/ufuncobject.h>

static const ga_op for_floats[] = {
    GA_OP_exp,     GA_OP_exp2,    GA_OP_expm1,   GA_OP_log,    GA_OP_log2,      GA_OP_log10,
    GA_OP_log1p,   GA_OP_sin,     GA_OP_cos,     GA_OP_tan,    GA_OP_sinh,      GA_OP_cosh,
    GA_OP_tanh,    GA_OP_cbrt,    GA_OP_arcsin,  GA_OP_arccos, GA_OP_arctan,    GA_OP_arcsinh,
    GA_OP_arccosh, GA_OP_arctanh, GA_OP_arctan2, GA_OP_power,  GA_OP_remainder,
};
static const ga_op for_complexes[] = {GA_OP_absolute, GA_OP_sqrt,    GA_OP_arcsin,
                                      GA_OP_arccos,   GA_OP_arcsinh, GA_OP_arccosh};
// NumPy multiplies, where all elements have one divisor. Otherwise its loop is the slower.
static const ga_op for_integers[] = {GA_OP_floor_divide};

bool ga_uses_numpy_loops = true;

static struct {
    PyUFuncGenericFunction function;
    void *data;
} loops[GA_OP_COUNT][GA_DTYPE_COUNT];

static void take_loop(const PyUFuncObject *ufunc, ga_op op, ga_dtype dtype) {
    const char type = (char)ga_descrs[dtype]->type_num;
    char wanted[] = {type, type, type};
    wanted[ga_ops[op].arity] = (char)ga_descrs[ga_result_dtype(op, dtype)]->type_num;
    for (int i = ufunc->ntypes - 1; i >= 0; i--) {
        if (memcmp(ufunc->types + (ptrdiff_t)i * ufunc->nargs, wanted, ufunc->nargs) != 0) continue;
        loops[op][dtype].function = ufunc->functions[i];
        loops[op][dtype].data = ufunc->data ? ufunc->data[i] : NULL;
    }
}

static int take_loops(const ga_op *ops, size_t count, unsigned dtypes) {
    PyObject *type = PyObject_GetAttrString(ga_numpy, "ufunc");
    int status = type ? 0 : -1;
    for (size_t i = 0; status == 0 && i < count; i++) {
        PyObject *ufunc = PyObject_GetAttrString(ga_numpy, ga_ops[ops[i]].name);
        // A program may have put a function of its own in NumPy's place.
        const bool is_numpys = ufunc && (PyObject *)Py_TYPE(ufunc) == type;
        for (ga_dtype dtype = 0; is_numpys && dtype < GA_DTYPE_COUNT; dtype++)
            if (ga_dtype_in(dtype, dtypes)) take_loop((PyUFuncObject *)ufunc, ops[i], dtype);
        status = ufunc ? 0 : -1;
        Py_XDECREF(ufunc);
    }
    Py_XDECREF(type);
    return status;
}

int ga_find_numpy_loops(void) {
    if (take_loops(for_floats, Py_ARRAY_LENGTH(for_floats), GA_FLOATS) < 0 ||
        take_loops(for_integers, Py_ARRAY_LENGTH(for_integers), GA_INTEGERS) < 0)
        return -1;
    return take_loops(for_complexes, Py_ARRAY_LENGTH(for_complexes), GA_COMPLEXES);
}

bool ga_run_numpy_loop(const ga_instruction *step, void *result, const void *const *operands,
                       int count, bool second_is_uniform) {
    const PyUFuncGenericFunction function = loops[step->op][step->loop].function;
    if (!function || !ga_uses_numpy_loops) return false;
    const bool divides = step->op == GA_OP_floor_divide;
    if (divides && !second_is_uniform) return false;
    char *arrays[] = {(char *)operands[0], (char *)operands[1], result};
    arrays[ga_ops[step->op].arity] = result;
    const npy_intp length = count, size = ga_itemsize(step->loop);
    npy_intp strides[] = {size, divides ? 0 : size, size};
    strides[ga_ops[step->op].arity] = ga_itemsize(step->dtype);
    // Some loops clear the flags, by which a sum knows that it has overflowed.
    const bool overflowed = fetestexcept(FE_OVERFLOW);
    function(arrays, &length, strides, loops[step->op][step->loop].data);
    if (overflowed && !fetestexcept(FE_OVERFLOW)) (void)feraiseexcept(FE_OVERFLOW);
    return true;
}
