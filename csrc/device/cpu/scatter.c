// The skeletons that choose where each value goes: select, scatter and fold.
#include "device/cpu/cpu.h"
#include "device/cpu/interpreter.h"

int ga_cpu_select(const ga_task *task) {
    ga_layout layout;
    ga_lay_out(task, &layout);
    ga_interpreter it;
    if (ga_interpreter_start(&it, task, &layout, 0, 0) < 0) return -1;
    const size_t size = ga_value_size(task);
    char *target = layout.data[task->input_count];
    int64_t kept = 0;
    while (ga_interpreter_next(&it)) {
        ga_interpreter_run(&it, NULL);
        const char *values = ga_interpreter_result(&it, 0), *mask = ga_interpreter_result(&it, 1);
        // Writing every value, to be overwritten if it is masked out, spares a random branch.
        for (int i = 0; i < it.count && kept < task->capacity; i++) {
            ga_copy_element(target + kept * size, values + i * size, size);
            kept += mask[i] != 0;
        }
    }
    ga_interpreter_finish(&it);
    return 0;
}

int ga_cpu_scatter(const ga_task *task) {
    ga_layout layout;
    ga_lay_out(task, &layout);
    ga_interpreter it;
    if (ga_interpreter_start(&it, task, &layout, 0, 0) < 0) return -1;
    const size_t size = ga_value_size(task);
    const ga_loop combine =
        task->combine == GA_OP_CAST
            ? NULL
            : ga_op_loop(task->combine, ga_program_result_dtype(&task->program, 0));
    char *target = layout.data[task->input_count];
    while (ga_interpreter_next(&it)) {
        ga_interpreter_run(&it, NULL);
        const char *values = ga_interpreter_result(&it, 0), *mask = ga_interpreter_result(&it, 2);
        const int64_t *offsets = (const int64_t *)ga_interpreter_result(&it, 1);
        for (int i = 0; i < it.count; i++) {
            if (!mask[i]) continue;
            char *element = target + offsets[i];
            if (combine) combine(element, (const void *[]){element, values + i * size}, 1);
            else ga_copy_element(element, values + i * size, size);
        }
    }
    ga_interpreter_finish(&it);
    return 0;
}

// Each value may depend on the one before, so a block is one element.
int ga_cpu_fold(const ga_task *task) {
    ga_layout layout;
    ga_lay_out(task, &layout);
    ga_interpreter it;
    if (ga_interpreter_start(&it, task, &layout, 0, 0) < 0) return -1;
    const size_t size = ga_value_size(task);
    while (ga_interpreter_next(&it)) {
        it.count = 1;
        const int64_t *offset = (const int64_t *)(layout.data[1] + ga_walk_offset(&it.walk, 1));
        char *element = layout.data[task->input_count] + *offset;
        ga_copy_element(layout.data[0], element, size);
        ga_interpreter_run(&it, NULL);
        ga_copy_element(element, ga_interpreter_result(&it, 0), size);
    }
    ga_interpreter_finish(&it);
    return 0;
}
