// Searches outwards from the peaks of a signal.
#include "signal/signals.cuh"

namespace ga {

constexpr int PEAK_THREADS = 128, THINNING_THREADS = 1024;

// A signal, and the extremes of its aligned blocks of 32, 32², ... samples, level after level.
// With them a search passes over any distance in a few hundred steps. A NaN is both extremes.
template <class T> struct Pyramid {
    static constexpr int LEVEL_BITS = 5;
    const T *x, *lows, *highs;
    i64 length;

    // The first index from `at` towards `end` at which passes(low, high) fails, or else `end`.
    // It is asked about blocks too, and must hold for one only if it does for all its samples.
    template <class Passes> GA_INLINE i64 search(i64 at, i64 end, Passes passes) const {
        const int step = end < at ? -1 : 1;
        int most_bits = 60;
        for (i64 left = (end - at) * step + 1; left > 0;) {
            const i64 edge = at + (step < 0);
            int bits = 0;
            i64 level_start = 0;
            while (bits < most_bits && left >> (bits + LEVEL_BITS) &&
                   !(edge & ((1ll << (bits + LEVEL_BITS)) - 1))) {
                if (bits) level_start += length >> bits;
                bits += LEVEL_BITS;
            }
            const i64 block = level_start + (at >> bits), size = 1ll << bits;
            if (bits ? passes(lows[block], highs[block]) : passes(x[at], x[at])) {
                at += step * size;
                left -= size;
            } else if (bits) {
                most_bits = bits - LEVEL_BITS;
            } else {
                return at;
            }
        }
        return end;
    }
};

// The nearest of the lowest samples between a peak and the next higher sample.
template <class T> GA_INLINE i64 base(const Pyramid<T> &pyramid, i64 peak, i64 end) {
    const T top = pyramid.x[peak];
    T lowest = top;
    pyramid.search(peak, end, [&](T low, T high) {
        if (high <= top && low < lowest) lowest = low;
        return high <= top;
    });
    return pyramid.search(peak, end, [&](T low, T) { return low > lowest; });
}

// A thread takes one side of one peak. `found` and `ends` have a row for the left sides and one for
// the right. It finds the base, or given `levels` the nearest sample that is not above the peak's.
#define GA_SEARCH_KERNEL(T)                                                                        \
    GA_KERNEL(PEAK_THREADS)                                                                        \
    search_##T(i64 *found, const T *x, const T *lows, const T *highs, i64 length,                  \
               const i64 *peaks, const i64 *ends, i64 count, const f64 *levels) {                  \
        const i64 side = thread_number();                                                          \
        if (side >= 2 * count) return;                                                             \
        const Pyramid<T> pyramid = {x, lows, highs, length};                                       \
        const i64 peak = peaks[side % count];                                                      \
        const f64 level = levels ? levels[side % count] : 0;                                       \
        found[side] =                                                                              \
            levels ? pyramid.search(peak, ends[side], [&](T low, T) { return f64(low) > level; })  \
                   : base(pyramid, peak, ends[side]);                                              \
    }
GA_SEARCH_KERNEL(i16)
GA_SEARCH_KERNEL(f32)
GA_SEARCH_KERNEL(f64)

enum Verdict : i32 { UNDECIDED, KEPT, DROPPED };

// Keeps each peak that has no kept peak of a higher rank closer than `distance`. A warp takes a
// peak, and waits for the verdicts on such neighbours. Blocks take the peaks from the highest down,
// in the order in which they start, so whatever a warp waits for is already running. `verdicts` and
// `started` begin as zeros.
GA_KERNEL(THINNING_THREADS)
thin(volatile i32 *verdicts, u32 *started, const i64 *peaks, const i64 *by_rank, const i64 *ranks,
     i64 count, i64 distance) {
    __shared__ u32 turn;
    if (threadIdx.x == 0) turn = atomicAdd(started, 1u);
    __syncthreads();
    const i64 rank = count - 1 - (i64(turn) * blockDim.x + threadIdx.x) / WARP;
    if (rank < 0) return;
    const i64 own = by_rank[rank], place = peaks[own];
    const int lane = threadIdx.x % WARP;
    // Half the lanes go to the left, and half to the right.
    const int side = lane % 2 ? 1 : -1, step = side * WARP / 2;
    const i64 first = own + side * (1 + lane / 2);
    const auto is_near = [&](i64 other) {
        return other >= 0 && other < count && llabs(peaks[other] - place) < distance;
    };

    for (i64 other = first; __any_sync(~0u, is_near(other)); other += step) {
        if (__any_sync(~0u, verdicts[own] == DROPPED)) return;
        const bool is_rival = is_near(other) && ranks[other] > rank;
        while (is_rival && verdicts[other] == UNDECIDED) __nanosleep(20);
        if (__any_sync(~0u, is_rival && verdicts[other] == KEPT)) {
            if (lane == 0) verdicts[own] = DROPPED;
            return;
        }
    }
    if (lane == 0) verdicts[own] = KEPT;
    // This spares the neighbours their own searches.
    for (i64 other = first; is_near(other); other += step) verdicts[other] = DROPPED;
}

} // namespace ga
