// Values become states, states merge, and the last state of each output becomes its result.
#include "device/cpu/cpu.h"
#include "device/cpu/interpreter.h"

enum { MAX_STATE_SIZE = 24, MAX_LEVELS = 64, BLOCKS_BETWEEN_LOOKS = 1024 };

typedef struct {
    ga_interpreter it;
    ga_reducer_loops loops;
    bool finds;   // a position
    size_t size;  // of a state
    char *states; // `copies` times one for each output
    int64_t copies;
    int64_t output; // the state that the next value belongs to
    int64_t seen;   // values that it has had
    // Pairwise summation across blocks: level k holds 2^k pieces if bit k of `pieces` is set.
    uint64_t pieces;
    _Alignas(16) char levels[MAX_LEVELS][32];
    _Alignas(16) char block[GA_BLOCK * MAX_STATE_SIZE];
} reduction;

static void merge(const reduction *r, char *result, const char *a, const char *b, int count) {
    r->loops.merge(result, (const void *[]){a, b}, count);
}

static const char *block_states(reduction *r) {
    const char *values = ga_interpreter_result(&r->it, 0);
    if (!r->loops.start) return values;
    int last = r->it.task->program.result_count - 1;
    // A reducer without positions ignores its second operand.
    r->loops.start(r->block, (const void *[]){values, ga_interpreter_result(&r->it, last)},
                   r->it.count);
    return r->block;
}

static void add_piece(reduction *r, char *piece, bool last) {
    int level = 0;
    for (; last ? r->pieces >> level != 0 : r->pieces >> level & 1; level++)
        if (r->pieces >> level & 1) merge(r, piece, r->levels[level], piece, 1);
    memcpy(last ? r->states + r->output * r->size : r->levels[level], piece, r->size);
    r->pieces = last ? 0 : r->pieces + 1;
}

// The walk finishes one output before it starts the next.
static void take_rows(reduction *r) {
    const int64_t row = r->it.layout->reduced_size;
    const char *values = ga_interpreter_result(&r->it, 0);
    const size_t itemsize = ga_itemsize(ga_program_result_dtype(&r->it.task->program, 0));
    for (int left = r->it.count, count; left > 0; left -= count, values += count * itemsize) {
        if (r->seen == 0 && left >= row) {
            const int rows = left / (int)row;
            r->loops.rows(r->states + r->output * r->size, values, rows, (int)row, 0);
            r->output += rows;
            count = rows * (int)row;
            continue;
        }
        count = (int)ga_min(left, row - r->seen);
        char *state = r->finds ? r->states + r->output * r->size : r->block;
        r->loops.rows(state, values, 1, count, r->seen);
        r->seen += count;
        if (!r->finds) add_piece(r, state, r->seen == row);
        if (r->seen == row) {
            r->seen = 0;
            r->output++;
        }
    }
}

// The walk gives every output one value, then every output the next. A few outputs have several
// states each, so that the loops stay long.
static void take_columns(reduction *r) {
    const char *states = block_states(r);
    const int64_t outputs = r->copies * r->it.layout->kept_size;
    for (int at = 0; at < r->it.count;) {
        int count = (int)ga_min(r->it.count - at, outputs - r->output);
        char *running = r->states + r->output * r->size;
        if (r->seen == 0) memcpy(running, states + at * r->size, count * r->size);
        else merge(r, running, running, states + at * r->size, count);
        at += count;
        r->output += count;
        if (r->output == outputs) {
            r->output = 0;
            r->seen++;
        }
    }
}

// Folds the upper half of the copies onto the lower until one is left.
static void merge_copies(reduction *r, int64_t outputs) {
    for (int64_t half; (half = r->copies / 2) > 0;) {
        r->copies -= half;
        merge(r, r->states, r->states, r->states + r->copies * outputs * r->size,
              (int)(half * outputs));
    }
}

static void take_in_order(reduction *r) {
    const ga_task *task = r->it.task;
    const char *values = ga_interpreter_result(&r->it, 0),
               *counts = ga_interpreter_result(&r->it, 1);
    for (int at = 0; at < r->it.count; at++) {
        char *running = r->states + r->output * r->size;
        const char *value = values + at * r->size;
        if (r->seen == 0)
            memcpy(running, task->seeded ? (const char *)&task->start : value, r->size);
        if (counts[at] && (r->seen > 0 || task->seeded)) merge(r, running, running, value, 1);
        if (++r->seen == r->it.layout->reduced_size) {
            r->seen = 0;
            r->output++;
        }
    }
}

static void write_results(reduction *r, const ga_task *task, const ga_layout *layout) {
    ga_walk walk;
    ga_walk_start(&walk, layout, 0, layout->kept_ndim);
    for (int64_t done = 0; done < layout->kept_size; done += GA_BLOCK) {
        int count = (int)ga_min(GA_BLOCK, layout->kept_size - done);
        const void *results = r->states + done * r->size;
        if (r->loops.finish) {
            r->loops.finish(r->block, &results, count);
            results = r->block;
        } else if (task->reducer == GA_REDUCE_OP &&
                   ga_ops[task->combine].neutral == GA_NEUTRAL_ZERO) {
            // Starting from zero takes the sign off a sum of -0, and off a lone gcd or hypot.
            memset(r->block, 0, count * r->size);
            merge(r, r->block, r->block, results, count);
            results = r->block;
        }
        ga_store_results(&walk, task, layout, results, count);
        ga_walk_advance(&walk, count);
    }
}

// Whether the positions, which are the last input, count up from 0 along the walk of a row.
static bool positions_follow_walk(const ga_task *task, const ga_layout *layout) {
    const int positions = task->input_count - 1;
    int64_t step = 1;
    for (int i = layout->ndim - 1; i >= layout->kept_ndim; step *= layout->axes[i--].length)
        if (layout->axes[i].strides[positions] != step) return false;
    return true;
}

static bool picks_a_value(const ga_task *task) {
    return task->reducer == GA_REDUCE_OP &&
           (task->combine == GA_OP_maximum || task->combine == GA_OP_minimum);
}

// Nothing bounds the length of a reduction over pending values, so it looks for Ctrl-C. The handler
// may run any code: the task is given up first, and is made anew if the handler raises nothing.
static int interruption(int64_t blocks) {
    if (blocks % BLOCKS_BETWEEN_LOOKS != 0 || !PyOS_InterruptOccurred()) return 0;
    PyErr_SetInterrupt();
    return PyErr_CheckSignals() < 0 ? -1 : GA_RETRY;
}

int ga_cpu_reduce(const ga_task *task) {
    ga_layout layout;
    ga_lay_out(task, &layout);
    const bool ordered = task->reducer == GA_REDUCE_ORDERED;
    const bool finds = task->reducer == GA_REDUCE_ARGMAX || task->reducer == GA_REDUCE_ARGMIN;
    const bool by_rows =
        ordered || (layout.reduces_fastest && (!finds || positions_follow_walk(task, &layout)));
    // The length of a block would show in a sum's rounding.
    const bool long_blocks = by_rows && (finds || picks_a_value(task));
    reduction r;
    r.loops =
        ga_reduce_loops(task->reducer, task->combine, ga_program_result_dtype(&task->program, 0));
    r.finds = finds;
    r.size = r.loops.state_size;
    r.copies = by_rows ? 1 : ga_max(1, ga_min(GA_BLOCK / layout.kept_size, layout.reduced_size));
    r.output = r.seen = 0;
    r.pieces = 0;
    r.states = PyMem_Calloc(r.copies * layout.kept_size, r.size);
    if (!r.states) return ga_fail_host_memory();
    int status = ga_interpreter_start(&r.it, task, &layout, by_rows ? 0 : layout.kept_ndim);
    if (status == 0) {
        // The row loops count for themselves, so the program can end at its value.
        if (finds && by_rows) r.it.length = task->program.results[0] + 1;
        for (int64_t blocks = 1; status == 0 && ga_interpreter_next(&r.it); blocks++) {
            if (long_blocks) ga_interpreter_lengthen(&r.it);
            ga_interpreter_run(&r.it, NULL);
            (ordered ? take_in_order : by_rows ? take_rows : take_columns)(&r);
            status = interruption(blocks);
        }
        if (status == 0) {
            merge_copies(&r, layout.kept_size);
            write_results(&r, task, &layout);
        }
        ga_interpreter_finish(&r.it);
    }
    PyMem_Free(r.states);
    return status;
}
