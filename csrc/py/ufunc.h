// A ufunc object for each public row of the op table.
#ifndef GA_PY_UFUNC_H
#define GA_PY_UFUNC_H
#include "py/operands.h"

typedef struct {
    bool known;
    uint8_t inputs[GA_MAX_ARITY]; // the dtypes that the operands are cast to
} ga_loop_types;

typedef struct {
    PyObject ob_base;
    vectorcallfunc call;
    const char *name;
    int nin, nout;
    ga_op ops[2];    // one for each output
    PyObject *numpy; // NumPy's ufunc of that name, which chooses the loops; NULL if SciPy has it
    ga_loop_types loops[GA_KIND_COUNT][GA_KIND_COUNT];
    ga_loop_types reductions[GA_DTYPE_COUNT];
} ga_ufunc;

extern PyTypeObject *ga_ufunc_type;
// By the op of the first output; divmod stands apart.
extern ga_ufunc *ga_ufuncs[GA_OP_COUNT], *ga_divmod;

// Adds the type, and the dict `ufuncs`.
int ga_ufunc_init(PyObject *module);

typedef struct {
    PyObject *out[2], *where, *dtype, *signature, *casting, *order;
} ga_call_options;

static inline bool ga_is_comparison(ga_op op) {
    return op >= GA_OP_equal && op <= GA_OP_greater_equal;
}

// ufunc_types.c. `outputs` holds the dtypes of out=, or NULLs.
int ga_resolve_loop(ga_ufunc *ufunc, const ga_operand *operands, const ga_call_options *options,
                    ga_loop_types *types);
int ga_check_output_cast(ga_ufunc *ufunc, const ga_operand *operands,
                         const ga_call_options *options, int output, ga_dtype result);
int ga_resolve_reduction(ga_ufunc *ufunc, ga_dtype values, PyObject *dtype, PyObject *out,
                         ga_dtype *loop);

// plain_call.c. False, with nothing done, unless the call is plain. `out` may be NULL.
bool ga_try_plain_call(ga_ufunc *ufunc, PyObject *const *inputs, PyObject *out, PyObject **result);
// Dividing by a power of two is multiplying by its reciprocal, bit for bit, and a GPU does that in
// one instruction instead of twelve. Gives the op, and may replace the divisor.
ga_op ga_divide_shortcut(ga_value *divisor, ga_dtype loop);

// ufunc_call.c
PyObject *ga_ufunc_call(ga_ufunc *ufunc, PyObject *const *inputs, const ga_call_options *options);
// A ValueError if a signed exponent that the mask (if any) selects is negative.
int ga_check_exponents(ga_device *device, ga_value exponents, ga_array *mask);

// reductions.c
PyObject *ga_ufunc_reduce(PyObject *self, GA_FASTCALL);
// products.c
PyObject *ga_matmul_objects(PyObject *a, PyObject *b, const ga_call_options *options);

#endif
