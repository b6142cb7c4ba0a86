// What the planners of the skeletons share.
#ifndef GA_DEVICE_CUDA_PLANNING_H
#define GA_DEVICE_CUDA_PLANNING_H
#include "device/cuda/plan/plan.h"

enum {
    // Below this a launch is all latency: one plain kernel serves every layout, and compiles fast.
    GA_SMALL_SIZE = 1 << 14,
    // What a thread asks of memory at once; enough to keep it busy at half occupancy.
    GA_BYTES_IN_FLIGHT = 32,
    // Without vectors, a row this long is dealt out across a warp, which keeps accesses together.
    GA_LONG_ROW = 8 * GA_WARP,
    // The most neighbouring elements that a thread loads one by one. More spread a warp too widely.
    GA_WIDEST_PIECEMEAL = 8,
};

static inline int ga_log2_ceiling(int64_t n) { return n <= 1 ? 0 : 64 - __builtin_clzll(n - 1); }

// Enough for the chunks, up to a power of two. Between those there is one more size, which bounds
// both the waste and the number of kernels.
static inline int ga_unroll_for(int64_t chunks, int most) {
    const int unroll = 1 << ga_log2_ceiling(ga_min(chunks, most));
    return chunks <= unroll - unroll / 4 ? unroll - unroll / 4 : unroll;
}

static inline int ga_operand_size(const ga_task *task, int k) {
    return ga_itemsize(task->operands[k]->dtype);
}

// What the operand has for each index of the space.
static inline int ga_bytes_per_index(const ga_task *task, int k) {
    return ga_operand_size(task, k) * ga_nested_length(task, k);
}

static inline int ga_value_size(const ga_task *task) {
    return ga_itemsize(ga_program_result_dtype(&task->program, 0));
}

// Of a scan, or at least no less.
static inline int ga_state_size(const ga_task *task, const ga_plan *plan) {
    const int size = ga_value_size(task);
    if (plan->kernel.scaled) return size + (plan->kernel.restarts ? 16 : 8);
    return plan->kernel.restarts ? 2 * size : size;
}

static inline bool ga_is_counted(const ga_task *task, int k) { return task->positions >> k & 1; }

static inline int64_t ga_chunk_axis_length(const ga_plan *plan) {
    return plan->layout.axes[plan->kernel.chunk_axis].length;
}

// chunks.c
bool ga_needs_wide_index(const ga_layout *layout);
// Whether the operand starts on a multiple of `bytes`, and so does each step but along `except`.
bool ga_operand_is_aligned(const ga_plan *plan, int k, int bytes, int except);
// The most bytes that an operand has side by side at each index.
int ga_largest_item(const ga_task *task);
// The elements in a full vector of those, up to `limit`. A power of two.
int ga_vector_width(const ga_task *task, int limit);

// How the chunk's present shape reaches the operand.
ga_access ga_access_for(const ga_task *task, const ga_plan *plan, int k);
// Sets the chunk's shape and each operand's access. True if none needs an access per element.
bool ga_set_chunks(const ga_task *task, ga_plan *plan, int width, int step);
// Takes the widest vectors that every operand allows, up to `limit` elements.
bool ga_vectorise(const ga_task *task, ga_plan *plan, int limit);
// Makes one axis of the whole space, so that chunks run across the ends of short or odd rows.
void ga_join_axes(ga_plan *plan);
// Sets chunks of neighbouring elements, with vectors for the operands that allow them.
void ga_set_mixed_chunks(const ga_task *task, ga_plan *plan, int limit);
// How often a kernel may hold the task's program.
int ga_copies_allowed(const ga_task *task);
// How many elements a thread may load and compute at once, and how many chunks: at least one.
int ga_elements_at_once(const ga_task *task);
int ga_chunks_at_once(const ga_task *task, const ga_plan *plan);
// Whether the input comes from memory. One that is broadcast comes from the cache.
bool ga_operand_streams(const ga_task *task, const ga_plan *plan, int k);
// Enough chunks for a thread to have `bytes` of loads in flight, within `most`.
int ga_choose_unroll(const ga_task *task, const ga_plan *plan, int bytes, int most);
// Fills in the extents, once the chunk's shape is set.
void ga_count_chunks(ga_plan *plan);

// dtypes.c
// Whether a reduction of `count` values an output can run exactly, on narrow integers.
bool ga_is_narrow(const ga_task *task, int64_t count);
void ga_plan_dtypes(const ga_task *task, ga_plan *plan);

// block_shape.c
// Shares out a reduction's block, once its batches are formed.
void ga_arrange_threads(const ga_task *task, ga_plan *plan);
// The same for a small reduction, which also chooses the blocks that share an output.
void ga_arrange_small(ga_plan *plan);
// The members of ga_block_shape.
void ga_set_block_shape(ga_plan *plan, int near_lanes_log2, int64_t near_columns, int64_t far_lanes,
                        int64_t far_columns);

// order.c
// Whether the order in which the task's values are merged could change a result's bits.
bool ga_order_shows(const ga_task *task, const ga_layout *layout);
// Lays out the task so that no axes merge that would not for a stored value with `space`'s strides.
void ga_lay_out_finely(const ga_task *task, const ga_view *space, ga_layout *fine);
// Sets `stored` to the task with a load for its program. `fine` is as for ga_plan_order.
void ga_as_if_stored(const ga_task *task, ga_task *stored, ga_view *value, ga_layout *fine);
// Gives the plan of ga_plan_order the task's own operands, and keeps its order.
void ga_take_operands(const ga_task *task, const ga_layout *fine, ga_plan *plan);
// The same, and then adapts the plan to the task's program.
void ga_fit_to_operands(const ga_task *task, const ga_layout *fine, ga_plan *plan);

// A power of two, up to `most`, of elements whose inputs or values fit in a thread's registers.
int ga_items_per_thread(const ga_task *task, const ga_plan *plan, int most);
// The same, for elements that have `bytes` of inputs.
int ga_items_that_fit(const ga_task *task, const ga_plan *plan, int bytes, int most);

static inline bool ga_scans_columns(const ga_task *task, const ga_layout *layout) {
    return task->reducer == GA_REDUCE_ORDERED ||
           (!layout->reduces_fastest && layout->kept_size * layout->reduced_size >= GA_SMALL_SIZE);
}

// reduce.c
// The last step of a reduction's plan, which changes how it loads but not its order.
void ga_choose_loads(const ga_task *task, ga_plan *plan);

// short_rows.c
// Makes a chunk of each whole row, and sets each operand's access.
void ga_set_row_chunks(const ga_task *task, ga_plan *plan);

// One for each kind of kernel.
void ga_plan_map(const ga_task *task, ga_plan *plan);
// False, with the plan as it was, if no input is transposed or the tiles would be too empty.
bool ga_plan_tiles(const ga_task *task, ga_plan *plan);
void ga_plan_reduce(const ga_task *task, ga_plan *plan);
void ga_plan_short_rows(const ga_task *task, ga_plan *plan);
void ga_plan_columns(const ga_task *task, ga_plan *plan);
void ga_plan_scan(const ga_task *task, ga_plan *plan);
void ga_plan_select(const ga_task *task, ga_plan *plan);
void ga_plan_scatter(const ga_task *task, ga_plan *plan);
void ga_plan_fold(const ga_task *task, ga_plan *plan);

#endif
