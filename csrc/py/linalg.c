#include "py/ndarray.h"

#include "vendor/lapack.h"

static int parse_problem(PyObject *args, ga_lapack_problem *problem, ga_stack_view *storage,
                         PyObject **inputs) {
    const char *name;
    PyObject *dtype, *shape;
    long long m, n, k;
    if (!PyArg_ParseTuple(args, "sOO(LLL)iO!", &name, &dtype, &shape, &m, &n, &k, &problem->flags,
                          &PyTuple_Type, inputs) ||
        ga_dtype_from_object(dtype, &problem->dtype) < 0)
        return -1;
    ga_view *stack = ga_view_init(storage, NULL, GA_U8);
    stack->ndim = ga_parse_integers(shape, stack->shape);
    if (stack->ndim < 0 || ga_check_shape(stack) < 0) return -1;
    if (stack->ndim > GA_MAX_DIMS - 2)
        return ga_fail(PyExc_ValueError, "a stack of matrices has at most 64 dimensions");
    if (!ga_dtype_in(problem->dtype, GA_WIDE_FLOATS | GA_COMPLEXES))
        return ga_fail(PyExc_TypeError, "%s does not take dtype %S", name, dtype);
    problem->stack = stack;
    problem->m = m;
    problem->n = n;
    problem->k = k;
    for (problem->routine = 0; problem->routine < GA_LAPACK_COUNT; problem->routine++)
        if (strcmp(ga_lapack_signatures[problem->routine].name, name) == 0) return 0;
    return ga_fail(PyExc_ValueError, "there is no routine %s", name);
}

static int parse_sources(PyObject *inputs, const char *const *roles, ga_array **sources) {
    for (int i = 0, taken = 0; roles[i]; i++) {
        if (roles[i][0] == '>') continue;
        PyObject *input = PyTuple_GetItem(inputs, taken++);
        if (!input || !ga_array_converter(input, (void *)&sources[i])) return -1;
        if (sources[i]->device != sources[0]->device)
            return ga_fail(PyExc_ValueError, "the operands are on two devices");
    }
    return 0;
}

static PyObject *lapack(PyObject *module, PyObject *args) {
    ga_lapack_problem problem;
    ga_stack_view stack;
    PyObject *inputs;
    if (parse_problem(args, &problem, &stack, &inputs) < 0) return NULL;
    const char *const *roles = ga_lapack_signatures[problem.routine].operands;
    ga_array *sources[GA_LAPACK_MAX_OPERANDS] = {0}, *operands[GA_LAPACK_MAX_OPERANDS] = {0};
    ga_array only_read[GA_LAPACK_MAX_OPERANDS] = {0};
    PyObject *results = parse_sources(inputs, roles, sources) < 0 ? NULL : PyList_New(0);
    for (int i = 0; results && roles[i]; i++) {
        operands[i] = &only_read[i];
        if (roles[i][0] == '<') continue;
        PyObject *result = ga_ndarray_new();
        if (result && PyList_Append(results, result) == 0) operands[i] = ga_array_of(result);
        else Py_CLEAR(results);
        Py_XDECREF(result);
    }
    if (results && ga_lapack(&problem, sources, operands) < 0) Py_CLEAR(results);
    for (int i = 0; i < GA_LAPACK_MAX_OPERANDS; i++) ga_array_clear(&only_read[i]);
    return results;
}

PyMethodDef ga_linalg_functions[] = {
    {"lapack", lapack, METH_VARARGS,
     "lapack(routine, dtype, stack, (m, n, k), flags, inputs)\n\n"
     "A list of what a routine of csrc/vendor/lapack.h writes."},
    {NULL},
};
