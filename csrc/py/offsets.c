#include "py/offsets.h"

#include "lazy/reduce.h"
#include "lazy/value_cache.h"

enum { MAX_ARRAYS = 4, STEPS_PER_ARRAY = 5 };

// Intermediate values. After a failure, further steps do nothing.
typedef struct {
    ga_device *device;
    int count, status;
    ga_array steps[MAX_ARRAYS * STEPS_PER_ARRAY];
} formula;

static ga_value number(int64_t value, ga_dtype dtype) {
    return ga_scalar_value((ga_scalar){.integer = value}, dtype);
}

static ga_value step(formula *f, ga_op op, ga_dtype loop, const ga_value *operands) {
    ga_array *result = &f->steps[f->count++];
    *result = (ga_array){.flags = GA_TRANSIENT};
    if (f->status == 0) f->status = ga_apply(result, f->device, op, loop, operands);
    return ga_array_value(result);
}

#define STEP(op, loop, ...) step(&f, GA_OP_##op, loop, (ga_value[]){__VA_ARGS__})

static int finish(formula *f) {
    while (f->count > 0) ga_array_clear(&f->steps[--f->count]);
    return f->status;
}

static int record_offsets(ga_array *result, const ga_array *x, PyObject *const *arrays, int count) {
    formula f;
    f.device = x->device;
    f.count = f.status = 0;
    ga_value total = {0};
    for (int axis = 0; axis < count; axis++) {
        const ga_value index = ga_array_value(ga_array_of(arrays[axis]));
        const ga_value negative = STEP(less, GA_I64, index, number(0, GA_I64));
        const ga_value wrapped = STEP(add, GA_I64, index, number(x->view.shape[axis], GA_I64));
        const ga_value from_front = STEP(where, GA_I64, negative, wrapped, index);
        const ga_value term =
            STEP(multiply, GA_I64, from_front, number(x->view.strides[axis], GA_I64));
        total = axis == 0 ? term : STEP(add, GA_I64, total, term);
    }
    if (f.status == 0) f.status = ga_record_cast(result, x->device, &total.array->view, total);
    return finish(&f);
}

// An index is in range if index + length, taken as unsigned, is below twice the length.
static int find_outside(bool *found, const ga_array *x, PyObject *const *arrays, int count) {
    formula f;
    f.device = x->device;
    f.count = f.status = 0;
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
    if (f.status == 0 && any.array)
        f.status = ga_reduce_to_host(&answer, any.array, GA_OP_logical_or, GA_BOOL);
    *found = answer.integer != 0;
    for (int axis = 0; axis < count && f.status == 0 && !*found; axis++)
        if (versions[axis])
            ga_cache_value(ga_array_of(arrays[axis]), versions[axis], x->view.shape[axis]);
    return finish(&f);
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

PyObject *ga_checked_offsets(PyObject *module, PyObject *args) {
    ga_array *x;
    PyObject *index;
    if (!PyArg_ParseTuple(args, "O&O", ga_array_converter, &x, &index)) return NULL;
    const bool several = PyTuple_Check(index);
    PyObject *const *entries = several ? &PyTuple_GET_ITEM(index, 0) : &index;
    const Py_ssize_t count = several ? PyTuple_GET_SIZE(index) : 1;
    if (!is_plain(x, entries, count)) Py_RETURN_NONE;
    // The offsets come first, so that a write to the indices during the wait cannot reach them.
    PyObject *offsets = ga_ndarray_new();
    if (offsets)
        offsets = ga_finish(offsets, record_offsets(ga_array_of(offsets), x, entries, (int)count));
    if (!offsets) return NULL;
    bool outside = false;
    if (find_outside(&outside, x, entries, (int)count) < 0) Py_CLEAR(offsets);
    else if (outside) Py_SETREF(offsets, Py_NewRef(Py_None));
    return offsets;
}
