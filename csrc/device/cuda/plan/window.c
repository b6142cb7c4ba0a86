// Tries the tiles whose sides are powers of two, and takes the one that costs the fewest
// instructions by a rough count. kernels/window/job.h explains the terms.
#include "device/cuda/plan/window.h"

#include "cuda/abi.h"

enum {
    // What a block may have without asking, less the kernel's own.
    SHARED_BYTES = (48 << 10) - GA_STAGE_RING_BYTES,
    // What a block takes besides: the kernel's own again, and what the driver reserves.
    BLOCK_OVERHEAD_BYTES = GA_STAGE_RING_BYTES + 1024,
    FEWEST_THREADS = 64,
    MOST_BLOCKS = 16, // on a multiprocessor, on any GPU
    FIXED_ROW = 2048, // taps, which fit in any dtype
    WEIGHT_ALIGNMENT = 4,
    // Instructions to find an item's line, and to copy an element of four bytes.
    ITEM_COST = 100,
    ELEMENT_COST = 12,
    // A stretch of memory costs as much as if it had so many more bytes.
    STRETCH_PENALTY = 48,
    // The barriers of a stage cost each thread so much, and its preparation the whole block.
    THREAD_COST = 100,
    STAGE_COST = 12000,
};

typedef struct {
    const ga_window *window;
    int run;
    bool slide_is_fastest;
    ga_window_axis axes[GA_TILE_DIMS];
    int64_t tile[GA_TILE_DIMS], chunk[GA_TILE_DIMS];
} tiling;

static const ga_window_axis single = {.input_length = 1, .output_length = 1, .taps = 1, .step = 1};

static int64_t round_up(int64_t value, int64_t unit) { return ga_ceil_divide(value, unit) * unit; }
static int64_t phase_taps(const ga_window_axis *a) { return ga_ceil_divide(a->taps, a->step); }
static int64_t inputs(const tiling *t, int axis) { return t->tile[axis] + t->chunk[axis] - 1; }
static int64_t runs_in_line(const tiling *t) { return t->tile[GA_SLIDE] / t->run; }

static int64_t threads_of(const tiling *t) {
    return round_up(runs_in_line(t) * t->tile[GA_NEAR] * t->tile[GA_FAR], GA_WARP);
}

// If a warp has k runs of each line, an odd multiple of k puts its threads on different banks.
static int64_t pitch_of(const tiling *t) {
    const int64_t lines = t->slide_is_fastest ? 1 : t->tile[GA_NEAR];
    int64_t k = 1;
    while (k < runs_in_line(t) && k * lines < GA_WARP) k *= 2;
    const int64_t length = inputs(t, GA_SLIDE) + inputs(t, GA_SLIDE) / t->run;
    return (ga_ceil_divide(length, k) | 1) * k;
}

static int64_t buffer_length(const tiling *t) {
    return round_up(inputs(t, GA_FAR) * inputs(t, GA_NEAR) * pitch_of(t), WEIGHT_ALIGNMENT);
}

// All rows of a window without weights share one run of units.
static int64_t weight_pitch(const tiling *t) {
    return t->window->weights ? round_up(t->chunk[GA_SLIDE], WEIGHT_ALIGNMENT) : 0;
}

static int64_t shared_bytes(const tiling *t) {
    const int64_t weights = t->chunk[GA_FAR] * t->chunk[GA_NEAR] * weight_pitch(t);
    return (buffer_length(t) + ga_max(weights, t->run)) * ga_itemsize(t->window->work);
}

// The order of a box's sum, and of a fold, depends on where rows are cut. That must not depend on
// the tile, which varies with the operands that are fused.
static bool has_fixed_rows(const ga_window *window) {
    return window->rules.order == GA_ORDER_FOLDED ||
           (window->rules.reducer == GA_WINDOW_SUM && !window->weights);
}

// An axis has several stages only if each earlier one has one tap in a stage. So the order of the
// taps is the same for any chunks.
static bool choose_chunks(tiling *t) {
    const bool is_fixed = has_fixed_rows(t->window);
    bool has_stages = false;
    for (int axis = 0; axis < GA_TILE_DIMS; axis++) {
        const ga_window_axis *own = &t->axes[axis];
        const int64_t most = has_stages ? 1 : is_fixed ? FIXED_ROW : SHARED_BYTES;
        t->chunk[axis] = ga_min(phase_taps(own), most);
        has_stages |= t->chunk[axis] < own->taps;
    }
    for (int axis = GA_FAR;
         axis >= (is_fixed ? GA_NEAR : GA_SLIDE) && shared_bytes(t) > SHARED_BYTES; axis--) {
        int64_t fits = 1, too_many = t->chunk[axis];
        while (too_many - fits > 1) {
            t->chunk[axis] = (fits + too_many) / 2;
            *(shared_bytes(t) <= SHARED_BYTES ? &fits : &too_many) = t->chunk[axis];
        }
        t->chunk[axis] = fits;
    }
    return shared_bytes(t) <= SHARED_BYTES;
}

// As few items as keep the threads busy.
static int gap_log2(const tiling *t, int64_t lines) {
    int log2 = __builtin_ctz(t->run);
    while (lines << log2 < threads_of(t) && 1 << log2 < t->tile[GA_SLIDE]) log2++;
    return log2;
}

static double copy_cost(const tiling *t, const int64_t *sides, ga_dtype dtype) {
    const int64_t lines = sides[GA_NEAR] * sides[GA_FAR], itemsize = ga_itemsize(dtype);
    const int64_t stretch = sides[t->slide_is_fastest ? GA_SLIDE : GA_NEAR] * itemsize;
    const double words = (double)ga_max(itemsize, 4) / 4 * (1 + STRETCH_PENALTY / (double)stretch);
    return (double)(lines * sides[GA_SLIDE]) * ELEMENT_COST * words +
           (double)(round_up(lines << gap_log2(t, lines), GA_WARP) * ITEM_COST);
}

static double cost_of(const tiling *t) {
    double tiles = 1, stages = 1, taps = 1;
    int64_t loaded[GA_TILE_DIMS];
    for (int axis = 0; axis < GA_TILE_DIMS; axis++) {
        const ga_window_axis *own = &t->axes[axis];
        tiles *= (double)ga_ceil_divide(own->output_length, t->tile[axis]);
        stages *= (double)ga_ceil_divide(phase_taps(own), t->chunk[axis]);
        taps *= (double)phase_taps(own);
        loaded[axis] = inputs(t, axis);
    }
    const double threads = (double)threads_of(t), tap_cost = t->window->weights ? t->run + 4 : 3;
    return tiles * (stages * (copy_cost(t, loaded, t->window->input_dtype) + threads * THREAD_COST +
                              STAGE_COST) +
                    threads * taps * tap_cost + copy_cost(t, t->tile, t->window->output_dtype));
}

static void choose_tile(tiling *best, int64_t threads) {
    tiling t = *best;
    const int64_t most_runs = ga_ceil_divide(t.axes[GA_SLIDE].output_length, t.run);
    const int64_t most_near = t.axes[GA_NEAR].output_length;
    double least = INFINITY;
    for (int64_t runs = 1; runs <= threads && runs < 2 * most_runs; runs *= 2) {
        t.tile[GA_SLIDE] = ga_min(runs, most_runs) * t.run;
        const int64_t lines = threads / runs_in_line(&t);
        for (int64_t near = 1; near < 2 * ga_min(lines, most_near); near *= 2) {
            t.tile[GA_NEAR] = ga_min(near, ga_min(lines, most_near));
            t.tile[GA_FAR] = ga_min(lines / t.tile[GA_NEAR], t.axes[GA_FAR].output_length);
            const double cost = choose_chunks(&t) ? cost_of(&t) : INFINITY;
            if (cost >= least) continue;
            least = cost;
            *best = t;
        }
    }
}

// Lists the window's axes in the job's order: the slide axis, the fastest in memory, the others
// that have several taps, and the rest. Gives -1 for those that a tile has too few of.
static void order_axes(const ga_window *window, int *order) {
    const int slide = ga_last_window_axis(window), last = window->ndim - 1;
    int count = 0;
    order[count++] = slide;
    if (last != slide) order[count++] = last;
    for (int wanted = 1; wanted >= 0; wanted--)
        for (int axis = last - 1; axis >= 0; axis--)
            if (axis != slide && (window->axes[axis].taps > 1) == wanted) order[count++] = axis;
    while (count < GA_TILE_DIMS) order[count++] = -1;
}

static ga_item_box item_box(int64_t first, int64_t second, int64_t third) {
    const int64_t one = (int64_t)1 << 31;
    return (ga_item_box){{first, second},
                         {ga_ceil_divide(one, first), ga_ceil_divide(one, second)},
                         (int)(first * second * third)};
}

static ga_item_box tile_box(const tiling *t, int64_t slide, int64_t near, int64_t far) {
    return t->slide_is_fastest ? item_box(slide, near, far) : item_box(near, slide, far);
}

static ga_line_copy line_copy(const tiling *t, int64_t near, int64_t far) {
    const int log2 = gap_log2(t, near * far);
    return (ga_line_copy){tile_box(t, 1 << log2, near, far), log2};
}

// Numbers the tiles and the stages in C order.
static int number_axes(const tiling *t, const int *order, ga_window_plan *plan) {
    const ga_window *window = t->window;
    int64_t tiles = 1, stages = 1;
    for (int axis = window->ndim - 1; axis >= -1; axis--) {
        for (int i = 0; i < plan->job.ndim; i++) {
            if (order[i] != axis) continue;
            const ga_window_axis *whole = axis < 0 ? &single : &window->axes[axis];
            const int64_t tile = i < GA_TILE_DIMS ? t->tile[i] : 1;
            const int64_t chunk = i < GA_TILE_DIMS ? t->chunk[i] : 1;
            const int64_t own_tiles = ga_ceil_divide(whole->output_length, tile);
            const int64_t chunks = ga_ceil_divide(phase_taps(whole), chunk);
            const int64_t own_stages = chunks * ga_min(whole->step, whole->taps);
            if (own_tiles > INT32_MAX / tiles || own_stages > INT32_MAX / stages)
                return ga_fail(PyExc_ValueError, "the window is more work than one launch covers");
            plan->job.axes[i] = (ga_tiled_axis){*whole, (int)tile,  (int)chunk, own_tiles,
                                                chunks, own_stages, tiles,      stages};
            tiles *= own_tiles;
            stages *= own_stages;
        }
    }
    plan->blocks = plan->job.tiles = tiles;
    plan->job.stages = stages;
    return 0;
}

static void bind_arrays(const ga_window *window, ga_window_job *job) {
    job->rules = window->rules;
    job->input = window->input;
    job->input_dtype = window->input_dtype;
    job->output = window->output;
    job->output_dtype = window->output_dtype;
    job->has_weights = window->weights != NULL;
    job->weights = window->host_weight_bytes ? NULL : window->weights;
    if (window->weights && window->host_weight_bytes)
        memcpy(job->host_weights, window->weights, window->host_weight_bytes);
}

// Shares the tiles among the blocks that run at once. They get a second buffer if there is room.
static void share_tiles(ga_window_plan *plan, int itemsize, const ga_window_limits *limits) {
    ga_window_job *job = &plan->job;
    const int64_t bytes = (int64_t)plan->shared_bytes + BLOCK_OVERHEAD_BYTES;
    const int64_t buffer_bytes = (int64_t)job->buffer_length * itemsize;
    const int64_t most = ga_min(limits->threads / plan->threads, MOST_BLOCKS);
    const int64_t blocks = ga_max(ga_min(most, limits->shared_bytes / bytes), 1);
    if (job->tiles <= blocks * limits->multiprocessors) return;
    plan->blocks = blocks * limits->multiprocessors;
    if (blocks * (bytes + buffer_bytes) > limits->shared_bytes) return;
    job->lead = 1;
    job->weights_start += job->buffer_length;
    plan->shared_bytes += buffer_bytes;
}

int ga_plan_window(const ga_window *window, const ga_window_limits *limits, ga_window_plan *plan) {
    int order[GA_WINDOW_DIMS];
    order_axes(window, order);
    tiling t = {window, GA_RUN_BYTES / ga_itemsize(window->work), order[0] == window->ndim - 1};
    for (int i = 0; i < GA_TILE_DIMS; i++) {
        t.axes[i] = order[i] < 0 ? single : window->axes[order[i]];
        t.tile[i] = i == GA_SLIDE ? t.run : 1;
        t.chunk[i] = 1;
    }
    // A small array takes small blocks, to reach more multiprocessors.
    int64_t threads = GA_WINDOW_THREADS, outputs = 1;
    for (int axis = 0; axis < window->ndim; axis++) outputs *= window->axes[axis].output_length;
    while (threads > FEWEST_THREADS && outputs < threads * t.run * limits->multiprocessors)
        threads /= 2;
    choose_tile(&t, threads);

    ga_window_job *job = &plan->job;
    bind_arrays(window, job);
    job->ndim = (int)ga_max(window->ndim, GA_TILE_DIMS);
    job->slide_is_fastest = t.slide_is_fastest;
    job->near_lines = (int)inputs(&t, GA_NEAR);
    job->pitch = (int)pitch_of(&t);
    job->weight_pitch = (int)weight_pitch(&t);
    job->weights_start = job->buffer_length = (int)buffer_length(&t);
    job->load = line_copy(&t, inputs(&t, GA_NEAR), inputs(&t, GA_FAR));
    job->store = line_copy(&t, t.tile[GA_NEAR], t.tile[GA_FAR]);
    job->edges = item_box(inputs(&t, GA_NEAR), inputs(&t, GA_FAR), 1);
    job->taps = item_box(t.chunk[GA_SLIDE], t.chunk[GA_NEAR], t.chunk[GA_FAR]);
    for (int i = 0; i < GA_TILE_DIMS; i++) {
        job->load.strides[i] = t.axes[i].step * t.axes[i].input_stride;
        job->store.strides[i] = t.axes[i].output_stride;
        job->weight_strides[i] = t.axes[i].step * t.axes[i].weight_stride;
    }
    job->runs = tile_box(&t, runs_in_line(&t), t.tile[GA_NEAR], t.tile[GA_FAR]);
    plan->threads = threads_of(&t);
    plan->shared_bytes = shared_bytes(&t);
    job->lead = 0;
    if (number_axes(&t, order, plan) < 0) return -1;
    if (job->stages == 1) share_tiles(plan, ga_itemsize(window->work), limits);
    return 0;
}
