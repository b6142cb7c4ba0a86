// The running states of reductions and scans, besides those of scalar/reducers.h. A state is made
// `of` one value, and two states `merge`. `Op::call(a, b)` combines two values.
#pragma once
#include "scalar/reducers.h"

namespace ga {

template <class T, class Op> struct Combined {
    T value;

    static GA_INLINE Combined empty(T neutral) { return {neutral}; }
    static GA_INLINE Combined of(T value, i64) { return {value}; }
    static GA_INLINE Combined merge(Combined a, Combined b) { return {Op::call(a.value, b.value)}; }
    GA_INLINE T result() const { return value; }
};

// For an op with no neutral element.
template <class T, class Op> struct InOrder {
    T value;
    bool present;

    static GA_INLINE InOrder empty(T any) { return {any, false}; }
    static GA_INLINE InOrder of(T value, i64 counts) { return {value, counts != 0}; }
    static GA_INLINE InOrder merge(InOrder a, InOrder b) {
        if (!a.present) return b;
        return b.present ? InOrder{Op::call(a.value, b.value), true} : a;
    }
    GA_INLINE T result() const { return value; }
};

// For a segmented scan, which starts afresh at each flagged value.
template <class Inner> struct Segmented {
    Inner inner;
    If<sizeof(Inner) < 4, bool, u32> restarted;

    template <class T> static GA_INLINE Segmented of(T value, i64 restarts) {
        return {Inner::of(value, 0), restarts != 0};
    }
    static GA_INLINE Segmented merge(Segmented a, Segmented b) {
        return {b.restarted ? b.inner : Inner::merge(a.inner, b.inner),
                (a.restarted | b.restarted) != 0};
    }
    GA_INLINE auto result() const { return inner.result(); }
};

// The exact sums of narrow integers and of their squares, in place of a Variance.
struct Moments {
    i64 sum;
    u64 squares;

    static GA_INLINE Moments empty(i64) { return {}; }
    static GA_INLINE Moments of(i64 value, i64) { return {value, u64(value * value)}; }
    static GA_INLINE Moments merge(Moments a, Moments b) {
        return {a.sum + b.sum, a.squares + b.squares};
    }
    // Measured from the integer nearest to the mean, at most half of the squares cancels.
    GA_INLINE f64 squared_deviations(i64 count) const {
        const i64 pivot = i32(rint(over_count(f32(sum), f32(count)))), excess = sum - pivot * count;
        return f64(squares - u64(pivot) * (sum + excess)) -
               f64(excess) * over_count(f64(excess), f64(count));
    }
};

// How many values a selection keeps.
template <class Count> struct Tally {
    Count count;

    static GA_INLINE Tally merge(Tally a, Tally b) { return {a.count + b.count}; }
};

// What a reduction of `count` values found, before any division.
template <class State> GA_INLINE auto total_of(State state, i64) { return state.result(); }
GA_INLINE f64 total_of(Moments state, i64 count) { return state.squared_deviations(count); }

// Merges Count states, Stride apart, pairwise: neighbours first, then neighbouring pairs, and so
// on. The interpreter's merge_pairwise keeps to the same tree.
template <int Count, int Stride = 1, class State> GA_INLINE State merge_all(const State *states) {
    if constexpr (Count == 1) {
        return states[0];
    } else {
        constexpr int HALF = Count > 16 ? 16 : Count > 8 ? 8 : Count > 4 ? 4 : Count > 2 ? 2 : 1;
        return State::merge(merge_all<HALF, Stride>(states),
                            merge_all<Count - HALF, Stride>(states + HALF * Stride));
    }
}

// The variance of value(0) to value(length - 1), in two passes. Only those for which `exists` holds
// count: `count` of them, and always the first. Measuring from it keeps the mean of equal values
// exact.
template <class T, int Unroll, class Value, class Exists>
GA_INLINE Variance<T> variance_of(int length, Value value, Exists exists, int count) {
    using Real = RealOf<T>;
    T pivot = {}, offset = {};
#pragma unroll Unroll
    for (int i = 0; i < length; i++) {
        const T next = value(i);
        if (i == 0) pivot = next;
        if (i == 0 || exists(i)) offset = op_add(offset, op_subtract(next, pivot));
    }
    offset = over_count(offset, Real(count));
    Real squares = 0;
#pragma unroll Unroll
    for (int i = 0; i < length; i++) {
        const T gap = op_subtract(op_subtract(value(i), pivot), offset);
        if (i > 0 && !exists(i)) continue;
        if constexpr (is_complex<T>) squares = fma(gap.im, gap.im, fma(gap.re, gap.re, squares));
        else squares = fma(gap, gap, squares);
    }
    return {Real(count), pivot, offset, squares};
}

} // namespace ga
