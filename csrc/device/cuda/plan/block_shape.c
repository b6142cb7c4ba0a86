// Arranges a block's threads in columns and lanes. See ga_block_shape.
#include "device/cuda/plan/planning.h"

enum {
    // What neighbouring threads should read side by side, and where merging is the bottleneck.
    PIECE_BYTES = 256,
    MERGE_BOUND_PIECE_BYTES = 64,
    // Outputs that fill a GPU with a thread each, and with a block each.
    OUTPUTS_FOR_THREADS = 1 << 21,
    OUTPUTS_FOR_BLOCKS = 1 << 11,
    WARP_LOG2 = 5,
    THREADS_LOG2 = 8,
    TINY_REDUCTION = 2048,
    TINY_THREADS_LOG2 = 9,
    SMALL_THREADS_LOG2 = 13,
    // Of all pairs of rows, a warp that takes so many by eight reads the fewest cache lines.
    CACHED_ROW_LANES = 4,
};

void ga_set_block_shape(ga_plan *plan, int near_lanes_log2, int64_t near_columns, int64_t far_lanes,
                        int64_t far_columns) {
    const int columns = (int)near_columns, lanes = (int)far_lanes;
    plan->header.block = (ga_block_shape){
        near_lanes_log2,       columns, lanes, (int)far_columns, UINT16_MAX / columns + 1,
        UINT16_MAX / lanes + 1};
}

// Small items are read so fast that merging the lanes bounds the kernel, above all for states of
// several parts.
static bool is_merge_bound(const ga_task *task, int smallest_item) {
    return ga_largest_item(task) < (task->reducer == GA_REDUCE_OP ? smallest_item : 4);
}

static int64_t threads_for_a_piece(const ga_task *task, const ga_plan *plan) {
    const int64_t chunk_bytes = ga_max((int64_t)plan->kernel.width * ga_largest_item(task), 4);
    return ga_ceil_divide(is_merge_bound(task, 2) ? MERGE_BOUND_PIECE_BYTES : PIECE_BYTES,
                          chunk_bytes);
}

static bool nests_only_cached_rows(const ga_task *task, const ga_plan *plan) {
    for (int k = 0; k < task->input_count; k++)
        if (ga_operand_streams(task, plan, k)) return false;
    return task->nested;
}

// With outputs to spare, a lane takes a few batches, and so spends less of its time merging.
static int64_t lanes_wanted(const ga_task *task, const ga_plan *plan, int64_t fewest) {
    const int64_t batches = plan->header.reduced_chunks;
    if (plan->header.kept_chunks <= OUTPUTS_FOR_BLOCKS) return batches;
    if (nests_only_cached_rows(task, plan))
        return ga_min(ga_ceil_divide(batches, 4), CACHED_ROW_LANES);
    return ga_min(ga_max(batches / (is_merge_bound(task, 4) ? 4 : 2), fewest), batches);
}

static void set_lanes(ga_plan *plan, int log2) {
    const int near = (int)ga_min(log2, WARP_LOG2);
    ga_set_block_shape(plan, near, 1, 1 << (log2 - near), GA_THREADS >> log2);
}

// As many threads as the queue has: one block for few values, and otherwise its whole cluster.
ga_sharing ga_small_sharing(int64_t kept_size, int64_t reduced_size) {
    const bool is_tiny = kept_size * reduced_size <= TINY_REDUCTION;
    const int room =
        (is_tiny ? TINY_THREADS_LOG2 : SMALL_THREADS_LOG2) - ga_log2_ceiling(kept_size);
    const int needed = ga_log2_ceiling(reduced_size);
    const int lanes = (int)ga_max(ga_min(ga_min(room, needed), THREADS_LOG2), 0);
    // Blocks repay their second round only if they spare each lane many values.
    const bool splits = !is_tiny && needed - lanes > 5;
    return (ga_sharing){lanes, splits ? (int)ga_max(ga_min(room, needed) - lanes, 0) : 0};
}

void ga_arrange_small(ga_plan *plan) {
    const ga_sharing sharing = ga_small_sharing(plan->layout.kept_size, plan->layout.reduced_size);
    set_lanes(plan, sharing.lanes_log2);
    plan->header.group_log2 = sharing.splits_log2;
    plan->grid[1] = 1 << sharing.splits_log2;
}

static void lanes_first(const ga_task *task, ga_plan *plan) {
    const int64_t wanted =
        ga_min(lanes_wanted(task, plan, threads_for_a_piece(task, plan)), GA_THREADS);
    const bool one_batch_each = wanted == plan->header.reduced_chunks;
    set_lanes(plan, ga_log2_ceiling(one_batch_each ? wanted : wanted / 2 + 1));
}

// `near` is the log2 of the lanes that lie along a short reduced axis.
static void columns_between_lanes(const ga_task *task, ga_plan *plan, int near) {
    // A short run of outputs is taken whole, and a longer one in equal parts.
    const int64_t run = plan->extents[plan->kernel.kept_ndim - 1];
    const int64_t side = ga_max(GA_WARP >> near, 2), parts = ga_ceil_divide(run, side);
    const int64_t columns = parts > 4 ? side : ga_ceil_divide(run, parts);
    const int64_t fewest = ga_ceil_divide(threads_for_a_piece(task, plan), columns << near);
    const bool plenty = plan->header.kept_chunks << near >= OUTPUTS_FOR_THREADS && fewest == 1;
    const int64_t wanted =
        plenty ? 1 : ga_ceil_divide(lanes_wanted(task, plan, fewest << near), 1 << near);
    const int64_t most = (GA_THREADS >> near) / columns;
    int64_t lanes = most / ga_ceil_divide(most, wanted);
    // Lanes that are neighbours merge faster within a warp.
    for (; columns == 1 && near < WARP_LOG2 && lanes % 2 == 0; lanes /= 2) near++;
    ga_set_block_shape(plan, near, columns, lanes, (GA_THREADS >> near) / columns / lanes);
}

// Threads follow memory: along its fastest axis, and where that is short, on along the next, which
// is of the other kind.
void ga_arrange_threads(const ga_task *task, ga_plan *plan) {
    const int64_t run = plan->layout.reduces_fastest ? plan->extents[plan->kernel.ndim - 1] : 1;
    const bool along_rows =
        plan->layout.reduces_fastest && (run == plan->header.reduced_chunks || run >= GA_WARP);
    if (along_rows || plan->header.kept_chunks == 1) lanes_first(task, plan);
    else columns_between_lanes(task, plan, ga_log2_ceiling(run));
}
