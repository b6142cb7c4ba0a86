// Plans for scan, select, scatter and fold.
#include "device/cuda/plan/planning.h"

static int64_t size_of(const ga_plan *plan) {
    return plan->layout.kept_size * plan->layout.reduced_size;
}

static void start_plan(const ga_task *task, ga_plan *plan, ga_kernel_kind kind) {
    plan->kernel.kind = kind;
    plan->kernel.combine = task->combine;
    plan->kernel.chunk_axis = plan->kernel.ndim - 1;
}

// A block takes consecutive chunks of the whole space.
static void deal_tiles(ga_plan *plan, int unroll, int state_size) {
    plan->kernel.unroll = unroll;
    ga_count_chunks(plan);
    plan->grid[0] = ga_ceil_divide(plan->header.reduced_chunks, (int64_t)GA_THREADS * unroll);
    plan->scratch_bytes = ga_look_back_bytes(plan->grid[0], GA_WARP, state_size);
}

// The number of elements that a thread takes fixes the order, so it depends on their dtype alone.
static void plan_rows(const ga_task *task, ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    if (plan->layout.kept_size > 1) kernel->restarts |= GA_AT_EACH_ROW;
    const int items = ga_items_that_fit(task, plan, 0, 32);
    const int width = (int)ga_min(items, GA_VECTOR_BYTES / ga_value_size(task));
    ga_join_axes(plan);
    if (!ga_set_chunks(task, plan, width, 1) && width > GA_WIDEST_PIECEMEAL)
        ga_set_chunks(task, plan, GA_WIDEST_PIECEMEAL, 1);
    deal_tiles(plan, items / kernel->width, ga_state_size(task, plan));
    kernel->part = ga_max(ga_items_per_thread(task, plan, items) / kernel->width, 1);
}

void ga_plan_scan(const ga_task *task, ga_plan *plan) {
    start_plan(task, plan, GA_KERNEL_SCAN);
    plan->kernel.restarts = task->program.result_count > 1 ? GA_AT_FLAGS : 0;
    plan->kernel.scaled = ga_scales_products(task);
    if (ga_scans_columns(task, &plan->layout)) ga_plan_columns(task, plan);
    else plan_rows(task, plan);
}

void ga_plan_select(const ga_task *task, ga_plan *plan) {
    start_plan(task, plan, GA_KERNEL_SELECT);
    plan->header.capacity = task->capacity;
    const int items = ga_items_per_thread(task, plan, 32);
    ga_join_axes(plan);
    ga_set_mixed_chunks(task, plan, items);
    deal_tiles(plan, (int)ga_min(items / plan->kernel.width, 16), plan->kernel.wide_index ? 8 : 4);
}

static ga_merge merge_for(ga_op op, ga_dtype dtype) {
    if (op == GA_OP_CAST) return GA_MERGE_OVERWRITE;
    if (ga_itemsize(dtype) < 4) return GA_MERGE_SWAP;
    switch (op) {
    case GA_OP_add: return GA_MERGE_ADD;
    case GA_OP_maximum:
    case GA_OP_fmax: return GA_MERGE_MAX;
    case GA_OP_minimum:
    case GA_OP_fmin: return GA_MERGE_MIN;
    case GA_OP_bitwise_and: return GA_MERGE_AND;
    case GA_OP_bitwise_or: return GA_MERGE_OR;
    case GA_OP_bitwise_xor: return GA_MERGE_XOR;
    default: return GA_MERGE_SWAP;
    }
}

// Without vectors, neighbouring threads write neighbouring values, which may be a row's.
void ga_plan_scatter(const ga_task *task, ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    start_plan(task, plan, GA_KERNEL_SCATTER);
    kernel->merge = merge_for(task->combine, ga_program_result_dtype(&task->program, 0));
    kernel->unroll = ga_items_per_thread(task, plan, 4);
    ga_set_chunks(task, plan, 1, 1);
    ga_count_chunks(plan);
    plan->grid[0] = ga_ceil_divide(size_of(plan), (int64_t)GA_THREADS * kernel->unroll);
}

void ga_plan_fold(const ga_task *task, ga_plan *plan) {
    start_plan(task, plan, GA_KERNEL_FOLD);
    plan->kernel.unroll = ga_items_per_thread(task, plan, 8);
    ga_set_chunks(task, plan, 1, 1);
    ga_count_chunks(plan);
    plan->grid[0] = ga_ceil_divide(size_of(plan), GA_THREADS);
}
