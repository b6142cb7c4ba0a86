#include "device/cpu/cpu.h"

#include "base/overlap.h"
#include "device/cpu/threads.h"
#include "device/cpu/workers.h"

// Few enough that threads end together. Memory's share of an element's work counts as this weight.
enum { BLOCKS_IN_A_PART = 16, OPERAND_WEIGHT = 1 };

static void run_blocks(ga_interpreter *it) {
    const ga_task *task = it->task;
    const bool ends_in_its_result =
        task->output_count == 1 && task->program.results[0] == task->program.length - 1;
    while (ga_interpreter_next(it)) {
        char *target = ends_in_its_result ? ga_interpreter_direct(it, task->input_count) : NULL;
        ga_interpreter_run(it, target);
        // The first output goes last, since other results may point into its memory.
        for (int i = task->output_count - 1; i >= 0; i--) {
            int operand = task->input_count + i;
            if (ga_interpreter_result(it, i) != target)
                ga_walk_store(&it->walk, it->layout, operand,
                              ga_itemsize(task->operands[operand]->dtype),
                              ga_interpreter_result(it, i), it->count);
        }
    }
}

// Threads had better fault in different huge pages of a new output, so parts are dealt out from as
// many stretches as there are threads.
static void run_part(void *context, int thread, int64_t turn) {
    const ga_workers *workers = context;
    ga_interpreter *it = &workers->members[thread];
    const int64_t size = it->layout->kept_size, length = (int64_t)it->capacity * BLOCKS_IN_A_PART;
    const int64_t stretch = ga_ceil_divide(size, length * workers->count);
    const int64_t first = (turn % workers->count * stretch + turn / workers->count) * length;
    if (first >= size) return;
    ga_interpreter_seek(it, first, ga_min(first + length, size));
    run_blocks(it);
}

int ga_cpu_map(const ga_task *task) {
    ga_layout layout;
    ga_lay_out(task, &layout);
    ga_interpreter it;
    if (ga_interpreter_start(&it, task, &layout, 0, 0) < 0) return -1;
    ga_workers workers;
    const int status = ga_workers_start(&workers, &it, OPERAND_WEIGHT * layout.operand_count);
    if (workers.count > 0 && !ga_may_overlap_itself(task->operands[task->input_count])) {
        const int64_t round = (int64_t)it.capacity * BLOCKS_IN_A_PART * workers.count;
        ga_share_parts(workers.count, ga_ceil_divide(layout.kept_size, round) * workers.count,
                       run_part, &workers);
    } else if (status == 0) {
        run_blocks(&it);
    }
    ga_workers_finish(&workers);
    ga_interpreter_finish(&it);
    return status;
}
