// Runs a task of several stages as plain tasks, one after another. The totals of a stage share a
// pass.
//
// A task that returns from totals to elements runs so on a few rows at a time, which stay in the
// cache. A costly value that two of its passes need, or that a whole row shares, is held in scratch
// memory.
#include "device/stages.h"

#include "base/spec.h"
#include "device/cpu/boxes.h"
#include "device/cpu/cpu.h"
#include "device/cpu/threads.h"

enum { MOST_HELD = 4, BOX_ELEMENTS = 1 << 14 };

typedef struct {
    const ga_task *task;
    ga_schedule schedule;
    int held_count;
    uint8_t held[MOST_HELD]; // registers, in the schedule's order
    int64_t kept_shape[GA_MAX_DIMS];
    ga_boxes boxes;
} stages;

typedef struct {
    // The task, cut to the current box. A held value becomes a load once it has been computed.
    _Alignas(16) ga_task task;
    ga_task plain, totals[GA_MAX_TOTALS];
    ga_stack_view space, total_spaces[GA_MAX_TOTALS], operands[GA_MAX_OPERANDS], held[MOST_HELD];
} workspace;

static bool have_same_strides(const ga_view *a, const ga_view *b) {
    return memcmp(a->strides, b->strides, a->ndim * sizeof *a->strides) == 0;
}

static int run_totals(const ga_task *task, const ga_schedule *schedule, int stage, workspace *w,
                      int threads) {
    const ga_program *program = &task->program;
    uint8_t results[GA_MAX_TOTALS];
    int count = 0, status = 0;
    for (int result = ga_first_total(task); status == 0 && result < program->result_count;
         result++) {
        if (schedule->steps[program->results[result]].stage != stage) continue;
        ga_task *total = &w->totals[count];
        ga_plain_reduction(task, result, total);
        // Operands that are stored in different orders merge in different orders.
        if (count == 0 || have_same_strides(total->space, w->totals->space))
            results[count++] = result;
        else status = ga_cpu_reduce(total, threads);
    }
    if (status != 0 || count == 0) return status;
    if (count == 1) return ga_cpu_reduce(w->totals, threads);
    ga_plain_summands(task, results, count, &w->plain);
    return ga_cpu_reduce_together(&w->plain, w->totals, threads);
}

static int run_map(const ga_task *task, workspace *w, int threads) {
    if (ga_first_total(task) == 0) return 0;
    ga_plain_map(task, &w->plain);
    return ga_cpu_map(&w->plain, threads);
}

// False if there are too many.
static bool choose_held(stages *s) {
    const ga_task *task = s->task;
    const int most = (int)ga_min(MOST_HELD, GA_MAX_INPUTS - task->input_count - task->total_count);
    bool is_costly[GA_MAX_INSTRUCTIONS] = {false}; // to compute from what is stored or held
    s->held_count = 0;
    for (int at = 0; at < s->schedule.length; at++) {
        const int i = s->schedule.order[at];
        const ga_instruction *step = &task->program.code[i];
        if (step->op == GA_OP_REDUCE) continue;
        is_costly[i] = ga_ops[step->op].flags & GA_COSTLY;
        for (int k = 0; k < ga_register_count(step); k++) is_costly[i] |= is_costly[step->args[k]];
        const bool is_reused = !s->schedule.steps[i].varies ||
                               s->schedule.steps[i].last_use > s->schedule.steps[i].stage;
        if (!is_costly[i] || !is_reused) continue;
        if (s->held_count >= most) return false;
        s->held[s->held_count++] = i;
        is_costly[i] = false;
    }
    return true;
}

static const ga_view *cut_to_box(const stages *s, int64_t box, const ga_view *whole,
                                 ga_stack_view *room) {
    const int ndim = s->task->space->ndim, missing = ndim - whole->ndim;
    int64_t starts[GA_MAX_DIMS], lengths[GA_MAX_DIMS];
    ga_find_box(&s->boxes, s->kept_shape, box, starts, lengths);
    ga_view *view = ga_view_copy(room, whole);
    for (int axis = missing; axis <= s->boxes.axis; axis++) {
        if (s->kept_shape[axis] == 1 || view->shape[axis - missing] == 1) continue;
        view->data = ga_moved(view->data, starts[axis] * view->strides[axis - missing]);
        view->shape[axis - missing] = lengths[axis];
    }
    return view;
}

static void enter_box(const stages *s, int64_t box, workspace *w) {
    const ga_task *whole = s->task;
    w->task = *whole;
    w->task.space = cut_to_box(s, box, whole->space, &w->space);
    for (int n = 0; n < whole->total_count; n++)
        w->task.total_spaces[n] = cut_to_box(s, box, whole->total_spaces[n], &w->total_spaces[n]);
    for (int k = 0; k < whole->input_count + whole->output_count; k++)
        w->task.operands[k] = cut_to_box(s, box, whole->operands[k], &w->operands[k]);
}

// The first box is the largest.
static size_t held_bytes(const stages *s) {
    ga_stack_view room;
    return ga_size(cut_to_box(s, 0, s->task->space, &room)) * GA_MAX_ITEMSIZE;
}

static int hold_value(const stages *s, int n, workspace *w, char *memory) {
    ga_task *task = &w->task;
    ga_instruction *step = &task->program.code[s->held[n]];
    const int operand = task->input_count + task->output_count + n;
    // A total has an element for each row.
    const ga_view *model = s->schedule.steps[s->held[n]].varies
                               ? task->space
                               : task->operands[task->input_count + task->output_count - 1];
    ga_view *held = ga_spec_like(&w->held[n], model, step->dtype, 'K');
    held->data = memory;
    ga_plain_value(task, s->held[n], held, &w->plain);
    task->operands[operand] = held;
    *step = (ga_instruction){GA_OP_LOAD, step->dtype, step->dtype, 0, {operand}};
    return ga_cpu_map(&w->plain, 1);
}

static int run_boxes(void *context, ga_worker *worker) {
    const stages *s = context;
    const size_t room = held_bytes(s);
    workspace *w = malloc(sizeof *w + s->held_count * room);
    if (!w) return -1;
    int status = 0;
    while (status == 0 && ga_next_part(worker)) {
        enter_box(s, worker->part, w);
        for (int stage = 0; status == 0 && stage <= s->schedule.last_stage; stage++) {
            for (int n = 0; status == 0 && n < s->held_count; n++)
                if (s->schedule.steps[s->held[n]].stage == stage)
                    status = hold_value(s, n, w, (char *)(w + 1) + n * room);
            if (status == 0) status = run_totals(&w->task, &s->schedule, stage, w, 1);
        }
        if (status == 0) status = run_map(&w->task, w, 1);
    }
    free(w);
    return status;
}

static int run_by_boxes(stages *s, int threads) {
    const ga_task *task = s->task;
    // Whether a product is scaled shows in its bits, and is decided for all rows at once.
    for (int result = ga_first_total(task); result < task->program.result_count; result++) {
        const ga_instruction *total = &task->program.code[task->program.results[result]];
        if (ga_is_scaled_product(ga_reducer_of(total), total->combine, total->loop))
            return GA_DECLINED;
    }
    if (!choose_held(s)) return GA_DECLINED;
    const ga_view *space = task->space;
    for (int axis = 0; axis < space->ndim; axis++)
        s->kept_shape[axis] = task->reduced_axes & ga_axis_bit(axis) ? 1 : space->shape[axis];
    const int64_t rows = ga_max(1, BOX_ELEMENTS / ga_size_along(space, task->reduced_axes));
    s->boxes = ga_divide_shape(s->kept_shape, space->ndim, rows);
    return ga_share_parts(threads, s->boxes.count, GA_BY_STRETCHES, run_boxes, s);
}

int ga_cpu_stages(const ga_task *task, int threads) {
    if (ga_has_short_rows(task)) return ga_cpu_short_rows(task, threads);
    const uint64_t per_row = ga_per_row_operands(task);
    stages s = {task};
    ga_schedule_stages(&task->program, per_row, &s.schedule);
    if (s.schedule.last_stage > 1 || !(per_row >> task->input_count & 1))
        return run_by_boxes(&s, threads);
    workspace *w = malloc(sizeof *w);
    int status = w ? run_totals(task, &s.schedule, 0, w, threads) : -1;
    if (status == 0) status = run_map(task, w, threads);
    free(w);
    return status;
}
