// Plans for scans down columns. See kernels/cuda/skeletons/scan_columns.cuh.
#include "device/cuda/plan/planning.h"

enum {
    // Less than the first side by side wastes memory's time, and more than the second saves none.
    SHORT_PIECE = 64,
    LONG_PIECE = 512,
    // A thread's share of shared memory.
    SHARED_BYTES = (48 << 10) / GA_THREADS,
    // Columns are shared out to fill this many blocks. Those that fill too few are cut in segments.
    BLOCKS_LOG2 = 8,
    FEWEST_BLOCKS = 128,
    FEWEST_SPLIT_ROUNDS = 8,
    LONG_COLUMN = 64,
    // Blocks that a multiprocessor is taken to run at once, whatever the program. Twice as many fit
    // where a thread has one column.
    RESIDENT_BLOCKS = 2,
    // What the running blocks may read between them, and still find in the cache.
    CACHED_BYTES = 32 << 20,
};

static int chunk_bytes(const ga_task *task, const ga_plan *plan) {
    return plan->kernel.width * ga_operand_size(task, task->input_count);
}

// The columns that a block takes: whole rows if they are short, or else enough to fill the GPU.
static int64_t columns_side_by_side(const ga_task *task, const ga_plan *plan) {
    const int64_t all = plan->header.kept_chunks, row = plan->extents[plan->kernel.chunk_axis];
    const int bytes = chunk_bytes(task, plan);
    const int64_t share = ga_max((int64_t)1 << ga_log2_ceiling(all) >> BLOCKS_LOG2,
                                 ga_ceil_divide(SHORT_PIECE, bytes));
    const bool narrow = row <= GA_WARP / 2 && row * bytes < SHORT_PIECE &&
                        plan->header.reduced_chunks >= LONG_COLUMN;
    if (!narrow && all >= share * FEWEST_BLOCKS) return ga_min(share, GA_THREADS / 2);
    const int64_t most = ga_min(LONG_PIECE / bytes, row <= GA_THREADS / 2 ? row : GA_THREADS / 4);
    return ga_ceil_divide(row, ga_ceil_divide(row, most));
}

// An odd number. Where there are few rounds, the last should not be mostly empty.
static int transposed_unroll(const ga_task *task, const ga_plan *plan, int most, int64_t lanes) {
    const int fitting = SHARED_BYTES / (plan->kernel.width * ga_state_size(task, plan)) - 2;
    const int unroll = (int)ga_min(ga_min(most, 24) | 1, (fitting - 1) | 1);
    const int64_t length = plan->header.reduced_chunks,
                  rounds = ga_ceil_divide(length, lanes * unroll);
    if (rounds > 4) return unroll;
    return (int)ga_min(
        unroll, ga_ceil_divide(ga_max(ga_ceil_divide(length, lanes * rounds) - 1, 1), 4) * 4 + 1);
}

// Larger items already fill a warp's stores.
static bool stores_whole_rows(const ga_task *task, const ga_plan *plan) {
    const ga_kernel_class *kernel = &plan->kernel;
    const int out = task->input_count, size = ga_operand_size(task, out);
    const ga_axis *row = &plan->layout.axes[kernel->chunk_axis];
    return kernel->transposed && kernel->width == 1 && size <= 4 &&
           plan->header.block.near_columns == row->length && row->strides[out] == size &&
           plan->layout.axes[kernel->walk_axis].strides[out] == row->length * size;
}

static void cut_in_segments(const ga_task *task, ga_plan *plan) {
    ga_launch_header *header = &plan->header;
    const int64_t round = (int64_t)plan->kernel.unroll * header->block.far_lanes;
    const int64_t rounds = ga_ceil_divide(header->reduced_chunks, round);
    if (!plan->kernel.shared || plan->grid[0] >= FEWEST_BLOCKS || rounds < FEWEST_SPLIT_ROUNDS)
        return;
    // The outputs of small items take their share of the cache too.
    int item = plan->kernel.transposed ? 4 : 2;
    for (int k = 0; k < task->input_count; k++)
        if (!ga_is_counted(task, k)) item = (int)ga_max(item, ga_operand_size(task, k));
    const int64_t round_bytes = round * header->block.near_columns * plan->kernel.width * item;
    // Each segment waits for those before it, so the longer the better, while the GPU stays full.
    const int resident =
        plan->multiprocessors * RESIDENT_BLOCKS * (plan->kernel.width == 1 ? 2 : 1);
    const int64_t each = ga_min(CACHED_BYTES / round_bytes, rounds * plan->grid[0]) / resident;
    header->cross_length = ga_max(each, ga_ceil_divide(rounds, UINT16_MAX)) * round;
    plan->grid[1] = ga_ceil_divide(header->reduced_chunks, header->cross_length);
    const int row_bytes = plan->kernel.width * ga_state_size(task, plan);
    plan->scratch_bytes = ga_look_back_bytes(plan->grid[1], GA_SEGMENT_GROUP, row_bytes) *
                          plan->grid[0] * header->block.near_columns;
}

void ga_plan_columns(const ga_task *task, ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    ga_launch_header *header = &plan->header;
    const bool ordered = task->reducer == GA_REDUCE_ORDERED;
    kernel->kind = GA_KERNEL_SCAN_COLUMNS;
    kernel->reducer = task->reducer;
    kernel->chunk_axis = kernel->kept_ndim - 1;
    kernel->walk_axis = (int8_t)kernel->kept_ndim;
    const int items = ga_items_per_thread(task, plan, kernel->restarts ? 16 : 32);
    if (ordered || kernel->scaled || !ga_vectorise(task, plan, (int)ga_min(items / 4, 4)))
        ga_set_chunks(task, plan, 1, 1);
    ga_count_chunks(plan);
    const int64_t length = header->reduced_chunks;
    const int64_t columns = ordered ? GA_THREADS : ga_max(columns_side_by_side(task, plan), 1);
    const bool narrow = columns * chunk_bytes(task, plan) < SHORT_PIECE && !ordered;
    // A long value is in registers twice over: as it is loaded, and as it is scanned.
    const bool halved =
        kernel->width == 1 && (ga_value_size(task) == 8 || (ga_value_size(task) > 8 && !narrow));
    const int most = (int)ga_max(items / (halved ? 2 : kernel->width), 1);
    kernel->unroll = narrow ? transposed_unroll(task, plan, most, GA_THREADS / columns)
                            : ga_unroll_for(length, (int)ga_min(most, 16));

    const int64_t lanes = ga_min(GA_THREADS / columns, ga_ceil_divide(length, kernel->unroll));
    kernel->shared = lanes > 1;
    kernel->transposed = narrow && kernel->shared;
    ga_set_block_shape(plan, 0, lanes > 1 ? GA_THREADS / lanes / columns * columns : GA_THREADS,
                       lanes, 1);
    kernel->radix = kernel->transposed && kernel->width * ga_state_size(task, plan) <= 4 ? 4 : 2;
    kernel->whole_rows = stores_whole_rows(task, plan);
    header->cross_length = header->walk_length = length;
    plan->grid[0] = ga_ceil_divide(header->kept_chunks, header->block.near_columns);
    cut_in_segments(task, plan);
}
