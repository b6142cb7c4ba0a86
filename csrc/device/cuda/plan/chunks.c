// Shapes the chunks that threads take, and chooses how each operand is reached.
#include "device/cuda/plan/planning.h"

// Caps a program's weight times its copies in a kernel, for compile time and registers.
enum { UNROLLED_WEIGHT = 512 };
// What a thread may hold of its inputs at once.
enum { MOST_LOADED_BYTES = 160 };

bool ga_operand_is_aligned(const ga_plan *plan, int k, int bytes, int except) {
    const ga_layout *layout = &plan->layout;
    const bool uneven = (plan->kernel.irregular | plan->kernel.split_operands) >> k & 1;
    const int ndim = uneven ? layout->ndim : plan->kernel.ndim;
    int64_t bits = (int64_t)layout->data[k];
    for (int axis = 0; axis < ndim; axis++)
        if (axis != except) bits |= layout->axes[axis].strides[k];
    return (bits & (bytes - 1)) == 0;
}

bool ga_needs_wide_index(const ga_layout *layout) {
    // Half the range, since chunk numbers run past the end by up to a whole grid.
    if (layout->kept_size * layout->reduced_size > INT32_MAX / 2) return true;
    for (int k = 0; k < layout->operand_count; k++) {
        int64_t reach = 0;
        for (int axis = 0; axis < layout->ndim; axis++)
            reach += (layout->axes[axis].length - 1) * llabs(layout->axes[axis].strides[k]);
        if (reach > INT32_MAX) return true;
    }
    return false;
}

// Only a map and a scan write a result for each index.
static int chunked_operands(const ga_task *task) {
    const bool all = task->skeleton == GA_SKELETON_MAP || task->skeleton == GA_SKELETON_SCAN;
    return task->input_count + (all ? task->output_count : 0);
}

int ga_largest_item(const ga_task *task) {
    int largest = 1;
    for (int k = 0; k < chunked_operands(task); k++) {
        const bool packed = ga_nested_stride(task, k) == ga_operand_size(task, k);
        if (!ga_is_counted(task, k))
            largest = (int)ga_max(largest,
                                  packed ? ga_bytes_per_index(task, k) : ga_operand_size(task, k));
    }
    return largest;
}

int ga_vector_width(const ga_task *task, int limit) {
    int width = GA_VECTOR_BYTES / ga_largest_item(task);
    while (width > 1 && width > limit) width /= 2;
    return width;
}

static bool neighbours_share_work(const ga_program *program, int k) {
    for (int i = 0; i < program->length; i++) {
        if (!(ga_ops[program->code[i].op].flags & GA_SHARES)) continue;
        const ga_instruction *position = &program->code[program->code[i].args[1]];
        if (position->op == GA_OP_POSITION && position->args[0] == k) return true;
    }
    return false;
}

// Whether the operand may jump in the middle of a chunk.
static bool jumps_within_chunks(const ga_plan *plan, int k) {
    const ga_kernel_class *kernel = &plan->kernel;
    for (int n = 0; kernel->split_operands >> k & 1 && n < ga_split_count(kernel); n++) {
        const ga_axis *split = &plan->layout.axes[kernel->ndim + n];
        if (ga_split_axis(kernel, n) == kernel->chunk_axis && split->strides[k] != 0 &&
            split->length % ((int64_t)kernel->width * kernel->step) != 0)
            return true;
    }
    return kernel->irregular >> k & 1;
}

static ga_access counted_access(const ga_task *task, const ga_plan *plan, int k) {
    const ga_kernel_class *kernel = &plan->kernel;
    if (kernel->width == 1 || jumps_within_chunks(plan, k)) return GA_COUNTED;
    const int64_t stride = plan->layout.axes[kernel->chunk_axis].strides[k];
    if (stride == 0 && !ga_is_nested(task, k)) return GA_COUNTED_UNIFORM;
    const bool numbered = kernel->step == 1 && stride == 1 &&
                          ga_operand_is_aligned(plan, k, kernel->width, kernel->chunk_axis);
    return numbered && neighbours_share_work(&task->program, k) ? GA_NUMBERED : GA_COUNTED;
}

static bool nested_rows_abut(const ga_task *task, const ga_plan *plan, int k) {
    const ga_kernel_class *kernel = &plan->kernel;
    const int row_bytes = ga_bytes_per_index(task, k);
    return kernel->width > 1 && kernel->step == 1 && !jumps_within_chunks(plan, k) &&
           plan->layout.axes[kernel->chunk_axis].strides[k] == row_bytes &&
           kernel->width * row_bytes % GA_VECTOR_BYTES == 0 &&
           ga_operand_is_aligned(plan, k, GA_VECTOR_BYTES, kernel->chunk_axis);
}

// Along the nested reduction's axis.
static ga_access nested_access(const ga_task *task, const ga_plan *plan, int k) {
    const int size = ga_operand_size(task, k), piece = GA_NESTED_PIECE(ga_bytes_per_index(task, k));
    const int64_t stride = ga_nested_stride(task, k);
    if (stride % size != 0) return GA_UNALIGNED;
    if (stride != size) return GA_STRIDED;
    if (nested_rows_abut(task, plan, k)) return GA_ABUTTING;
    return piece > size && ga_operand_is_aligned(plan, k, piece, -1) ? GA_VECTOR : GA_PACKED;
}

ga_access ga_access_for(const ga_task *task, const ga_plan *plan, int k) {
    const ga_kernel_class *kernel = &plan->kernel;
    const int size = ga_operand_size(task, k), bytes = size * kernel->width;
    const int64_t stride = plan->layout.axes[kernel->chunk_axis].strides[k];
    if (ga_is_counted(task, k)) return counted_access(task, plan, k);
    if (!ga_operand_is_aligned(plan, k, size, -1)) return GA_UNALIGNED;
    if (ga_is_nested(task, k)) return nested_access(task, plan, k);
    if (kernel->width == 1 || jumps_within_chunks(plan, k)) return GA_STRIDED;
    if (stride == 0 && k < task->input_count) return GA_UNIFORM;
    if (stride != size) return GA_STRIDED;
    if (kernel->step > 1 || bytes > GA_VECTOR_BYTES) return GA_PACKED;
    if (ga_operand_is_aligned(plan, k, bytes, kernel->chunk_axis)) return GA_VECTOR;
    return k < task->input_count && size < 4 && bytes >= 4 ? GA_SHIFTED : GA_PACKED;
}

// The fastest joined axes that are together shorter than a chunk.
static int count_short_axes(const ga_plan *plan) {
    const ga_kernel_class *kernel = &plan->kernel;
    const ga_axis *axis = &plan->layout.axes[plan->layout.ndim - 1];
    const int span = (kernel->width - 1) * kernel->step;
    int count = 0;
    for (int64_t size = 1; count < kernel->joined - 1 && (size *= axis[-count].length) < span;)
        count++;
    return kernel->irregular ? count : 0;
}

bool ga_set_chunks(const ga_task *task, ga_plan *plan, int width, int step) {
    plan->kernel.width = width;
    plan->kernel.step = step;
    plan->kernel.short_axes = count_short_axes(plan);
    bool all_at_once = true;
    for (int k = 0; k < chunked_operands(task); k++) {
        const ga_access access = ga_access_for(task, plan, k);
        plan->kernel.access[k] = access;
        all_at_once &= access == GA_VECTOR || access == GA_SHIFTED || access == GA_UNIFORM ||
                       ga_is_counted(task, k);
    }
    return all_at_once;
}

bool ga_vectorise(const ga_task *task, ga_plan *plan, int limit) {
    for (int width = ga_vector_width(task, limit); width > 1; width /= 2)
        if (width <= ga_chunk_axis_length(plan) && ga_set_chunks(task, plan, width, 1)) return true;
    return false;
}

void ga_join_axes(ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    ga_layout *layout = &plan->layout;
    // Only the last axis matters if it is the one that has a length.
    const bool several = layout->kept_size * layout->reduced_size > ga_chunk_axis_length(plan);
    ga_axis whole = layout->axes[layout->ndim - 1];
    for (int axis = layout->ndim - 2; axis >= 0; axis--) {
        for (int k = 0; k < layout->operand_count && layout->axes[axis].length > 1; k++)
            if (layout->axes[axis].strides[k] != whole.strides[k] * whole.length)
                kernel->irregular |= (uint64_t)1 << k;
        whole.length *= layout->axes[axis].length;
    }
    for (int k = 0; k < layout->operand_count; k++)
        if (kernel->irregular >> k & 1) whole.strides[k] = 0;
    // The side that has no axes of its own has one of length 1, which is not needed now.
    const int first = layout->kept_size == 1;
    kernel->joined = several ? layout->ndim - first : 0;
    memmove(&layout->axes[1], &layout->axes[first], kernel->joined * sizeof(ga_axis));
    layout->axes[0] = whole;
    layout->ndim = 1 + kernel->joined;
    kernel->ndim = 1;
    kernel->kept_ndim = kernel->kind == GA_KERNEL_MAP;
    kernel->chunk_axis = 0;
}

void ga_set_mixed_chunks(const ga_task *task, ga_plan *plan, int limit) {
    const int width = ga_vector_width(task, limit);
    if (!ga_set_chunks(task, plan, width, 1) && width > GA_WIDEST_PIECEMEAL)
        ga_set_chunks(task, plan, GA_WIDEST_PIECEMEAL, 1);
}

int ga_copies_allowed(const ga_task *task) {
    return (int)ga_max(UNROLLED_WEIGHT / ga_max(ga_program_weight(&task->program), 1), 1);
}

bool ga_operand_streams(const ga_task *task, const ga_plan *plan, int k) {
    for (int axis = plan->kernel.joined > 0; axis < plan->layout.ndim; axis++)
        if (plan->layout.axes[axis].strides[k] == 0 && plan->layout.axes[axis].length > 1)
            return false;
    return !ga_is_counted(task, k);
}

int ga_elements_at_once(const ga_task *task) {
    int loaded_bytes = 0;
    for (int k = 0; k < task->input_count; k++)
        if (!ga_is_counted(task, k)) loaded_bytes += ga_bytes_per_index(task, k);
    return (int)ga_min(ga_copies_allowed(task), MOST_LOADED_BYTES / ga_max(loaded_bytes, 1));
}

int ga_chunks_at_once(const ga_task *task, const ga_plan *plan) {
    return (int)ga_max(ga_elements_at_once(task) / plan->kernel.width, 1);
}

int ga_choose_unroll(const ga_task *task, const ga_plan *plan, int bytes, int most) {
    int chunk_bytes = 0, unroll = 1;
    for (int k = 0; k < task->input_count; k++)
        if (ga_operand_streams(task, plan, k))
            chunk_bytes += plan->kernel.width * ga_bytes_per_index(task, k);
    most = (int)ga_min(most, ga_chunks_at_once(task, plan));
    while (unroll * 2 <= most && unroll * chunk_bytes < bytes) unroll *= 2;
    return unroll;
}

void ga_count_chunks(ga_plan *plan) {
    const ga_kernel_class *kernel = &plan->kernel;
    ga_launch_header *header = &plan->header;
    header->length = plan->layout.axes[kernel->chunk_axis].length;
    header->kept_chunks = header->reduced_chunks = 1;
    for (int axis = 0; axis < kernel->ndim; axis++) {
        int64_t extent = plan->layout.axes[axis].length;
        if (axis == kernel->chunk_axis && kernel->width > 1)
            extent = ga_ceil_divide(extent, (int64_t)kernel->width * kernel->step) * kernel->step;
        plan->extents[axis] = extent;
        *(axis < kernel->kept_ndim ? &header->kept_chunks : &header->reduced_chunks) *= extent;
    }
    for (int axis = kernel->ndim; axis < plan->layout.ndim; axis++)
        plan->extents[axis] = plan->layout.axes[axis].length;
}
