// Describes a task's operands and its skeleton to the interpreter, and chooses the grid.
#include "device/cuda/interpreter/image.h"

#include "device/cuda/interpreter/steps.h"
#include "device/cuda/plan/parameter.h"

enum {
    LONGEST_RUN = 4,
    // What the driver keeps of a multiprocessor's shared memory, for each block.
    RESERVED_SHARED_BYTES = 1024,
    GRID_SCAN_BYTES = 2 * (GA_THREADS / GA_WARP) * GA_LARGEST_SCAN_STATE,
};

_Static_assert(sizeof(ga_interpreter_header) +
                       (GA_MAX_DIMS + 2) * (sizeof(ga_divisor) + sizeof(ga_planned_axis)) +
                       GA_MAX_OPERANDS *
                           (sizeof(ga_interpreted_operand) + GA_MAX_DIMS * sizeof(int64_t)) +
                       GA_MAX_SCALARS * sizeof(int64_t[GA_ELEMENTS]) + GA_MAX_STEP_BYTES + 256 <=
                   GA_MAX_IMAGE_BYTES,
               "any task fits an image");

// The axes of a layout that are longer than 1, the fastest first. There is at least one.
typedef struct {
    int count;
    const ga_axis *axes[GA_MAX_DIMS + 2];
} axis_list;

static void list_axes(const ga_layout *layout, axis_list *list) {
    list->count = 0;
    list->axes[0] = layout->axes;
    for (int axis = layout->ndim - 1; axis >= 0; axis--)
        if (layout->axes[axis].length > 1) list->axes[list->count++] = &layout->axes[axis];
    list->count = (int)ga_max(list->count, 1);
}

static void encode_operands(const ga_task *task, const ga_layout *layout, const axis_list *list,
                            ga_image *image) {
    ga_interpreter_header *header = &image->header;
    ga_divisor *divisors = ga_image_at(image, GA_DIVISORS);
    for (int i = 0; i < list->count - 1; i++)
        divisors[i] = ga_divisor_for(list->axes[i]->length, header->wide_index);
    header->operands =
        ga_image_extend(image, layout->operand_count * sizeof(ga_interpreted_operand));
    ga_interpreted_operand *operand = ga_image_at(image, header->operands);
    for (int k = 0; k < layout->operand_count; k++, operand++) {
        *operand = (ga_interpreted_operand){layout->data[k],
                                            list->axes[0]->strides[k],
                                            ga_nested_stride(task, k),
                                            image->size,
                                            .itemsize = ga_itemsize(task->operands[k]->dtype),
                                            .counted = task->positions >> k & 1};
        int64_t *jumps = ga_image_at(image, operand->jumps);
        int64_t bits = (int64_t)operand->data | operand->stride | operand->nested_stride;
        for (int i = 0; i < list->count - 1; i++) {
            const ga_axis *faster = list->axes[i], *slower = list->axes[i + 1];
            jumps[i] = slower->strides[k] - faster->strides[k] * faster->length;
            bits |= jumps[i];
            if (jumps[i] != 0) operand->depth = i + 1;
        }
        ga_image_extend(image, operand->depth * sizeof *jumps);
        operand->unaligned = !operand->counted && bits % operand->itemsize != 0;
    }
}

static ga_dtype widest_of_its_kind(ga_dtype dtype) {
    if (ga_dtype_in(dtype, GA_COMPLEXES)) return GA_C128;
    return ga_dtype_in(dtype, GA_FLOATS) ? GA_F64 : dtype == GA_U64 ? GA_U64 : GA_I64;
}

static ga_state_kind state_kind(const ga_task *task, const ga_kernel_class *kernel) {
    if (kernel->scaled) return GA_STATE_PRODUCT;
    if (task->skeleton == GA_SKELETON_SCAN) return GA_STATE_COMBINED;
    switch (task->reducer) {
    case GA_REDUCE_ORDERED: return GA_STATE_IN_ORDER;
    case GA_REDUCE_ARGMAX: return GA_STATE_ARGMAX;
    case GA_REDUCE_ARGMIN: return GA_STATE_ARGMIN;
    case GA_REDUCE_VARIANCE: return kernel->narrow ? GA_STATE_MOMENTS : GA_STATE_VARIANCE;
    default: return GA_STATE_COMBINED;
    }
}

// The state that has typed code, and stands for the header's. Otherwise the header's own.
static ga_state_kind typed_state(const ga_interpreter_header *header) {
    const ga_state_kind state = header->state;
    const bool reduces = header->kind == GA_KERNEL_REDUCE, adds = header->combine == GA_OP_add;
    if (state == GA_STATE_ARGMAX && header->dtype == GA_F64) return GA_STATE_ARGMAX_F64;
    if (state == GA_STATE_ARGMIN && header->dtype == GA_F64) return GA_STATE_ARGMIN_F64;
    if (state != GA_STATE_COMBINED || !(reduces || adds)) return state;
#define TYPED_STATE(name, value, type, op)                                                         \
    if (header->combine == GA_OP_##op && header->dtype == (value)) return GA_STATE_##name;
    GA_TYPED_REDUCTIONS(TYPED_STATE)
    return adds && header->dtype == GA_U64 ? GA_STATE_SUM_I64 : state;
}

// What reductions and scans take over from the plan that fixes their order.
static void follow_order(const ga_task *task, const ga_plan *plan, const ga_plan *order,
                         ga_image *image) {
    ga_interpreter_header *header = &image->header;
    header->launch = order->header;
    header->launch.reduced_size = order->layout.reduced_size;
    header->kind = order->kernel.kind;
    header->width = order->kernel.width;
    header->unroll = order->kernel.unroll;
    header->shared = order->kernel.shared;
    header->restarts = order->kernel.restarts;
    header->transposed = order->kernel.transposed;
    header->radix = order->kernel.radix;
    header->state = state_kind(task, &plan->kernel);
    const ga_block_shape *block = &order->header.block;
    const int64_t columns = header->shared ? block->near_columns * block->far_columns : GA_THREADS;
    image->grid[0] = header->kind == GA_KERNEL_SCAN ? order->grid[0]
                                                    : ga_ceil_divide(header->kept_size, columns);
    image->grid[1] = order->grid[1];
}

// Gives the most consecutive elements that a thread is sure to take.
static int describe_reduction(const ga_task *task, const ga_plan *order, ga_image *image) {
    ga_interpreter_header *header = &image->header;
    const ga_kernel_class *kernel = &order->kernel;
    const ga_dtype value = header->dtype;
    if (ga_finds_position(task->reducer)) header->dtype = widest_of_its_kind(value);
    const ga_scalar start = ga_cast_scalar(task->start, value, header->dtype);
    memcpy(header->launch.start, &start, sizeof start);
    header->total_dtype = ga_total_dtype(task);
    header->quotient_dtype = kernel->quotient_dtype;
    header->seeded = kernel->seeded;
    header->divides = kernel->divides;
    header->planned_ndim = kernel->ndim - kernel->kept_ndim;
    header->walk_axis = (int8_t)(kernel->walk_axis - kernel->kept_ndim);
    header->chunk_axis = (int8_t)ga_max(kernel->chunk_axis - kernel->kept_ndim, -1);
    header->planned_axes = ga_image_extend(image, header->planned_ndim * sizeof(ga_planned_axis));
    ga_planned_axis *planned = ga_image_at(image, header->planned_axes);
    for (int axis = kernel->kept_ndim; axis < kernel->ndim; axis++)
        *planned++ = (ga_planned_axis){order->layout.axes[axis].length, order->extents[axis]};
    return header->walk_axis == header->chunk_axis && task->reducer != GA_REDUCE_ORDERED
               ? kernel->width
               : 1;
}

// Lays out the task, and gives the most consecutive elements that a thread is sure to take.
static int describe_skeleton(const ga_task *task, const ga_plan *plan, ga_layout *layout,
                             ga_image *image) {
    ga_interpreter_header *header = &image->header;
    const bool merges = task->skeleton == GA_SKELETON_REDUCE || task->skeleton == GA_SKELETON_SCAN;
    ga_plan order;
    if (merges) ga_plan_order(task, plan->multiprocessors, &order, layout);
    else ga_lay_out(task, layout);
    header->kept_size = layout->kept_size;
    header->size = layout->kept_size * layout->reduced_size;
    if (merges) follow_order(task, plan, &order, image);
    if (merges && header->kind == GA_KERNEL_REDUCE) return describe_reduction(task, &order, image);
    switch (header->kind) {
    case GA_KERNEL_SCAN:
        image->look_back_bytes = ga_look_back_bytes(image->grid[0], GA_WARP, GA_LARGEST_SCAN_STATE);
        return header->width * header->unroll;
    case GA_KERNEL_SCAN_COLUMNS:
        image->look_back_bytes =
            ga_look_back_bytes(image->grid[1], GA_SEGMENT_GROUP, GA_LARGEST_SCAN_STATE) *
            image->grid[0] * header->launch.block.near_columns;
        return 1;
    case GA_KERNEL_SELECT:
        header->launch.capacity = task->capacity;
        image->grid[0] = ga_ceil_divide(header->size, (int64_t)GA_THREADS * GA_ELEMENTS);
        image->look_back_bytes = ga_look_back_bytes(image->grid[0], GA_WARP, sizeof(int64_t));
        return GA_ELEMENTS;
    case GA_KERNEL_FOLD: image->grid[0] = ga_ceil_divide(header->size, GA_THREADS); return 1;
    // A small space is spread over as many threads as it can be.
    default: return header->size > (int64_t)plan->multiprocessors * GA_THREADS ? GA_ELEMENTS : 1;
    }
}

// The shared memory through which threads exchange their states.
static unsigned exchange_bytes(ga_kernel_kind kind) {
    switch (kind) {
    case GA_KERNEL_REDUCE: return GA_THREADS * GA_LARGEST_STATE;
    case GA_KERNEL_SCAN_COLUMNS: return 2 * GA_THREADS * GA_LARGEST_SCAN_STATE;
    case GA_KERNEL_SCAN:
    case GA_KERNEL_SELECT: return GRID_SCAN_BYTES;
    default: return 0;
    }
}

// After the image come the exchange and the frames. A reduction is done with its frames by the time
// that it exchanges states.
static void lay_out_shared_memory(ga_image *image, unsigned frame_bytes) {
    ga_interpreter_header *header = &image->header;
    const unsigned exchange_end = image->size + exchange_bytes(header->kind);
    header->exchange = image->size;
    header->frames = header->kind == GA_KERNEL_REDUCE ? header->exchange : exchange_end;
    header->frame_bytes = frame_bytes | 16;
    image->shared_bytes = ga_max(header->frames + GA_THREADS * header->frame_bytes, exchange_end);
}

static ga_interpreter_kernel kernel_for(const ga_interpreter_header *header) {
    if (header->wide_index) return GA_INTERPRET_ANY;
    if (header->kind == GA_KERNEL_MAP) return GA_INTERPRET_MAP;
    const bool is_typed = typed_state(header) >= GA_STATE_ARGMAX_F64;
    return header->kind == GA_KERNEL_REDUCE && header->planned_ndim == 1 && is_typed
               ? GA_INTERPRET_LINES
               : GA_INTERPRET_ANY;
}

static void encode_batch_runs(ga_image *image) {
    ga_interpreter_header *header = &image->header;
    const int group = header->chunk_axis == 0 ? header->width : 1, count = header->unroll * group;
    header->passes = ga_ceil_divide(count, GA_ELEMENTS);
    header->batch_runs = ga_image_extend(image, sizeof(int[GA_ELEMENTS]) * header->passes);
    int *run = ga_image_at(image, header->batch_runs);
    for (int k = 0; k < (int)header->passes * GA_ELEMENTS; k += 1 << header->run_log2)
        *run++ = k < count ? (int)(k / group * header->launch.walk_gap + k % group) : INT32_MAX;
}

static void encode_program(const ga_task *task, int shared_limit, int multiprocessors,
                           ga_image *image) {
    ga_interpreter_header *header = &image->header;
    const unsigned start = image->size;
    image->kernel = kernel_for(header);
    const unsigned number_bytes =
        ga_max((header->wide_index ? 8 : 4) * GA_ELEMENTS >> header->run_log2, 16);
    const bool by_lines = image->kernel == GA_INTERPRET_LINES;
    if (by_lines) encode_batch_runs(image);
    lay_out_shared_memory(image, ga_encode_steps(task, image, number_bytes, false) + 16 * by_lines);
    if (image->shared_bytes <= (unsigned)shared_limit) {
        if (by_lines || header->kind != GA_KERNEL_REDUCE) header->state = typed_state(header);
        return;
    }
    image->size = start;
    image->kernel = GA_INTERPRET_ANY;
    header->spill_bytes = (int64_t)GA_THREADS * ga_encode_steps(task, image, 0, true);
    header->spill_count = multiprocessors;
    lay_out_shared_memory(image, number_bytes);
    // With all of the shared memory, a block has its multiprocessor to itself.
    image->shared_bytes = ga_max(shared_limit, image->shared_bytes);
}

// One wave of blocks, each of which loops.
static int64_t blocks_for_whole_space(const ga_image *image, int shared_limit,
                                      int multiprocessors) {
    const int64_t resident = ga_min((shared_limit + RESERVED_SHARED_BYTES) /
                                        (image->shared_bytes + RESERVED_SHARED_BYTES),
                                    GA_INTERPRETER_RESIDENT);
    return ga_min(ga_ceil_divide(image->header.size, (int64_t)GA_THREADS << image->header.run_log2),
                  ga_max(resident, 1) * multiprocessors);
}

void ga_encode_task(const ga_task *task, const ga_plan *plan, int shared_limit, ga_image *image) {
    ga_interpreter_header *header = &image->header;
    *header = (ga_interpreter_header){
        .kind = plan->kernel.kind == GA_KERNEL_TILE ? GA_KERNEL_MAP : plan->kernel.kind,
        .combine = plan->kernel.kind >= GA_KERNEL_REDUCE ? task->combine : 0,
        .merge = plan->kernel.merge,
        .output = task->input_count,
        .dtype = ga_program_result_dtype(&task->program, 0),
        .output_dtype = task->operands[task->input_count]->dtype,
        .wide_index = plan->kernel.wide_index,
    };
    image->size = image->look_back_bytes = 0;
    image->grid[1] = 1;
    ga_image_extend(image, GA_DIVISORS + task->space->ndim * sizeof(ga_divisor));
    ga_layout layout;
    const int consecutive = describe_skeleton(task, plan, &layout, image);
    axis_list list;
    list_axes(&layout, &list);
    // A run stays within a row.
    if (!task->nested && !header->wide_index)
        header->run_log2 = __builtin_ctzll(list.axes[0]->length | consecutive | LONGEST_RUN);
    encode_operands(task, &layout, &list, image);
    encode_program(task, shared_limit, plan->multiprocessors, image);
    if (header->kind == GA_KERNEL_MAP || header->kind == GA_KERNEL_SCATTER)
        image->grid[0] = blocks_for_whole_space(image, shared_limit, plan->multiprocessors);
    // A thread goes round a loop until its last element leaves, so it had better take only
    // neighbours. In a large space, each warp takes many clusters, which evens out their costs.
    if (header->kind == GA_KERNEL_MAP && ga_has_loop(&task->program)) {
        const int64_t clusters = ga_ceil_divide(header->size, (int64_t)GA_THREADS * GA_ELEMENTS);
        const int64_t runs = ga_ceil_divide(header->size, (int64_t)GA_THREADS << header->run_log2);
        header->clustered = clusters > image->grid[0];
        image->grid[0] = header->clustered ? ga_min(clusters, 4 * image->grid[0] - 1) : runs;
    }
    header->spill_count = ga_min(header->spill_count, image->grid[0] * image->grid[1]);
}
