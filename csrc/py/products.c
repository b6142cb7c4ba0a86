// matmul: NumPy's rules for vectors, stacks, dtypes and out=.
#include "py/ufunc.h"

#include "base/hooks.h"
#include "lazy/claims.h"
#include "lazy/reduce.h"
#include "vendor/gemm_plan.h"
#include "vendor/matmul.h"

// Two vectors need no library: their product fuses with whatever made them.
static int inner_product(ga_array *result, ga_dtype dtype, ga_array *a, ga_array *b) {
    const ga_dtype wide = dtype == GA_F16 ? GA_F32 : dtype;
    ga_array products = {.flags = GA_TRANSIENT}, total = {0};
    int status = ga_apply(&products, a->device, GA_OP_multiply, wide,
                          (ga_value[]){ga_array_value(a), ga_array_value(b)});
    if (status == 0)
        status = ga_reduce(wide == dtype ? result : &total, &products,
                           &(ga_reduction){GA_REDUCE_OP, GA_OP_add, wide, 1});
    if (status == 0 && wide != dtype)
        status =
            ga_record_cast(result, a->device, &(ga_view){.dtype = dtype}, ga_array_value(&total));
    ga_array_clear(&total);
    ga_array_clear(&products);
    return status;
}

// A vector becomes one row or one column. Returns a new reference.
static PyObject *as_matrix(PyObject *operand, bool row) {
    const ga_view *view = &ga_array_of(operand)->view;
    if (view->ndim > 1) return Py_NewRef(operand);
    int64_t shape[2] = {1, 1}, strides[2] = {0, 0};
    shape[row] = view->shape[0];
    strides[row] = view->strides[0];
    return ga_ndarray_view(operand, &(ga_view){NULL, view->dtype, 2, shape, strides}, 0);
}

static int multiply(ga_array *result, ga_dtype dtype, PyObject *first, PyObject *second) {
    const ga_view *a = &ga_array_of(first)->view, *b = &ga_array_of(second)->view;
    if (a->ndim == 0 || b->ndim == 0)
        return ga_fail_shapes(
            PyExc_ValueError,
            "matmul: shapes %S and %S: an operand has no dimension. Use * for scalars", a, b);
    if (a->shape[a->ndim - 1] != b->shape[ga_max(b->ndim - 2, 0)])
        return ga_fail_shapes(PyExc_ValueError,
                              "matmul: shapes %S and %S are not aligned: the inner lengths differ",
                              a, b);
    if (a->ndim == 1 && b->ndim == 1)
        return inner_product(result, dtype, ga_array_of(first), ga_array_of(second));

    ga_stack_view storage;
    ga_view *spec = ga_view_init(&storage, NULL, dtype), stacks[] = {*a, *b};
    for (int k = 0; k < 2; k++) {
        stacks[k].ndim = (int)ga_max(stacks[k].ndim - 2, 0);
        if (!ga_broadcast_with(spec, &stacks[k]))
            return ga_fail_shapes(
                PyExc_ValueError,
                "matmul: the stacks of shapes %S and %S could not be broadcast together", a, b);
    }
    const uint64_t dropped = a->ndim == 1   ? ga_axis_bit(spec->ndim)
                             : b->ndim == 1 ? ga_axis_bit(spec->ndim + 1)
                                            : 0;
    ga_append_axis(spec, a->ndim == 1 ? 1 : a->shape[a->ndim - 2], 0);
    ga_append_axis(spec, b->ndim == 1 ? 1 : b->shape[b->ndim - 1], 0);
    ga_pack(spec, 'C');
    PyObject *left = as_matrix(first, true), *right = left ? as_matrix(second, false) : NULL;
    int status =
        right ? ga_matmul(result, spec, dropped, ga_array_of(left), ga_array_of(right)) : -1;
    Py_XDECREF(left);
    Py_XDECREF(right);
    return status;
}

static int choose_dtype(const ga_operand *operands, const ga_call_options *options,
                        ga_dtype *dtype) {
    NPY_CASTING casting = NPY_SAME_KIND_CASTING;
    *dtype = ga_common_dtype(operands, 2);
    if (ga_parse_dtype(options->dtype, dtype) < 0 ||
        ga_parse_casting(options->casting, &casting) < 0)
        return -1;
    const ga_dtype casts[3][2] = {
        {operands[0].value.dtype, *dtype},
        {operands[1].value.dtype, *dtype},
        {*dtype, options->out[0] ? ga_array_of(options->out[0])->view.dtype : *dtype}};
    for (int i = 0; i < 3; i++)
        if (!ga_can_cast(casts[i][0], casts[i][1], casting))
            return ga_fail(PyExc_TypeError, "matmul cannot cast %S to %S under this casting rule",
                           ga_descrs[casts[i][0]], ga_descrs[casts[i][1]]);
    return 0;
}

// `core` counts the result's last axes, which out= must have as they are.
static PyObject *store(PyObject *out, ga_array *result, int core) {
    const ga_view *have = &result->view, *wanted = &ga_array_of(out)->view;
    bool fits = ga_broadcasts_to(have, wanted);
    for (int back = 1; fits && back <= core; back++)
        fits = have->shape[have->ndim - back] == wanted->shape[wanted->ndim - back];
    if (fits) return ga_deliver(out, result);
    ga_fail_shapes(PyExc_ValueError, "matmul: out has shape %S, but the result has shape %S",
                   wanted, have);
    return NULL;
}

PyObject *ga_matmul_objects(PyObject *a, PyObject *b, const ga_call_options *options) {
    PyObject *out = options->out[0], *result = NULL;
    ga_device *device = NULL;
    ga_operand operands[2];
    ga_dtype dtype;
    if ((out && ga_check_output("matmul", out, &device) < 0) ||
        ga_parse_operands("matmul", (PyObject *[]){a, b}, 2, operands, &device) < 0)
        return NULL;
    ga_array *used[] = {out ? ga_array_of(out) : NULL, operands[0].value.array,
                        operands[1].value.array};
    ga_claim *claim = NULL;
    if (!used[1] || !used[2])
        PyErr_Format(PyExc_ValueError, "matmul: an operand is a scalar. Use * for scalars");
    else if (choose_dtype(operands, options, &dtype) == 0 &&
             (!out || ga_claim_begin(&claim, used, 3, 1) == 0))
        result = ga_ndarray_new();
    if (result)
        result = ga_finish_scalar(
            result, multiply(ga_array_of(result), dtype, operands[0].object, operands[1].object));
    if (result && out) {
        int core =
            (operands[0].value.array->view.ndim > 1) + (operands[1].value.array->view.ndim > 1);
        Py_SETREF(result, store(out, ga_array_of(result), core));
    }
    ga_claim_end(claim);
    ga_release_operands(operands, 2);
    return result;
}

static PyObject *matmul(PyObject *module, GA_FASTCALL) {
    static const ga_signature signature = {
        "matmul", 2, 3, {"x1", "x2", "out", "dtype", "casting", "axes", "order", "subok"}};
    PyObject *given[8];
    if (ga_parse_arguments(&signature, args, nargs, kwnames, given) < 0) return NULL;
    PyObject *out = given[2];
    if (out && PyTuple_Check(out) && PyTuple_GET_SIZE(out) == 1) out = PyTuple_GET_ITEM(out, 0);
    if (ga_given(given[5]) || ga_given(given[6])) {
        for (int i = 3; i < 7; i++) given[i] = given[i] ? given[i] : Py_None;
        return ga_call_hook("general_matmul", "(OOOOOOO)", given[0], given[1], out ? out : Py_None,
                            given[3], given[4], given[5], given[6]);
    }
    return ga_matmul_objects(given[0], given[1],
                             &(ga_call_options){.out = {ga_given(out) ? out : NULL},
                                                .dtype = given[3],
                                                .casting = given[4]});
}

static PyObject *plain_dot(PyObject *module, PyObject *const *args, Py_ssize_t nargs) {
    if (nargs != 2) return PyErr_Format(PyExc_TypeError, "plain_dot(a, b)");
    if (!ga_is_ndarray(args[0]) || !ga_is_ndarray(args[1])) Py_RETURN_NONE;
    const ga_array *a = ga_array_of(args[0]), *b = ga_array_of(args[1]);
    if (a->device != b->device || a->view.ndim == 0 || b->view.ndim == 0 || b->view.ndim > 2 ||
        a->view.shape[a->view.ndim - 1] != b->view.shape[0])
        Py_RETURN_NONE;
    return ga_matmul_objects(args[0], args[1], &(ga_call_options){0});
}

static PyObject *plan_gemm(PyObject *module, PyObject *args) {
    int architecture, transposed[2];
    long itemsize;
    ga_gemm plan = {0};
    if (!PyArg_ParseTuple(args, "il(llll)(pll)(pll)", &architecture, &itemsize, &plan.m, &plan.n,
                          &plan.k, &plan.count, &transposed[0], &plan.a.leading,
                          &plan.a.batch_stride, &transposed[1], &plan.b.leading,
                          &plan.b.batch_stride))
        return NULL;
    if (itemsize < 1) return PyErr_Format(PyExc_ValueError, "itemsize must be positive");
    plan.a.transposed = transposed[0];
    plan.b.transposed = transposed[1];
    ga_plan_gemm(&plan, itemsize, architecture);
    return Py_BuildValue("(llll)(illi)(illi)i", plan.m, plan.n, plan.k, plan.count,
                         plan.a.transposed, plan.a.leading, plan.a.batch_stride, plan.a.repacked,
                         plan.b.transposed, plan.b.leading, plan.b.batch_stride, plan.b.repacked,
                         plan.swapped);
}

PyMethodDef ga_product_functions[] = {
    GA_FAST_METHOD("matmul", matmul,
                   "matmul(x1, x2, /, out=None, *, axes=None, casting='same_kind', order='K', "
                   "dtype=None, subok=True)\n--\n\nThe matrix product, over broadcast stacks."),
    {"plain_dot", (PyCFunction)(void (*)(void))plain_dot, METH_FASTCALL,
     "plain_dot(a, b): a @ b where that is dot(a, b), and otherwise None."},
    {"plan_gemm", plan_gemm, METH_VARARGS,
     "plan_gemm(architecture, itemsize, (m, n, k, count), a, b)\n\nFor tests: the fields of a "
     "ga_gemm of "
     "csrc/vendor/gemm_plan.h, once it is planned."},
    {NULL},
};
