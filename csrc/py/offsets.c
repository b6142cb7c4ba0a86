#include "py/offsets.h"

#include "base/overlap.h"
#include "lazy/claims.h"
#include "lazy/ranges.h"
#include "lazy/reduce.h"
#include "lazy/scatter.h"
#include "lazy/value_cache.h"
#include "py/operands.h"

enum { MAX_ARRAYS = 4, STEPS_PER_ARRAY = 4, MOST_COUNTERS = 1 << 22 };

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

// Integer arrays that broadcast together, for neighbouring axes from `first` on. All other axes are
// taken whole.
typedef struct {
    int first, count;
    ga_array *arrays[MAX_ARRAYS];
    ga_array *from_front[MAX_ARRAYS]; // pending, and so safe from later writes to the arrays
} plain_index;

static bool is_whole(PyObject *entry) {
    const PySliceObject *slice = (PySliceObject *)entry;
    return PySlice_Check(entry) && slice->start == Py_None && slice->stop == Py_None &&
           slice->step == Py_None;
}

static bool read_plain_index(plain_index *plain, const ga_array *x, PyObject *index) {
    const bool several = PyTuple_Check(index);
    PyObject *const *entries = several ? &PyTuple_GET_ITEM(index, 0) : &index;
    Py_ssize_t first = 0, end = several ? PyTuple_GET_SIZE(index) : 1;
    const bool from_last = end > 0 && entries[0] == Py_Ellipsis;
    if (end - from_last > x->view.ndim) return false;
    const Py_ssize_t skipped = from_last ? x->view.ndim - end : 0;
    for (first = from_last; first < end && is_whole(entries[first]);) first++;
    while (end > first && is_whole(entries[end - 1])) end--;
    if (end == first || end - first > MAX_ARRAYS) return false;
    plain->first = (int)(first + skipped);
    plain->count = (int)(end - first);
    ga_stack_view storage;
    ga_view *block = ga_view_init(&storage, NULL, GA_I64);
    for (int i = 0; i < plain->count; i++) {
        if (!ga_is_ndarray(entries[first + i])) return false;
        const ga_array *array = plain->arrays[i] = ga_array_of(entries[first + i]);
        if (array->device != x->device || !ga_dtype_in(array->view.dtype, GA_INTEGERS) ||
            ga_size(&array->view) == 0 || !ga_broadcast_with(block, &array->view))
            return false;
    }
    return block->ndim + x->view.ndim - plain->count <= GA_MAX_DIMS;
}

// Adds the offsets along the axes that are taken whole.
static ga_value with_whole_axes(formula *f, ga_value block, const ga_view *x,
                                const plain_index *index) {
    ga_array *longer = &f->steps[f->count++], *whole = &f->steps[f->count++];
    *longer = *whole = (ga_array){.flags = GA_TRANSIENT};
    if (f->status < 0) return block;
    ga_stack_view storage[3];
    ga_view *view = ga_view_copy(&storage[0], &block.array->view);
    ga_view *offsets = ga_view_init(&storage[1], NULL, GA_I64);
    for (int axis = 0; axis < index->first; axis++)
        ga_append_axis(offsets, x->shape[axis], x->strides[axis]);
    for (int axis = 0; axis < view->ndim; axis++) ga_append_axis(offsets, 1, 0);
    for (int axis = index->first + index->count; axis < x->ndim; axis++) {
        ga_append_axis(offsets, x->shape[axis], x->strides[axis]);
        ga_append_axis(view, 1, 0);
    }
    f->status = ga_array_view(longer, block.array, view);
    if (f->status == 0)
        f->status =
            ga_record_cast(whole, f->device, ga_spec_like(&storage[2], offsets, GA_I64, 'C'),
                           (ga_value){.positions = offsets, .dtype = GA_I64});
    return STEP(add, GA_I64, ga_array_value(whole), ga_array_value(longer));
}

static ga_value offsets_of(formula *f, const ga_view *x, const plain_index *index) {
    ga_value total = {0};
    for (int i = 0; i < index->count; i++) {
        const ga_value term = STEP(multiply, GA_I64, ga_array_value(index->from_front[i]),
                                   number(x->strides[index->first + i], GA_I64));
        total = i == 0 ? term : STEP(add, GA_I64, total, term);
    }
    return index->count < x->ndim ? with_whole_axes(f, total, x, index) : total;
}

static ga_value any_of(formula *f, ga_value flags) {
    ga_array *result = &f->steps[f->count++];
    *result = (ga_array){.flags = GA_TRANSIENT};
    const ga_reduction all_axes = {GA_REDUCE_OP, GA_OP_logical_or, GA_BOOL,
                                   ga_all_axes(flags.array->view.ndim)};
    if (f->status == 0) f->status = ga_reduce(result, flags.array, &all_axes);
    return ga_array_value(result);
}

// An index is in range if index + length, taken as unsigned, is below twice the length.
static int find_outside(bool *found, const ga_array *x, const plain_index *plain) {
    const int64_t *lengths = x->view.shape + plain->first;
    formula steps, *f = start(&steps, x->device);
    ga_value any = {0};
    uint64_t versions[MAX_ARRAYS];
    for (int i = 0; i < plain->count; i++) {
        const ga_array *index = plain->arrays[i];
        const bool is_checked =
            ga_has_cached_value(index) && index->cache.index_bound <= lengths[i];
        versions[i] = is_checked ? 0 : ga_version(index);
    }
    for (int i = 0; i < plain->count && f->status == 0; i++)
        if (versions[i]) f->status = ga_measure_sources(plain->from_front[i], lengths[i]);
    for (int i = 0; i < plain->count && f->status == 0; i++) {
        ga_array *index = plain->arrays[i];
        const int64_t length = lengths[i];
        if (!versions[i] || ga_is_known_below(plain->from_front[i], length)) continue;
        // After another thread's write, these are no longer the values that would be used.
        *found |= ga_version(index) != versions[i];
        const ga_value shifted = STEP(add, GA_I64, ga_array_value(index), number(length, GA_I64));
        const ga_value outside =
            STEP(greater_equal, GA_U64, shifted, number((int64_t)(2 * (uint64_t)length), GA_U64));
        // A row and a column are checked apart, not as the whole grid that they span.
        if (any.array && !ga_same_shape(&any.array->view, &index->view)) any = any_of(f, any);
        any = any.array ? STEP(logical_or, GA_BOOL, any, outside) : outside;
    }
    ga_scalar answer = {{0, 0}};
    if (f->status == 0 && any.array)
        f->status = ga_reduce_to_host(&answer, any.array, GA_OP_logical_or, GA_BOOL);
    *found |= answer.integer != 0;
    for (int i = 0; i < plain->count && f->status == 0 && !*found; i++)
        if (versions[i]) ga_cache_value(plain->arrays[i], versions[i], lengths[i]);
    return finish(f);
}

// The offsets are one of the formula's steps. There are none if it has failed or the index is
// declined.
static ga_array *checked_offsets(formula *f, const ga_array *x, PyObject *index) {
    plain_index plain;
    if (!read_plain_index(&plain, x, index)) return NULL;
    for (int i = 0; i < plain.count; i++)
        plain.from_front[i] = STEP(wrap_index, GA_I64, ga_array_value(plain.arrays[i]),
                                   number(x->view.shape[plain.first + i], GA_I64))
                                  .array;
    bool outside = false;
    if (f->status == 0) f->status = find_outside(&outside, x, &plain);
    if (f->status < 0 || outside) return NULL;
    ga_array *offsets = offsets_of(f, &x->view, &plain).array;
    return f->status < 0 ? NULL : offsets;
}

// Makes *result from the offsets, or from the elements at them, unless the index is declined.
static int look_up(ga_array *x, PyObject *index, bool fetches, PyObject **result) {
    formula steps, *f = start(&steps, x->device);
    ga_array *checked = checked_offsets(f, x, index);
    if (!checked) return finish(f);
    const ga_value offsets = ga_array_value(checked);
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

PyObject *ga_known_below(PyObject *module, PyObject *args) {
    ga_array *integers;
    long long length;
    if (!PyArg_ParseTuple(args, "O&L", ga_array_converter, &integers, &length)) return NULL;
    return PyBool_FromLong(ga_is_known_below(integers, length));
}

int ga_gather(ga_array *x, PyObject *index, PyObject **result) {
    return ga_is_aligned(&x->view, ga_itemsize(x->view.dtype)) ? look_up(x, index, true, result)
                                                               : 0;
}

// Counts how often each element of the axis is named. The indices are in range.
static int find_repeats(ga_array *index, int64_t length, ga_scalar *most) {
    int64_t stride = sizeof(int32_t);
    const ga_view spec = {NULL, GA_I32, 1, &length, &stride};
    ga_array counts = {0}, one = {.flags = GA_TRANSIENT};
    formula steps, *f = start(&steps, index->device);
    const ga_value from_front =
        STEP(wrap_index, GA_I64, ga_array_value(index), number(length, GA_I64));
    ga_array *offsets = STEP(multiply, GA_I64, from_front, number(stride, GA_I64)).array;
    if (f->status < 0 || ga_record_cast(&counts, f->device, &spec, number(0, GA_I32)) < 0 ||
        ga_record_cast(&one, f->device, &(ga_view){.dtype = GA_I32}, number(1, GA_I32)) < 0 ||
        ga_scatter(&counts, offsets, &one, NULL, GA_OP_add) < 0 ||
        ga_reduce_to_host(most, &counts, GA_OP_maximum, GA_I32) < 0)
        f->status = -1;
    ga_array_clear(&one);
    ga_array_clear(&counts);
    return finish(f);
}

// Returns 1 if the index is known to name no element twice. Finding out takes a wait, so that is
// left to the second store through the same indices.
static int is_distinct(ga_array *index, int64_t length) {
    if (ga_are_distinct_positions(index)) return 1;
    if (!ga_has_cached_value(index) || index->cache.index_bound > length) return 0;
    if (index->cache.stored_length != length) {
        index->cache.stored_length = length;
        index->cache.repeats = GA_REPEATS_UNKNOWN;
        return 0;
    }
    const int64_t count = ga_size(&index->view);
    if (index->cache.repeats == GA_REPEATS_UNKNOWN && count <= INT32_MAX &&
        length <= ga_max(MOST_COUNTERS, count)) {
        const uint64_t version = ga_version(index);
        ga_scalar most = {{0, 0}};
        if (find_repeats(index, length, &most) < 0) return -1;
        if (version != ga_version(index) || index->cache.stored_length != length) return 0;
        index->cache.repeats = most.integer > 1 ? GA_REPEATS : GA_NO_REPEATS;
    }
    return index->cache.repeats == GA_NO_REPEATS;
}

static int scatter(ga_array *x, PyObject *index, ga_value value) {
    if (value.array && ga_size(&value.array->view) != 1) {
        plain_index plain;
        const bool may_know =
            read_plain_index(&plain, x, index) && !ga_may_overlap_itself(&x->view);
        const int distinct =
            may_know ? is_distinct(plain.arrays[0], x->view.shape[plain.first]) : 0;
        if (distinct <= 0) return distinct;
    }
    formula steps, *f = start(&steps, x->device);
    ga_array *offsets = checked_offsets(f, x, index), number = {.flags = GA_TRANSIENT};
    const bool stores =
        offsets && (!value.array || ga_broadcasts_to(&value.array->view, &offsets->view));
    if (stores && !value.array)
        f->status = ga_record_cast(&number, x->device, &(ga_view){.dtype = value.dtype}, value);
    if (stores && f->status == 0)
        f->status = ga_scatter(x, offsets, value.array ? value.array : &number, NULL, GA_OP_CAST);
    ga_array_clear(&number);
    return finish(f) < 0 ? -1 : stores;
}

bool ga_is_simple_to_store(const ga_array *x, PyObject *value) {
    const bool is_simple =
        ga_is_ndarray(value)
            ? ga_array_of(value)->view.dtype == x->view.dtype
            : PyFloat_CheckExact(value) || PyLong_CheckExact(value) || PyBool_Check(value);
    return is_simple && ga_is_aligned(&x->view, ga_itemsize(x->view.dtype));
}

int ga_store_at_indices(ga_array *x, PyObject *index, PyObject *value) {
    ga_operand operand;
    if (ga_parse_assigned(value, x->view.dtype, x->device, &operand) < 0) return -1;
    ga_claim *claim;
    const int status = ga_claim_begin(&claim, &x, 1, 1) < 0 ? -1 : scatter(x, index, operand.value);
    ga_claim_end(claim);
    ga_release_operands(&operand, 1);
    return status;
}
