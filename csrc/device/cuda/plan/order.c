// Fixes the order in which floats are merged.
//
// A sum's bits must not depend on whether its operand was pending. So its kernel is planned for a
// plain load of the operand, from shape, strides and dtype alone. The fused program's inputs are
// then fitted into that plan, which changes how they are loaded but not which thread takes which
// index.
#include "device/cuda/plan/planning.h"

// See kernels/scalar/compare.h.
static bool finds_real_extreme(const ga_task *task) {
    const ga_op op = task->combine;
    return (op == GA_OP_maximum || op == GA_OP_minimum || op == GA_OP_fmax || op == GA_OP_fmin) &&
           ga_dtype_in(ga_program_result_dtype(&task->program, 0), GA_FLOATS);
}

bool ga_order_shows(const ga_task *task, const ga_layout *layout) {
    const bool reduces = task->skeleton == GA_SKELETON_REDUCE;
    if ((!reduces && task->skeleton != GA_SKELETON_SCAN) ||
        (task->reducer != GA_REDUCE_OP && task->reducer != GA_REDUCE_VARIANCE) ||
        !ga_dtype_in(ga_program_result_dtype(&task->program, 0), GA_INEXACT) ||
        finds_real_extreme(task))
        return false;
    // A scan of rows, and a small reduction to one value, number their elements alike in any
    // layout.
    if (!reduces) return ga_scans_columns(task, layout);
    return (layout->kept_size > 1 || layout->reduced_size > GA_SMALL_REDUCTION) &&
           !ga_is_narrow(task, layout->reduced_size);
}

void ga_lay_out_finely(const ga_task *task, const ga_view *space, ga_layout *fine) {
    ga_task with_value;
    memcpy(&with_value, task, offsetof(ga_task, scalars));
    with_value.space = with_value.operands[task->input_count + with_value.output_count++] = space;
    ga_lay_out(&with_value, fine);
    fine->operand_count--;
}

void ga_as_if_stored(const ga_task *task, ga_task *stored, ga_view *value, ga_layout *fine) {
    ga_lay_out_finely(task, task->space, fine);
    memcpy(stored, task, offsetof(ga_task, scalars));
    // A pending value has no address yet, so the address must not count.
    *value = *task->space;
    value->data = NULL;
    stored->operands[0] = value;
    stored->operands[1] = task->operands[task->input_count];
    stored->input_count = stored->output_count = 1;
    stored->scalar_count = 0;
    stored->positions = stored->nested = 0;
    const ga_dtype dtype = ga_program_result_dtype(&task->program, 0);
    ga_program *program = &stored->program;
    program->code[0] = (ga_instruction){GA_OP_LOAD, value->dtype, value->dtype};
    program->code[1] = (ga_instruction){GA_OP_CAST, dtype, value->dtype};
    program->length = dtype == value->dtype ? 1 : 2;
    program->result_count = task->program.result_count;
    memset(program->results, program->length - 1, sizeof program->results);
}

// Adds the split at which `slower`, an axis of the fine layout, takes a step.
static void add_split(ga_plan *plan, const ga_axis *slower, int64_t extent) {
    ga_layout *layout = &plan->layout;
    ga_axis *split = &layout->axes[layout->ndim];
    const ga_axis *faster = slower + 1;
    plan->extents[layout->ndim++] = split->length = extent;
    for (int k = 0; k < layout->operand_count; k++) {
        split->strides[k] = slower->strides[k] - faster->strides[k] * faster->length;
        plan->kernel.split_operands |= (uint64_t)(split->strides[k] != 0) << k;
    }
}

static void take_strides(const ga_layout *fine, ga_plan *plan) {
    ga_layout *layout = &plan->layout;
    layout->operand_count = fine->operand_count;
    memcpy(layout->data, fine->data, fine->operand_count * sizeof *fine->data);
    for (int axis = 0, at = 0; axis < plan->kernel.ndim; axis++, at++) {
        int64_t within = layout->axes[axis].length;
        for (; fine->axes[at].length != within; at++) {
            within /= fine->axes[at].length;
            plan->kernel.splits |= ga_axis_bit(at);
            add_split(plan, &fine->axes[at], within);
        }
        memcpy(layout->axes[axis].strides, fine->axes[at].strides,
               fine->operand_count * sizeof(int64_t));
    }
}

void ga_take_operands(const ga_task *task, const ga_layout *fine, ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    take_strides(fine, plan);
    kernel->input_count = task->input_count;
    kernel->wide_index = ga_needs_wide_index(fine);
    ga_set_chunks(task, plan, kernel->width, kernel->step);
    kernel->output_count = task->output_count;
    for (int k = task->input_count; k < task->input_count + task->output_count; k++)
        kernel->access[k] = ga_access_for(task, plan, k);
}

void ga_fit_to_operands(const ga_task *task, const ga_layout *fine, ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    ga_take_operands(task, fine, plan);
    const int most = ga_chunks_at_once(task, plan);
    kernel->part = ga_ceil_divide(kernel->unroll, ga_ceil_divide(kernel->unroll, most));
    if (kernel->kind != GA_KERNEL_REDUCE) return;
    ga_plan_dtypes(task, plan);
    if (kernel->rows <= 1) return;
    kernel->rows = ga_min(kernel->rows, ga_max(most / kernel->unroll, 1));
    plan->grid[0] = ga_ceil_divide(plan->header.kept_chunks, (int64_t)GA_THREADS * kernel->rows);
}
