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

int ga_cpu_stages(const ga_task *task) {
    const ga_program *program = &task->program;
    const uint64_t per_row = ga_per_row_operands(task);
    ga_schedule schedule;
    ga_schedule_stages(program, per_row, &schedule);
    const bool returns_to_elements = schedule.last_stage > 1 || !(per_row >> task->input_count & 1);
    if (returns_to_elements && has_costly_row_step(program, &schedule)) return GA_DECLINED;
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
