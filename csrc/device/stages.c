#include "device/stages.h"

uint64_t ga_per_row_operands(const ga_task *task) {
    const ga_view *space = task->space;
    uint64_t per_row = 0;
    for (int k = 0; k < task->input_count + task->output_count; k++) {
        bool varies = false;
        for (int axis = 0; axis < space->ndim; axis++)
            varies |= task->reduced_axes & ga_axis_bit(axis) &&
                      ga_broadcast_stride(task->operands[k], space->ndim, axis) != 0;
        per_row |= (uint64_t)!varies << k;
    }
    return per_row;
}

// Copies the steps that some results need into a plain task.
typedef struct {
    const ga_task *whole;
    ga_task *plain;
    uint8_t copies[GA_MAX_INSTRUCTIONS]; // one more than each step's new register, or 0
} extraction;

static void start_extraction(extraction *e, const ga_task *whole, ga_skeleton skeleton,
                             ga_task *plain) {
    e->whole = whole;
    e->plain = plain;
    memset(e->copies, 0, whole->program.length);
    memcpy(plain, whole, offsetof(ga_task, scalars));
    plain->skeleton = skeleton;
    plain->input_count = plain->output_count = plain->scalar_count = plain->total_count = 0;
    plain->positions = 0;
    memset(&plain->program, 0, offsetof(ga_program, code));
}

static const ga_view *output_of_total(const ga_task *task, int total) {
    int result = ga_first_total(task);
    while (task->program.results[result] != total) result++;
    return task->operands[task->input_count + result];
}

static int extract(extraction *e, int i) {
    if (e->copies[i]) return e->copies[i] - 1;
    const ga_task *whole = e->whole;
    ga_task *plain = e->plain;
    ga_instruction step = whole->program.code[i];
    if (step.op == GA_OP_REDUCE) {
        plain->operands[plain->input_count] = output_of_total(whole, i);
        step = (ga_instruction){GA_OP_LOAD, step.dtype, step.dtype, 0, {plain->input_count++}};
    } else if (step.op == GA_OP_SCALAR) {
        plain->scalars[plain->scalar_count] = whole->scalars[step.args[0]];
        step.args[0] = plain->scalar_count++;
    } else if (ga_op_is_leaf(step.op)) {
        plain->operands[plain->input_count] = whole->operands[step.args[0]];
        plain->positions |= (uint64_t)(step.op == GA_OP_POSITION) << plain->input_count;
        step.args[0] = plain->input_count++;
    } else if (step.op == GA_OP_CAST && step.dtype == step.loop) {
        return extract(e, step.args[0]);
    } else {
        for (int k = 0; k < ga_ops[step.op].arity; k++) step.args[k] = extract(e, step.args[k]);
    }
    plain->program.code[plain->program.length++] = step;
    e->copies[i] = plain->program.length;
    return plain->program.length - 1;
}

static ga_scalar scalar_in(const ga_task *task, int i) {
    return task->scalars[task->program.code[i].args[0]];
}

void ga_plain_reduction(const ga_task *task, int result, ga_task *plain) {
    const ga_instruction *total = &task->program.code[task->program.results[result]];
    extraction e;
    start_extraction(&e, task, GA_SKELETON_REDUCE, plain);
    plain->program.results[plain->program.result_count++] = extract(&e, total->args[0]);
    plain->operands[plain->input_count] = task->operands[task->input_count + result];
    plain->output_count = 1;
    plain->space = task->total_spaces[result - ga_first_total(task)];
    plain->reducer = ga_reducer_of(total);
    plain->combine = total->combine;
    plain->start = scalar_in(task, total->args[1]);
    plain->divides = ga_total_is_divided(total);
    plain->divisor = plain->divides
                         ? ga_cast_scalar(scalar_in(task, total->args[2]),
                                          task->program.code[total->args[2]].dtype, GA_F64)
                               .parts[0]
                         : 1;
}

void ga_plain_map(const ga_task *task, ga_task *plain) {
    extraction e;
    start_extraction(&e, task, GA_SKELETON_MAP, plain);
    plain->output_count = plain->program.result_count = ga_first_total(task);
    for (int i = 0; i < plain->output_count; i++)
        plain->program.results[i] = extract(&e, task->program.results[i]);
    for (int i = 0; i < plain->output_count; i++)
        plain->operands[plain->input_count + i] = task->operands[task->input_count + i];
    plain->space = plain->operands[plain->input_count];
}

void ga_plain_value(const ga_task *task, int step, const ga_view *output, ga_task *plain) {
    extraction e;
    start_extraction(&e, task, GA_SKELETON_MAP, plain);
    plain->program.results[0] = extract(&e, step);
    plain->output_count = plain->program.result_count = 1;
    plain->space = plain->operands[plain->input_count] = output;
}

void ga_plain_summands(const ga_task *task, const uint8_t *results, int count, ga_task *plain) {
    extraction e;
    start_extraction(&e, task, GA_SKELETON_REDUCE, plain);
    plain->output_count = plain->program.result_count = count;
    for (int n = 0; n < count; n++)
        plain->program.results[n] =
            extract(&e, task->program.code[task->program.results[results[n]]].args[0]);
    for (int n = 0; n < count; n++)
        plain->operands[plain->input_count + n] = task->operands[task->input_count + results[n]];
    plain->space = task->total_spaces[results[0] - ga_first_total(task)];
}
