// What gpuarr/sparse needs of the libraries. A plan is a capsule that holds a ga_csr.
#include "py/operands.h"

#include "device/cuda/runtime/driver.h"
#include "vendor/csr.h"

static const char plan_name[] = "gpuarr.sparse plan";

static void destroy_plan(PyObject *capsule) {
    ga_csr *csr = PyCapsule_GetPointer(capsule, plan_name);
    ga_csr_clear(csr);
    PyMem_Free(csr);
}

static int plan_converter(PyObject *capsule, void *csr) {
    *(ga_csr **)csr = PyCapsule_GetPointer(capsule, plan_name);
    return *(ga_csr **)csr != NULL;
}

static PyObject *sparse_plan(PyObject *module, PyObject *args) {
    ga_array *indptr, *indices;
    long long columns;
    PyObject *dtype_object;
    ga_dtype dtype;
    if (!PyArg_ParseTuple(args, "O&O&LO", ga_array_converter, &indptr, ga_array_converter, &indices,
                          &columns, &dtype_object) ||
        ga_dtype_from_object(dtype_object, &dtype) < 0)
        return NULL;
    if (!ga_dtype_in(dtype, GA_WIDE_FLOATS | GA_COMPLEXES) || ga_size(&indices->view) == 0)
        return PyErr_Format(PyExc_ValueError, "a plan needs entries of a float or complex dtype");
    ga_csr *csr = PyMem_Calloc(1, sizeof *csr);
    if (!csr) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(csr, plan_name, destroy_plan);
    if (!capsule) PyMem_Free(csr);
    else if (ga_csr_init(csr, indptr, indices, columns, dtype) < 0) Py_CLEAR(capsule);
    return capsule;
}

static bool holds_values_of(const ga_csr *csr, const ga_array *values) {
    return values->device == csr->indptr.device && ga_size(&values->view) == csr->count;
}

static PyObject *fail_to_fit(void) {
    return PyErr_Format(PyExc_ValueError, "the arrays do not fit the sparse matrix's plan");
}

static int read_factor(PyObject *number, ga_dtype dtype, ga_scalar *factor) {
    return PyArray_Pack(ga_descrs[dtype], factor, number);
}

static PyObject *sparse_multiply(PyObject *module, PyObject *args) {
    ga_csr *a;
    ga_array *values, *x;
    PyObject *out = NULL, *alpha = NULL, *beta = NULL;
    if (!PyArg_ParseTuple(args, "O&O&O&|O!OO", plan_converter, &a, ga_array_converter, &values,
                          ga_array_converter, &x, ga_ndarray_type, &out, &alpha, &beta) ||
        (out && ga_resolve(out) < 0))
        return NULL;
    if (!holds_values_of(a, values) || x->device != values->device || x->view.ndim < 1 ||
        x->view.ndim > 2 || x->view.shape[0] != a->columns || ga_size(&x->view) == 0)
        return fail_to_fit();
    ga_csr_factors factors = {.alpha = ga_scalar_from_integer(1, a->dtype)};
    if ((alpha && read_factor(alpha, a->dtype, &factors.alpha) < 0) ||
        (beta && read_factor(beta, a->dtype, &factors.beta) < 0))
        return NULL;
    factors.accumulates = factors.beta.words[0] || factors.beta.words[1];

    ga_stack_view storage;
    ga_view *spec = ga_view_copy(&storage, &x->view);
    spec->dtype = a->dtype;
    spec->shape[0] = a->rows;
    ga_pack(spec, 'C');
    if (out) {
        ga_array *target = ga_array_of(out);
        if (target->device != x->device || target->view.dtype != a->dtype ||
            !ga_same_shape(&target->view, spec))
            return fail_to_fit();
        return ga_csr_multiply(a, values, x, target, &factors) < 0 ? NULL : Py_NewRef(out);
    }
    PyObject *result = ga_ndarray_new();
    if (!result) return NULL;
    int status = ga_array_new(ga_array_of(result), x->device, spec, GA_MEMORY_DEVICE);
    if (status == 0) status = ga_csr_multiply(a, values, x, ga_array_of(result), &factors);
    return ga_finish(result, status);
}

static PyObject *sparse_multiply_sparse(PyObject *module, PyObject *args) {
    ga_csr *a, *b;
    ga_array *a_values, *b_values;
    if (!PyArg_ParseTuple(args, "O&O&O&O&", plan_converter, &a, ga_array_converter, &a_values,
                          plan_converter, &b, ga_array_converter, &b_values))
        return NULL;
    if (!holds_values_of(a, a_values) || !holds_values_of(b, b_values) ||
        a_values->device != b_values->device || a->columns != b->rows || a->dtype != b->dtype ||
        a->indices.view.dtype != GA_I32 || b->indices.view.dtype != GA_I32)
        return fail_to_fit();
    // The garbage collector must not find a tuple of arrays that are not made yet.
    PyObject *parts[3] = {ga_ndarray_new(), ga_ndarray_new(), ga_ndarray_new()}, *result = NULL;
    if (parts[0] && parts[1] && parts[2]) {
        ga_array *const c[] = {ga_array_of(parts[0]), ga_array_of(parts[1]), ga_array_of(parts[2])};
        if (ga_csr_multiply_csr(c, a, a_values, b, b_values) == 0)
            result = PyTuple_Pack(3, parts[0], parts[1], parts[2]);
    }
    for (int k = 0; k < 3; k++) Py_XDECREF(parts[k]);
    return result;
}

static PyObject *sparse_substitute(PyObject *module, PyObject *args) {
    ga_csr *a;
    ga_array *values, *b;
    ga_triangle triangle;
    if (!PyArg_ParseTuple(args, "O&O&O&pp", plan_converter, &a, ga_array_converter, &values,
                          ga_array_converter, &b, &triangle.lower, &triangle.unit_diagonal))
        return NULL;
    if (!holds_values_of(a, values) || b->device != values->device || !ga_is_gpu(b->device) ||
        a->rows != a->columns || b->view.ndim != 2 || b->view.shape[0] != a->rows ||
        ga_size(&b->view) == 0)
        return fail_to_fit();
    PyObject *result = ga_ndarray_new();
    if (!result) return NULL;
    ga_stack_view storage;
    ga_array *x = ga_array_of(result);
    int status = ga_array_new(x, b->device, ga_spec_like(&storage, &b->view, a->dtype, 'C'),
                              GA_MEMORY_DEVICE);
    if (status == 0) status = ga_csr_substitute(a, values, b, x, triangle);
    return ga_finish(result, status);
}

PyMethodDef ga_sparse_functions[] = {
    {"sparse_plan", sparse_plan, METH_VARARGS,
     "(indptr, indices, columns, dtype): a plan for a valid, canonical pattern."},
    {"sparse_multiply", sparse_multiply, METH_VARARGS,
     "(plan, values, x[, out, alpha, beta]): alpha * A @ x + beta * out."},
    {"sparse_multiply_sparse", sparse_multiply_sparse, METH_VARARGS,
     "(plan, values, plan, values): the indptr, indices and values of A @ B."},
    {"sparse_substitute", sparse_substitute, METH_VARARGS,
     "(plan, values, b, lower, unit_diagonal): the solution for that triangle, on a GPU."},
    {NULL},
};
