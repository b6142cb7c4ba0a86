#include "py/plain_index.h"

#include "lazy/ranges.h"
#include "lazy/reduce.h"
#include "lazy/transfer.h"
#include "lazy/value_cache.h"

// With fewer, a pass over the indices costs less than a trial's further launches.
enum { FEWEST_TRIAL_BYTES = 32 << 20 };

static bool is_whole(PyObject *entry) {
    const PySliceObject *slice = (PySliceObject *)entry;
    return PySlice_Check(entry) && slice->start == Py_None && slice->stop == Py_None &&
           slice->step == Py_None;
}

bool ga_read_plain_index(ga_plain_index *plain, const ga_array *x, PyObject *index) {
    const bool several = PyTuple_Check(index);
    PyObject *const *entries = several ? &PyTuple_GET_ITEM(index, 0) : &index;
    Py_ssize_t first = 0, end = several ? PyTuple_GET_SIZE(index) : 1;
    const bool from_last = end > 0 && entries[0] == Py_Ellipsis;
    if (end - from_last > x->view.ndim) return false;
    const Py_ssize_t skipped = from_last ? x->view.ndim - end : 0;
    for (first = from_last; first < end && is_whole(entries[first]);) first++;
    while (end > first && is_whole(entries[end - 1])) end--;
    if (end == first || end - first > GA_MAX_INDEX_ARRAYS) return false;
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
    plain->flag = NULL;
    plain->selected = 1;
    for (int axis = 0; axis < block->ndim; axis++) plain->selected *= (double)block->shape[axis];
    for (int axis = 0; axis < x->view.ndim; axis++)
        if (axis < plain->first || axis >= plain->first + plain->count)
            plain->selected *= (double)x->view.shape[axis];
    return block->ndim + x->view.ndim - plain->count <= GA_MAX_DIMS;
}

// Adds the offsets along the axes that are taken whole.
static ga_value with_whole_axes(ga_steps *s, ga_value block, const ga_view *x,
                                const ga_plain_index *index) {
    ga_array *longer = ga_next_step(s), *whole = ga_next_step(s);
    if (s->status < 0 || !block.array) return block;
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
    s->status = ga_array_view(longer, block.array, view);
    if (s->status == 0)
        s->status =
            ga_record_cast(whole, s->device, ga_spec_like(&storage[2], offsets, GA_I64, 'C'),
                           (ga_value){.positions = offsets, .dtype = GA_I64});
    return GA_STEP(s, add, GA_I64, ga_array_value(whole), ga_array_value(longer));
}

static ga_value offsets_of(ga_steps *s, const ga_view *x, const ga_plain_index *index) {
    ga_value total = {0};
    for (int i = 0; i < index->count; i++) {
        const ga_value term = GA_STEP(s, multiply, GA_I64, ga_array_value(index->from_front[i]),
                                      ga_integer_value(x->strides[index->first + i], GA_I64));
        total = i == 0 ? term : GA_STEP(s, add, GA_I64, total, term);
    }
    return index->count < x->ndim ? with_whole_axes(s, total, x, index) : total;
}

static ga_value any_of(ga_steps *s, ga_value flags) {
    ga_array *result = ga_next_step(s);
    const ga_reduction all_axes = {GA_REDUCE_OP, GA_OP_logical_or, GA_BOOL,
                                   ga_all_axes(flags.array->view.ndim)};
    if (s->status == 0) s->status = ga_reduce(result, flags.array, &all_axes);
    return ga_array_value(result);
}

static int64_t length_for(const ga_array *x, const ga_plain_index *plain, int i) {
    return x->view.shape[plain->first + i];
}

static bool needs_check(const ga_array *x, const ga_plain_index *plain, int i) {
    return plain->versions[i] && !ga_is_known_below(plain->from_front[i], length_for(x, plain, i));
}

static void cache_ranges(const ga_array *x, const ga_plain_index *plain) {
    for (int i = 0; i < plain->count; i++)
        if (plain->versions[i])
            ga_cache_value(plain->arrays[i], plain->versions[i], length_for(x, plain, i));
}

// An index is in range if index + length, taken as unsigned, is below twice the length.
static int find_outside(bool *found, const ga_array *x, const ga_plain_index *plain) {
    ga_steps steps, *s = ga_start_steps(&steps, x->device);
    ga_value any = {0};
    for (int i = 0; i < plain->count && s->status == 0; i++) {
        ga_array *index = plain->arrays[i];
        const int64_t length = length_for(x, plain, i);
        if (!needs_check(x, plain, i)) continue;
        // After another thread's write, these are no longer the values that would be used.
        *found |= ga_version(index) != plain->versions[i];
        const ga_value shifted =
            GA_STEP(s, add, GA_I64, ga_array_value(index), ga_integer_value(length, GA_I64));
        const ga_value outside = GA_STEP(s, greater_equal, GA_U64, shifted,
                                         ga_integer_value((int64_t)(2 * (uint64_t)length), GA_U64));
        // A row and a column are checked apart, not as the whole grid that they span.
        if (any.array && !ga_same_shape(&any.array->view, &index->view)) any = any_of(s, any);
        any = any.array ? GA_STEP(s, logical_or, GA_BOOL, any, outside) : outside;
    }
    ga_scalar answer = {{0, 0}};
    if (s->status == 0 && any.array)
        s->status = ga_reduce_to_host(&answer, any.array, GA_OP_logical_or, GA_BOOL);
    *found |= answer.integer != 0;
    if (s->status == 0 && !*found) cache_ranges(x, plain);
    return ga_finish_steps(s);
}

static void begin_trial(ga_steps *s, const ga_array *x, ga_plain_index *plain) {
    plain->flag = ga_next_step(s);
    s->status = ga_record_cast(plain->flag, s->device, &(ga_view){.dtype = GA_BOOL},
                               ga_integer_value(false, GA_BOOL));
    for (int i = 0; i < plain->count && s->status == 0; i++) {
        if (!needs_check(x, plain, i)) continue;
        plain->from_front[i] = GA_STEP(s, checked_index, GA_I64, ga_array_value(plain->flag),
                                       ga_array_value(plain->arrays[i]),
                                       ga_integer_value(length_for(x, plain, i), GA_I64))
                                   .array;
    }
}

ga_array *ga_index_offsets(ga_steps *s, const ga_array *x, ga_plain_index *plain,
                           double trial_bytes) {
    for (int i = 0; i < plain->count; i++) {
        ga_array *index = plain->arrays[i];
        const int64_t length = length_for(x, plain, i);
        plain->from_front[i] =
            GA_STEP(s, wrap_index, GA_I64, ga_array_value(index), ga_integer_value(length, GA_I64))
                .array;
    }
    for (int i = 0; i < plain->count; i++) {
        const ga_array *index = plain->arrays[i];
        const bool is_checked =
            ga_has_cached_value(index) && index->cache.index_bound <= length_for(x, plain, i);
        plain->versions[i] = is_checked ? 0 : ga_version(index);
    }
    double unchecked_bytes = 0;
    for (int i = 0; i < plain->count && s->status == 0; i++) {
        if (!plain->versions[i]) continue;
        s->status = ga_measure_sources(plain->from_front[i], length_for(x, plain, i));
        if (s->status == 0 && needs_check(x, plain, i))
            unchecked_bytes += (double)ga_nbytes(&plain->arrays[i]->view);
    }
    if (s->status < 0) return NULL;
    bool outside = false;
    if (unchecked_bytes >= fmax(trial_bytes, FEWEST_TRIAL_BYTES) && ga_size(&x->view) > 0)
        begin_trial(s, x, plain);
    else s->status = find_outside(&outside, x, plain);
    if (s->status < 0 || outside) return NULL;
    ga_array *offsets = offsets_of(s, &x->view, plain).array;
    return s->status < 0 ? NULL : offsets;
}

void ga_request_verdict(ga_steps *s, ga_plain_index *plain) {
    const ga_reduction to_host = {GA_REDUCE_OP, GA_OP_logical_or, GA_BOOL,
                                  .memory = GA_MEMORY_ANSWER};
    plain->verdict = ga_next_step(s);
    if (s->status == 0) s->status = ga_reduce(plain->verdict, plain->flag, &to_host);
}

bool ga_confirm_trial(ga_steps *s, const ga_array *x, const ga_plain_index *plain) {
    ga_scalar outside = {{0, 0}};
    if (s->status == 0) s->status = ga_download_scalar(plain->verdict, &outside);
    if (s->status < 0 || outside.integer) return false;
    cache_ranges(x, plain);
    return true;
}
