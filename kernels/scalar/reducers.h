// Reductions whose running state is more than one element. States merge in any order.
#ifndef GA_SCALAR_REDUCERS_H
#define GA_SCALAR_REDUCERS_H
#include "scalar/arithmetic.h"

namespace ga {

// argmax and argmin: a NaN beats every number, and a tie goes to the lower position.
template <class T, class Position, bool Largest> struct Extremum {
    using Result = i64;
    T value;
    Position position;

    static GA_INLINE Extremum empty(T neutral) {
        return {neutral, Position(Wrapping<Position>(-1) >> 1)};
    }
    static GA_INLINE Extremum of(T value, i64 position) { return {value, Position(position)}; }
    static GA_INLINE Extremum merge(Extremum a, Extremum b) {
        const bool earlier = b.position < a.position;
        const bool beats = Largest ? op_less(a.value, b.value) : op_less(b.value, a.value);
        const bool b_wins =
            op_isnan(a.value) ? op_isnan(b.value) & earlier
                              : op_isnan(b.value) | beats | (op_equal(a.value, b.value) & earlier);
        return {b_wins ? b.value : a.value, b_wins ? b.position : a.position};
    }
    GA_INLINE Result result() const { return position; }
};

// A GPU's own division would take longer than the rest of a merge. `count` is at least 1.
template <class T> GA_INLINE T over_count(T amount, T count) {
#ifdef __CUDACC_RTC__
    T inverse;
    if constexpr (is_same<T, f32>) {
        asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(count));
    } else {
        asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(count));
        inverse = fma(fma(-count, inverse, T(1)), inverse, inverse);
    }
    const T rough = amount * inverse;
    return fma(fma(-count, rough, amount), inverse, rough);
#else
    return amount / count;
#endif
}

template <class T> GA_INLINE Complex<T> over_count(Complex<T> amount, T count) {
    return {over_count(amount.re, count), over_count(amount.im, count)};
}

template <class T> GA_INLINE T scaled(T x, RealOf<T> factor) {
    if constexpr (is_complex<T>) return {x.re * factor, x.im * factor};
    else return x * factor;
}

template <class T> GA_INLINE RealOf<T> inner_product(T a, T b) {
    if constexpr (is_complex<T>) return a.re * b.re + a.im * b.im;
    else return a * b;
}

// The sum of squared distances from the mean, in one pass (Chan, Golub and LeVeque).
template <class T> struct Spread {
    using Result = RealOf<T>;
    Result count;
    T mean;
    Result squares;

    static GA_INLINE Spread empty(T) { return {}; }
    // value - value is NaN for an infinity, whose distance from any mean is undefined.
    static GA_INLINE Spread of(T value, i64) {
        const T distance = op_subtract(value, value);
        return {1, value, inner_product(distance, distance)};
    }
    static GA_INLINE Spread merge(Spread a, Spread b) {
        const Result count = a.count + b.count, share = over_count(b.count, count > 0 ? count : 1);
        const T gap = op_subtract(b.mean, a.mean);
        return {count, op_add(a.mean, scaled(gap, share)),
                a.squares + b.squares + inner_product(gap, scaled(gap, a.count * share))};
    }
    GA_INLINE Result result() const { return squares; }
};

} // namespace ga
#endif
