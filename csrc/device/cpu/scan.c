// A run is the values from the start of a row, or from a restart, up to the next. A long run of
// floats is added in pieces, whose totals are summed pairwise. All else goes in index order, as in
// NumPy, so a product needs no scaling. Pieces do not depend on where the interpreter's blocks end.
#include "device/cpu/cpu.h"
#include "device/cpu/interpreter.h"

enum { PIECE = 128, MAX_LEVELS = 64 };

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

static void end_piece(scan *s) {
    int level = 0;
    for (; s->pieces >> level & 1; level++) combine(s, s->running, s->levels[level], s->running, 1);
    ga_copy_element(s->levels[level], s->running, s->size);
    for (s->pieces++, level++; s->pieces >> level != 0; level++)
        if (s->pieces >> level & 1) combine(s, s->running, s->levels[level], s->running, 1);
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

int ga_cpu_scan(const ga_task *task) {
    ga_layout layout;
    ga_lay_out(task, &layout);
    const bool by_rows = layout.reduces_fastest;
    scan s;
    s.dtype = ga_program_result_dtype(&task->program, 0);
    s.size = ga_itemsize(s.dtype);
    s.combine = ga_op_loop(task->combine, s.dtype);
    s.adds = task->combine == GA_OP_add;
    s.in_pieces = s.adds && ga_dtype_in(s.dtype, GA_INEXACT);
    s.along = s.column = s.in_piece = 0;
    s.pieces = 0;
    s.running = PyMem_Calloc(by_rows ? 1 : layout.kept_size, s.size);
    if (!s.running) return ga_fail_host_memory();
    int status = ga_interpreter_start(&s.it, task, &layout, by_rows ? 0 : layout.kept_ndim, 0);
    if (status == 0) {
        while (ga_interpreter_next(&s.it)) {
            ga_interpreter_run(&s.it, NULL);
            char *direct =
                ga_rounds_to_half(task) ? NULL : ga_interpreter_direct(&s.it, task->input_count);
            (by_rows ? take_rows : take_columns)(
                &s, direct ? direct : s.block, ga_interpreter_result(&s.it, 0),
                task->program.result_count > 1 ? ga_interpreter_result(&s.it, 1) : NULL);
            if (!direct) ga_store_results(&s.it.walk, task, &layout, s.block, s.it.count);
        }
        ga_interpreter_finish(&s.it);
    }
    PyMem_Free(s.running);
    return status;
}
