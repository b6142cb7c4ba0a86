// Threads share a reduction by boxes of outputs. Where those are too few, they also share each row
// or slab, by ranges of its pieces.
//
// The order of the merges may overflow where NumPy's does not. A sum or a product first runs in
// plain arithmetic, and runs again with scaled states if the processor's flags show that it left
// the range.
#include "device/cpu/cpu.h"

#include <fenv.h>

#include "device/cpu/accumulator.h"
#include "device/cpu/boxes.h"
#include "device/cpu/gil.h"
#include "device/cpu/threads.h"

enum { BLOCKS_BETWEEN_SIGNAL_CHECKS = 256, LEFT_RANGE = GA_DECLINED + 1 };

typedef struct {
    const ga_task *task, *totals;
    int count; // of totals
    ga_reducer_loops loops[GA_MAX_TOTALS];
    int range_flags; // those that ask for a scaled run
    ga_merge_order order;
    ga_boxes boxes;
    int64_t ranges, pieces_in_range;
    // With several ranges: room for each part's states, total by total.
    char *range_states;
    size_t room;
    ga_layout layout;
} reduction;

// What one thread has.
typedef struct {
    const reduction *r;
    int64_t blocks;
    ga_accumulator accumulators[GA_MAX_TOTALS];
    ga_layout box;
} reducer;

// Whether the result is the same wherever the pieces end.
static bool picks_first_extreme(const ga_task *task) {
    return task->reducer == GA_REDUCE_OP &&
           (task->combine == GA_OP_maximum || task->combine == GA_OP_minimum) &&
           !ga_dtype_in(ga_program_result_dtype(&task->program, 0), GA_COMPLEXES);
}

// Whether any of the flags was raised since the last call. Clearing is slow, and seldom needed.
static bool take_flags(int flags) {
    return flags && fetestexcept(flags) && feclearexcept(flags) == 0;
}

static void finish_reducer(reducer *own, int started) {
    while (started > 0) ga_accumulator_finish(&own->accumulators[--started]);
}

static int start_reducer(reducer *own, const reduction *r) {
    own->r = r;
    own->blocks = 0;
    const ga_layout *largest = ga_lay_out_box(&r->layout, &r->boxes, 0, &own->box);
    for (int n = 0; n < r->count; n++) {
        ga_accumulator *a = &own->accumulators[n];
        if (ga_accumulator_start(a, &r->totals[n], r->loops[n], &r->order, largest) == 0) continue;
        finish_reducer(own, n);
        return -1;
    }
    return 0;
}

static const ga_layout *enter_box(reducer *own, int64_t box) {
    const reduction *r = own->r;
    const ga_layout *layout = ga_lay_out_box(&r->layout, &r->boxes, box, &own->box);
    for (int n = 0; n < r->count; n++) ga_accumulator_reset(&own->accumulators[n], layout);
    take_flags(r->range_flags);
    return layout;
}

static void store_box(reducer *own) {
    for (int n = 0; n < own->r->count; n++)
        ga_store_totals(&own->accumulators[n], own->r->task->input_count + n);
}

static char *states_of(const reduction *r, int64_t part, int total) {
    return r->range_states + (part * r->count + total) * r->room;
}

// Nothing bounds the length of a reduction over pending values, so it looks for Ctrl-C.
static int take_blocks(reducer *own, ga_interpreter *it, const ga_worker *worker) {
    const reduction *r = own->r;
    const bool long_blocks = r->count == 1 && r->order.by_rows &&
                             (r->order.implicit_positions || picks_first_extreme(r->totals));
    // A scaled product rounds differently, so the flags that a program raises must not count. A sum
    // that did not overflow has the same bits when scaled, so there they may.
    const int block_flags =
        r->range_flags & FE_UNDERFLOW && r->task->program.length > 1 ? r->range_flags : 0;
    // A loop goes on changing a variable after the instruction that declares it.
    if (r->order.implicit_positions && !ga_has_loop(&r->task->program))
        it->length = r->task->program.results[0] + 1;
    while (ga_interpreter_next(it)) {
        if (long_blocks) ga_interpreter_lengthen(it);
        ga_interpreter_run(it, NULL);
        take_flags(block_flags);
        for (int n = 0; n < r->count; n++) ga_accumulate(&own->accumulators[n], it, n);
        if (take_flags(block_flags)) return LEFT_RANGE;
        if (++own->blocks % BLOCKS_BETWEEN_SIGNAL_CHECKS != 0) continue;
        if (take_flags(r->range_flags)) return LEFT_RANGE;
        if (ga_job_is_stopped(worker) || ga_cpu_is_interrupted()) return GA_RETRY;
    }
    return take_flags(r->range_flags) ? LEFT_RANGE : 0;
}

static int reduce_part(reducer *own, const ga_worker *worker) {
    const reduction *r = own->r;
    const ga_layout *layout = enter_box(own, worker->part / r->ranges);
    ga_interpreter it;
    if (ga_interpreter_start(&it, r->task, layout, r->order.slab_ndim, r->order.segment) < 0)
        return -1;
    if (r->ranges > 1) {
        const int64_t piece = worker->part % r->ranges * r->pieces_in_range;
        const int64_t first = ga_piece_start(&r->order, layout, piece),
                      end = ga_piece_start(&r->order, layout, piece + r->pieces_in_range);
        ga_interpreter_seek(&it, first, end);
        for (int n = 0; n < r->count; n++) ga_accumulator_seek(&own->accumulators[n], first, end);
    }
    const int status = take_blocks(own, &it, worker);
    ga_interpreter_finish(&it);
    if (status == 0 && r->ranges == 1) store_box(own);
    for (int n = 0; status == 0 && r->ranges > 1 && n < r->count; n++)
        memcpy(states_of(r, worker->part, n), own->accumulators[n].states,
               ga_range_bytes(&own->accumulators[n]));
    return status;
}

static int reduce_parts(void *context, ga_worker *worker) {
    reducer own;
    if (start_reducer(&own, context) < 0) return -1;
    int status = 0;
    while (status == 0 && ga_next_part(worker)) status = reduce_part(&own, worker);
    finish_reducer(&own, own.r->count);
    return status;
}

static int merge_ranges(const reduction *r) {
    reducer own;
    if (start_reducer(&own, r) < 0) return -1;
    int status = 0;
    for (int64_t box = 0; status == 0 && box < r->boxes.count; box++) {
        enter_box(&own, box);
        for (int64_t range = 0; range < r->ranges; range++)
            for (int n = 0; n < r->count; n++)
                ga_accumulate_range(&own.accumulators[n], states_of(r, box * r->ranges + range, n),
                                    range == r->ranges - 1);
        if (take_flags(r->range_flags)) status = LEFT_RANGE;
        else store_box(&own);
    }
    finish_reducer(&own, r->count);
    return status;
}

static void divide(reduction *r, int threads) {
    const int64_t width = ga_slab_width(&r->order, &r->layout);
    const int64_t wanted = (int64_t)threads * GA_PARTS_FOR_A_THREAD;
    r->boxes = ga_divide_outputs(&r->layout, threads, ga_min(width, GA_BLOCK));
    r->ranges = r->pieces_in_range = 1;
    if (threads == 1 || r->boxes.count >= wanted || r->boxes.count < r->layout.kept_size / width)
        return;
    while (r->order.pieces / (2 * r->pieces_in_range) * r->boxes.count >= wanted)
        r->pieces_in_range *= 2;
    r->ranges = ga_ceil_divide(r->order.pieces, r->pieces_in_range);
    r->room = 0;
    for (int n = 0; n < r->count; n++)
        r->room = ga_max(r->room, r->order.lanes * width * r->loops[n].state_size);
}

static int range_flags_of(const ga_task *total) {
    if (ga_scales_products(total)) return FE_OVERFLOW | FE_UNDERFLOW;
    const bool sums = total->reducer == GA_REDUCE_OP && total->combine == GA_OP_add &&
                      ga_dtype_in(ga_total_dtype(total), GA_INEXACT);
    return sums ? FE_OVERFLOW : 0;
}

static int reduce(const ga_task *task, const ga_task *totals, bool scaled, int threads) {
    reduction r;
    r.task = task;
    r.totals = totals;
    r.count = task->output_count;
    r.range_flags = 0;
    for (int n = 0; n < r.count; n++) {
        const ga_task *total = &totals[n];
        const ga_dtype dtype = ga_program_result_dtype(&total->program, 0);
        r.loops[n] = scaled ? ga_scaled_loops(total->combine, dtype)
                            : ga_reduce_loops(total->reducer, total->combine, dtype);
        if (!scaled) r.range_flags |= range_flags_of(total);
    }
    ga_lay_out(task, &r.layout);
    r.order = ga_choose_merge_order(task, &r.layout);
    divide(&r, threads);
    const int64_t parts = r.boxes.count * r.ranges;
    if (r.ranges == 1) return ga_share_parts(threads, parts, GA_BY_STRETCHES, reduce_parts, &r);
    r.range_states = malloc(parts * r.count * r.room);
    if (!r.range_states) return -1;
    int status = ga_share_parts(threads, parts, GA_BY_STRETCHES, reduce_parts, &r);
    if (status == 0) status = merge_ranges(&r);
    free(r.range_states);
    return status;
}

int ga_cpu_reduce(const ga_task *task, int threads) {
    const int status = reduce(task, task, false, threads);
    return status == LEFT_RANGE ? reduce(task, task, true, threads) : status;
}

int ga_cpu_reduce_together(const ga_task *values, const ga_task *totals, int threads) {
    int status = reduce(values, totals, false, threads);
    if (status != LEFT_RANGE) return status;
    status = 0;
    for (int n = 0; status == 0 && n < values->output_count; n++)
        status = ga_cpu_reduce(&totals[n], threads);
    return status;
}
