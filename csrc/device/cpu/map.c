#include "device/cpu/cpu.h"

#include "base/overlap.h"
#include "device/cpu/boxes.h"
#include "device/cpu/interpreter.h"
#include "device/cpu/threads.h"

// A part is a multiple of any block, so threads seldom write to the same cache line.
enum { PART_STEP = 4 * GA_BLOCK, LONGEST_PART = 64 * GA_BLOCK };

typedef struct {
    const ga_task *task;
    int64_t part_length;
    ga_layout layout;
} map;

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

static int run_parts(void *context, ga_worker *worker) {
    const map *m = context;
    ga_interpreter it;
    if (ga_interpreter_start(&it, m->task, &m->layout, 0, 0) < 0) return -1;
    while (ga_next_part(worker)) {
        const int64_t first = worker->part * m->part_length;
        ga_interpreter_seek(&it, first, ga_min(first + m->part_length, m->layout.kept_size));
        run_blocks(&it);
    }
    ga_interpreter_finish(&it);
    return 0;
}

int ga_cpu_plain_map(const ga_task *task, int threads) {
    map m;
    m.task = task;
    ga_lay_out(task, &m.layout);
    const int64_t size = m.layout.kept_size;
    if (threads == 1 || ga_may_overlap_itself(task->operands[task->input_count])) {
        ga_interpreter it;
        if (ga_interpreter_start(&it, task, &m.layout, 0, 0) < 0) return -1;
        run_blocks(&it);
        ga_interpreter_finish(&it);
        return 0;
    }
    const int64_t share = ga_ceil_divide(size, (int64_t)threads * GA_PARTS_FOR_A_THREAD);
    m.part_length = share < PART_STEP ? ga_ceil_divide(share, 64) * 64
                                      : ga_min(share / PART_STEP * PART_STEP, LONGEST_PART);
    return ga_share_parts(threads, ga_ceil_divide(size, m.part_length), GA_BY_STRETCHES, run_parts,
                          &m);
}
