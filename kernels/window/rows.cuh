// Ways to add one row of taps to a thread's run of totals.
//
// `line` is the first input of the run, in shared memory. A Reducer has `tap(total, x, weight)`,
// which adds a weighted tap, and `is_absent(weight)`. For taps without weights it has `plain(x)`
// and `merge(a, b)`.
#pragma once
#include "window/stage.cuh"
#include "window/taps.h"

namespace ga {

#define GA_EACH_OF_RUN(r) _Pragma("unroll") for (int r = 0; r < RUN<T>; r++)

// Weights are loaded several at a time.
template <class T> struct alignas(16) WeightGroup {
    T weights[16 / sizeof(T)];
};

// A run of taps, or fewer if it MAY_END. `held` is a ring of the last inputs, which is back in
// place after a whole run, so that each tap costs one load for all the totals.
template <bool MAY_END, bool SKIPS, class T, class Reducer>
GA_INLINE void slide_run(T *totals, T *held, const T *line, const T *weights, int taps,
                         const Reducer &reducer) {
    constexpr int R = RUN<T>, GROUP = 16 / sizeof(T);
    WeightGroup<T> group;
    GA_EACH_OF_RUN(k) {
        if (MAY_END && k >= taps) return;
        if (k % GROUP == 0) group = *reinterpret_cast<const WeightGroup<T> *>(weights + k);
        held[(k + R - 1) % R] = line[padded<T>(k + R - 1)];
        const T weight = group.weights[k % GROUP];
        if (SKIPS && reducer.is_absent(weight)) continue;
        GA_EACH_OF_RUN(r) totals[r] = reducer.tap(totals[r], held[(k + r) % R], weight);
    }
}

// It looks for absent weights if it SKIPS.
template <bool SKIPS, class T, class Reducer>
GA_INLINE void add_weighted(T *totals, const T *line, const T *weights, int taps,
                            const Reducer &reducer) {
    constexpr int R = RUN<T>;
    T held[R];
    GA_EACH_OF_RUN(r) if (r < R - 1) held[r] = line[r];
#pragma unroll 1
    for (; taps >= (SKIPS ? 1 : R); taps -= R, line += R + 1, weights += R)
        slide_run<SKIPS, SKIPS>(totals, held, line, weights, taps, reducer);
    if (!SKIPS) slide_run<true, false>(totals, held, line, weights, taps, reducer);
}

// For at least a run of taps with no weights. The taps that all the run's windows share are merged
// once. Nothing is subtracted, so a NaN or a huge value affects only its own windows.
template <class T, class Reducer>
GA_INLINE void add_box(T *totals, const T *line, int taps, const Reducer &reducer) {
    constexpr int R = RUN<T>;
    T part = reducer.plain(line[R - 1]);
    int i = R;
#pragma unroll 1
    for (; i + R <= taps; i += R) {
        const T *run = line + padded<T>(i);
        T own = reducer.plain(run[0]);
        GA_EACH_OF_RUN(r) if (r > 0) own = reducer.merge(own, reducer.plain(run[r]));
        part = reducer.merge(part, own);
    }
    GA_EACH_OF_RUN(r) {
        if (i + r >= taps) break;
        part = reducer.merge(part, reducer.plain(line[padded<T>(i) + r]));
    }
    GA_EACH_OF_RUN(r) {
        if (r > 0) part = reducer.merge(part, reducer.plain(line[R - 1 - r]));
        totals[R - 1 - r] = reducer.merge(totals[R - 1 - r], part);
    }
    GA_EACH_OF_RUN(r) {
        if (r == 0) continue;
        const T next = reducer.plain(line[padded<T>(taps - 1 + r)]);
        part = r == 1 ? next : reducer.merge(part, next);
        totals[r] = reducer.merge(totals[r], part);
    }
}

// The slow way, for rules that the others do not know. `combine` also gets the input's index.
template <class T, class Combine>
GA_INLINE void add_singly(T *totals, const T *line, const T *weights, int first, int end,
                          Combine combine) {
#pragma unroll 1
    for (int k = first; k < end; k++)
        GA_EACH_OF_RUN(r) totals[r] = combine(totals[r], line[padded<T>(k + r)], weights[k], k + r);
}

// The pairs of GA_ORDER_FOLDED. Two rings slide towards each other.
template <class T, class Reducer>
GA_INLINE void add_pairs(T *totals, const T *line, const T *weights, int taps, T symmetry,
                         const Reducer &reducer) {
    constexpr int R = RUN<T>;
    T front[R], back[R];
    GA_EACH_OF_RUN(r) if (r < R - 1) front[r] = line[r];
    GA_EACH_OF_RUN(r) if (r > 0) back[r] = line[padded<T>(taps - 1 + r)];
#pragma unroll 1
    for (int done = 0;; done += R) {
        GA_EACH_OF_RUN(k) {
            if (done + k >= taps / 2) return;
            front[(k + R - 1) % R] = line[padded<T>(done) + padded<T>(k + R - 1)];
            back[(R - k) % R] = line[padded<T>(taps - 1 - done - k)];
            const T weight = weights[done + k];
            GA_EACH_OF_RUN(r) {
                const T pair = fma(symmetry, back[(R + r - k) % R], front[(k + r) % R]);
                totals[r] = reducer.tap(totals[r], pair, weight);
            }
        }
    }
}

} // namespace ga
