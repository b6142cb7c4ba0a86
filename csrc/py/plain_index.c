#include "py/plain_index.h"

#include "lazy/ranges.h"
#include "lazy/reduce.h"
#include "lazy/value_cache.h"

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
    if (block->ndim + x->view.ndim - plain->count > GA_MAX_DIMS) return false;
    plain->selected = (double)ga_size(ga_selection_shape(&storage, &x->view, plain));
    return true;
}

ga_view *ga_selection_shape(ga_stack_view *storage, const ga_view *x, const ga_plain_index *plain) {
    ga_stack_view block_storage;
    ga_view *block = ga_view_init(&block_storage, NULL, GA_I64);
    for (int i = 0; i < plain->count; i++) ga_broadcast_with(block, &plain->arrays[i]->view);
    ga_view *shape = ga_view_init(storage, NULL, x->dtype);
    for (int axis = 0; axis < plain->first; axis++) ga_append_axis(shape, x->shape[axis], 0);
    for (int axis = 0; axis < block->ndim; axis++) ga_append_axis(shape, block->shape[axis], 0);
    for (int axis = plain->first + plain->count; axis < x->ndim; axis++)
        ga_append_axis(shape, x->shape[axis], 0);
    return shape;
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

ga_array *ga_index_offsets(ga_steps *s, const ga_view *x, const ga_plain_index *plain) {
    ga_value total = {0};
    for (int i = 0; i < plain->count; i++) {
        const ga_value term = GA_STEP(s, multiply, GA_I64, ga_array_value(plain->from_front[i]),
                                      ga_integer_value(x->strides[plain->first + i], GA_I64));
        total = i == 0 ? term : GA_STEP(s, add, GA_I64, total, term);
    }
    return (plain->count < x->ndim ? with_whole_axes(s, total, x, plain) : total).array;
}

ga_array *ga_any_step(ga_steps *s, ga_array *flags) {
    ga_array *result = ga_next_step(s);
    const ga_reduction all_axes = {GA_REDUCE_OP, GA_OP_logical_or, GA_BOOL,
                                   ga_all_axes(flags->view.ndim)};
    if (s->status == 0) s->status = ga_reduce(result, flags, &all_axes);
    return result;
}

static int64_t length_for(const ga_array *x, const ga_plain_index *plain, int i) {
    return x->view.shape[plain->first + i];
}

double ga_prepare_index(ga_steps *s, const ga_array *x, ga_plain_index *plain) {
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
    for (int i = 0; i < plain->count && s->status == 0; i++)
        if (plain->versions[i])
            s->status = ga_measure_sources(plain->from_front[i], length_for(x, plain, i));
    double unchecked_bytes = 0;
    for (int i = 0; i < plain->count && s->status == 0; i++) {
        plain->needs_check[i] =
            plain->versions[i] && !ga_is_known_below(plain->from_front[i], length_for(x, plain, i));
        if (plain->needs_check[i]) unchecked_bytes += (double)ga_nbytes(&plain->arrays[i]->view);
    }
    return unchecked_bytes;
}

// An index is in range if index + length, taken as unsigned, is below twice the length.
ga_array *ga_flag_outside(ga_steps *s, const ga_array *x, const ga_plain_index *plain) {
    ga_array *any = NULL;
    for (int i = 0; i < plain->count && s->status == 0; i++) {
        if (!plain->needs_check[i]) continue;
        ga_array *index = plain->arrays[i];
        const int64_t length = length_for(x, plain, i);
        const ga_value shifted =
            GA_STEP(s, add, GA_I64, ga_array_value(index), ga_integer_value(length, GA_I64));
        const ga_value outside = GA_STEP(s, greater_equal, GA_U64, shifted,
                                         ga_integer_value((int64_t)(2 * (uint64_t)length), GA_U64));
        // A row and a column are checked apart, not as the whole grid that they span.
        if (any && !ga_same_shape(&any->view, &index->view)) any = ga_any_step(s, any);
        any = (any ? GA_STEP(s, logical_or, GA_BOOL, ga_array_value(any), outside) : outside).array;
    }
    return any;
}

void ga_cache_index_ranges(const ga_array *x, const ga_plain_index *plain) {
    for (int i = 0; i < plain->count; i++)
        if (plain->versions[i])
            ga_cache_value(plain->arrays[i], plain->versions[i], length_for(x, plain, i));
}

bool ga_check_index(ga_steps *s, const ga_array *x, const ga_plain_index *plain) {
    if (s->status < 0) return false;
    ga_steps checks, *c = ga_start_steps(&checks, x->device);
    ga_array *outside = ga_flag_outside(c, x, plain);
    // After another thread's write, these are no longer the values that would be used.
    bool is_stale = false;
    for (int i = 0; i < plain->count; i++)
        is_stale |= plain->needs_check[i] && ga_version(plain->arrays[i]) != plain->versions[i];
    ga_scalar found = {{0, 0}};
    if (c->status == 0 && outside)
        c->status = ga_reduce_to_host(&found, outside, GA_OP_logical_or, GA_BOOL);
    s->status = ga_finish_steps(c);
    if (s->status < 0 || is_stale || found.integer) return false;
    ga_cache_index_ranges(x, plain);
    return true;
}
