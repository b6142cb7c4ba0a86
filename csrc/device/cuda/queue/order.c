#include "device/cuda/queue/order.h"

#include "device/cuda/plan/plan.h"

// The number in GA_QUEUED_STATES, or -1.
static int state_of(const ga_task *task, ga_dtype dtype) {
    // The variance of narrow integers is exact.
    if (task->reducer == GA_REDUCE_VARIANCE && !ga_dtype_in(task->space->dtype, GA_FLOATS))
        return -1;
#define STATE(number, kind, op, typed, ...)                                                        \
    if (task->reducer == GA_REDUCE_##kind && task->combine == GA_OP_##op && dtype == (typed))      \
        return number;
    GA_QUEUED_STATES(STATE)
#undef STATE
    return task->reducer == GA_REDUCE_OP && !ga_scales_products(task) ? 0 : -1;
}

bool ga_describe_reduction(const ga_gpu *gpu, const ga_task *task, ga_queued_reduction *reduction) {
    const ga_dtype dtype = ga_program_result_dtype(&task->program, 0),
                   output = task->operands[task->input_count]->dtype, total = ga_total_dtype(task),
                   quotient = task->divides ? ga_quotient_dtype(task) : output;
    const int64_t reduced = ga_size_along(task->space, task->reduced_axes),
                  kept = ga_size_along(task->space, ~task->reduced_axes);
    const int state = state_of(task, dtype);
    if (state < 0 || kept * reduced > GA_SMALL_REDUCTION) return false;
    const ga_sharing sharing = ga_small_sharing(kept, reduced);
    *reduction = (ga_queued_reduction){
        sharing.lanes_log2,
        sharing.splits_log2,
        (int)kept,
        (int)reduced,
        .partials = (unsigned *)gpu->tickets + GA_MAX_TICKETS,
        .state = state,
        .combine = task->combine,
        .divides = task->divides,
        .casts = total != quotient || quotient != output,
        .dtype = dtype,
        .total_dtype = total,
        .quotient_dtype = quotient,
        .output_dtype = output,
    };
    memcpy(reduction->start, &task->start, sizeof task->start);
    if (task->divides) {
        const ga_scalar divisor =
            ga_cast_scalar((ga_scalar){.parts = {task->divisor}}, GA_F64, quotient);
        memcpy(reduction->divisor, &divisor, sizeof divisor);
    }
    return true;
}
