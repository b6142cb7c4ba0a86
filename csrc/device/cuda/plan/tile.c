// Plans for elementwise work with transposed inputs. See kernels/cuda/skeletons/tile.cuh.
#include "device/cuda/plan/planning.h"

enum {
    FEWEST_COLUMNS = 16,
    SMALL_SIDE = 32,
    LARGE_SIDE = 64,
    MOST_ROWS = 128,
    SHARED_BYTES = 40 << 10,
    MOST_JOINED = 3,
    SECTOR_BYTES = 32,
};

// The axes, fastest first, that together count a tile's rows or its columns.
typedef struct {
    int count, axes[MOST_JOINED];
    int64_t length;
} side;

// The outer axis along which input k is packed, if it is spread out along the last; else -1.
static int transposed_axis(const ga_task *task, const ga_plan *plan, int k) {
    const ga_layout *layout = &plan->layout;
    const int size = ga_operand_size(task, k), last = layout->ndim - 1;
    if (ga_is_counted(task, k) || llabs(layout->axes[last].strides[k]) <= size) return -1;
    for (int axis = 0; axis < last; axis++)
        if (llabs(layout->axes[axis].strides[k]) == size)
            return ga_operand_is_aligned(plan, k, size, -1) ? axis : -1;
    return -1;
}

// Adds the axis along which operand k goes on, if the side would leave its tiles part empty.
static void extend(side *s, const ga_layout *layout, int k, uint64_t *taken) {
    if (s->length % LARGE_SIDE == 0 || s->length >= (int64_t)16 * LARGE_SIDE) return;
    const ga_axis *slowest = &layout->axes[s->axes[s->count - 1]];
    for (int axis = 0; axis < layout->ndim; axis++) {
        if (*taken & ga_axis_bit(axis) ||
            layout->axes[axis].strides[k] != slowest->strides[k] * slowest->length)
            continue;
        *taken |= ga_axis_bit(axis);
        s->axes[s->count++] = axis;
        s->length *= layout->axes[axis].length;
        return;
    }
}

// The untaken axes come first, then the rows' and the columns'.
static void order_axes(ga_plan *plan, uint64_t taken, const side *rows, const side *columns) {
    ga_layout *layout = &plan->layout;
    ga_axis moved[2 * MOST_JOINED];
    int count = 0, others = 0;
    for (int i = rows->count; i-- > 0;) moved[count++] = layout->axes[rows->axes[i]];
    for (int i = columns->count; i-- > 0;) moved[count++] = layout->axes[columns->axes[i]];
    for (int axis = 0; axis < layout->ndim; axis++)
        if (!(taken & ga_axis_bit(axis))) layout->axes[others++] = layout->axes[axis];
    memcpy(&layout->axes[others], moved, count * sizeof(ga_axis));
    plan->kernel.kept_ndim = others;
    plan->kernel.chunk_axis = others + rows->count;
}

// Stages the inputs that are packed along `cross`, as far as they fit. Gives an element's bytes.
static int stage_inputs(const ga_task *task, ga_plan *plan, int cross) {
    // A tile of two rows is padded the most.
    const int padded_size = SMALL_SIDE * SMALL_SIDE * 3 / 2;
    int bytes = 0;
    for (int k = 0; k < task->input_count; k++) {
        const int size = ga_operand_size(task, k);
        if (transposed_axis(task, plan, k) != cross || (bytes + size) * padded_size > SHARED_BYTES)
            continue;
        plan->kernel.access[k] = GA_STAGED;
        bytes += size;
    }
    return bytes;
}

static int rounded_up(int64_t length, int most) {
    return 1 << ga_log2_ceiling(ga_min(length, most));
}

bool ga_plan_tiles(const ga_task *task, ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    const ga_layout *layout = &plan->layout;
    int last = layout->ndim - 1, cross = -1, leader = 0;
    while (leader < task->input_count && (cross = transposed_axis(task, plan, leader)) < 0)
        leader++;
    if (cross < 0) return false;
    side down = {1, {cross}, layout->axes[cross].length};
    side across = {1, {last}, layout->axes[last].length};
    uint64_t taken = ga_axis_bit(cross) | ga_axis_bit(last);
    for (int i = 1; i < MOST_JOINED; i++) {
        // The shorter side chooses first, once there are columns enough.
        const bool rows_first = across.length >= FEWEST_COLUMNS && down.length < across.length;
        if (rows_first) extend(&down, layout, leader, &taken);
        extend(&across, layout, task->input_count, &taken);
        if (!rows_first) extend(&down, layout, leader, &taken);
    }
    if (across.length < FEWEST_COLUMNS || across.length * down.length < GA_THREADS) return false;

    ga_set_chunks(task, plan, 1, 1);
    const int bytes = stage_inputs(task, plan, cross);
    const bool light = bytes <= 4 && task->input_count <= 3 && ga_copies_allowed(task) >= 16;
    int tall = light ? LARGE_SIDE : SMALL_SIDE, size = tall * tall;
    // Writes that straddle sectors cost the most, so a tile then has fewer and longer ones.
    const bool ragged =
        across.length >= (int64_t)4 * LARGE_SIDE &&
        across.length * ga_operand_size(task, task->input_count) % SECTOR_BYTES != 0;
    if (light && bytes <= 2 && (ragged || down.length <= SMALL_SIDE)) size *= 2;
    if (light && ragged) tall = bytes <= 2 ? SMALL_SIDE : SMALL_SIDE / 2;
    // A tile across a short side is narrow and long.
    const int columns = rounded_up(across.length, size / rounded_up(down.length, tall));
    const int rows = rounded_up(down.length, (int)ga_min(size / columns, MOST_ROWS));
    order_axes(plan, taken, &down, &across);
    kernel->kind = GA_KERNEL_TILE;
    kernel->rows = rows;
    kernel->unroll = rows * columns / GA_THREADS;
    ga_count_chunks(plan);
    plan->header.cross_length = down.length;
    plan->header.length = across.length;
    // The two tiles that share a sector should run at about the same time.
    plan->header.rows_first = down.length < across.length / 2;
    plan->grid[0] = plan->header.kept_chunks;
    plan->grid[0] *= plan->extents[kernel->kept_ndim] = ga_ceil_divide(down.length, rows);
    plan->grid[0] *= plan->extents[kernel->chunk_axis] = ga_ceil_divide(across.length, columns);
    return true;
}
