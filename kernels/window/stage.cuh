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

// The lines, and after them the weights.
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

struct Stage {
    Span spans[GA_WINDOW_DIMS];
    Offsets origin;
    // Whether the axes beyond the tile's are all inside the array, and whether any tap counts: the
    // last chunk of a phase may have none left.
    bool is_inside, has_taps;
};

GA_INLINE Stage &current_stage() {
    __shared__ Stage stage;
    return stage;
}

// How many local indices lie before the one that is `distance` elements from the first.
GA_INLINE int steps_before(i64 distance, i64 step, int most) {
    if (distance <= 0) return 0;
    if (distance >= most * step) return most;
    return step == 1 ? int(distance) : int((distance + step - 1) / step);
}

GA_INLINE Span span_of(const ga_tiled_axis &axis, u32 stage) {
    const ga_window_axis &whole = axis.whole;
    const i64 first_output = i64(blockIdx.x / axis.tiles_after % axis.tiles) * axis.tile;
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

// The first warp works it out, with a thread for each axis. A barrier must follow.
GA_INLINE void begin_stage(const Job &job, u32 number) {
    if (threadIdx.x >= GA_WARP) return;
    Stage &stage = current_stage();
    if (threadIdx.x < job.ndim) stage.spans[threadIdx.x] = span_of(job.axes[threadIdx.x], number);
    __syncwarp();
    if (threadIdx.x > 0) return;
    Offsets origin = {};
    bool is_inside = true, has_taps = true;
#pragma unroll 1
    for (int axis = 0; axis < job.ndim; axis++) {
        const Span &span = stage.spans[axis];
        origin = {origin.input + span.offsets.input, origin.output + span.offsets.output,
                  origin.weight + span.offsets.weight};
        is_inside &= axis < GA_TILE_DIMS || span.inside_count > 0;
        has_taps &= span.taps > 0;
    }
    stage.origin = origin;
    stage.is_inside = is_inside;
    stage.has_taps = has_taps && (is_inside || job.rules.edge != GA_EDGE_OMIT);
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
