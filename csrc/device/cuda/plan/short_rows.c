// Plans for stages over short rows, of which a thread takes a few.
#include "device/cuda/plan/planning.h"
#include "device/stages.h"

enum {
    // What a thread may pass through shared memory, over all outputs.
    EXCHANGED_BYTES = 160,
    MOST_ROWS = 4,
};

// Whether the operand's rows lie end to end in the order of the walk, from a vector's boundary.
static bool rows_abut(const ga_plan *plan, int k, int row_bytes) {
    int64_t stride = row_bytes;
    for (int axis = plan->kernel.chunk_axis - 1; axis >= 0; axis--) {
        if (plan->layout.axes[axis].strides[k] != stride) return false;
        stride *= plan->layout.axes[axis].length;
    }
    return (int64_t)plan->layout.data[k] % GA_VECTOR_BYTES == 0;
}

// *room is what is left of EXCHANGED_BYTES.
static ga_access access_along_rows(const ga_task *task, const ga_plan *plan, int k, int *room) {
    const int along = plan->kernel.chunk_axis, size = ga_operand_size(task, k);
    const int bytes = size * plan->kernel.width, piece = GA_NESTED_PIECE(bytes);
    const int64_t stride = plan->layout.axes[along].strides[k];
    const bool is_input = k < task->input_count;
    if (ga_is_counted(task, k)) return stride == 0 ? GA_COUNTED_UNIFORM : GA_COUNTED;
    if (!ga_operand_is_aligned(plan, k, size, -1)) return GA_UNALIGNED;
    if (stride != size) return stride == 0 && is_input ? GA_UNIFORM : GA_STRIDED;
    const bool has_pieces = ga_operand_is_aligned(plan, k, piece, along);
    if (has_pieces && piece == bytes) return GA_VECTOR;
    if (is_input) return has_pieces ? GA_IN_PIECES : GA_PACKED;
    if (bytes > *room || !rows_abut(plan, k, bytes)) return GA_STRIDED;
    *room -= bytes;
    return GA_ABUTTING;
}

void ga_set_row_chunks(const ga_task *task, ga_plan *plan) {
    plan->kernel.width = ga_chunk_axis_length(plan);
    plan->kernel.step = 1;
    for (int k = 0, room = EXCHANGED_BYTES; k < plan->layout.operand_count; k++)
        plan->kernel.access[k] = access_along_rows(task, plan, k, &room);
}

void ga_plan_short_rows(const ga_task *task, ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    kernel->kind = GA_KERNEL_SHORT_ROWS;
    kernel->rounds_to_half = false;
    kernel->chunk_axis = kernel->ndim - 1;
    kernel->per_row = ga_per_row_operands(task);
    ga_set_row_chunks(task, plan);
    kernel->rows = ga_choose_unroll(task, plan, GA_BYTES_IN_FLIGHT, MOST_ROWS);
    ga_count_chunks(plan);
    plan->grid[0] = ga_ceil_divide(plan->header.kept_chunks, (int64_t)GA_THREADS * kernel->rows);
}
