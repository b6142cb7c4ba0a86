// Runs stages over short rows as one map over the rows, with a step for each element of a row.
#include "device/cpu/boxes.h"
#include "device/cpu/cpu.h"
#include "device/stages.h"

enum { LONGEST_ROW = 16 };

typedef struct {
    const ga_task *task;
    ga_schedule schedule;
    int axis, length;
    bool overflowed;
    // The map's register for each step and element. A step that does not vary has only the first.
    uint8_t registers[GA_MAX_INSTRUCTIONS][LONGEST_ROW];
    ga_view views[GA_MAX_OPERANDS];
    ga_stack_view space;
    ga_task map;
} unrolling;

static int emit(unrolling *u, ga_instruction step) {
    ga_program *program = &u->map.program;
    u->overflowed |= program->length == GA_MAX_INSTRUCTIONS;
    if (u->overflowed) return 0;
    program->code[program->length] = step;
    return program->length++;
}

static int register_of(const unrolling *u, int i, int element) {
    return u->registers[i][u->schedule.steps[i].varies ? element : 0];
}

// Makes the element of operand k's rows the map's operand `slot`. The map's space has length 1
// along the rows, so the operand may keep its shape.
static void bind_element(unrolling *u, int k, int element, int slot) {
    const ga_view *whole = u->task->operands[k];
    u->views[slot] = *whole;
    u->views[slot].data =
        ga_moved(whole->data, element * ga_broadcast_stride(whole, u->task->space->ndim, u->axis));
    u->map.operands[slot] = &u->views[slot];
}

static int emit_element(unrolling *u, ga_instruction step, int element) {
    if (step.op == GA_OP_LOAD || step.op == GA_OP_POSITION) {
        u->overflowed |= u->map.input_count == GA_MAX_INPUTS;
        if (u->overflowed) return 0;
        bind_element(u, step.args[0], element, u->map.input_count);
        u->map.positions |= (uint64_t)(step.op == GA_OP_POSITION) << u->map.input_count;
        step.args[0] = u->map.input_count++;
    }
    for (int k = 0; k < ga_ops[step.op].arity; k++)
        step.args[k] = register_of(u, step.args[k], element);
    return emit(u, step);
}

static int emit_total(unrolling *u, const ga_instruction *step) {
    int total = register_of(u, step->args[1], 0);
    for (int element = 0; element < u->length; element++)
        total = emit(u, (ga_instruction){step->combine,
                                         step->dtype,
                                         step->loop,
                                         0,
                                         {total, register_of(u, step->args[0], element)}});
    return total;
}

static void emit_results(unrolling *u, uint64_t per_row) {
    const ga_task *task = u->task;
    ga_program *program = &u->map.program;
    for (int i = 0, k = task->input_count; i < task->output_count; i++, k++) {
        for (int element = 0; element < (per_row >> k & 1 ? 1 : u->length); element++) {
            u->overflowed |= program->result_count == GA_MAX_RESULTS;
            if (u->overflowed) return;
            bind_element(u, k, element, u->map.input_count + u->map.output_count++);
            program->results[program->result_count++] =
                register_of(u, task->program.results[i], element);
        }
    }
}

int ga_cpu_short_rows(const ga_task *task, int threads) {
    unrolling u = {task, .axis = __builtin_ctzll(task->reduced_axes), .map = *task};
    u.length = (int)task->space->shape[u.axis];
    if (u.length > LONGEST_ROW) return GA_DECLINED;
    const uint64_t per_row = ga_per_row_operands(task);
    ga_schedule_stages(&task->program, per_row, &u.schedule);
    ga_view *space = ga_view_copy(&u.space, task->space);
    space->shape[u.axis] = 1;
    u.map.space = space;
    u.map.skeleton = GA_SKELETON_MAP;
    u.map.input_count = u.map.output_count = 0;
    u.map.positions = 0;
    memset(&u.map.program, 0, offsetof(ga_program, code));
    for (int at = 0; at < u.schedule.length; at++) {
        const int i = u.schedule.order[at];
        const ga_instruction *step = &task->program.code[i];
        for (int element = 0; element < (u.schedule.steps[i].varies ? u.length : 1); element++)
            u.registers[i][element] =
                step->op == GA_OP_REDUCE ? emit_total(&u, step) : emit_element(&u, *step, element);
    }
    emit_results(&u, per_row);
    return u.overflowed ? GA_DECLINED : ga_cpu_map(&u.map, threads);
}
