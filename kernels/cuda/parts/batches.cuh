// The state of a batch of values, found more quickly than by merging a state for each.
//
// merge_values takes Count states of one value each, Stride apart. Only those for which
// `exists(index)` holds count: `count` of them, and always the first. The others are empty, unless
// the state MASKS_ITSELF.
#pragma once
#include "cuda/parts/run_states.cuh"

namespace ga {

template <class Any> constexpr bool MASKS_ITSELF = false;
template <class T> constexpr bool MASKS_ITSELF<Variance<T>> = true;

// A batch's total of NARROW values fits in 32 bits, and saying so spares the upper halves.
template <class Any> GA_INLINE Any narrowed(Any total) { return total; }
template <class T> GA_INLINE Combined<T, Combine> narrowed(Combined<T, Combine> total) {
    if constexpr (NARROW) total.value = i32(total.value);
    return total;
}

GA_INLINE Moments narrowed(Moments total) {
    return {i32(total.sum), NARROW == 1 ? u32(total.squares) : total.squares};
}

template <int Count, int Stride, class Any, class Exists>
GA_INLINE Any merge_values(const Any *states, Exists, int) {
    return merge_all<Count, Stride>(states);
}

template <int Count, int Stride, class Exists>
GA_INLINE Moments merge_values(const Moments *states, Exists, int) {
    i32 sum = 0;
    If<NARROW == 1, u32, u64> squares = 0;
#pragma unroll
    for (int i = 0; i < Count; i++) {
        const i32 value = states[i * Stride].sum;
        sum += value;
        squares += u32(value) * u32(value);
    }
    return {sum, squares};
}

template <int Count, int Stride, class T, class Exists>
GA_INLINE Variance<T> merge_values(const Variance<T> *states, Exists exists, int count) {
    return variance_of<T, Count>(
        Count, [&](int i) { return states[i * Stride].pivot; }, exists, count);
}

// Where positions are ASCENDING, the first of equal values wins, and only its position is needed.
template <int Count, int Stride, class T, bool Largest, class Exists>
GA_INLINE Extremum<T, Index, Largest> merge_values(const Extremum<T, Index, Largest> *states,
                                                   Exists, int) {
    if constexpr (!ASCENDING || Count == 1) return merge_all<Count, Stride>(states);
    T best = states[0].value;
    u32 winner = 0;
    if constexpr (NARROW) {
        // A key has the value's index in its low byte, so one comparison settles both.
        const auto key = [&](int i) {
            return states[i * Stride].value * 256 + (Largest ? 255 - i : i);
        };
        i32 found = key(0);
#pragma unroll
        for (int i = 1; i < Count; i++) found = Largest ? max(found, key(i)) : min(found, key(i));
        best = found >> 8;
        winner = (Largest ? ~found : found) & 255;
    } else {
#pragma unroll
        for (int i = 1; i < Count; i++) {
            const T value = states[i * Stride].value;
            const bool stands = op_isnan(best) |
                                (Largest ? op_less_equal(value, best) : op_less_equal(best, value));
            best = stands ? best : value;
            winner = stands ? winner : i;
        }
    }
    // Neighbouring states come from one chunk. An empty one never wins, so its step goes unused.
    constexpr int RUN = Stride == 1 ? WIDTH : 1;
    const auto step = [&](int i) {
        return Wrapping<Index>(states[i < Count ? i * Stride : 0].position) - states[0].position;
    };
    return {best, Index(states[0].position + winner / RUN * step(RUN) + winner % RUN * step(1))};
}

} // namespace ga
