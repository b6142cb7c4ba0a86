// Which outputs a block has, and which inputs and taps it takes in one stage.
#pragma once
#include "cuda/abi.h"
#include "scalar/types.h"
#include "window/job.h"

namespace ga {

using Job = ga_window_job;

template <class T> constexpr int RUN = GA_RUN_BYTES / sizeof(T);

// Where element i of a line lies in shared memory.
template <class T> GA_INLINE constexpr int padded(int i) { return i + int(u32(i) / RUN<T>); }

// One or two buffers of lines, and after them the weights.
template <class T> GA_INLINE T *shared_elements() {
    extern __shared__ Aligned<c128> shared_room[];
    return reinterpret_cast<T *>(shared_room);
}

struct Offsets {
    i64 input, output, weight;
};

// Along one axis. Local indices count the stage's inputs, which lie a step apart in the array.
struct alignas(16) Span {
    int inside_begin, inside_count; // the local indices that lie in the array
    int inputs, outputs, taps;
    i64 first_input;
    Offsets offsets; // of local index 0

    GA_INLINE bool is_inside(int i) const { return u32(i - inside_begin) < u32(inside_count); }
};

// The last span stands for all the axes beyond the tile's. It has one input, or none if the
// constant stands there, and one tap or none.
struct Stage {
    Span spans[GA_TILE_DIMS + 1];

    GA_INLINE i64 origin(i64 Offsets::*array) const {
        i64 sum = 0;
        for (const Span &span : spans) sum += span.offsets.*array;
        return sum;
    }

    // The last chunk of a phase may have none left.
    GA_INLINE bool has_taps() const {
        return spans[GA_SLIDE].taps && spans[GA_NEAR].taps && spans[GA_FAR].taps &&
               spans[GA_TILE_DIMS].taps;
    }
};

// A warp prepares so many stages at once, while the block may still be using earlier ones.
constexpr int PREPARED_STAGES = GA_WARP / (GA_TILE_DIMS + 1);

GA_INLINE Stage &stage_at(u32 number) {
    __shared__ Stage ring[2 * PREPARED_STAGES];
    static_assert(sizeof ring == GA_STAGE_RING_BYTES);
    return ring[number % (2 * PREPARED_STAGES)];
}

GA_OUTLINE i64 index_beyond_edge(i64 index, i64 length, int edge) {
    return ga_beyond_edge(index, length, edge);
}

// How many local indices lie before the one that is `distance` elements from the first.
GA_INLINE int steps_before(i64 distance, i64 step, int most) {
    if (distance <= 0) return 0;
    if (distance >= most * step) return most;
    return step == 1 ? int(distance) : int((distance + step - 1) / step);
}

GA_INLINE Span span_of(const ga_tiled_axis &axis, u32 tile, u32 stage) {
    const ga_window_axis &whole = axis.whole;
    const i64 first_output = i64(tile / axis.tiles_after % axis.tiles) * axis.tile;
    i64 first_tap = 0;
    if (stage > 0) {
        const u32 own = stage / axis.stages_after % axis.stages;
        first_tap = i64(own % axis.chunks) * axis.chunk * whole.step + own / axis.chunks;
    }
    Span span;
    span.first_input = whole.start + first_output * whole.step + first_tap;
    span.offsets = {span.first_input * whole.input_stride, first_output * whole.output_stride,
                    first_tap * whole.weight_stride};
    span.outputs = steps_before(whole.output_length - first_output, 1, axis.tile);
    span.taps = steps_before(whole.taps - first_tap, whole.step, axis.chunk);
    span.inputs = span.outputs + span.taps - 1;
    span.inside_begin = steps_before(-span.first_input, whole.step, span.inputs);
    span.inside_count =
        steps_before(whole.input_length - span.first_input, whole.step, span.inputs) -
        span.inside_begin;
    return span;
}

GA_INLINE void add_outer_axis(Span &all, const Span &own, const Job &job, int axis) {
    const ga_window_axis &whole = job.axes[axis].whole;
    const i64 index = index_beyond_edge(own.first_input, whole.input_length, job.rules.edge);
    all.offsets = {all.offsets.input + index * whole.input_stride,
                   all.offsets.output + own.offsets.output,
                   all.offsets.weight + own.offsets.weight};
    all.inside_count &= index >= 0;
    all.taps &= own.taps > 0 && (index >= 0 || job.rules.edge != GA_EDGE_OMIT);
}

// A block has all the stages of one tile, or else the only stage of each of several tiles.
GA_INLINE u32 stages_of_block(const Job &job) {
    return job.stages > 1 ? job.stages : (job.tiles - 1 - blockIdx.x) / gridDim.x + 1;
}

// A thread of the first warp works out each span. A barrier must follow.
GA_INLINE void prepare_stages(const Job &job, u32 first, u32 count) {
    const u32 number = first + threadIdx.x / (GA_TILE_DIMS + 1);
    const int own = threadIdx.x % (GA_TILE_DIMS + 1);
    if (threadIdx.x >= GA_WARP || number >= count) return;
    const u32 tile = blockIdx.x + (job.stages > 1 ? 0 : number * gridDim.x);
    Span &span = stage_at(number).spans[own];
    span = {0, 1, 1, 1, 1};
#pragma unroll 1
    for (int axis = own; axis < (own < GA_TILE_DIMS ? own + 1 : job.ndim); axis++) {
        const Span found = span_of(job.axes[axis], tile, job.stages > 1 ? number : 0);
        if (own < GA_TILE_DIMS) span = found;
        else add_outer_axis(span, found, job, axis);
    }
}

// Local indices along the tile's axes.
struct Place {
    int slide, near, far;
};

// The place of an item, if the box's sides are in the order of a place's members.
GA_INLINE Place place_in(const ga_item_box &box, u32 number) {
    const u32 row = __umulhi(2 * number, box.inverses[0]);
    const u32 layer = __umulhi(2 * row, box.inverses[1]);
    return {int(number - row * box.sides[0]), int(row - layer * box.sides[1]), int(layer)};
}

// The same for a box whose first side is the fastest in the arrays.
GA_INLINE Place place_in_tile(const Job &job, const ga_item_box &box, u32 number) {
    const Place place = place_in(box, number);
    return job.slide_is_fastest ? place : Place{place.near, place.slide, place.far};
}

template <class T> GA_INLINE int shared_index(const Job &job, const Place &place) {
    return (place.far * job.near_lines + place.near) * job.pitch + padded<T>(place.slide);
}

GA_INLINE i64 offset_of(const Place &place, const long long *strides) {
    return u32(place.slide) * strides[GA_SLIDE] + u32(place.near) * strides[GA_NEAR] +
           u32(place.far) * strides[GA_FAR];
}

} // namespace ga
