// Runs a map that holds a window in up to three parts: its body, the window, and the steps after.
#include "device/cpu/cpu.h"

// The instructions in the window's body, or all the others, as a map of their own. There the window
// is a load of `between`, which the body writes.
static void split_off(ga_task *part, const ga_task *task, bool wants_body, const ga_view *between) {
    const ga_program *program = &task->program;
    const ga_instruction *window = ga_window_step(program);
    *part = (ga_task){.skeleton = GA_SKELETON_MAP, .space = wants_body ? between : task->space};
    memcpy(part->scalars, task->scalars, task->scalar_count * sizeof *task->scalars);
    uint8_t registers[GA_MAX_INSTRUCTIONS] = {0};
    // One more than the number that each operand has here, or 0. The last is `between`.
    uint8_t operands[GA_MAX_INPUTS + 1] = {0};
    for (int i = 0; i < program->length; i++) {
        if (wants_body != (i >= window->args[1] && program->code + i < window)) continue;
        ga_instruction step = program->code[i];
        if (step.op == GA_OP_WINDOW)
            step = (ga_instruction){GA_OP_LOAD, step.dtype, step.dtype, 0, {GA_MAX_INPUTS}};
        for (int k = 0; k < ga_ops[step.op].arity; k++) step.args[k] = registers[step.args[k]];
        if (step.op == GA_OP_LOAD || step.op == GA_OP_POSITION) {
            const int k = step.args[0];
            if (!operands[k]) {
                part->positions |= (uint64_t)(step.op == GA_OP_POSITION) << part->input_count;
                part->operands[part->input_count] =
                    k == GA_MAX_INPUTS ? between : task->operands[k];
                operands[k] = ++part->input_count;
            }
            step.args[0] = operands[k] - 1;
        }
        registers[i] = part->program.length;
        part->program.code[part->program.length++] = step;
    }
    part->output_count = part->program.result_count = wants_body ? 1 : task->output_count;
    for (int i = 0; i < part->output_count; i++) {
        part->program.results[i] = registers[wants_body ? window->args[0] : program->results[i]];
        part->operands[part->input_count + i] =
            wants_body ? between : task->operands[task->input_count + i];
    }
}

static int run_part(const ga_task *task, bool wants_body, const ga_view *between, int threads) {
    ga_task part;
    split_off(&part, task, wants_body, between);
    return ga_cpu_map(&part, threads);
}

// A C-contiguous array for the window's input or its results. The caller frees its data.
static ga_view *new_scratch(ga_stack_view *storage, const ga_task *task, bool is_input) {
    const ga_instruction *window = ga_window_step(&task->program);
    const ga_instruction *value = is_input ? &task->program.code[window->args[0]] : window;
    ga_view *view = ga_view_init(storage, NULL, value->dtype);
    for (int i = 0; i < task->space->ndim; i++) {
        const ga_window_axis *axis = &task->sliding->axes[i];
        ga_append_axis(view, is_input ? axis->input_length : axis->output_length, 0);
    }
    ga_pack(view, 'C');
    view->data = malloc(ga_nbytes(view));
    return view->data ? view : NULL;
}

int ga_cpu_window(const ga_task *task, int threads) {
    ga_window window;
    if (task->input_count == GA_MAX_INPUTS || !ga_bind_window(task, &window)) return GA_DECLINED;
    ga_stack_view storage[2];
    const ga_view *input = ga_plain_window_input(task), *output = ga_plain_window_output(task);
    ga_view *before = input ? NULL : new_scratch(&storage[0], task, true);
    ga_view *after = output ? NULL : new_scratch(&storage[1], task, false);
    int status = (input || before) && (output || after) ? 0 : GA_DECLINED;
    if (status == 0 && before) status = run_part(task, true, before, threads);
    if (status == 0) {
        ga_window_reads(&window, input ? input : before);
        ga_window_writes(&window, output ? output : after);
        status = ga_cpu_slide(&window, threads);
    }
    if (before) free(before->data);
    if (status == 0 && after) status = run_part(task, false, after, threads);
    if (after) free(after->data);
    return status;
}
