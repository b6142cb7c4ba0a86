// Values become states, states merge, and the last state of each output becomes its result.
#include "device/cpu/cpu.h"
#include "device/cpu/interpreter.h"

enum { MAX_STATE_SIZE = 48, MAX_LEVELS = 64, BLOCKS_BETWEEN_LOOKS = 1024 };
// A slab is a set of columns that are reduced side by side. A smaller one is not worth its own
// calls, and a wider one is cut into strips, which bound the memory for states.
enum { SMALLEST_SLAB = 256, STRIP = 1 << 16 };

typedef struct {
    ga_interpreter it;
    ga_reducer_loops loops;
    bool by_rows;
    bool counts_for_itself; // it finds positions, and its loops need none from the program
    size_t size;            // of a state
    char *states;           // one for each output
    int64_t output;         // the state that the next value belongs to
    int64_t seen;           // values that it has had, or that its slab has
    char *slab;             // the slab's states: `copies` times one for each of `width` columns
    int64_t copies, width;
    int64_t blocks;
    // Pairwise summation across blocks: level k holds 2^k pieces if bit k of `pieces` is set.
    uint64_t pieces;
    _Alignas(16) char levels[MAX_LEVELS][MAX_STATE_SIZE];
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
    const size_t itemsize = ga_value_size(r->it.task);
    for (int left = r->it.count, count; left > 0; left -= count, values += count * itemsize) {
        if (r->seen == 0 && left >= row) {
            const int rows = left / (int)row;
            r->loops.rows(r->states + r->output * r->size, values, rows, (int)row, 0);
            r->output += rows;
            count = rows * (int)row;
            continue;
        }
        count = (int)ga_min(left, row - r->seen);
        char *state = r->counts_for_itself ? r->states + r->output * r->size : r->block;
        r->loops.rows(state, values, 1, count, r->seen);
        r->seen += count;
        if (!r->counts_for_itself) add_piece(r, state, r->seen == row);
        if (r->seen == row) {
            r->seen = 0;
            r->output++;
        }
    }
}

// Folds the upper half of the copies onto the lower until one is left.
static void finish_slab(reduction *r) {
    for (int64_t copies = r->copies, half; (half = copies / 2) > 0;) {
        copies -= half;
        merge(r, r->slab, r->slab, r->slab + copies * r->width * r->size, (int)(half * r->width));
    }
    r->slab += r->width * r->size;
    r->output = r->seen = 0;
}

// The walk gives every column of a slab one value, then every column the next. A few columns have
// several states each, so that the loops stay long.
static void take_columns(reduction *r) {
    const char *next = r->counts_for_itself ? ga_interpreter_result(&r->it, 0) : block_states(r);
    const size_t step = r->counts_for_itself ? ga_value_size(r->it.task) : r->size;
    const int64_t round = r->copies * r->width, all = r->it.layout->reduced_size * r->width;
    for (int left = r->it.count, count; left > 0; left -= count, next += count * step) {
        count = (int)ga_min(left, ga_min(round - r->output, all - r->seen));
        char *running = r->slab + r->output * r->size;
        const bool fresh = r->seen < round;
        if (r->counts_for_itself) r->loops.columns(running, next, count, r->seen, fresh);
        else if (fresh) memcpy(running, next, count * r->size);
        else merge(r, running, running, next, count);
        r->output = r->output + count == round ? 0 : r->output + count;
        r->seen += count;
        if (r->seen == all) finish_slab(r);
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

static void store_quotients(const ga_walk *walk, const ga_task *task, const ga_layout *layout,
                            const void *totals, int count) {
    _Alignas(16) char quotients[GA_BLOCK * GA_MAX_ITEMSIZE], other[GA_BLOCK * GA_MAX_ITEMSIZE];
    const ga_dtype dtype = ga_quotient_dtype(task),
                   stored = task->operands[task->input_count]->dtype;
    const ga_scalar divisor = ga_cast_scalar((ga_scalar){.parts = {task->divisor}}, GA_F64, dtype);
    ga_repeat_element(other, &divisor, ga_itemsize(dtype), count);
    ga_cast_loop(ga_total_dtype(task), dtype)(quotients, &totals, count);
    ga_op_loop(GA_OP_divide, dtype)(quotients, (const void *[]){quotients, other}, count);
    ga_cast_loop(dtype, stored)(other, (const void *[]){quotients}, count);
    ga_walk_store(walk, layout, task->input_count, ga_itemsize(stored), other, count);
}

static void write_results(reduction *r, const ga_task *task, const ga_layout *layout) {
    ga_walk walk;
    ga_walk_start(&walk, layout, layout->kept_ndim, 0);
    for (int64_t done = 0; done < layout->kept_size; done += GA_BLOCK) {
        int count = (int)ga_min(GA_BLOCK, layout->kept_size - done);
        const void *results = r->states + done * r->size;
        if (r->loops.finish) {
            r->loops.finish(r->block, &results, count);
            // Places were counted through a slab, row by row.
            for (int i = 0; r->counts_for_itself && !r->by_rows && i < count; i++)
                ((uint64_t *)r->block)[i] /= r->width;
            results = r->block;
        } else if (task->reducer == GA_REDUCE_OP &&
                   ga_ops[task->combine].neutral == GA_NEUTRAL_ZERO) {
            // Starting from zero takes the sign off a sum of -0, and off a lone gcd or hypot.
            memset(r->block, 0, count * r->size);
            merge(r, r->block, r->block, results, count);
            results = r->block;
        }
        (task->divides ? store_quotients : ga_store_results)(&walk, task, layout, results, count);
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

static int64_t bytes_a_step(const ga_task *task, const ga_axis *axis) {
    int64_t longest = 0;
    for (int k = 0; k < task->input_count; k++) longest = ga_max(longest, llabs(axis->strides[k]));
    return longest;
}

// A slab spans the kept axes that lie within the reduced ones in memory. Gives their number.
static int choose_slab(const ga_task *task, const ga_layout *layout, int64_t *width) {
    const int64_t reduced_step = bytes_a_step(task, &layout->axes[layout->kept_ndim]);
    int first = layout->kept_ndim - 1;
    *width = layout->axes[first].length;
    while (first > 0 && (*width * layout->reduced_size < SMALLEST_SLAB ||
                         bytes_a_step(task, &layout->axes[first - 1]) < reduced_step))
        *width *= layout->axes[--first].length;
    return layout->kept_ndim - first;
}

static int reduce_strip(reduction *r, const ga_task *task, const ga_layout *layout) {
    const bool ordered = task->reducer == GA_REDUCE_ORDERED;
    // The length of a block would show in a sum's rounding.
    const bool long_blocks = r->by_rows && (r->counts_for_itself || picks_a_value(task));
    r->width = r->copies = 1;
    const int inner_ndim = r->by_rows ? 0 : choose_slab(task, layout, &r->width);
    if (!r->by_rows) r->copies = ga_max(1, ga_min(GA_BLOCK / r->width, layout->reduced_size));
    r->output = r->seen = 0;
    r->pieces = 0;
    r->slab = r->states = PyMem_Malloc((layout->kept_size + (r->copies - 1) * r->width) * r->size);
    if (!r->states) return ga_fail_host_memory();
    int status = ga_interpreter_start(&r->it, task, layout, inner_ndim);
    if (status == 0) {
        if (r->counts_for_itself) r->it.length = task->program.results[0] + 1;
        while (status == 0 && ga_interpreter_next(&r->it)) {
            if (long_blocks) ga_interpreter_lengthen(&r->it);
            ga_interpreter_run(&r->it, NULL);
            (ordered ? take_in_order : r->by_rows ? take_rows : take_columns)(r);
            status = interruption(++r->blocks);
        }
        if (status == 0) write_results(r, task, layout);
        ga_interpreter_finish(&r->it);
    }
    PyMem_Free(r->states);
    return status;
}

int ga_cpu_reduce(const ga_task *task) {
    ga_layout layout;
    ga_lay_out(task, &layout);
    const bool finds = ga_finds_position(task->reducer);
    reduction r;
    r.loops =
        ga_reduce_loops(task->reducer, task->combine, ga_program_result_dtype(&task->program, 0));
    r.size = r.loops.state_size;
    r.counts_for_itself = finds && positions_follow_walk(task, &layout);
    r.by_rows = task->reducer == GA_REDUCE_ORDERED ||
                (layout.reduces_fastest && (!finds || r.counts_for_itself));
    r.blocks = 0;
    ga_axis *cut = &layout.axes[layout.kept_ndim - 1];
    const int64_t others = layout.kept_size / cut->length;
    for (int64_t left = cut->length; left > 0; left -= cut->length) {
        cut->length = ga_min(left, STRIP);
        layout.kept_size = others * cut->length;
        const int status = reduce_strip(&r, task, &layout);
        if (status != 0) return status;
        // Through integers, since positions count from a null pointer.
        for (int k = 0; k < layout.operand_count; k++)
            layout.data[k] = (char *)((int64_t)layout.data[k] + cut->length * cut->strides[k]);
    }
    return 0;
}
