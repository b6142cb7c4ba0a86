// Runs a task of several stages as its plain tasks, one after another.
#include "device/stages.h"

#include "device/cpu/cpu.h"

// A plain task would repeat a row's costly step for each element.
static bool has_costly_row_step(const ga_program *program, const ga_schedule *schedule) {
    for (int i = 0; i < program->length; i++)
        if (!schedule->steps[i].varies && ga_ops[program->code[i].op].flags & GA_COSTLY)
            return true;
    return false;
}

// Each plain task computes the steps that it needs, and nothing costly is computed over twice.
static bool repeats_costly_steps(const ga_program *program, const ga_schedule *schedule,
                                 int first_total) {
    bool needs_one[GA_MAX_INSTRUCTIONS] = {false};
    int tasks = 0;
    for (int at = 0; at < schedule->length; at++) {
        const int i = schedule->order[at];
        const ga_instruction *step = &program->code[i];
        bool needs = schedule->steps[i].varies && ga_ops[step->op].flags & GA_COSTLY;
        for (int k = 0; k < ga_register_count(step); k++) needs |= needs_one[step->args[k]];
        tasks += needs && step->op == GA_OP_REDUCE;
        needs_one[i] = needs && step->op != GA_OP_REDUCE;
    }
    return tasks + (first_total > 0 && needs_one[program->results[0]]) > 2;
}

int ga_cpu_stages(const ga_task *task) {
    const ga_program *program = &task->program;
    const uint64_t per_row = ga_per_row_operands(task);
    ga_schedule schedule;
    ga_schedule_stages(program, per_row, &schedule);
    const bool returns_to_elements = schedule.last_stage > 1 || !(per_row >> task->input_count & 1);
    if ((returns_to_elements && has_costly_row_step(program, &schedule)) ||
        repeats_costly_steps(program, &schedule, ga_first_total(task)))
        return GA_DECLINED;
    ga_task plain;
    for (int stage = 0; stage < schedule.last_stage; stage++) {
        for (int result = ga_first_total(task); result < program->result_count; result++) {
            if (schedule.steps[program->results[result]].stage != stage) continue;
            ga_plain_reduction(task, result, &plain);
            const int status = ga_cpu_reduce(&plain);
            if (status != 0) return status;
        }
    }
    if (ga_first_total(task) == 0) return 0;
    ga_plain_map(task, &plain);
    return ga_cpu_map(&plain);
}
