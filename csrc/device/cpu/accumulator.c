#include "device/cpu/accumulator.h"

enum { MAX_STATE_SIZE = 48, CACHE_LINE = 64 };

int ga_accumulator_start(ga_accumulator *a, const ga_task *task, ga_reducer_loops loops,
                         const ga_merge_order *order, const ga_layout *largest) {
    a->task = task;
    a->order = order;
    a->loops = loops;
    a->size = loops.state_size;
    const int64_t width = ga_slab_width(order, largest), slab_states = order->lanes * width;
    const int64_t states = largest->kept_size + slab_states - width;
    const int levels = 64 - __builtin_clzll(order->pieces);
    a->memory = malloc((states + levels * slab_states) * a->size + CACHE_LINE);
    if (!a->memory) return -1;
    a->states = a->memory + -(uintptr_t)a->memory % CACHE_LINE;
    a->levels = a->states + states * a->size;
    return 0;
}

void ga_accumulator_finish(ga_accumulator *a) { free(a->memory); }

void ga_accumulator_reset(ga_accumulator *a, const ga_layout *layout) {
    a->layout = layout;
    a->width = ga_slab_width(a->order, layout);
    a->slab = a->states;
    a->output = a->first = a->seen = a->in_piece = 0;
    a->end = layout->reduced_size * a->width;
    a->pieces = 0;
}

static void merge(const ga_accumulator *a, char *result, const char *x, const char *y, int count) {
    a->loops.merge(result, (const void *[]){x, y}, count);
}

// Files a finished piece among the levels. The `last` one instead takes in all that came before.
static void merge_piece(ga_accumulator *a, char *piece, bool last) {
    const int count = (int)(a->order->lanes * a->width);
    const size_t nbytes = count * a->size;
    int level = 0;
    for (; last ? a->pieces >> level != 0 : a->pieces >> level & 1; level++)
        if (a->pieces >> level & 1) merge(a, piece, a->levels + level * nbytes, piece, count);
    if (!last) memcpy(a->levels + level * nbytes, piece, nbytes);
    a->pieces = last ? 0 : a->pieces + 1;
}

static void take_rows(ga_accumulator *a, const char *values, int length) {
    const int64_t row = a->layout->reduced_size;
    if (a->order->segment == row && length >= row) {
        const int rows = length / (int)row;
        a->loops.rows(a->states + a->output * a->size, values, rows, (int)row, 0);
        a->output += rows;
        return;
    }
    const bool searches = a->order->implicit_positions;
    // A search goes on from the state that is there.
    if (searches && a->first > 0 && a->seen == a->first)
        a->loops.start(a->states, (const void *[]){values, &a->first}, 1);
    const int count = (int)ga_min(length, a->order->segment);
    const size_t step = count * ga_value_size(a->task);
    for (int left = length; left > 0; left -= count, values += step) {
        char *state = a->states + a->output * a->size;
        a->loops.rows(state, values, 1, count, a->seen);
        a->seen += count;
        if (!searches) merge_piece(a, state, a->seen == a->end);
        if (a->seen == a->end) {
            a->seen = 0;
            a->output++;
        }
    }
}

// Folds the upper half of the lanes onto the lower until one is left.
static void finish_slab(ga_accumulator *a) {
    for (int64_t lanes = a->order->lanes, half; (half = lanes / 2) > 0;) {
        lanes -= half;
        merge(a, a->slab, a->slab, a->slab + lanes * a->width * a->size, (int)(half * a->width));
    }
    a->slab += a->width * a->size;
    a->output = a->seen = a->in_piece = 0;
}

// The walk gives every column of a slab one value, then every column the next.
static void take_columns(ga_accumulator *a, const char *next, bool are_values, int length) {
    const size_t step = are_values ? ga_value_size(a->task) : a->size;
    const int64_t states = a->order->lanes * a->width;
    // A search is quickest while its states seldom change, and no order changes what it finds.
    const int64_t piece = a->loops.start ? INT64_MAX : states * GA_COLUMN_PIECE;
    for (int left = length, count; left > 0; left -= count, next += count * step) {
        count = (int)ga_min(left, ga_min(states - a->output, a->end - a->seen));
        char *running = a->slab + a->output * a->size;
        const bool fresh = a->in_piece < states;
        if (are_values) a->loops.columns(running, next, count, a->seen, fresh);
        else if (fresh) memcpy(running, next, count * a->size);
        else merge(a, running, running, next, count);
        a->output = a->output + count == states ? 0 : a->output + count;
        a->seen += count;
        a->in_piece += count;
        if (a->seen == a->end) {
            merge_piece(a, a->slab, true);
            if (a->end - a->first == a->layout->reduced_size * a->width) finish_slab(a);
        } else if (a->in_piece == piece && a->end - a->seen >= states) {
            merge_piece(a, a->slab, false);
            a->in_piece = 0;
        }
    }
}

static void take_placed_columns(ga_accumulator *a, const char *values, const char *positions,
                                int length) {
    _Alignas(16) char states[GA_BLOCK * MAX_STATE_SIZE];
    a->loops.start(states, (const void *[]){values, positions}, length);
    take_columns(a, states, false, length);
}

static void take_in_order(ga_accumulator *a, const char *values, const char *mask, int length) {
    const ga_task *task = a->task;
    for (int at = 0; at < length; at++) {
        char *running = a->states + a->output * a->size;
        const char *value = values + at * a->size;
        if (a->seen == 0)
            ga_copy_element(running, task->seeded ? (const char *)&task->start : value, a->size);
        if (mask[at] && (a->seen > 0 || task->seeded)) merge(a, running, running, value, 1);
        if (++a->seen == a->end) {
            a->seen = 0;
            a->output++;
        }
    }
}

void ga_accumulate(ga_accumulator *a, const ga_interpreter *it, int result) {
    const char *values = ga_interpreter_result(it, result);
    if (a->task->reducer == GA_REDUCE_ORDERED)
        take_in_order(a, values, ga_interpreter_result(it, 1), it->count);
    else if (a->order->by_rows) take_rows(a, values, it->count);
    else if (a->loops.start && !a->order->implicit_positions)
        take_placed_columns(a, values, ga_interpreter_result(it, 1), it->count);
    else take_columns(a, values, a->loops.columns, it->count);
}

void ga_accumulate_range(ga_accumulator *a, const char *states, bool last) {
    memcpy(a->states, states, ga_range_bytes(a));
    merge_piece(a, a->states, last);
    if (last) finish_slab(a);
}

static void store_quotients(const ga_accumulator *a, const ga_walk *walk, int operand,
                            const void *totals, int count) {
    _Alignas(16) char quotients[GA_BLOCK * GA_MAX_ITEMSIZE], other[GA_BLOCK * GA_MAX_ITEMSIZE];
    const ga_task *task = a->task;
    const ga_dtype dtype = ga_quotient_dtype(task),
                   stored = task->operands[task->input_count]->dtype;
    const ga_scalar divisor = ga_cast_scalar((ga_scalar){.parts = {task->divisor}}, GA_F64, dtype);
    ga_repeat_element(other, &divisor, ga_itemsize(dtype), count);
    ga_cast_loop(ga_total_dtype(task), dtype)(quotients, &totals, count);
    ga_op_loop(GA_OP_divide, dtype)(quotients, (const void *[]){quotients, other}, count);
    ga_cast_loop(dtype, stored)(other, (const void *[]){quotients}, count);
    ga_walk_store(walk, a->layout, operand, ga_itemsize(stored), other, count);
}

void ga_store_totals(ga_accumulator *a, int operand) {
    _Alignas(16) char block[GA_BLOCK * GA_MAX_ITEMSIZE];
    const ga_task *task = a->task;
    const ga_layout *layout = a->layout;
    ga_walk walk;
    ga_walk_start(&walk, layout, layout->kept_ndim, 0);
    for (int64_t done = 0; done < layout->kept_size; done += GA_BLOCK) {
        const int count = (int)ga_min(GA_BLOCK, layout->kept_size - done);
        const void *results = a->states + done * a->size;
        if (a->loops.finish) {
            a->loops.finish(block, &results, count);
            // Positions were counted through a slab, row by row.
            for (int i = 0; a->order->implicit_positions && a->width > 1 && i < count; i++)
                ((uint64_t *)block)[i] /= a->width;
            results = block;
        } else if (task->reducer == GA_REDUCE_OP &&
                   ga_ops[task->combine].neutral == GA_NEUTRAL_ZERO) {
            // Starting from zero takes the sign off a sum of -0, and off a lone gcd or hypot.
            memset(block, 0, count * a->size);
            merge(a, block, block, results, count);
            results = block;
        }
        if (task->divides) store_quotients(a, &walk, operand, results, count);
        else ga_store_results(&walk, task, layout, operand, results, count);
        ga_walk_advance(&walk, count);
    }
}
