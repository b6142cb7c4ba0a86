// Slides a window over a block of outputs at a time, which lie along one axis. Each tap is a loop
// over the block. Taps that differ only along that axis share one reading of the input.
#include "device/cpu/cpu.h"

#include "cpu/window_loops.h"
#include "device/cpu/threads.h"
#include "device/cpu/walk.h"
#include "program/loops.h"

enum { BLOCK = 1024, LINE = 2 * BLOCK, SHORT_ROW = 16 };

// A stretch of the input along the block's axis, in the dtype of the work.
typedef struct {
    const char *row; // where that axis starts, or NULL beyond a constant edge
    int64_t first, count;
    ga_scalar room[LINE];
} line;

typedef struct {
    const ga_window *window;
    ga_window_loops loops;
    int inner, count; // the block's axis, and its length
    int64_t output[GA_WINDOW_DIMS], tap[GA_WINDOW_DIMS];
    line lines[2];
    ga_scalar totals[BLOCK], uncast[LINE];
} slider;

static void copy_strided(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                         int itemsize, int64_t count) {
    if (to_stride == itemsize && from_stride == itemsize) memcpy(to, from, count * itemsize);
    else
        for (int64_t i = 0; i < count; i++)
            ga_copy_element(to + i * to_stride, from + i * from_stride, itemsize);
}

static void read_line(slider *s, line *into) {
    const ga_window *window = s->window;
    const ga_window_axis *axis = &window->axes[s->inner];
    const int itemsize = ga_itemsize(window->input_dtype), size = ga_itemsize(window->work);
    const bool casts = window->input_dtype != window->work;
    for (int64_t done = 0, run; done < into->count; done += run) {
        const int64_t wanted = into->first + done * axis->step, left = into->count - done;
        const int64_t index = ga_beyond_edge(wanted, axis->input_length, window->rules.edge);
        const bool inside = wanted >= 0 && wanted < axis->input_length;
        run = inside ? ga_min(left, ga_ceil_divide(axis->input_length - index, axis->step)) : 1;
        char *to = (char *)into->room + done * size;
        if (!into->row || index < 0) {
            ga_repeat_element(to, window->rules.constant, size, (int)run);
            continue;
        }
        const void *uncast = s->uncast;
        copy_strided(casts ? (char *)s->uncast : to, itemsize,
                     into->row + index * axis->input_stride, axis->step * axis->input_stride,
                     itemsize, run);
        if (casts) ga_cast_loop(window->input_dtype, window->work)(to, &uncast, (int)run);
    }
}

static int64_t input_index(const slider *s, int axis) {
    const ga_window_axis *own = &s->window->axes[axis];
    return own->start + s->output[axis] * own->step + s->tap[axis];
}

static const char *current_row(const slider *s) {
    const ga_window *window = s->window;
    const char *row = window->input;
    for (int axis = 0; axis < window->ndim; axis++) {
        if (axis == s->inner) continue;
        const ga_window_axis *own = &window->axes[axis];
        const int64_t index =
            ga_beyond_edge(input_index(s, axis), own->input_length, window->rules.edge);
        if (index < 0) return NULL;
        row += index * own->input_stride;
    }
    return row;
}

// The current tap's value for each output of the block. Later taps come `backwards` or forwards.
static const char *tap_values(slider *s, line *held, bool backwards) {
    const ga_window_axis *axis = &s->window->axes[s->inner];
    const char *row = current_row(s);
    const int64_t first = input_index(s, s->inner), tap = s->tap[s->inner];
    if (axis->step > 1 || row != held->row || first < held->first ||
        first + s->count > held->first + held->count) {
        const int64_t later = backwards ? tap : axis->taps - 1 - tap;
        const int64_t ahead = axis->step > 1 ? 0 : ga_min(later, LINE - BLOCK);
        held->row = row;
        held->first = backwards ? first - ahead : first;
        held->count = s->count + ahead;
        read_line(s, held);
    }
    return (const char *)held->room + (first - held->first) * ga_itemsize(s->window->work);
}

static const char *tap_weight(const slider *s) {
    const ga_window *window = s->window;
    if (!window->weights) return NULL;
    const char *weight = window->weights;
    for (int axis = 0; axis < window->ndim; axis++)
        weight += s->tap[axis] * window->axes[axis].weight_stride;
    return weight;
}

static void add_tap(slider *s) {
    const ga_window *window = s->window;
    const ga_window_axis *axis = &window->axes[s->inner];
    int64_t begin = 0, end = s->count;
    if (window->rules.edge == GA_EDGE_OMIT) {
        const int64_t first = input_index(s, s->inner);
        begin = ga_ceil_divide(ga_max(-first, 0), axis->step);
        end = ga_min(end, ga_ceil_divide(ga_max(axis->input_length - first, 0), axis->step));
        if (begin >= end || !current_row(s)) return;
    }
    const int64_t skipped = begin * ga_itemsize(window->work);
    s->loops.add((char *)s->totals + skipped, tap_values(s, &s->lines[0], false) + skipped,
                 tap_weight(s), (int)(end - begin), &window->rules);
}

// Steps to the next tap in C order. False once it is back at the first.
static bool next_tap(slider *s) {
    for (int axis = s->window->ndim - 1; axis >= 0; axis--) {
        if (++s->tap[axis] < s->window->axes[axis].taps) return true;
        s->tap[axis] = 0;
    }
    return false;
}

static void add_folded_taps(slider *s, int axis, int symmetry) {
    const int64_t last = s->window->axes[axis].taps - 1, leading = symmetry ? last / 2 : last;
    s->tap[axis] = leading;
    add_tap(s);
    for (int64_t k = 0; k < leading; k++) {
        s->tap[axis] = last - k;
        const char *opposites = symmetry ? tap_values(s, &s->lines[1], true) : NULL;
        s->tap[axis] = k;
        if (!symmetry) add_tap(s);
        else
            s->loops.add_pair(s->totals, tap_values(s, &s->lines[0], false), opposites, symmetry,
                              tap_weight(s), s->count);
    }
}

static void store_block(slider *s) {
    const ga_window *window = s->window;
    s->loops.finish(s->totals, s->count, &window->rules);
    const void *totals = s->totals;
    ga_cast_loop(window->work, window->output_dtype)(s->uncast, &totals, s->count);
    char *to = window->output;
    for (int axis = 0; axis < window->ndim; axis++)
        to += s->output[axis] * window->axes[axis].output_stride;
    const int itemsize = ga_itemsize(window->output_dtype);
    copy_strided(to, window->axes[s->inner].output_stride, (const char *)s->uncast, itemsize,
                 itemsize, s->count);
}

static int64_t blocks_along(const ga_window *window, int inner, int axis) {
    return ga_ceil_divide(window->axes[axis].output_length, axis == inner ? BLOCK : 1);
}

// Blocks are numbered in C order.
static void go_to_block(slider *s, int64_t block) {
    for (int axis = s->window->ndim - 1; axis >= 0; axis--) {
        const int64_t blocks = blocks_along(s->window, s->inner, axis);
        s->output[axis] = block % blocks * (axis == s->inner ? BLOCK : 1);
        block /= blocks;
    }
    s->count = (int)ga_min(BLOCK, s->window->axes[s->inner].output_length - s->output[s->inner]);
}

// The last axis, unless that is short and an earlier one is longer.
static int block_axis(const ga_window *window) {
    int inner = window->ndim - 1;
    for (int axis = inner; axis >= 0 && window->axes[inner].output_length < SHORT_ROW; axis--)
        if (window->axes[axis].output_length > window->axes[inner].output_length) inner = axis;
    return inner;
}

static int slide_over_blocks(void *context, ga_worker *worker) {
    const ga_window *window = context;
    slider *s = malloc(sizeof *s);
    if (!s) return -1;
    memset(s, 0, offsetof(slider, lines));
    s->window = window;
    s->loops = ga_window_loops_for(window->work);
    s->inner = block_axis(window);
    for (int i = 0; i < 2; i++) memset(&s->lines[i], 0, offsetof(line, room));

    const bool folds = window->rules.order == GA_ORDER_FOLDED;
    const int axis = ga_last_window_axis(window);
    const int symmetry = folds ? s->loops.symmetry(window->weights, window->axes[axis].taps,
                                                   window->axes[axis].weight_stride)
                               : 0;
    while (ga_next_part(worker)) {
        go_to_block(s, worker->part);
        s->loops.start(s->totals, s->count, &window->rules);
        if (folds) add_folded_taps(s, axis, symmetry);
        else do
                add_tap(s);
            while (next_tap(s));
        store_block(s);
    }
    free(s);
    return 0;
}

int ga_cpu_slide(const ga_window *window, int threads) {
    const int inner = block_axis(window);
    int64_t blocks = 1;
    for (int axis = 0; axis < window->ndim; axis++) blocks *= blocks_along(window, inner, axis);
    return ga_share_parts(threads, blocks, GA_BY_STRETCHES, slide_over_blocks, (void *)window);
}
