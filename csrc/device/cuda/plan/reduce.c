// Plans for reductions. kernels/cuda/skeletons/reduce.cuh explains lanes, columns, rows and
// batches.
#include "device/cuda/plan/planning.h"

enum {
    // Batches that a thread adds in turn. A short run keeps sums as accurate as pairwise ones.
    LONGEST_RUN = 64,
    // Blocks that a multiprocessor is taken to run at once. The true number depends on the program,
    // and so must not decide the order.
    RESIDENT_BLOCKS = 4,
    // The interpreter has a block for each element of a chunk of outputs.
    TICKETS = GA_MAX_TICKETS / 8,
    LARGEST_BATCH = 32, // elements
    // With fewer values for each output, the stores matter as much as the loads.
    FEW_VALUES = 32,
    LINE_BYTES = 128,
    // In batches. A walk this long wastes little of its last one.
    LONG_WALK = 8,
};

static bool has_input(const ga_task *task, const ga_plan *plan, ga_access access) {
    for (int k = 0; k < task->input_count; k++)
        if (plan->kernel.access[k] == access) return true;
    return false;
}

// Sums of floats go as their variances do, so that the two can share a pass.
static bool goes_as_a_variance(const ga_task *task) {
    return ga_dtype_in(ga_program_result_dtype(&task->program, 0), GA_INEXACT);
}

// Bytes that are not aligned cost so much to reach that a chunk should have more of them.
static bool shifts_many_bytes(const ga_task *task, ga_plan *plan) {
    if (ga_largest_item(task) > 1 || task->reducer != GA_REDUCE_OP ||
        ga_operand_size(task, task->input_count) > 8 ||
        plan->layout.reduced_size < (int64_t)2 * FEW_VALUES)
        return false;
    ga_set_chunks(task, plan, 4, 1);
    return has_input(task, plan, GA_SHIFTED);
}

static void choose_chunks(const ga_task *task, ga_plan *plan) {
    const ga_layout *layout = &plan->layout;
    const int64_t length = ga_chunk_axis_length(plan);
    const bool across = !layout->reduces_fastest;
    int limit = (int)ga_max(ga_copies_allowed(task), 4);
    // Across the outputs, each element of a chunk has a state of its own.
    if (across) limit = (int)ga_min(limit, shifts_many_bytes(task, plan) ? 8 : 4);
    limit = (int)ga_min(limit, (int64_t)1 << ga_log2_ceiling(length));
    const bool few = across && layout->reduced_size < FEW_VALUES;
    if (few) limit = (int)ga_min(limit, GA_VECTOR_BYTES / ga_operand_size(task, task->input_count));
    const int width = ga_vector_width(task, limit), largest = ga_largest_item(task);
    if (ga_set_chunks(task, plan, width, 1) && (width >= 4 || largest >= 4)) return;
    if (across && length >= GA_LONG_ROW && task->reducer != GA_REDUCE_ORDERED && largest <= 4)
        ga_set_chunks(task, plan, 4, GA_WARP);
    else ga_set_mixed_chunks(task, plan, limit);
}

static int64_t row_bytes(const ga_task *task, const ga_plan *plan) {
    return plan->extents[plan->kernel.chunk_axis] * plan->kernel.width * ga_largest_item(task);
}

// The fastest reduced axis that is long enough, or else the longest. Neighbouring threads need the
// chunk axis more, so only its whole cache lines count.
static int choose_walk(const ga_task *task, const ga_plan *plan, int batch) {
    const ga_kernel_class *kernel = &plan->kernel;
    int walk = kernel->ndim - 1;
    if (task->reducer == GA_REDUCE_ORDERED) return walk;
    int64_t best =
        walk == kernel->chunk_axis ? row_bytes(task, plan) / LINE_BYTES : plan->extents[walk];
    for (int axis = walk - 1; axis >= kernel->kept_ndim && best < (int64_t)LONG_WALK * batch;
         axis--) {
        if (plan->extents[axis] <= best) continue;
        best = plan->extents[axis];
        walk = axis;
    }
    return walk;
}

// A batch takes a chunk from each part of a short walk, every 32nd of a long one, and consecutive
// ones in an ordered reduction. The walk's extent then counts batches.
static void form_batches(const ga_task *task, ga_plan *plan, int batch) {
    ga_kernel_class *kernel = &plan->kernel;
    ga_launch_header *header = &plan->header;
    const bool ordered = task->reducer == GA_REDUCE_ORDERED;
    const int walk = choose_walk(task, plan, batch);
    const int64_t chunks = plan->extents[walk];
    // A load that is no vector is repeated, so each had better touch few cache lines.
    const int64_t pieces = row_bytes(task, plan) / (LINE_BYTES / 2);
    const int least = chunks <= 4 && ga_largest_item(task) > 1 ? 1 : 2;
    if (walk == kernel->chunk_axis && pieces > 0 &&
        ((task->reducer == GA_REDUCE_OP && !goes_as_a_variance(task)) ||
         (!ordered && ga_largest_item(task) < 4)) &&
        !has_input(task, plan, GA_VECTOR))
        while (batch > least && batch > pieces) batch /= 2;
    // Equal batches leave the fewest slots empty.
    const int unroll = ga_unroll_for(ga_ceil_divide(chunks, ga_ceil_divide(chunks, batch)), batch);
    int64_t batches = ga_ceil_divide(chunks, unroll), gap = batches;
    header->walk_mask = -1;
    if (ordered || batches >= (int64_t)LONG_WALK * GA_WARP) {
        gap = ordered ? 1 : GA_WARP;
        header->walk_mask = (int)gap - 1;
        batches = chunks / (gap * unroll) * gap + ga_min(chunks % (gap * unroll), gap);
    }
    kernel->walk_axis = (int8_t)walk;
    kernel->unroll = unroll;
    header->walk_length = plan->layout.axes[walk].length;
    header->walk_gap = gap * (walk == kernel->chunk_axis ? kernel->width : 1);
    header->reduced_chunks = header->reduced_chunks / chunks * batches;
    plan->extents[walk] = batches;
}

static int64_t columns_of_block(const ga_plan *plan) {
    return (int64_t)plan->header.block.near_columns * plan->header.block.far_columns;
}

// Where there are too few outputs to fill the GPU, several blocks share each.
static void share_between_blocks(const ga_task *task, ga_plan *plan) {
    const ga_kernel_class *kernel = &plan->kernel;
    ga_launch_header *header = &plan->header;
    const int64_t blocks = plan->grid[0],
                  lanes = header->block.far_lanes << header->block.near_lanes_log2;
    if (!kernel->shared || header->reduced_chunks <= 4 * lanes || blocks > TICKETS / 2) return;
    const int64_t batches = ga_ceil_divide(header->reduced_chunks, lanes);
    // Whole waves of blocks, and one if that is accurate enough.
    int64_t splits = ga_max((int64_t)plan->multiprocessors * RESIDENT_BLOCKS / blocks, 1);
    splits *= ga_ceil_divide(batches, splits * LONGEST_RUN);
    const int64_t states =
        columns_of_block(plan) * (plan->layout.reduces_fastest ? 1 : kernel->width);
    // Each group of blocks takes a ticket and room for states, and so do the groups together.
    const int64_t room = GA_PARTIALS_BYTES / (blocks * states * GA_LARGEST_STATE) / 2;
    splits = ga_max(ga_min(ga_min(splits, batches / 2), ga_min(room, UINT16_MAX)), 1);
    const int64_t most_groups = TICKETS / blocks - 1;
    const bool many_states =
        !plan->layout.reduces_fastest && kernel->width > (goes_as_a_variance(task) ? 1 : 4);
    const int64_t size = ga_max((many_states ? 4 : 8) * lanes, ga_ceil_divide(splits, most_groups));
    header->group_log2 = (int)ga_max(ga_log2_ceiling(size), (ga_log2_ceiling(splits) + 1) / 2);
    plan->grid[1] = splits;
}

// Whether there is so little arithmetic that only the loads in flight decide the speed.
static bool is_bound_by_loads(const ga_task *task, const ga_plan *plan) {
    const ga_kernel_class *kernel = &plan->kernel;
    if (task->nested || plan->layout.kept_size * plan->layout.reduced_size <= GA_SMALL_REDUCTION)
        return false;
    const int batches = ga_chunks_at_once(task, plan) / kernel->unroll;
    if (task->reducer == GA_REDUCE_VARIANCE) return kernel->narrow == 1 && batches >= 1;
    return task->reducer == GA_REDUCE_OP && !kernel->scaled && batches >= 2;
}

// Whether a warp's lanes read rows that start in the same few banks of the cache, and so take turns
// at each load. Two vectors are then quicker than a chunk's words, unless it has very many items.
static bool is_better_realigned(const ga_task *task, const ga_plan *plan, int k) {
    const ga_kernel_class *kernel = &plan->kernel;
    const int lanes_log2 = plan->header.block.near_lanes_log2;
    const int64_t between_rows = plan->layout.axes[kernel->kept_ndim - 1].strides[k];
    return plan->layout.reduces_fastest && lanes_log2 < 3 && between_rows != 0 &&
           between_rows % ((int64_t)2 * GA_VECTOR_BYTES << lanes_log2) == 0 && kernel->step == 1 &&
           kernel->width * ga_operand_size(task, k) == GA_VECTOR_BYTES &&
           kernel->width <= (ga_finds_position(task->reducer) ? 4 : 8) && !ga_is_nested(task, k);
}

void ga_choose_loads(const ga_task *task, ga_plan *plan) {
    uint8_t *access = plan->kernel.access;
    plan->kernel.load_bound = is_bound_by_loads(task, plan);
    for (int k = 0; k < task->input_count; k++)
        if ((access[k] == GA_PACKED || access[k] == GA_SHIFTED) &&
            is_better_realigned(task, plan, k))
            access[k] = GA_REALIGNED;
}

static int chunks_in_a_batch(const ga_task *task, const ga_plan *plan) {
    const int most = (int)ga_min(LARGEST_BATCH / plan->kernel.width, 8);
    const int batch = ga_choose_unroll(task, plan, 2 * GA_BYTES_IN_FLIGHT, most);
    // Positions cost so much to merge that a thread had better take a few more rows than share
    // them.
    const int64_t rows = plan->header.reduced_chunks;
    const bool takes_all = ga_finds_position(task->reducer) && !plan->layout.reduces_fastest &&
                           rows > batch && rows <= batch + batch / 2 &&
                           (int64_t)2 * batch <= ga_min(most, ga_chunks_at_once(task, plan));
    return takes_all ? 2 * batch : batch;
}

void ga_plan_reduce(const ga_task *task, ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    const ga_layout *layout = &plan->layout;
    ga_launch_header *header = &plan->header;
    const bool small = layout->kept_size * layout->reduced_size <= GA_SMALL_REDUCTION;
    kernel->kind = GA_KERNEL_REDUCE;
    kernel->reducer = task->reducer;
    kernel->seeded = task->seeded;
    kernel->chunk_axis = (layout->reduces_fastest ? kernel->ndim : kernel->kept_ndim) - 1;
    ga_plan_dtypes(task, plan);

    if (small || task->nested) ga_set_chunks(task, plan, 1, 1);
    else choose_chunks(task, plan);
    kernel->access[task->input_count] = ga_access_for(task, plan, task->input_count);
    ga_count_chunks(plan);
    const int batch = small ? 1 : chunks_in_a_batch(task, plan);
    form_batches(task, plan, batch);
    // The positions are the last input.
    kernel->ascending = ga_finds_position(task->reducer) &&
                        layout->axes[kernel->walk_axis].strides[task->input_count - 1] > 0;
    kernel->shared = task->reducer != GA_REDUCE_ORDERED && (small || header->reduced_chunks > 1);
    if (kernel->shared && small) {
        ga_arrange_small(plan);
    } else if (kernel->shared) {
        ga_arrange_threads(task, plan);
    } else {
        ga_set_block_shape(plan, 0, GA_THREADS, 1, 1);
        // Where an output has few values, a thread keeps memory busy by taking several outputs.
        kernel->rows = batch / kernel->unroll;
    }
    plan->grid[0] = ga_ceil_divide(header->kept_chunks, columns_of_block(plan) * kernel->rows);
    if (!small) share_between_blocks(task, plan);
}
