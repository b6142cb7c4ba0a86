// A run is the values from the start of a row, or from a restart, up to the next. A long run of
// floats is added in pieces, whose totals are summed pairwise. All else goes in index order, as in
// NumPy, so a product needs no scaling. Pieces do not depend on where the interpreter's blocks end.
//
// Threads share a scan by boxes of rows. A few long rows are each shared by parts.
#include "device/cpu/cpu.h"

#include "device/cpu/boxes.h"
#include "device/cpu/interpreter.h"
#include "device/cpu/threads.h"

enum { PIECE = 128, MAX_LEVELS = 64, PART = 128 * PIECE, NARROWEST_STRIP = 256 };

typedef struct {
    ga_interpreter it;
    ga_loop combine;
    ga_dtype dtype;
    size_t size; // of an element
    bool adds, in_pieces;
    int64_t along;  // the next value's index in its row
    int64_t column; // or, in a walk across the rows, its row
    int64_t in_piece;
    // Level k holds the sum of 2^k earlier pieces of the run if bit k of `pieces` is set.
    uint64_t pieces;
    char *running; // the piece's last result, or each row's
    _Alignas(16) char levels[MAX_LEVELS][GA_MAX_ITEMSIZE];
    _Alignas(16) char carry[PIECE * GA_MAX_ITEMSIZE]; // the sum of the levels, repeated
    _Alignas(16) char block[GA_BLOCK * GA_MAX_ITEMSIZE];
} scan;

static void combine(const scan *s, char *result, const char *a, const char *b, int count) {
    s->combine(result, (const void *[]){a, b}, count);
}

// Fills results[1] onward from results[0].
static void accumulate(const scan *s, char *results, const char *values, int count) {
#define ADD_UP(type)                                                                               \
    {                                                                                              \
        type total = *(type *)results;                                                             \
        for (int i = 1; i < count; i++) ((type *)results)[i] = total += ((const type *)values)[i]; \
    }
    if (s->adds && s->dtype == GA_F32) ADD_UP(float)
    else if (s->adds && s->dtype == GA_F64) ADD_UP(double)
    else if (s->adds && s->dtype == GA_C64) ADD_UP(float _Complex)
    else if (s->adds && s->dtype == GA_C128) ADD_UP(double _Complex)
    else if (s->adds && (s->dtype == GA_I64 || s->dtype == GA_U64)) ADD_UP(uint64_t)
    else
        for (size_t at = s->size; at < count * s->size; at += s->size)
            combine(s, results + at, results + at - s->size, values + at, 1);
#undef ADD_UP
}

// Takes the total of a piece from `running`, and leaves there that of the run so far.
static void file_piece(scan *s) {
    int level = 0;
    for (; s->pieces >> level & 1; level++) combine(s, s->running, s->levels[level], s->running, 1);
    ga_copy_element(s->levels[level], s->running, s->size);
    for (s->pieces++, level++; s->pieces >> level != 0; level++)
        if (s->pieces >> level & 1) combine(s, s->running, s->levels[level], s->running, 1);
}

static void end_piece(scan *s) {
    file_piece(s);
    ga_repeat_element(s->carry, s->running, (int)s->size, PIECE);
    s->in_piece = 0;
}

// The walk finishes one row before it starts the next.
static void take_rows(scan *s, char *block, const char *values, const char *restarts) {
    const int64_t row = s->it.layout->reduced_size;
    for (int at = 0; at < s->it.count;) {
        if (s->along == 0 || (restarts && restarts[at])) s->in_piece = 0, s->pieces = 0;
        else if (s->in_pieces && s->in_piece == PIECE) end_piece(s);
        int most = (int)ga_min(s->it.count - at, row - s->along);
        if (s->in_pieces) most = (int)ga_min(most, PIECE - s->in_piece);
        int count = restarts ? 1 : most;
        while (count < most && !restarts[at + count]) count++;

        char *results = block + at * s->size;
        const char *first = values + at * s->size;
        if (s->in_piece == 0) ga_copy_element(results, first, s->size);
        else combine(s, results, s->running, first, 1);
        accumulate(s, results, first, count);
        ga_copy_element(s->running, results + (count - 1) * s->size, s->size);
        if (s->pieces) combine(s, results, s->carry, results, count);
        at += count;
        s->in_piece += count;
        s->along = s->along + count == row ? 0 : s->along + count;
    }
}

// The walk gives every row one value, then every row the next.
static void take_columns(scan *s, char *block, const char *values, const char *restarts) {
    const int64_t rows = s->it.layout->kept_size;
    for (int at = 0; at < s->it.count;) {
        const int count = (int)ga_min(s->it.count - at, rows - s->column);
        char *running = s->running + s->column * s->size;
        const char *first = values + at * s->size;
        if (s->along == 0) memcpy(running, first, count * s->size);
        else combine(s, running, running, first, count);
        for (int i = 0; restarts && i < count; i++)
            if (restarts[at + i])
                ga_copy_element(running + i * s->size, first + i * s->size, s->size);
        memcpy(block + at * s->size, running, count * s->size);
        at += count;
        s->column += count;
        if (s->column == rows) {
            s->column = 0;
            s->along++;
        }
    }
}

static void start_scan(scan *s, const ga_task *task) {
    s->dtype = ga_program_result_dtype(&task->program, 0);
    s->size = ga_itemsize(s->dtype);
    s->combine = ga_op_loop(task->combine, s->dtype);
    s->adds = task->combine == GA_OP_add;
    s->in_pieces = s->adds && ga_dtype_in(s->dtype, GA_INEXACT);
    s->along = s->column = s->in_piece = 0;
    s->pieces = 0;
}

static int scan_box(const ga_task *task, const ga_layout *layout, bool by_rows) {
    scan s;
    start_scan(&s, task);
    s.running = calloc(by_rows ? 1 : layout->kept_size, s.size);
    const int status =
        s.running ? ga_interpreter_start(&s.it, task, layout, by_rows ? 0 : layout->kept_ndim, 0)
                  : -1;
    while (status == 0 && ga_interpreter_next(&s.it)) {
        ga_interpreter_run(&s.it, NULL);
        char *direct =
            ga_rounds_to_half(task) ? NULL : ga_interpreter_direct(&s.it, task->input_count);
        (by_rows ? take_rows : take_columns)(
            &s, direct ? direct : s.block, ga_interpreter_result(&s.it, 0),
            task->program.result_count > 1 ? ga_interpreter_result(&s.it, 1) : NULL);
        if (!direct)
            ga_store_results(&s.it.walk, task, layout, task->input_count, s.block, s.it.count);
    }
    if (status == 0) ga_interpreter_finish(&s.it);
    free(s.running);
    return status;
}

typedef struct {
    const ga_task *task;
    ga_boxes boxes;
    ga_layout layout;
} boxed_scan;

static int scan_boxes(void *context, ga_worker *worker) {
    const boxed_scan *shared = context;
    const ga_layout *whole = &shared->layout;
    ga_layout room;
    int status = 0;
    while (status == 0 && ga_next_part(worker))
        status = scan_box(shared->task, ga_lay_out_box(whole, &shared->boxes, worker->part, &room),
                          whole->reduces_fastest);
    return status;
}

typedef struct {
    const ga_task *task;
    const ga_layout *row;
    // The levels and the total so far, which the parts take turns to update.
    scan chain;
    ga_scalar total;
} long_row;

// Scans each piece of the interpreter's elements by itself.
static void scan_pieces(scan *s, char *results, int piece) {
    for (int done = 0; ga_interpreter_next(&s->it);) {
        ga_interpreter_run(&s->it, NULL);
        const char *values = ga_interpreter_result(&s->it, 0);
        for (int left = s->it.count, count; left > 0; left -= count, done += count) {
            char *to = results + done * s->size;
            count = (int)ga_min(left, piece - done % piece);
            if (done % piece == 0) ga_copy_element(to, values, s->size);
            else combine(s, to, to - s->size, values, 1);
            accumulate(s, to, values, count);
            values += count * s->size;
        }
    }
}

// A thread scans its part's pieces, learns in its turn what comes before each, and adds that.
static void scan_part(scan *s, scan *chain, const ga_worker *worker, char *results) {
    const ga_layout *row = s->it.layout;
    const int64_t first = worker->part * PART;
    const int length = (int)ga_min(PART, row->reduced_size - first);
    const int piece = s->in_pieces ? PIECE : PART;
    ga_interpreter_seek(&s->it, first, first + length);
    scan_pieces(s, results, piece);
    ga_scalar carries[PART / PIECE];
    ga_begin_turn(worker);
    for (int at = 0; at < length; at += piece) {
        ga_copy_element(&carries[at / piece], chain->running, s->size);
        ga_copy_element(chain->running, results + (ga_min(at + piece, length) - 1) * s->size,
                        s->size);
        file_piece(chain);
    }
    ga_end_turn(worker);
    for (int at = first ? 0 : piece; at < length; at += PIECE) {
        if (at % piece == 0) ga_repeat_element(s->carry, &carries[at / piece], (int)s->size, PIECE);
        char *to = results + at * s->size;
        combine(s, to, s->carry, to, (int)ga_min(PIECE, length - at));
    }
    ga_interpreter_seek(&s->it, first, first + length);
    for (; ga_interpreter_next(&s->it); results += s->it.count * s->size)
        ga_store_results(&s->it.walk, s->it.task, row, s->it.task->input_count, results,
                         s->it.count);
}

static int scan_parts(void *context, ga_worker *worker) {
    long_row *shared = context;
    scan s;
    start_scan(&s, shared->task);
    char *results = malloc(PART * s.size);
    const int status = results ? ga_interpreter_start(&s.it, shared->task, shared->row, 0, 0) : -1;
    while (status == 0 && ga_next_part(worker)) scan_part(&s, &shared->chain, worker, results);
    if (status == 0) ga_interpreter_finish(&s.it);
    free(results);
    return status;
}

static int scan_long_rows(const ga_task *task, const ga_layout *layout, int threads) {
    const ga_boxes rows = ga_divide_outputs(layout, threads, 1);
    ga_layout room;
    long_row shared;
    shared.task = task;
    shared.chain.running = (char *)&shared.total;
    int status = 0;
    for (int64_t row = 0; status == 0 && row < rows.count; row++) {
        start_scan(&shared.chain, task);
        shared.row = ga_lay_out_box(layout, &rows, row, &room);
        status = ga_share_parts(threads, ga_ceil_divide(layout->reduced_size, PART), GA_IN_ORDER,
                                scan_parts, &shared);
    }
    return status;
}

// Whether a row's parts may be scanned apart, and give the same bits.
static bool regroups_exactly(const ga_task *task) {
    const ga_dtype dtype = ga_program_result_dtype(&task->program, 0);
    if (task->program.result_count > 1) return false;
    switch (task->combine) {
    case GA_OP_add: return true;
    case GA_OP_maximum:
    case GA_OP_minimum: return !ga_dtype_in(dtype, GA_COMPLEXES);
    default: return false;
    }
}

int ga_cpu_scan(const ga_task *task, int threads) {
    boxed_scan shared;
    shared.task = task;
    const ga_layout *layout = &shared.layout;
    ga_lay_out(task, &shared.layout);
    if (layout->reduces_fastest && layout->kept_size < threads &&
        layout->reduced_size >= (int64_t)threads * PART && regroups_exactly(task))
        return scan_long_rows(task, layout, threads);
    shared.boxes =
        ga_divide_outputs(layout, threads, layout->reduces_fastest ? 1 : NARROWEST_STRIP);
    return ga_share_parts(threads, shared.boxes.count, GA_BY_STRETCHES, scan_boxes, &shared);
}
