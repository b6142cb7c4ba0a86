#include "program/stages.h"

#include <string.h>

// Lists the step, at its earliest stage.
static void list_step(const ga_program *program, uint64_t per_row, int i, ga_schedule *schedule) {
    if (schedule->steps[i].listed) return;
    const ga_instruction *step = &program->code[i];
    const bool reads = step->op == GA_OP_LOAD || step->op == GA_OP_POSITION;
    bool varies = reads && !(per_row >> step->args[0] & 1);
    int stage = 0;
    for (int k = 0; k < ga_register_count(step); k++) {
        const int operand = step->args[k];
        list_step(program, per_row, operand, schedule);
        varies |= schedule->steps[operand].varies;
        const int ready =
            schedule->steps[operand].stage + (program->code[operand].op == GA_OP_REDUCE);
        if (ready > stage) stage = ready;
    }
    const bool reduces = step->op == GA_OP_REDUCE;
    if (reduces && stage >= schedule->last_stage) schedule->last_stage = stage + 1;
    schedule->steps[i].listed = true;
    schedule->steps[i].varies = varies && !reduces;
    schedule->steps[i].stage = stage;
    schedule->order[schedule->length++] = i;
}

static void note_use(ga_schedule *schedule, int i, int stage) {
    if (stage > schedule->steps[i].last_use) schedule->steps[i].last_use = stage;
    if (schedule->steps[i].varies && stage < schedule->steps[i].stage)
        schedule->steps[i].stage = stage;
}

void ga_schedule_stages(const ga_program *program, uint64_t per_row, ga_schedule *schedule) {
    schedule->last_stage = schedule->length = 0;
    memset(schedule->steps, 0, program->length * sizeof *schedule->steps);
    for (int i = 0; i < program->result_count; i++)
        list_step(program, per_row, program->results[i], schedule);
    for (int i = 0; i < program->length; i++)
        if (schedule->steps[i].varies) schedule->steps[i].stage = schedule->last_stage;
    for (int i = 0; i < program->result_count; i++)
        note_use(schedule, program->results[i], schedule->last_stage);
    for (int at = schedule->length - 1; at >= 0; at--) {
        const int i = schedule->order[at];
        for (int k = 0; k < ga_register_count(&program->code[i]); k++)
            note_use(schedule, program->code[i].args[k], schedule->steps[i].stage);
    }
}
