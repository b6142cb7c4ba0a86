#include "py/offsets.h"

#include "lazy/reduce.h"
#include "lazy/value_cache.h"

enum { MAX_ARRAYS = 4, STEPS_PER_ARRAY = 4 };

// Intermediate values. After a failure, further steps do nothing.
typedef struct {
    ga_device *device;
    int count, status;
    ga_array steps[MAX_ARRAYS * STEPS_PER_ARRAY];
} formula;

static formula *start(formula *f, ga_device *device) {
    f->device = device;
    f->count = f->status = 0;
    return f;
}

static ga_value number(int64_t value, ga_dtype dtype) {
    return ga_scalar_value((ga_scalar){.integer = value}, dtype);
}

static ga_value step(formula *f, ga_op op, ga_dtype loop, const ga_value *operands) {
    ga_array *result = &f->steps[f->count++];
    *result = (ga_array){.flags = GA_TRANSIENT};
    if (f->status == 0) f->status = ga_apply(result, f->device, op, loop, operands);
    return ga_array_value(result);
}

#define STEP(op, loop, ...) step(f, GA_OP_##op, loop, (ga_value[]){__VA_ARGS__})

static int finish(formula *f) {
    while (f->count > 0) ga_array_clear(&f->steps[--f->count]);
    return f->status;
}

// Adds the offsets within a row, along the axes of x from `first` on.
static ga_value with_rows(formula *f, ga_value starts, const ga_view *x, int first) {
    ga_array *longer = &f->steps[f->count++], *row = &f->steps[f->count++];
    *longer = *row = (ga_array){.flags = GA_TRANSIENT};
    if (f->status < 0) return starts;
    ga_stack_view storage[2];
    ga_view *view = ga_view_copy(&storage[0], &starts.array->view);
    for (int axis = first; axis < x->ndim; axis++) ga_append_axis(view, 1, 0);
    const ga_view within = {NULL, GA_I64, x->ndim - first, x->shape + first, x->strides + first};
    f->status = ga_array_view(longer, starts.array, view);
    if (f->status == 0)
        f->status = ga_record_cast(row, f->device, ga_spec_like(&storage[1], &within, GA_I64, 'C'),
                                   (ga_value){.positions = &within, .dtype = GA_I64});
    return STEP(add, GA_I64, ga_array_value(row), ga_array_value(longer));
}

static ga_value offsets_of(formula *f, const ga_view *x, PyObject *const *arrays, int count) {
    ga_value total = {0};
    for (int axis = 0; axis < count; axis++) {
        const ga_value from_front =
            STEP(wrap_index, GA_I64, ga_array_value(ga_array_of(arrays[axis])),
                 number(x->shape[axis], GA_I64));
        const ga_value term = STEP(multiply, GA_I64, from_front, number(x->strides[axis], GA_I64));
        total = axis == 0 ? term : STEP(add, GA_I64, total, term);
    }
    return count < x->ndim ? with_rows(f, total, x, count) : total;
}

// An index is in range if index + length, taken as unsigned, is below twice the length.
static int find_outside(bool *found, const ga_array *x, PyObject *const *arrays, int count) {
    formula steps, *f = start(&steps, x->device);
    ga_value any = {0};
    uint64_t versions[MAX_ARRAYS];
    for (int axis = 0; axis < count; axis++) {
        ga_array *index = ga_array_of(arrays[axis]);
        const int64_t length = x->view.shape[axis];
        versions[axis] = ga_has_cached_value(index) && index->cache.index_bound <= length
                             ? 0
                             : ga_version(index);
        if (!versions[axis]) continue;
        const ga_value shifted = STEP(add, GA_I64, ga_array_value(index), number(length, GA_I64));
        const ga_value outside =
            STEP(greater_equal, GA_U64, shifted, number((int64_t)(2 * (uint64_t)length), GA_U64));
        any = any.array ? STEP(logical_or, GA_BOOL, any, outside) : outside;
    }
    ga_scalar answer = {{0, 0}};
    if (f->status == 0 && any.array)
        f->status = ga_reduce_to_host(&answer, any.array, GA_OP_logical_or, GA_BOOL);
    *found = answer.integer != 0;
    for (int axis = 0; axis < count && f->status == 0 && !*found; axis++)
        if (versions[axis])
            ga_cache_value(ga_array_of(arrays[axis]), versions[axis], x->view.shape[axis]);
    return finish(f);
}

static bool is_plain(const ga_array *x, PyObject *const *entries, Py_ssize_t count) {
    if (count == 0 || count > MAX_ARRAYS || count > x->view.ndim) return false;
    for (int i = 0; i < count; i++) {
        if (!ga_is_ndarray(entries[i])) return false;
        const ga_array *index = ga_array_of(entries[i]);
        if (index->device != x->device || !ga_dtype_in(index->view.dtype, GA_INTEGERS) ||
            !ga_same_shape(&index->view, &ga_array_of(entries[0])->view))
            return false;
    }
    const ga_view *block = &ga_array_of(entries[0])->view;
    return ga_size(block) > 0 && block->ndim + x->view.ndim - count <= GA_MAX_DIMS;
}

// Makes *result from the offsets, or from the elements at them, unless the index is declined.
static int look_up(ga_array *x, PyObject *index, bool fetches, PyObject **result) {
    const bool several = PyTuple_Check(index);
    PyObject *const *entries = several ? &PyTuple_GET_ITEM(index, 0) : &index;
    const Py_ssize_t count = several ? PyTuple_GET_SIZE(index) : 1;
    if (!is_plain(x, entries, count)) return 0;
    // The offsets come first, so that a write to the indices during the wait cannot reach them.
    formula steps, *f = start(&steps, x->device);
    const ga_value offsets = offsets_of(f, &x->view, entries, (int)count);
    bool outside = false;
    if (f->status == 0) f->status = find_outside(&outside, x, entries, (int)count);
    if (f->status < 0 || outside) return finish(f);
    *result = ga_ndarray_new();
    if (*result)
        *result = ga_finish(*result, fetches ? ga_apply(ga_array_of(*result), x->device,
                                                        GA_OP_FETCH, x->view.dtype,
                                                        (ga_value[]){ga_array_value(x), offsets})
                                             : ga_record_cast(ga_array_of(*result), x->device,
                                                              &offsets.array->view, offsets));
    f->status = *result ? 0 : -1;
    return finish(f);
}

PyObject *ga_checked_offsets(PyObject *module, PyObject *args) {
    ga_array *x;
    PyObject *index, *offsets = NULL;
    if (!PyArg_ParseTuple(args, "O&O", ga_array_converter, &x, &index) ||
        look_up(x, index, false, &offsets) < 0)
        return NULL;
    return offsets ? offsets : Py_NewRef(Py_None);
}

int ga_gather(ga_array *x, PyObject *index, PyObject **result) {
    return ga_is_aligned(&x->view, ga_itemsize(x->view.dtype)) ? look_up(x, index, true, result)
                                                               : 0;
}
