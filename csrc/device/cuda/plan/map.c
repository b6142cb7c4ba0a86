// Plans for elementwise work.
#include "device/cuda/plan/planning.h"

// What a thread hands to its warp through shared memory.
enum { MOST_INTERLEAVED_BYTES = 64 };
enum { BAND_ROWS = GA_THREADS / GA_WARP, STENCIL_REACH_BYTES = 64 };

static bool stores_vectors(const ga_task *task, const ga_plan *plan) {
    for (int k = task->input_count; k < task->input_count + task->output_count; k++)
        if (plan->kernel.access[k] != GA_VECTOR) return false;
    return true;
}

// A vector store makes each of a warp's fetches span four cache lines. With this many fetches, and
// no load that would gain from vectors, that outweighs what the store saves.
static bool is_bound_by_fetches(const ga_task *task) {
    enum { MANY_FETCHES = 4 };
    int fetches = 0;
    for (int i = 0; i < task->program.length; i++) {
        if (task->program.code[i].op == GA_OP_LOAD) return false;
        fetches += task->program.code[i].op == GA_OP_FETCH;
    }
    return fetches >= MANY_FETCHES && ga_largest_item(task) == 4;
}

static void choose_chunks(const ga_task *task, ga_plan *plan) {
    const int limit = (int)ga_max(ga_copies_allowed(task), 4), width = ga_vector_width(task, limit);
    const int64_t length = ga_chunk_axis_length(plan);
    const bool long_rows = length >= GA_LONG_ROW;
    if (width == 1 && !long_rows) {
        ga_set_chunks(task, plan, 1, 1);
        return;
    }
    if (width > 1 && (long_rows ? !is_bound_by_fetches(task) : length % width == 0) &&
        ga_set_chunks(task, plan, width, 1))
        return;
    if (!long_rows) {
        ga_join_axes(plan);
        ga_set_mixed_chunks(task, plan, limit);
        if (stores_vectors(task, plan)) return;
    }
    const bool wider = width > 4 && ga_chunk_axis_length(plan) >= (int64_t)4 * GA_LONG_ROW;
    ga_set_chunks(task, plan, wider ? GA_WIDEST_PIECEMEAL : 4, GA_WARP);
}

// The bytes of a row, if the outputs are the columns of one packed and aligned matrix. Else 0.
static int interleaved_row_bytes(const ga_task *task, const ga_plan *plan) {
    const ga_layout *layout = &plan->layout;
    const int first = task->input_count, size = ga_operand_size(task, first);
    const int row_bytes = task->output_count * size;
    if (task->output_count < 2 || layout->ndim > 1 || row_bytes > MOST_INTERLEAVED_BYTES ||
        (int64_t)layout->data[first] % GA_VECTOR_BYTES != 0)
        return 0;
    for (int k = first; k < first + task->output_count; k++)
        if (task->operands[k]->dtype != task->operands[first]->dtype ||
            layout->data[k] != layout->data[first] + (int64_t)(k - first) * size ||
            layout->axes[0].strides[k] != row_bytes)
            return 0;
    return row_bytes;
}

// Chunks are as wide as the inputs' vectors allow.
static bool interleave(const ga_task *task, ga_plan *plan) {
    const int row_bytes = interleaved_row_bytes(task, plan);
    if (row_bytes == 0) return false;
    const int limit = (int)ga_min(MOST_INTERLEAVED_BYTES / row_bytes, ga_copies_allowed(task));
    ga_set_chunks(task, plan, ga_vector_width(task, limit), 1);
    for (int k = 0; k < task->input_count; k++)
        if (plan->kernel.access[k] == GA_STRIDED || plan->kernel.access[k] == GA_PACKED)
            ga_set_chunks(task, plan, 1, 1);
    memset(plan->kernel.access + task->input_count, GA_INTERLEAVED, task->output_count);
    return true;
}

// Whether an input has one value for each row.
static bool reads_a_column(const ga_task *task, const ga_plan *plan) {
    const ga_axis *row = &plan->layout.axes[plan->kernel.chunk_axis];
    for (int k = 0; k < task->input_count; k++)
        if (!ga_is_counted(task, k) && row->strides[k] == 0 && row[-1].strides[k] != 0) return true;
    return false;
}

// A vector that runs across the ends of short rows loads a column once for each element. Only
// an aligned one, though, lets neighbours share the work of a draw.
static bool take_whole_rows(const ga_task *task, ga_plan *plan) {
    const int output = task->input_count, size = ga_operand_size(task, output);
    const int64_t length = ga_chunk_axis_length(plan);
    if (task->output_count > 1 || plan->layout.ndim < 2 || size < 4 ||
        length * size > MOST_INTERLEAVED_BYTES || length * size % GA_VECTOR_BYTES == 0 ||
        length > ga_elements_at_once(task) || !reads_a_column(task, plan) ||
        ga_has_op_flagged(&task->program, GA_SHARES))
        return false;
    ga_set_row_chunks(task, plan);
    if (plan->kernel.access[output] != GA_ABUTTING) return false;
    plan->kernel.access[output] = GA_INTERLEAVED;
    return true;
}

// Whether two inputs lie about a row apart, as a stencil's do.
static bool reads_neighbouring_rows(const ga_task *task, const ga_plan *plan) {
    const ga_layout *layout = &plan->layout;
    const ga_axis *down = &layout->axes[plan->kernel.chunk_axis - 1];
    for (int j = 0; j < task->input_count; j++)
        for (int k = 0; k < task->input_count; k++) {
            const int64_t apart = (int64_t)layout->data[k] - (int64_t)layout->data[j];
            if (!ga_is_counted(task, k) && llabs(down->strides[k]) > STENCIL_REACH_BYTES &&
                llabs(apart - down->strides[k]) <= STENCIL_REACH_BYTES)
                return true;
        }
    return false;
}

// See first_chunk in kernels/cuda/skeletons/map.cuh.
static void take_bands_of_rows(const ga_task *task, ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    if (kernel->ndim < 2 || kernel->step != GA_WARP || kernel->unroll > 1) return;
    const int64_t across = plan->extents[kernel->chunk_axis],
                  rows = plan->header.kept_chunks / across;
    if (rows < (int64_t)4 * BAND_ROWS || !reads_neighbouring_rows(task, plan)) return;
    kernel->rows = BAND_ROWS;
    plan->grid[0] = ga_ceil_divide(rows, BAND_ROWS) * (across / GA_WARP);
}

void ga_plan_map(const ga_task *task, ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    kernel->chunk_axis = kernel->ndim - 1;
    // A loop's work differs between elements, and small blocks share that out best.
    if (plan->layout.kept_size < GA_SMALL_SIZE || ga_has_loop(&task->program)) {
        ga_set_chunks(task, plan, 1, 1);
    } else {
        int most_chunks = 4;
        if (task->nested) ga_set_chunks(task, plan, 1, 1);
        else if (ga_plan_tiles(task, plan)) return;
        else if (take_whole_rows(task, plan)) most_chunks = 2;
        else if (!interleave(task, plan)) choose_chunks(task, plan);
        kernel->unroll =
            ga_choose_unroll(task, plan, GA_BYTES_IN_FLIGHT, kernel->width > 4 ? 2 : most_chunks);
    }
    ga_count_chunks(plan);
    plan->grid[0] = ga_ceil_divide(plan->header.kept_chunks, (int64_t)GA_THREADS * kernel->unroll);
    take_bands_of_rows(task, plan);
}
