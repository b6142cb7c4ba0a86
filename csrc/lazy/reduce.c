#include "lazy/reduce.h"

#include "lazy/evaluate.h"
#include "lazy/nested.h"
#include "lazy/pending_reduction.h"
#include "lazy/row_values.h"
#include "lazy/transfer.h"
#include "lazy/views.h"

// Numbers the elements along the reduced axes, in C order.
static ga_view *count_positions(ga_stack_view *storage, const ga_view *space, uint64_t axes) {
    ga_view *positions = ga_view_copy(storage, space);
    positions->data = NULL;
    positions->dtype = GA_I64;
    int64_t step = 1;
    for (int axis = space->ndim - 1; axis >= 0; axis--) {
        positions->strides[axis] = axes & ga_axis_bit(axis) ? step : 0;
        if (axes & ga_axis_bit(axis)) step *= space->shape[axis];
    }
    return positions;
}

typedef struct {
    const ga_reduction *reduction;
    ga_array *source;
    const ga_view *space, *output;
    ga_stack_view positions;
} reduction_task;

static int build_reduction(ga_launch *launch, void *context) {
    reduction_task *wanted = context;
    const ga_reduction *r = wanted->reduction;
    ga_array *source = wanted->source;
    ga_lowering *lowering = &launch->lowering;
    const ga_dtype dtype = ga_running_dtype(r);
    const bool ordered = r->reducer == GA_REDUCE_ORDERED;
    ga_start_reduction(lowering, wanted->space, r);
    const ga_task *task = &lowering->task;
    int value = ga_emit_summand(lowering, ga_lower_array(launch, source), r);
    int mask = r->mask ? ga_lower_array(launch, r->mask) : 0;
    if (r->mask && !ordered)
        value = ga_emit_op(lowering, GA_OP_where, dtype,
                           (int[]){mask, value, ga_emit_scalar(lowering, task->start, dtype)});
    ga_add_result(lowering, value);
    if (ordered)
        ga_add_result(lowering, r->mask
                                    ? mask
                                    : ga_emit_scalar(lowering, (ga_scalar){.integer = 1}, GA_BOOL));
    if (ga_finds_position(r->reducer))
        ga_add_result(lowering,
                      ga_emit_input(lowering, GA_OP_POSITION,
                                    count_positions(&wanted->positions, wanted->space, r->axes)));
    ga_add_target(launch, wanted->output);
    return 0;
}

// `kept` is `spec` with the reduced axes left in, at length 1.
static int run(ga_array *result, ga_view *kept, const ga_view *spec, const ga_view *space,
               ga_array *source, const ga_reduction *r) {
    if (ga_array_new(result, source->device, spec, r->memory) < 0) return -1;
    ga_note_reduced_positions(result->buffer, space, r);
    kept->data = result->view.data;
    reduction_task wanted;
    wanted.reduction = r;
    wanted.source = source;
    wanted.space = space;
    wanted.output = kept;
    ga_launch launch;
    ga_start_launch(&launch, source->device);
    return ga_finish_launch(&launch, ga_run_launch(&launch, build_reduction, &wanted));
}

// A nested reduction goes in index order. So must one that could have been nested, had its source
// been stored or pending, unless no order rounds: narrow integers add up exactly.
static int reduce_short(ga_array *result, ga_view *kept, const ga_view *spec, const ga_view *space,
                        ga_array *source, const ga_reduction *r) {
    int ops = ga_nested_ops(source, r);
    if (!ops && ga_is_pending(source) && ga_find_held(source->node, GA_OP_ROW_VALUE)) {
        if (ga_evaluate_held(source, GA_OP_ROW_VALUE) < 0) return -1;
        ops = ga_nested_ops(source, r);
    }
    if (ops) return ga_record_nested(result, spec, source, r, ops);
    const ga_dtype dtype = source->view.dtype;
    if (!ga_dtype_in(r->dtype, GA_INEXACT) ||
        (r->op == GA_OP_add && ga_dtype_in(dtype, GA_EXACT) && ga_itemsize(dtype) <= 2))
        return run(result, kept, spec, space, source, r);
    const ga_value start = ga_scalar_value(ga_neutral_scalar(r->op, r->dtype), r->dtype);
    ga_reduction in_order = *r;
    in_order.reducer = GA_REDUCE_ORDERED;
    in_order.initial = &start;
    return run(result, kept, spec, space, source, &in_order);
}

static bool is_short_variance(const ga_view *space, const ga_reduction *r) {
    ga_reduction sum = *r;
    sum.reducer = GA_REDUCE_OP;
    return r->reducer == GA_REDUCE_VARIANCE && space->dtype == r->dtype &&
           ga_dtype_in(r->dtype, GA_WIDE_FLOATS) && ga_is_short_reduction(space, &sum) &&
           ga_nbytes(space) / ga_size_along(space, r->axes) <= GA_SHORT_VARIANCES_BYTES;
}

// Subtracts each row's total from its elements.
static int centre(ga_array *gaps, ga_view *kept, const ga_view *space, ga_array *source,
                  const ga_reduction *r) {
    ga_array total = {.flags = GA_TRANSIENT};
    int status = reduce_short(&total, kept, kept, space, source, r);
    if (status == 0)
        status = ga_apply(gaps, source->device, GA_OP_subtract, r->dtype,
                          (ga_value[]){ga_array_value(source), ga_array_value(&total)});
    ga_array_clear(&total);
    return status;
}

// Three short reductions, which all nest. The mean is measured from the largest value, and so is
// rounded relative to the values' spread, however far from zero they lie.
static int short_variance(ga_array *result, ga_view *kept, const ga_view *spec,
                          const ga_view *space, ga_array *source, const ga_reduction *r) {
    const double length = (double)ga_size_along(space, r->axes);
    const ga_reduction largest = {GA_REDUCE_OP, GA_OP_maximum, r->dtype, r->axes};
    ga_reduction sum = *r;
    sum.reducer = GA_REDUCE_OP;
    sum.divisor = &length;
    ga_array offsets = {.flags = GA_TRANSIENT}, gaps = offsets, squares = offsets;
    int status = centre(&offsets, kept, space, source, &largest);
    if (status == 0) status = centre(&gaps, kept, space, &offsets, &sum);
    if (status == 0)
        status = ga_apply(&squares, source->device, GA_OP_square, r->dtype,
                          (ga_value[]){ga_array_value(&gaps)});
    sum.divisor = r->divisor;
    if (status == 0) status = reduce_short(result, kept, spec, space, &squares, &sum);
    ga_array_clear(&squares);
    ga_array_clear(&gaps);
    ga_array_clear(&offsets);
    return status;
}

// The strides of `space` decide the order of the reduction, and the layout of its result.
static int reduce(ga_array *result, const ga_view *space, ga_array *source, const ga_reduction *r) {
    ga_device *device = source->device;
    ga_stack_view storage[3];
    ga_view *kept = ga_view_copy(&storage[0], space);
    const ga_dtype dtype = ga_reduced_dtype(r->reducer, r->dtype);
    const bool merges_initial = r->initial && r->reducer == GA_REDUCE_OP;
    kept->dtype = merges_initial ? ga_running_dtype(r) : dtype;
    for (int axis = 0; axis < space->ndim; axis++)
        if (r->axes & ga_axis_bit(axis)) kept->shape[axis] = 1;
    ga_pack_like(kept, &space, ga_finds_position(r->reducer) ? 0 : 1);
    ga_view *spec = ga_view_init(&storage[1], NULL, kept->dtype);
    for (int axis = 0; axis < space->ndim; axis++)
        if (r->keepdims || !(r->axes & ga_axis_bit(axis)))
            ga_append_axis(spec, kept->shape[axis], kept->strides[axis]);

    if (r->may_defer && ga_is_short_reduction(space, r))
        return reduce_short(result, kept, spec, space, source, r);
    if (r->may_defer && is_short_variance(space, r))
        return short_variance(result, kept, spec, space, source, r);
    const int defers = ga_defers_reduction(space, source, r);
    if (defers != 0)
        return defers < 0 || ga_limit_orphans() < 0
                   ? -1
                   : ga_record_reduction(result, spec, kept, space, source, r);
    if (ga_size(space) > 0 && !merges_initial) return run(result, kept, spec, space, source, r);

    const ga_view *final = ga_spec_like(&storage[2], spec, dtype, 'K');
    ga_value start =
        r->initial ? *r->initial : ga_scalar_value(ga_neutral_scalar(r->op, r->dtype), r->dtype);
    if (ga_size(space) == 0) return ga_record_cast(result, device, final, start);
    ga_array total = {0};
    int status = run(&total, kept, spec, space, source, r);
    if (status == 0)
        status = ga_record(result, device, final, r->op, dtype,
                           (ga_value[]){start, ga_array_value(&total)});
    ga_array_clear(&total);
    return status;
}

int ga_reduce(ga_array *result, ga_array *source, const ga_reduction *r) {
    ga_array pushed_source = {0}, pushed_mask = {0};
    ga_reduction reduction = *r;
    const ga_view *space = &source->view;
    int status = ga_push_down_view(&source, &pushed_source);
    if (status == 0) status = ga_push_down_view(&reduction.mask, &pushed_mask);
    if (status == 0) status = ga_evaluate_held(source, GA_OP_STACK);
    if (status == 0) status = reduce(result, space, source, &reduction);
    ga_array_clear(&pushed_mask);
    ga_array_clear(&pushed_source);
    return status;
}

int ga_request_total(ga_array *answer, ga_array *source, ga_op op, ga_dtype dtype) {
    const ga_reduction reduction = {GA_REDUCE_OP, op, dtype, ga_all_axes(source->view.ndim),
                                    .memory = GA_MEMORY_ANSWER};
    return ga_reduce(answer, source, &reduction);
}

int ga_reduce_to_host(ga_scalar *result, ga_array *source, ga_op op, ga_dtype dtype) {
    ga_array total = {0};
    int status = ga_request_total(&total, source, op, dtype);
    if (status == 0) status = ga_download_scalar(&total, result);
    ga_array_clear(&total);
    return status;
}
