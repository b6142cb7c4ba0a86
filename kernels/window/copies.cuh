// Fills a stage from the input and the weights, and stores a tile's results.
#pragma once
#include "window/stage.cuh"

namespace ga {

// Evenly spaced elements, in shared memory and in an array. A Source reads these, and a Sink
// writes them.
struct Strand {
    int index, index_stride, count;
    i64 offset, stride;
};

// Fills a strand's places in shared memory. On all but the oldest GPUs these copies pass through no
// register, so that all of a stage's are under way at once.
template <class T> GA_INLINE void start_copy(const char *from, i64 stride, const Strand &strand) {
    T *to = shared_elements<T>() + strand.index;
#pragma unroll 4
    for (int j = 0; j < strand.count; j++, from += stride, to += strand.index_stride) {
#if __CUDA_ARCH__ >= 800
        asm volatile(
            "cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(u32(__cvta_generic_to_shared(to))),
            "l"(from), "n"(sizeof(T)));
#else
        *to = reinterpret_cast<const Aligned<T> *>(from)->value;
#endif
    }
}

GA_INLINE void finish_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// Moves an offset whose local index lies beyond the edge to the element that stands there. False if
// the constant does.
GA_INLINE bool bring_inside(i64 &offset, const Job &job, const Stage &stage, int axis, int i) {
    if (stage.spans[axis].is_inside(i)) return true;
    const ga_window_axis &whole = job.axes[axis].whole;
    const i64 wanted = stage.spans[axis].first_input + i * whole.step;
    const i64 index = index_beyond_edge(wanted, whole.input_length, job.rules.edge);
    offset += (index - wanted) * whole.input_stride;
    return index >= 0;
}

// How many of the elements i, i + gap, ... come before `end`.
GA_INLINE int count_before(int end, int i, int gap_log2) { return ((end - 1 - i) >> gap_log2) + 1; }

template <class T> GA_INLINE void fill_with_constant(const Job &job, const Strand &strand) {
    T constant = {};
    if (job.rules.edge != GA_EDGE_OMIT) memcpy(&constant, job.rules.constant, sizeof constant);
#pragma unroll 1
    for (int j = 0; j < strand.count; j++)
        shared_elements<T>()[strand.index + j * strand.index_stride] = constant;
}

// The part of each line that lies in the array is evenly spaced there. The rest is taken singly.
template <class T, class Source>
GA_INLINE void load_stage(const Job &job, const Stage &stage, int buffer, const Source &source) {
    const i64 origin = stage.origin(&Offsets::input);
    const bool exists = stage.spans[GA_TILE_DIMS].inside_count;
    const Span &slide = stage.spans[GA_SLIDE], &near = stage.spans[GA_NEAR],
               &far = stage.spans[GA_FAR];
    const ga_line_copy &copy = job.load;
    const int begin = slide.inside_begin, end = begin + slide.inside_count;
    const int items = copy.box.items + (slide.inputs - slide.inside_count) * job.edges.items;
#pragma unroll 1
    for (int number = threadIdx.x; number < items; number += blockDim.x) {
        const bool is_inner = number < copy.box.items;
        Place place;
        int count = 1;
        if (is_inner) {
            place = place_in_tile(job, copy.box, number);
            place.slide += count_before(begin, place.slide, copy.gap_log2) << copy.gap_log2;
            count = count_before(end, place.slide, copy.gap_log2);
        } else {
            const auto [i, j, k] = place_in(job.edges, number - copy.box.items);
            place = {k < begin ? k : k - begin + end, i, j};
        }
        Strand strand = {buffer + shared_index<T>(job, place), padded<T>(1 << copy.gap_log2), count,
                         origin + offset_of(place, copy.strides),
                         copy.strides[GA_SLIDE] << copy.gap_log2};
        if (!(is_inner & exists & near.is_inside(place.near) & far.is_inside(place.far))) {
            if (count <= 0 || place.near >= near.inputs || place.far >= far.inputs) continue;
            if (!(exists && bring_inside(strand.offset, job, stage, GA_SLIDE, place.slide) &&
                  bring_inside(strand.offset, job, stage, GA_NEAR, place.near) &&
                  bring_inside(strand.offset, job, stage, GA_FAR, place.far))) {
                fill_with_constant<T>(job, strand);
                continue;
            }
        }
        source.read(strand);
    }
}

// Hands each of the stage's weights, and its index among those in shared memory, to one thread.
template <class T, class Use>
GA_INLINE void for_each_weight(const Job &job, const Stage &stage, Use use) {
    const char *first =
        job.weights ? job.weights : reinterpret_cast<const char *>(job.host_weights);
#pragma unroll 1
    for (int number = threadIdx.x; number < job.taps.items; number += blockDim.x) {
        const Place tap = place_in(job.taps, number);
        if (tap.slide >= stage.spans[GA_SLIDE].taps || tap.near >= stage.spans[GA_NEAR].taps ||
            tap.far >= stage.spans[GA_FAR].taps)
            continue;
        const char *weight =
            first + stage.origin(&Offsets::weight) + offset_of(tap, job.weight_strides);
        use(*reinterpret_cast<const T *>(weight),
            (tap.far * stage.spans[GA_NEAR].taps + tap.near) * job.weight_pitch + tap.slide);
    }
}

template <class T, class Sink>
GA_INLINE void store_tile(const Job &job, const Stage &stage, int buffer, const Sink &sink) {
    const i64 origin = stage.origin(&Offsets::output);
    const ga_line_copy &copy = job.store;
#pragma unroll 1
    for (int number = threadIdx.x; number < copy.box.items; number += blockDim.x) {
        const Place place = place_in_tile(job, copy.box, number);
        if (place.near >= stage.spans[GA_NEAR].outputs || place.far >= stage.spans[GA_FAR].outputs)
            continue;
        sink.write({buffer + shared_index<T>(job, place), padded<T>(1 << copy.gap_log2),
                    count_before(stage.spans[GA_SLIDE].outputs, place.slide, copy.gap_log2),
                    origin + offset_of(place, copy.strides),
                    copy.strides[GA_SLIDE] << copy.gap_log2});
    }
}

} // namespace ga
