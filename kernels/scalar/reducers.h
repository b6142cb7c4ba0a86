// Reductions whose running state is more than one element. States merge in any order.
#ifndef GA_SCALAR_REDUCERS_H
#define GA_SCALAR_REDUCERS_H
#include "scalar/arithmetic.h"
#include "scalar/seeds.h"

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
#ifdef __CUDACC__
    T inverse = inverse_seed(count);
    if constexpr (is_same<T, f64>) inverse = fma(fma(-count, inverse, T(1)), inverse, inverse);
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

// The sum of squared distances from the mean, in one pass (Chan, Golub and LeVeque). The mean is
// pivot + offset, and the pivot is one of the values. So a partial mean is rounded relative to the
// values' spread, however far from zero they lie.
template <class T> struct Variance {
    using Result = RealOf<T>;
    Result count;
    T pivot, offset;
    Result squares;

    static GA_INLINE Variance empty(T) { return {}; }
    // value - value is NaN for an infinity, whose distance from any mean is undefined.
    static GA_INLINE Variance of(T value, i64) {
        const T distance = op_subtract(value, value);
        return {1, value, T{}, inner_product(distance, distance)};
    }
    static GA_INLINE Variance merge(Variance a, Variance b) {
        const Result count = a.count + b.count, share = over_count(b.count, count > 0 ? count : 1);
        const T between_means =
            op_add(op_subtract(b.pivot, a.pivot), op_subtract(b.offset, a.offset));
        const bool has_a = a.count > 0, has_b = b.count > 0;
        const T gap = has_a & has_b ? between_means : T{};
        return {count, has_a ? a.pivot : b.pivot,
                op_add(has_a ? a.offset : b.offset, scaled(gap, share)),
                a.squares + b.squares + inner_product(gap, scaled(gap, a.count * share))};
    }
    GA_INLINE Result result() const { return squares; }
};

template <class T> constexpr int exponent_bias = sizeof(T) == 4 ? 127 : 1023;

// floor(log2(|x|)) for a normal number. Zeros and subnormals give -bias; infinities and NaNs give
// bias + 1.
GA_INLINE int exponent_of(f32 x) { return int(bit_cast<u32>(x) >> 23 & 0xff) - 127; }
GA_INLINE int exponent_of(f64 x) { return int(bit_cast<u64>(x) >> 52 & 0x7ff) - 1023; }

// `exponent` is that of a normal number.
template <class T> GA_INLINE T power_of_two(int exponent) {
    if constexpr (is_same<T, f32>) return bit_cast<f32>(u32(exponent + 127) << 23);
    else return bit_cast<f64>(u64(u32(exponent + 1023)) << 52);
}

template <class T> GA_INLINE T clamped(T x, T low, T high) {
    const T raised = x < low ? low : x;
    return raised > high ? high : raised;
}

// A product as mantissa * 2^exponent, so that no partial product overflows or underflows. Scaling
// by a power of two is exact, so mantissas round as the plain products do.
template <class T> struct Product {
    using Result = T;
    using Real = RealOf<T>;
    static constexpr int BIAS = exponent_bias<Real>;
    // Any value: `merge` scales its operands, and not its result.
    T mantissa;
    // An i64, in halves so that the state has no padding.
    u32 exponent_low, exponent_high;

    static GA_INLINE Product from_parts(T mantissa, i64 exponent) {
        return {mantissa, u32(exponent), u32(u64(exponent) >> 32)};
    }
    GA_INLINE i64 exponent() const { return i64(u64(exponent_high) << 32 | exponent_low); }

    // The power of two to divide by, after which any two values can be multiplied. A complex value
    // is scaled down no more than it must be, which spares its smaller part.
    static GA_INLINE int excess_exponent(T x) {
        if constexpr (is_complex<T>) {
            const int re = exponent_of(x.re), im = exponent_of(x.im), larger = re > im ? re : im;
            return larger - clamped(larger, 0, BIAS / 2 - 2);
        } else {
            return exponent_of(x) < BIAS ? exponent_of(x) : BIAS - 1;
        }
    }

    static GA_INLINE Product empty(T) { return {convert<T>(Real(1)), 0, 0}; }
    static GA_INLINE Product of(T value, i64) { return {value, 0, 0}; }
    static GA_INLINE Product merge(Product a, Product b) {
        const int from_a = excess_exponent(a.mantissa), from_b = excess_exponent(b.mantissa);
        return from_parts(op_multiply(scaled(a.mantissa, power_of_two<Real>(-from_a)),
                                      scaled(b.mantissa, power_of_two<Real>(-from_b))),
                          a.exponent() + b.exponent() + (from_a + from_b));
    }
    // Three factors span more than all finite numbers. The largest go last, so that a subnormal
    // result is rounded once.
    GA_INLINE Result result() const {
        constexpr int STEP = BIAS - 1;
        const int total = int(clamped<i64>(exponent(), -3 * STEP, 3 * STEP));
        const int last = clamped(total, -STEP, STEP),
                  last_two = clamped(total, -2 * STEP, 2 * STEP);
        const T first = scaled(mantissa, power_of_two<Real>(total - last_two));
        return scaled(scaled(first, power_of_two<Real>(last_two - last)), power_of_two<Real>(last));
    }
};

} // namespace ga
#endif
