#include "py/masks.h"

#include "base/overlap.h"
#include "base/settings.h"
#include "lazy/claims.h"
#include "lazy/compare.h"
#include "lazy/evaluate.h"
#include "lazy/store.h"
#include "lazy/value_cache.h"
#include "py/operands.h"

static struct ga_selection *selection_of(PyObject *object) {
    return ((ga_ndarray *)object)->selection;
}

static bool is_exported(const ga_array *array) {
    return array->buffer && array->buffer->exports > 0;
}

// The index, if it is one mask for the first axes of x, which has elements.
static PyObject *lone_mask(const ga_array *x, PyObject *index) {
    if (PyTuple_Check(index) && PyTuple_GET_SIZE(index) == 1) index = PyTuple_GET_ITEM(index, 0);
    if (!ga_is_ndarray(index)) return NULL;
    const ga_array *mask = ga_array_of(index);
    const int ndim = mask->view.ndim;
    const bool fits = mask->view.dtype == GA_BOOL && mask->device == x->device && ndim > 0 &&
                      ndim <= x->view.ndim && ga_size(&x->view) > 0 &&
                      memcmp(mask->view.shape, x->view.shape, ndim * sizeof(int64_t)) == 0;
    return fits && !is_exported(mask) ? index : NULL;
}

// Fills in the model's masks. The caller releases model->mask; the origin is borrowed.
static int copy_mask(struct ga_selection *model, PyObject *origin, int ndim) {
    ga_array *mask = ga_array_of(origin), longer = {0};
    model->origin = origin;
    model->origin_version = ga_version(mask);
    ga_stack_view storage[2];
    ga_view *view = ga_view_copy(&storage[0], &mask->view);
    while (view->ndim < ndim) ga_append_axis(view, 1, 0);
    const bool grows = ndim > mask->view.ndim;
    model->mask = grows && ga_array_view(&longer, mask, view) < 0 ? NULL : ga_ndarray_new();
    if (model->mask) {
        ga_array *copy = ga_array_of(model->mask);
        copy->flags = GA_NOT_A_SIBLING;
        if (ga_record_cast(copy, mask->device, ga_spec_like(&storage[1], view, GA_BOOL, 'K'),
                           ga_array_value(grows ? &longer : mask)) < 0)
            Py_CLEAR(model->mask);
    }
    ga_array_clear(&longer);
    return model->mask ? 0 : -1;
}

static bool same_mask(const struct ga_selection *a, const struct ga_selection *b) {
    return ga_array_of(a->origin)->view.ndim == ga_array_of(b->origin)->view.ndim &&
           ga_known_equal(ga_array_of(a->mask), ga_array_of(b->mask));
}

// Takes over `values`, which may be NULL.
static PyObject *new_selection(const struct ga_selection *model, PyObject *values) {
    PyObject *result = values ? ga_ndarray_new() : NULL;
    if (result && (ga_become_selection(result, model, values) < 0 ||
                   (!ga_is_pending(ga_array_of(values)) && ga_resolve_selection(result) < 0)))
        Py_CLEAR(result);
    Py_XDECREF(values);
    return result;
}

// A few long rows are better picked out than worked on at full size, if that repays a wait.
static bool has_long_rows(const ga_array *x, const ga_array *mask) {
    const int64_t size = ga_size(&x->view);
    return size > (ga_is_gpu(x->device) ? GA_SELECTED_SIZE : GA_CPU_SELECTED_SIZE) &&
           size / ga_size(&mask->view) > GA_SELECTED_ROW;
}

int ga_select_later(PyObject *x, PyObject *index, PyObject **result) {
    ga_array *array = ga_array_of(x);
    if (!lone_mask(array, index)) return 0;
    // A launch now leaves room for work on the selection, which would otherwise end in a wait.
    const ga_node *op = ga_pending_op(array);
    if (op && (op->op_count > GA_SELECTED_OPS / 2 || op->input_count > GA_GRAPH_INPUTS / 2) &&
        ga_evaluate(array) < 0)
        return -1;
    const int defers = ga_limit_selections() < 0 ? -1 : ga_setting_get(GA_SETTING_FUSION);
    PyObject *mask = defers > 0 ? lone_mask(array, index) : NULL;
    if (!mask || is_exported(array) || has_long_rows(array, ga_array_of(mask)))
        return defers < 0 ? -1 : 0;
    struct ga_selection model;
    if (copy_mask(&model, mask, array->view.ndim) < 0) return -1;
    ga_stack_view storage;
    const ga_view *spec = ga_spec_like(&storage, &array->view, array->view.dtype, 'K');
    *result = new_selection(&model, ga_ndarray_copy(x, spec, 0));
    Py_DECREF(model.mask);
    return *result ? 0 : -1;
}

// Work at full size is wasted outside the mask, so a long computation moves to the selected
// elements.
static bool may_grow(const struct ga_selection *s) {
    const ga_node *op = ga_pending_op(ga_array_of(s->values));
    return op && op->op_count < GA_SELECTED_OPS && op->input_count < GA_GRAPH_INPUTS;
}

// Whether the operand is the same for every selected row.
static bool fits_rows(PyObject *operand, const struct ga_selection *s) {
    if (!ga_is_ndarray(operand))
        return PyFloat_Check(operand) || PyLong_Check(operand) || PyComplex_Check(operand) ||
               PyArray_IsScalar(operand, Number) || PyArray_IsScalar(operand, Bool);
    const ga_view *view = &ga_array_of(operand)->view, *values = &ga_array_of(s->values)->view;
    return view->ndim <= values->ndim - ga_array_of(s->origin)->view.ndim &&
           ga_broadcasts_to(view, values);
}

static bool is_like(const struct ga_selection *s, const struct ga_selection *model) {
    return ga_same_shape(&ga_array_of(s->values)->view, &ga_array_of(model->values)->view) &&
           same_mask(s, model);
}

bool ga_start_masked_call(ga_masked_call *call, PyObject *const *operands, int count) {
    const struct ga_selection *model = NULL;
    for (int k = 0; k < count && !model; k++)
        if (ga_is_selection(operands[k])) model = selection_of(operands[k]);
    if (!model) return false;
    for (int k = 0; k < count; k++) {
        const struct ga_selection *s =
            ga_is_selection(operands[k]) ? selection_of(operands[k]) : NULL;
        if (s ? !may_grow(s) || !is_like(s, model) : !fits_rows(operands[k], model)) return false;
        call->operands[k] = s ? s->values : operands[k];
    }
    call->model = *model;
    call->count = count;
    Py_INCREF(model->mask);
    Py_INCREF(model->origin);
    for (int k = 0; k < count; k++) Py_INCREF(call->operands[k]);
    return true;
}

PyObject *ga_finish_masked_call(ga_masked_call *call, PyObject *values) {
    for (int k = 0; k < call->count; k++) Py_DECREF(call->operands[k]);
    PyObject *result = new_selection(&call->model, values);
    Py_DECREF(call->model.mask);
    Py_DECREF(call->model.origin);
    return result;
}

int ga_update_selection(PyObject *target, PyObject *old, PyObject *result) {
    if (!ga_is_selection(target) || selection_of(target)->values != old || !ga_is_selection(result))
        return ga_resolve(target) < 0 ? -1 : ga_assign_object(ga_array_of(target), result);
    Py_SETREF(selection_of(target)->values, Py_NewRef(selection_of(result)->values));
    return 0;
}

// The selection outlives the store, which destroys what it reads. With the merged values in place
// of its own, it can be read back from the target. With the store's mask, it needs no second one.
static void rebase(PyObject *object, PyObject *values, const struct ga_selection *model,
                   PyObject *merged) {
    struct ga_selection *s = ga_is_selection(object) ? selection_of(object) : NULL;
    if (!s || s->values != values) return;
    const struct ga_selection old = *s;
    const bool is_exact = ga_array_of(values)->view.dtype == ga_array_of(merged)->view.dtype;
    s->values = Py_NewRef(is_exact ? merged : values);
    s->mask = Py_NewRef(model->mask);
    s->origin = Py_NewRef(model->origin);
    s->origin_version = model->origin_version;
    ga_release_selected_arrays(&old);
}

// `full` is the value, or a selection's values.
static PyObject *merge(ga_array *target, const struct ga_selection *model, PyObject *full) {
    const ga_dtype dtype = target->view.dtype;
    ga_operand chosen;
    if (ga_parse_assigned(full, dtype, target->device, &chosen) < 0) return NULL;
    PyObject *merged = ga_ndarray_new();
    ga_stack_view storage;
    const ga_value choice[] = {ga_array_value(ga_array_of(model->mask)), chosen.value,
                               ga_array_value(target)};
    if (merged && ga_record(ga_array_of(merged), target->device,
                            ga_spec_like(&storage, &target->view, dtype, 'K'), GA_OP_where, dtype,
                            choice) < 0)
        Py_CLEAR(merged);
    ga_release_operands(&chosen, 1);
    return merged;
}

static int store(PyObject *x, PyObject *mask, PyObject *value) {
    ga_array *target = ga_array_of(x);
    struct ga_selection model = {.values = x};
    if (copy_mask(&model, mask, target->view.ndim) < 0) return -1;
    const bool selected = ga_is_selection(value);
    PyObject *full = NULL, *merged = NULL;
    if (selected ? is_like(selection_of(value), &model) : fits_rows(value, &model))
        full = Py_NewRef(selected ? selection_of(value)->values : value);
    if (full) merged = merge(target, &model, full);
    if (merged) rebase(value, full, &model, merged);
    if (merged && !selected) ga_array_of(merged)->flags = GA_TRANSIENT;
    const bool declined = !full;
    Py_XDECREF(full);
    Py_DECREF(model.mask);
    if (!merged) return declined ? 0 : -1;
    const int status = ga_assign(target, ga_array_value(ga_array_of(merged)));
    Py_DECREF(merged);
    return status < 0 || ga_evaluate_if_eager(target) < 0 ? -1 : 1;
}

int ga_store_through_mask(PyObject *x, PyObject *index, PyObject *value) {
    ga_array *target = ga_array_of(x);
    PyObject *mask = lone_mask(target, index);
    // An element that is written back unchanged could undo its twin's write.
    if (!mask || ga_may_overlap_itself(&target->view)) return 0;
    ga_claim *claim;
    if (ga_claim_begin(&claim, &target, 1, 1) < 0) return -1;
    const int status = target->base && ga_evaluate(target) < 0 ? -1 : store(x, mask, value);
    ga_claim_end(claim);
    return status;
}
