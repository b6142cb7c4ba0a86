// Plans for scan, select, scatter and fold.
#include "device/cuda/plan/planning.h"

// What a thread holds while its block waits for the blocks before it. The more, the longer that
// wait may be without leaving memory idle.
enum { HELD_BYTES = 128 };

static int64_t size_of(const ga_plan *plan) {
    return plan->layout.kept_size * plan->layout.reduced_size;
}

int ga_items_per_thread(const ga_task *task, const ga_plan *plan, int most) {
    if (size_of(plan) < GA_SMALL_SIZE) return 1;
    int bytes = 0;
    for (int k = 0; k < task->input_count; k++)
        if (!ga_is_counted(task, k)) bytes += ga_operand_size(task, k);
    bytes = (int)ga_max(bytes, ga_value_size(task));
    most = (int)ga_min(most, ga_copies_allowed(task));
    if (ga_ops[task->combine].flags & GA_COSTLY) most = (int)ga_min(most, 4);
    int items = 1;
    while (items * 2 <= most && items * 2 * bytes <= HELD_BYTES) items *= 2;
    return items;
}

static void start_plan(const ga_task *task, ga_plan *plan, ga_form form) {
    plan->kernel.form = form;
    plan->kernel.combine = task->combine;
    plan->kernel.chunk_axis = plan->kernel.ndim - 1;
}

// A block takes consecutive chunks of the whole space, up to `most` elements a thread.
static void deal_tiles(const ga_task *task, ga_plan *plan, int most) {
    ga_kernel_class *kernel = &plan->kernel;
    const int items = ga_items_per_thread(task, plan, most);
    ga_join_axes(plan);
    const int widest = kernel->form == GA_FORM_SCAN ? GA_VECTOR_BYTES / ga_value_size(task) : items;
    ga_set_mixed_chunks(task, plan, (int)ga_min(items, widest));
    kernel->unroll = ga_min(ga_max(items / kernel->width, 1), 16);
    ga_count_chunks(plan);
    plan->grid[0] =
        ga_ceil_divide(plan->header.reduced_chunks, (int64_t)GA_THREADS * kernel->unroll);
}

void ga_plan_scan(const ga_task *task, ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    start_plan(task, plan, GA_FORM_SCAN);
    kernel->restarts = task->program.result_count > 1 ? GA_WHERE_TOLD : 0;
    const bool across = !plan->layout.reduces_fastest && size_of(plan) >= GA_SMALL_SIZE;
    if (across || task->reducer == GA_REDUCE_ORDERED) {
        ga_plan_columns(task, plan);
        return;
    }
    if (plan->layout.kept_size > 1) kernel->restarts |= GA_AT_EACH_ROW;
    deal_tiles(task, plan, 32);
    plan->scratch_bytes = ga_board_bytes(plan->grid[0], GA_WARP, ga_state_size(task, plan));
}

void ga_plan_select(const ga_task *task, ga_plan *plan) {
    start_plan(task, plan, GA_FORM_SELECT);
    plan->header.capacity = task->capacity;
    deal_tiles(task, plan, 32);
    plan->scratch_bytes = ga_board_bytes(plan->grid[0], GA_WARP, plan->kernel.wide_index ? 8 : 4);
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
    start_plan(task, plan, GA_FORM_SCATTER);
    kernel->merge = merge_for(task->combine, ga_program_result_dtype(&task->program, 0));
    kernel->unroll = ga_items_per_thread(task, plan, 4);
    ga_set_chunks(task, plan, 1, 1);
    ga_count_chunks(plan);
    plan->grid[0] = ga_ceil_divide(size_of(plan), (int64_t)GA_THREADS * kernel->unroll);
}

void ga_plan_fold(const ga_task *task, ga_plan *plan) {
    start_plan(task, plan, GA_FORM_FOLD);
    plan->kernel.unroll = ga_items_per_thread(task, plan, 8);
    ga_set_chunks(task, plan, 1, 1);
    ga_count_chunks(plan);
    plan->grid[0] = ga_ceil_divide(size_of(plan), GA_THREADS);
}
