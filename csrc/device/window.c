#include "device/window.h"

// Whether each output along the axis reads the input at its own index, and nowhere else.
static bool is_plain(const ga_window_axis *axis) {
    return axis->taps == 1 && axis->start == 0 && axis->step == 1 &&
           axis->input_length == axis->output_length;
}

// Whether an axis of the space can join the window's last one so far.
static bool continues(const ga_window *window, const ga_window_axis *next, int axis,
                      const ga_view *const *operands, int count) {
    const int last = window->ndim - 1;
    if (last < 0 || !is_plain(&window->axes[last]) || !is_plain(next)) return false;
    for (int k = 0; k < count; k++)
        if (ga_window_stride(window, operands[k], last) !=
            ga_broadcast_stride(operands[k], window->space_ndim, axis) * next->input_length)
            return false;
    return true;
}

static bool merge_axes(ga_window *window, const ga_sliding *sliding, int ndim,
                       const ga_view *const *operands, int count) {
    window->space_ndim = ndim;
    window->ndim = window->space_axes[0] = 0;
    window->axes[0] = (ga_window_axis){.input_length = 1, .output_length = 1, .taps = 1, .step = 1};
    for (int i = 0; i < ndim; i++) {
        ga_window_axis axis = sliding->axes[i];
        if (is_plain(&axis) && axis.input_length == 1) continue;
        if (continues(window, &axis, i, operands, count))
            axis.input_length = axis.output_length *= window->axes[--window->ndim].output_length;
        if (window->ndim == GA_WINDOW_DIMS) return false;
        window->space_axes[window->ndim] = i;
        window->axes[window->ndim++] = axis;
    }
    if (window->ndim == 0) window->ndim = 1;
    return true;
}

bool ga_sliding_fits(const ga_sliding *sliding, int ndim) {
    ga_window window;
    return merge_axes(&window, sliding, ndim, NULL, 0);
}

bool ga_suits_window(const ga_view *view) {
    int64_t slowest = INT64_MAX;
    for (int axis = 0; axis < view->ndim; axis++) {
        if (view->shape[axis] == 1 || view->strides[axis] == 0) continue;
        if (llabs(view->strides[axis]) > slowest) return false;
        slowest = llabs(view->strides[axis]);
    }
    return ga_is_aligned(view, ga_itemsize(view->dtype));
}

bool ga_bind_window(const ga_task *task, ga_window *window) {
    const ga_sliding *sliding = task->sliding;
    const int count = task->input_count + task->output_count;
    for (int i = 0; i < task->program.length; i++)
        if (task->program.code[i].op == GA_OP_NESTED) return false;
    for (int k = 0; k < count; k++)
        if (!(task->positions >> k & 1) && !ga_suits_window(task->operands[k])) return false;
    if (!merge_axes(window, sliding, task->space->ndim, task->operands, count)) return false;
    window->rules = sliding->rules;
    window->work = sliding->work;
    window->host_weight_bytes = sliding->host_weight_bytes;
    window->weights = sliding->host_weight_bytes ? (const char *)sliding->host_weights : NULL;
    if (!task->weights) return true;
    window->weights = task->weights->data;
    for (int axis = 0; axis < window->ndim; axis++)
        window->axes[axis].weight_stride = ga_window_stride(window, task->weights, axis);
    return true;
}

void ga_window_reads(ga_window *window, const ga_view *input) {
    window->input = input->data;
    window->input_dtype = input->dtype;
    for (int axis = 0; axis < window->ndim; axis++)
        window->axes[axis].input_stride = ga_window_stride(window, input, axis);
}

void ga_window_writes(ga_window *window, const ga_view *output) {
    window->output = output->data;
    window->output_dtype = output->dtype;
    for (int axis = 0; axis < window->ndim; axis++)
        window->axes[axis].output_stride = ga_window_stride(window, output, axis);
}

const ga_instruction *ga_window_step(const ga_program *program) {
    const ga_instruction *step = program->code;
    while (step->op != GA_OP_WINDOW) step++;
    return step;
}

const ga_view *ga_plain_window_input(const ga_task *task) {
    const ga_instruction *value = &task->program.code[ga_window_step(&task->program)->args[0]];
    return value->op == GA_OP_LOAD ? task->operands[value->args[0]] : NULL;
}

const ga_view *ga_plain_window_output(const ga_task *task) {
    const ga_program *program = &task->program;
    const bool is_plain =
        program->result_count == 1 && program->code[program->results[0]].op == GA_OP_WINDOW;
    return is_plain ? task->operands[task->input_count] : NULL;
}
