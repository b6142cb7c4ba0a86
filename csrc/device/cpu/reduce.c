// Values become states, states merge, and the last state of each output becomes its result.
//
// Where the fastest axis in memory is reduced, the walk goes by rows: it finishes one output before
// it starts the next. Otherwise it goes by columns: a slab of outputs is reduced side by side.
// Either way the values are taken in short pieces, whose states are merged pairwise.
//
// The order of those merges shows in a result's bits. So it follows from the layout that the
// operand has when stored (task->space), and never from the inputs of the program that computes it.
//
// This order may overflow where NumPy's does not. A sum or a product first runs in plain
// arithmetic, and runs again with scaled states if the processor's flags show that it left the
// range.
#include "device/cpu/cpu.h"

#include <fenv.h>

#include "device/cpu/workers.h"

enum { MAX_STATE_SIZE = 48, CACHE_LINE = 64, BLOCKS_BETWEEN_SIGNAL_CHECKS = 1024 };
enum { RANGE_FLAGS = FE_OVERFLOW | FE_UNDERFLOW };
// A slab of fewer values is not worth its own calls. A wider one is cut into strips, which bound
// the memory for states.
enum { SMALLEST_SLAB = 256, STRIP = 1 << 16 };
// By columns, a piece ends when each state has had this many values.
enum { COLUMN_PIECE = 64 };

typedef struct {
    ga_interpreter it;
    ga_reducer_loops loops;
    size_t size; // of a state
    bool by_rows;
    bool watches_range; // it is a plain product
    bool left_range;
    // The positions of an argmax or argmin are those of the walk, so the program need not give
    // them.
    bool implicit_positions;
    int64_t segment; // by rows: no piece crosses a multiple of this many values
    int slab_ndim;   // by columns: the last kept axes, which a slab spans
    int64_t width;   // the columns of a slab
    int64_t lanes;   // the states of each column. Few columns have several, so that loops stay long
    int64_t piece_size; // the values of a slab in one piece

    char *memory;
    char *states;     // one for each output
    char *slab;       // the current slab's states, lane by lane
    int64_t output;   // the state that the next value belongs to
    int64_t seen;     // the values that the current row or slab has had
    int64_t in_piece; // and those of them in the slab's current piece
    int64_t blocks;
    // Pairwise summation: level k holds the states of 2^k pieces if bit k of `pieces` is set.
    uint64_t pieces;
    char *levels;
    _Alignas(16) char block[GA_BLOCK * MAX_STATE_SIZE];
} reduction;

static void merge(const reduction *r, char *result, const char *a, const char *b, int count) {
    r->loops.merge(result, (const void *[]){a, b}, count);
}

// Files a finished piece among the levels. The `last` one instead takes in all that came before.
static void merge_piece(reduction *r, char *piece, bool last) {
    const int count = (int)(r->lanes * r->width);
    const size_t nbytes = count * r->size;
    int level = 0;
    for (; last ? r->pieces >> level != 0 : r->pieces >> level & 1; level++)
        if (r->pieces >> level & 1) merge(r, piece, r->levels + level * nbytes, piece, count);
    if (!last) memcpy(r->levels + level * nbytes, piece, nbytes);
    r->pieces = last ? 0 : r->pieces + 1;
}

static void take_rows(reduction *r) {
    const int64_t row = r->it.layout->reduced_size;
    const char *values = ga_interpreter_result(&r->it, 0);
    if (r->segment == row && r->it.count >= row) {
        const int rows = r->it.count / (int)row;
        r->loops.rows(r->states + r->output * r->size, values, rows, (int)row, 0);
        r->output += rows;
        return;
    }
    const int count = (int)ga_min(r->it.count, r->segment);
    const size_t step = count * ga_value_size(r->it.task);
    for (int left = r->it.count; left > 0; left -= count, values += step) {
        char *state = r->states + r->output * r->size;
        r->loops.rows(state, values, 1, count, r->seen);
        r->seen += count;
        if (!r->implicit_positions) merge_piece(r, state, r->seen == row);
        if (r->seen == row) {
            r->seen = 0;
            r->output++;
        }
    }
}

// Folds the upper half of the lanes onto the lower until one is left.
static void finish_slab(reduction *r) {
    if (r->pieces) merge_piece(r, r->slab, true);
    for (int64_t lanes = r->lanes, half; (half = lanes / 2) > 0;) {
        lanes -= half;
        merge(r, r->slab, r->slab, r->slab + lanes * r->width * r->size, (int)(half * r->width));
    }
    r->slab += r->width * r->size;
    r->output = r->seen = r->in_piece = 0;
}

// The walk gives every column of a slab one value, then every column the next.
static void take_columns(reduction *r) {
    const char *next = ga_interpreter_result(&r->it, 0);
    const bool explicit_positions = r->loops.start && !r->implicit_positions;
    if (explicit_positions) {
        r->loops.start(r->block, (const void *[]){next, ga_interpreter_result(&r->it, 1)},
                       r->it.count);
        next = r->block;
    }
    const bool takes_values = r->loops.columns && !explicit_positions;
    const size_t step = takes_values ? ga_value_size(r->it.task) : r->size;
    const int64_t states = r->lanes * r->width, all = r->it.layout->reduced_size * r->width;
    for (int left = r->it.count, count; left > 0; left -= count, next += count * step) {
        count = (int)ga_min(left, ga_min(states - r->output, all - r->seen));
        char *running = r->slab + r->output * r->size;
        const bool fresh = r->in_piece < states;
        if (takes_values) r->loops.columns(running, next, count, r->seen, fresh);
        else if (fresh) memcpy(running, next, count * r->size);
        else merge(r, running, running, next, count);
        r->output = r->output + count == states ? 0 : r->output + count;
        r->seen += count;
        r->in_piece += count;
        if (r->seen == all) {
            finish_slab(r);
        } else if (r->in_piece == r->piece_size && all - r->seen >= states) {
            merge_piece(r, r->slab, false);
            r->in_piece = 0;
        }
    }
}

static void take_in_order(reduction *r) {
    const ga_task *task = r->it.task;
    const char *values = ga_interpreter_result(&r->it, 0), *mask = ga_interpreter_result(&r->it, 1);
    for (int at = 0; at < r->it.count; at++) {
        char *running = r->states + r->output * r->size;
        const char *value = values + at * r->size;
        if (r->seen == 0)
            memcpy(running, task->seeded ? (const char *)&task->start : value, r->size);
        if (mask[at] && (r->seen > 0 || task->seeded)) merge(r, running, running, value, 1);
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
            // Positions were counted through a slab, row by row.
            for (int i = 0; r->implicit_positions && !r->by_rows && i < count; i++)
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

// Whether the result is the same wherever the pieces end.
static bool picks_first_extreme(const ga_task *task) {
    return task->reducer == GA_REDUCE_OP &&
           (task->combine == GA_OP_maximum || task->combine == GA_OP_minimum) &&
           !ga_dtype_in(ga_program_result_dtype(&task->program, 0), GA_COMPLEXES);
}

static bool accumulates_rounding(const ga_task *task) {
    return ga_dtype_in(ga_total_dtype(task), GA_INEXACT) && !picks_first_extreme(task);
}

// Nothing bounds the length of a reduction over pending values, so it looks for Ctrl-C. The handler
// may run any code: the task is given up first, and is made anew if the handler raises nothing.
static int check_signals(int64_t blocks) {
    if (blocks % BLOCKS_BETWEEN_SIGNAL_CHECKS != 0 || !PyOS_InterruptOccurred()) return 0;
    PyErr_SetInterrupt();
    return PyErr_CheckSignals() < 0 ? -1 : GA_RETRY;
}

// The layout that the task would have if its one input were the stored operand.
static void lay_out_as_stored(const ga_task *task, ga_layout *stored) {
    ga_task bare;
    memcpy(&bare, task, offsetof(ga_task, scalars));
    bare.operands[0] = task->space;
    bare.input_count = 1;
    bare.output_count = 0;
    bare.positions = bare.nested = 0;
    ga_lay_out(&bare, stored);
}

// Pieces end where the stored operand's long rows do, so that it is read in place.
static int64_t choose_segment(const ga_task *task, int64_t reduced_size) {
    if (reduced_size <= GA_SHORT_ROW || __builtin_popcountll(task->reduced_axes) == 1)
        return reduced_size;
    ga_layout stored;
    lay_out_as_stored(task, &stored);
    const int64_t row = stored.axes[stored.ndim - 1].length;
    return row < GA_SHORT_ROW ? reduced_size : row;
}

// A slab spans the kept axes that lie within the reduced ones in memory.
static int64_t choose_slab_width(const ga_task *task) {
    ga_layout stored;
    lay_out_as_stored(task, &stored);
    const int64_t reduced_stride = stored.axes[stored.kept_ndim].strides[0];
    int first = stored.kept_ndim - 1;
    int64_t width = stored.axes[first].length;
    while (first > 0 && (width * stored.reduced_size < SMALLEST_SLAB ||
                         stored.axes[first - 1].strides[0] < reduced_stride))
        width *= stored.axes[--first].length;
    return width;
}

// Gives the number of last kept axes that span `width` columns. An axis that the program's inputs
// let merge across that boundary is split again.
static int split_at_slab(ga_layout *layout, int64_t width) {
    int first = layout->kept_ndim - 1;
    for (; layout->axes[first].length < width; first--) width /= layout->axes[first].length;
    const int slab_ndim = layout->kept_ndim - first;
    ga_axis *outer = &layout->axes[first];
    if (outer->length == width) return slab_ndim;
    memmove(outer + 1, outer, (layout->ndim - first) * sizeof *outer);
    outer[1].length = width;
    outer->length /= width;
    for (int k = 0; k < layout->operand_count; k++) outer->strides[k] *= width;
    layout->ndim++;
    layout->kept_ndim++;
    return slab_ndim;
}

static void plan(reduction *r, const ga_task *task, ga_layout *layout, bool scaled) {
    const ga_dtype dtype = ga_program_result_dtype(&task->program, 0);
    r->loops = scaled ? ga_scaled_loops(task->combine, dtype)
                      : ga_reduce_loops(task->reducer, task->combine, dtype);
    r->size = r->loops.state_size;
    r->watches_range = !scaled && ga_scales_products(task);
    r->left_range = false;
    r->blocks = 0;
    const bool finds = ga_finds_position(task->reducer);
    r->implicit_positions = finds && positions_follow_walk(task, layout);
    r->by_rows = task->reducer == GA_REDUCE_ORDERED ||
                 (layout->reduces_fastest && (!finds || r->implicit_positions));
    r->segment = r->slab_ndim = 0;
    r->lanes = 1;
    if (r->by_rows) {
        r->segment = choose_segment(task, layout->reduced_size);
    } else {
        const int64_t width = choose_slab_width(task);
        r->slab_ndim = split_at_slab(layout, width);
        r->lanes = ga_max(1, ga_min(GA_BLOCK / width, layout->reduced_size));
    }
}

static int allocate_states(reduction *r, const ga_task *task, const ga_layout *layout) {
    r->width = 1;
    for (int i = 1; i <= r->slab_ndim; i++) r->width *= layout->axes[layout->kept_ndim - i].length;
    const int64_t slab_states = r->lanes * r->width;
    // By rows this is more than enough. The loops count in ints.
    uint64_t most_pieces = layout->reduced_size;
    r->piece_size = INT64_MAX;
    if (!r->by_rows) {
        const bool pairwise = accumulates_rounding(task) && slab_states <= INT_MAX;
        most_pieces = pairwise ? (layout->reduced_size - 1) / (r->lanes * COLUMN_PIECE) : 0;
        if (pairwise) r->piece_size = slab_states * COLUMN_PIECE;
    }
    const int levels = most_pieces ? 64 - __builtin_clzll(most_pieces) : 0;
    const int64_t states = layout->kept_size + slab_states - r->width;
    r->memory = PyMem_Malloc((states + levels * slab_states) * r->size + CACHE_LINE);
    if (!r->memory) return ga_fail_host_memory();
    r->slab = r->states = r->memory + -(uintptr_t)r->memory % CACHE_LINE;
    r->levels = r->states + states * r->size;
    return 0;
}

// Whether any of the flags was raised since the last call. Clearing is slow, and seldom needed.
static bool take_flags(int flags) { return fetestexcept(flags) && feclearexcept(flags) == 0; }

static int reduce_strip(reduction *r, const ga_task *task, const ga_layout *layout) {
    const bool ordered = task->reducer == GA_REDUCE_ORDERED;
    const bool long_blocks = r->by_rows && (r->implicit_positions || picks_first_extreme(task));
    // A scaled product rounds differently, so the flags that a program raises must not count.
    const bool watches_each_block = r->watches_range && task->program.length > 1;
    if (r->watches_range) take_flags(RANGE_FLAGS);
    if (allocate_states(r, task, layout) < 0) return -1;
    r->output = r->seen = r->in_piece = 0;
    r->pieces = 0;
    int status = ga_interpreter_start(&r->it, task, layout, r->slab_ndim, r->segment);
    if (status == 0) {
        // A loop goes on changing a variable after the instruction that declares it.
        if (r->implicit_positions && !ga_has_loop(&task->program))
            r->it.length = task->program.results[0] + 1;
        ga_workers workers;
        status = ga_workers_start(&workers, &r->it, 0);
        while (status == 0 && !r->left_range && ga_interpreter_next(&r->it)) {
            if (long_blocks && workers.count == 0) ga_interpreter_lengthen(&r->it);
            ga_workers_run(&workers, &r->it);
            if (watches_each_block) take_flags(RANGE_FLAGS);
            (ordered ? take_in_order : r->by_rows ? take_rows : take_columns)(r);
            if (watches_each_block) r->left_range = take_flags(RANGE_FLAGS);
            status = check_signals(++r->blocks);
        }
        if (r->watches_range) r->left_range |= take_flags(RANGE_FLAGS);
        if (status == 0 && !r->left_range) write_results(r, task, layout);
        ga_workers_finish(&workers);
        ga_interpreter_finish(&r->it);
    }
    PyMem_Free(r->memory);
    return status;
}

static int reduce(reduction *r, const ga_task *task, bool scaled) {
    ga_layout layout;
    ga_lay_out(task, &layout);
    plan(r, task, &layout, scaled);
    ga_axis *cut = &layout.axes[layout.kept_ndim - 1];
    const int64_t others = layout.kept_size / cut->length;
    for (int64_t left = cut->length; left > 0; left -= cut->length) {
        cut->length = ga_min(left, STRIP);
        layout.kept_size = others * cut->length;
        const int status = reduce_strip(r, task, &layout);
        if (status != 0 || r->left_range) return status;
        // Through integers, since positions count from a null pointer.
        for (int k = 0; k < layout.operand_count; k++)
            layout.data[k] = (char *)((int64_t)layout.data[k] + cut->length * cut->strides[k]);
    }
    return 0;
}

int ga_cpu_reduce(const ga_task *task) {
    const bool sums = task->reducer == GA_REDUCE_OP && task->combine == GA_OP_add &&
                      ga_dtype_in(ga_total_dtype(task), GA_INEXACT);
    reduction r;
    if (sums) take_flags(FE_OVERFLOW);
    const int status = reduce(&r, task, false);
    // A sum that did not overflow has the same bits when scaled, so whose flag it is does not
    // matter.
    const bool again = r.left_range || (sums && take_flags(FE_OVERFLOW));
    return status == 0 && again ? reduce(&r, task, true) : status;
}
