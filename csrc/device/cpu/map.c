#include "device/cpu/cpu.h"
#include "device/cpu/interpreter.h"

int ga_cpu_map(const ga_task *task) {
    ga_layout layout;
    ga_lay_out(task, &layout);
    ga_interpreter it;
    if (ga_interpreter_start(&it, task, &layout, 0, 0) < 0) return -1;
    const bool ends_in_its_result =
        task->output_count == 1 && task->program.results[0] == task->program.length - 1;
    while (ga_interpreter_next(&it)) {
        char *target = ends_in_its_result ? ga_interpreter_direct(&it, task->input_count) : NULL;
        ga_interpreter_run(&it, target);
        // The first output goes last, since other results may point into its memory.
        for (int i = task->output_count - 1; i >= 0; i--) {
            int operand = task->input_count + i;
            if (ga_interpreter_result(&it, i) != target)
                ga_walk_store(&it.walk, &layout, operand,
                              ga_itemsize(task->operands[operand]->dtype),
                              ga_interpreter_result(&it, i), it.count);
        }
    }
    ga_interpreter_finish(&it);
    return 0;
}
