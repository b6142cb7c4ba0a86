#include "device/cpu/cpu.h"

#include "base/overlap.h"
#include "device/cpu/boxes.h"
#include "device/cpu/interpreter.h"
#include "device/cpu/threads.h"

// A part is a multiple of any block, so threads seldom write to the same cache line.
enum { PART_STEP = 4 * GA_BLOCK, LONGEST_PART = 64 * GA_BLOCK };
enum { STRIP = 64, SHORTEST_STRIP = 16, SMALLEST_IN_STRIPS = 1 << 17, FAR_APART = 256 };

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

static int run_layout(map *m, int threads) {
    const int64_t size = m->layout.kept_size;
    if (threads == 1) {
        ga_interpreter it;
        if (ga_interpreter_start(&it, m->task, &m->layout, 0, 0) < 0) return -1;
        run_blocks(&it);
        ga_interpreter_finish(&it);
        return 0;
    }
    const int64_t share = ga_ceil_divide(size, (int64_t)threads * GA_PARTS_FOR_A_THREAD);
    m->part_length = share < PART_STEP ? ga_ceil_divide(share, STRIP) * STRIP
                                       : ga_min(share / PART_STEP * PART_STEP, LONGEST_PART);
    return ga_share_parts(threads, ga_ceil_divide(size, m->part_length), GA_BY_STRETCHES, run_parts,
                          m);
}

// An axis along which some operand is packed, though it takes a cache line for each element of a
// row. -1 if there is none.
static int transposed_axis(const ga_layout *layout) {
    const ga_axis *row = &layout->axes[layout->ndim - 1];
    if (layout->kept_size < SMALLEST_IN_STRIPS || row->length < 2 * (int64_t)STRIP) return -1;
    for (int axis = layout->ndim - 2; axis >= 0; axis--)
        for (int k = 0; k < layout->operand_count && layout->axes[axis].length >= SHORTEST_STRIP;
             k++) {
            const int64_t across = llabs(layout->axes[axis].strides[k]);
            if (across > 0 && across <= GA_MAX_ITEMSIZE && llabs(row->strides[k]) >= FAR_APART)
                return axis;
        }
    return -1;
}

// Walks down strips of a few columns, so that a block uses all of each cache line that it reads.
static int run_in_strips(map *m, int down, int threads) {
    ga_layout *layout = &m->layout;
    const int last = layout->ndim - 1;
    const ga_axis row = layout->axes[last], column = layout->axes[down];
    ga_axis *strips = &layout->axes[down];
    layout->kept_ndim = ++layout->ndim;
    layout->axes[last] = column;
    layout->axes[last + 1] = row;
    layout->axes[last + 1].length = STRIP;
    strips->length = row.length / STRIP;
    for (int k = 0; k < layout->operand_count; k++) strips->strides[k] = row.strides[k] * STRIP;
    const int64_t rows = layout->kept_size / row.length, rest = row.length % STRIP;
    layout->kept_size = rows * (row.length - rest);
    const int status = run_layout(m, threads);
    if (status != 0 || rest == 0) return status;
    for (int k = 0; k < layout->operand_count; k++)
        layout->data[k] = ga_moved(layout->data[k], strips->length * strips->strides[k]);
    strips->length = 1;
    layout->axes[last + 1].length = rest;
    layout->kept_size = rows * rest;
    return run_layout(m, threads);
}

int ga_cpu_plain_map(const ga_task *task, int threads) {
    map m;
    m.task = task;
    ga_lay_out(task, &m.layout);
    // Of several writes to one element, the last must stay.
    if (ga_may_overlap_itself(task->operands[task->input_count])) return run_layout(&m, 1);
    const int status = ga_cpu_lone_ufunc(task, &m.layout, threads);
    if (status != GA_DECLINED) return status;
    const int down = transposed_axis(&m.layout);
    return down < 0 ? run_layout(&m, threads) : run_in_strips(&m, down, threads);
}
