// Plans for several reductions in one launch. Each must merge as its plain kernel would, so the
// plan is that of a plain reduction, and the task is declined if they do not all have the same.
#include "device/stages.h"
#include "device/cuda/plan/planning.h"

enum {
    // What a thread may hold of a row from one stage to the next, and load at once.
    HELD_BYTES = 512,
    // Caps a program's weight times a thread's elements, for compile time.
    UNROLLED_WEIGHT = 8192,
    // A thread's states, all of which may pass through shared memory.
    STATES_BYTES = 160,
    // A thread's results, where a warp's rows pass through shared memory.
    STAGED_BYTES = 128,
};

// The rank of each axis in the walk, and its direction.
static bool walks_alike(const ga_view *a, const ga_view *b) {
    for (int i = 0; i < a->ndim; i++) {
        if (a->shape[i] == 1) continue;
        if ((a->strides[i] > 0) != (b->strides[i] > 0) ||
            (a->strides[i] < 0) != (b->strides[i] < 0))
            return false;
        for (int j = 0; j < i; j++)
            if (a->shape[j] > 1 && (llabs(a->strides[j]) < llabs(a->strides[i])) !=
                                       (llabs(b->strides[j]) < llabs(b->strides[i])))
                return false;
    }
    return true;
}

static bool merges_alike(const ga_plan *a, const ga_plan *b) {
    const ga_kernel_class *x = &a->kernel, *y = &b->kernel;
    if (x->ndim != y->ndim || x->kept_ndim != y->kept_ndim || x->chunk_axis != y->chunk_axis ||
        x->walk_axis != y->walk_axis || x->width != y->width || x->step != y->step ||
        x->unroll != y->unroll || x->shared != y->shared || a->grid[1] != b->grid[1])
        return false;
    for (int axis = 0; axis < x->ndim; axis++)
        if (a->layout.axes[axis].length != b->layout.axes[axis].length) return false;
    return memcmp(&a->header.block, &b->header.block, sizeof a->header.block) == 0 &&
           a->header.walk_gap == b->header.walk_gap && a->header.group_log2 == b->header.group_log2;
}

// Takes the plan of a total whose order shows, or else of one whose values are the widest. Gives
// that total's space, or NULL.
static const ga_view *choose_order(const ga_task *task, int multiprocessors, ga_plan *plan) {
    ga_layout layout, fine;
    ga_lay_out(task, &layout);
    const ga_view *chosen = NULL;
    bool is_fixed = false;
    for (int result = ga_first_total(task); result < task->program.result_count; result++) {
        ga_task plain;
        ga_plain_reduction(task, result, &plain);
        // A plain kernel has arithmetic of its own for narrow integers, which is much quicker.
        if (ga_is_narrow(&plain, layout.reduced_size) && ga_value_size(&plain) != 4 &&
            (plain.reducer != GA_REDUCE_OP || ga_largest_item(&plain) < 4))
            return NULL;
        const bool shows = ga_order_shows(&plain, &layout);
        if (shows && is_fixed) {
            ga_plan other;
            ga_plan_order(&plain, multiprocessors, &other, &fine);
            if (!walks_alike(chosen, plain.space) || !merges_alike(plan, &other)) return NULL;
        } else if (!is_fixed && (shows || !chosen ||
                                 ga_itemsize(plain.space->dtype) > ga_itemsize(chosen->dtype))) {
            ga_plan_order(&plain, multiprocessors, plan, &fine);
            chosen = plain.space;
            is_fixed = shows;
        }
    }
    // A chunk of bools would be too long for the inputs that they are computed from.
    return is_fixed || (chosen && ga_itemsize(chosen->dtype) > 1) ? chosen : NULL;
}

static int register_bytes(ga_dtype dtype) { return (int)ga_max(ga_itemsize(dtype), 4); }

// The most that an element takes as it is loaded, or between two stages.
static int held_bytes(const ga_program *program, const ga_schedule *schedule) {
    int most = 0;
    for (int stage = 0; stage < schedule->last_stage; stage++) {
        int loaded = 0, held = 0;
        for (int i = 0; i < program->length; i++) {
            if (!schedule->steps[i].varies || schedule->steps[i].stage > stage) continue;
            if (program->code[i].op == GA_OP_LOAD && schedule->steps[i].stage == stage)
                loaded += ga_itemsize(program->code[i].dtype);
            if (schedule->steps[i].last_use > stage) held += register_bytes(program->code[i].dtype);
        }
        most = (int)ga_max(most, ga_max(loaded, held));
    }
    return most;
}

// At least those of all the task's totals together, for one output.
static int state_bytes(const ga_task *task) {
    int bytes = 0;
    for (int result = ga_first_total(task); result < task->program.result_count; result++) {
        const ga_instruction *total = &task->program.code[task->program.results[result]];
        const int value = register_bytes(total->loop);
        bytes += value * ga_reducers[ga_reducer_of(total)].state_values;
        if (ga_is_scaled_product(ga_reducer_of(total), total->combine, total->loop)) bytes += 8;
    }
    return bytes;
}

static bool plan_siblings(const ga_task *task, ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    const int64_t bytes =
        (int64_t)state_bytes(task) * (plan->layout.reduces_fastest ? 1 : kernel->width);
    const int64_t columns =
        (int64_t)plan->header.block.near_columns * plan->header.block.far_columns;
    kernel->kind = GA_KERNEL_SIBLINGS;
    // Padding may double a state, and groups of blocks may double their number.
    return bytes <= STATES_BYTES &&
           (plan->grid[1] == 1 ||
            4 * plan->grid[0] * plan->grid[1] * columns * bytes <= GA_PARTIALS_BYTES);
}

// See kernels/cuda/parts/whole_rows.cuh.
static void store_rows_whole(const ga_task *task, ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    const ga_block_shape *block = &plan->header.block;
    const uint64_t outputs =
        ga_all_axes(task->output_count) << task->input_count & ~kernel->per_row;
    if (__builtin_popcountll(outputs) != 1 || plan->layout.ndim != 2 || !kernel->shared ||
        block->far_lanes > 1 || block->far_columns << block->near_lanes_log2 != GA_THREADS)
        return;
    const int k = __builtin_ctzll(outputs), size = ga_operand_size(task, k);
    const ga_axis *axes = plan->layout.axes;
    const int64_t warp_bytes = axes[0].strides[k] * (GA_WARP >> block->near_lanes_log2);
    if (kernel->access[k] == GA_PACKED && axes[1].strides[k] == size &&
        axes[0].strides[k] == axes[1].length * size &&
        ((int64_t)plan->layout.data[k] | warp_bytes) % GA_VECTOR_BYTES == 0 &&
        kernel->rows * kernel->unroll * kernel->width * size <= STAGED_BYTES)
        kernel->access[k] = GA_ABUTTING;
}

// A row's lanes must be neighbours in one block, and store whole cache lines.
static bool plan_rows(const ga_task *task, ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    const ga_block_shape *block = &plan->header.block;
    const int64_t batches = ga_ceil_divide(plan->header.reduced_chunks,
                                           (int64_t)block->far_lanes << block->near_lanes_log2);
    const bool whole_warps =
        1 << block->near_lanes_log2 == GA_WARP && (block->far_lanes & (block->far_lanes - 1)) == 0;
    if (!plan->layout.reduces_fastest || plan->grid[1] > 1 || batches > HELD_BYTES / 4 ||
        (kernel->shared && (block->near_columns > 1 || (block->far_lanes > 1 && !whole_warps))))
        return false;
    for (int k = task->input_count; k < task->input_count + task->output_count; k++)
        if (!(kernel->per_row >> k & 1) &&
            llabs(plan->layout.axes[kernel->chunk_axis].strides[k]) != ga_operand_size(task, k))
            return false;
    kernel->kind = GA_KERNEL_ROWS;
    kernel->rows = batches;
    store_rows_whole(task, plan);
    return true;
}

static bool plan_as_reductions(const ga_task *task, int multiprocessors, bool holds_rows,
                               ga_plan *plan) {
    const ga_view *space = choose_order(task, multiprocessors, plan);
    if (!space) return false;
    ga_kernel_class *kernel = &plan->kernel;
    ga_layout fine;
    ga_lay_out_finely(task, space, &fine);
    ga_take_operands(task, &fine, plan);
    kernel->per_row = ga_per_row_operands(task);
    if (!kernel->shared) plan->grid[0] = ga_ceil_divide(plan->header.kept_chunks, GA_THREADS);
    kernel->rows = 1;
    return holds_rows ? plan_rows(task, plan) : plan_siblings(task, plan);
}

bool ga_plan_stages(const ga_task *task, int multiprocessors, ga_plan *plan) {
    const uint64_t per_row = ga_per_row_operands(task);
    ga_schedule schedule;
    ga_schedule_stages(&task->program, per_row, &schedule);
    bool holds_rows = schedule.last_stage > 1;
    for (int i = 0; i < task->output_count; i++) {
        const bool has_one = per_row >> (task->input_count + i) & 1;
        if (has_one && schedule.steps[task->program.results[i]].varies) return false;
        holds_rows |= !has_one;
    }
    if (ga_has_short_rows(task)) ga_plan_task(task, multiprocessors, plan);
    else if (!plan_as_reductions(task, multiprocessors, holds_rows, plan)) return false;
    const ga_kernel_class *kernel = &plan->kernel;
    const int elements = kernel->rows * kernel->unroll * kernel->width;
    return elements * held_bytes(&task->program, &schedule) <= HELD_BYTES &&
           elements * ga_program_weight(&task->program) <= UNROLLED_WEIGHT;
}
