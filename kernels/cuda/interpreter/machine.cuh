// Runs a program's steps on a thread's elements.
#pragma once
#include "cuda/interpreter/quick.cuh"

namespace ga {

// Which elements of the space a thread takes. Element k is `steps(k)` along a line, if that is
// short of `ahead`. The steps come in groups of consecutive ones, `gap` apart.
struct Elements {
    i64 first, ahead, gap = 1, stride = 1;
    int group_log2 = 0;

    template <class Index = i64> GA_INLINE Index steps(int k) const {
        return (k >> group_log2) * Index(gap) + (k & (1 << group_log2) - 1);
    }
    GA_INLINE bool exists(int k) const { return steps(k) < ahead; }
    GA_INLINE i64 index(int k) const { return first + steps(k) * stride; }
};

// Notes the number of each run's first element, and gives how many elements exist.
template <class Index> GA_INLINE int number_runs(const Elements &elements, int first, int end) {
    const int run = 1 << header().run_log2;
    u32 *word = shared_at<u32>(header().indices) + threadIdx.x;
    int k = first;
#pragma unroll 1
    for (; k < end && elements.steps<Index>(k) < Index(elements.ahead); k += run) {
        const Index index =
            Index(elements.first) + elements.steps<Index>(k) * Index(elements.stride);
        *word = u32(index);
        if constexpr (sizeof index == 8) word[GA_PLANE_BYTES / 4] = u32(index >> 32);
        word += GA_THREADS;
    }
    return k - first;
}

// Runs the program on up to GA_ELEMENTS elements from `first`, short of `end`. Gives how many of
// them exist, and those come first.
GA_INLINE int interpret(const Elements &elements, int first, int end) {
    if (elements.ahead <= 0) return 0;
    end = min(end, first + GA_ELEMENTS);
    const int count = header().wide_index ? number_runs<u64>(elements, first, end)
                                          : number_runs<u32>(elements, first, end);
    if (count == 0) return 0;
    int iteration = 0;
#pragma unroll 1
    for (u32 offset = header().steps;;) {
        const ga_step &step = *shared_at<ga_step>(offset);
        if (step.handler >= GA_HANDLER_GENERAL) {
            HANDLERS[step.handler](offset, count, iteration);
        } else if (step.handler == GA_HANDLER_END) {
            return count;
        } else if (++iteration < step.argument) {
            offset = step.result;
            continue;
        } else {
            iteration = 0;
        }
        offset += sizeof step;
    }
}

GA_INLINE Cell result_at(int result, int element) {
    const u32 slot = header().results[result];
    return slot ? read_cell(slot, element) : Cell{};
}

} // namespace ga
