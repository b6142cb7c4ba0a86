// Basic arithmetic. Integers wrap, and dividing one by zero gives zero.
#ifndef GA_SCALAR_ARITHMETIC_H
#define GA_SCALAR_ARITHMETIC_H
#include "scalar/compare.h"

namespace ga {

template <class T> GA_INLINE T op_add(T a, T b) {
    if constexpr (is_complex<T>) return {a.re + b.re, a.im + b.im};
    else if constexpr (is_float<T>) return a + b;
    else if constexpr (is_bool<T>) return a | b;
    else return T(Wrapping<T>(a) + Wrapping<T>(b));
}

template <class T> GA_INLINE T op_subtract(T a, T b) {
    if constexpr (is_complex<T>) return {a.re - b.re, a.im - b.im};
    else if constexpr (is_float<T>) return a - b;
    else return T(Wrapping<T>(a) - Wrapping<T>(b));
}

template <class T> GA_INLINE T op_multiply(T a, T b) {
    if constexpr (is_complex<T>) return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    else if constexpr (is_float<T>) return a * b;
    else if constexpr (is_bool<T>) return a & b;
    else return T(Wrapping<T>(a) * Wrapping<T>(b));
}

template <class T> GA_INLINE T op_divide(T a, T b) {
    if constexpr (is_complex<T>) {
        // Smith's method: dividing through by the larger part of b avoids overflow.
        if (b.re == 0 && b.im == 0) return {a.re / fabs(b.re), a.im / fabs(b.im)};
        if (fabs(b.re) >= fabs(b.im)) {
            const auto ratio = b.im / b.re, scale = 1 / (b.re + b.im * ratio);
            return {(a.re + a.im * ratio) * scale, (a.im - a.re * ratio) * scale};
        }
        const auto ratio = b.re / b.im, scale = 1 / (b.im + b.re * ratio);
        return {(a.re * ratio + a.im) * scale, (a.im * ratio - a.re) * scale};
    } else {
        return a / b;
    }
}

template <class T> GA_INLINE T op_reciprocal(T x) {
    if constexpr (is_complex<T>) {
        const bool mostly_real = fabs(x.im) <= fabs(x.re);
        const auto large = mostly_real ? x.re : x.im, small = mostly_real ? x.im : x.re;
        const auto ratio = small / large, scale = large + small * ratio;
        return mostly_real ? T{1 / scale, -ratio / scale} : T{ratio / scale, -1 / scale};
    } else if constexpr (is_float<T>) {
        return 1 / x;
    } else {
        return convert<T>(1 / f32(x));
    }
}

template <class T> GA_INLINE T op_positive(T x) { return x; }
template <class T> GA_INLINE T op_square(T x) { return op_multiply(x, x); }

template <class T> GA_INLINE T op_negative(T x) {
    if constexpr (is_complex<T>) return {-x.re, -x.im};
    else if constexpr (is_float<T>) return -x;
    else if constexpr (is_same<T, f16>) return {u16(x.bits ^ 0x8000u)};
    else return T(0 - Wrapping<T>(x));
}

template <class T> GA_INLINE T op_conjugate(T x) {
    if constexpr (is_complex<T>) return {x.re, -x.im};
    else return x;
}

template <class T> GA_INLINE T op_real_part(Complex<T> z) { return z.re; }
template <class T> GA_INLINE T op_imag_part(Complex<T> z) { return z.im; }
template <class T> GA_INLINE Complex<T> op_from_parts(T re, T im) { return {re, im}; }

GA_INLINE f32 modulus(f32 a, f32 b) { return hypot(a, b); }

// CUDA's hypot rounds the largest float64 up to infinity.
GA_INLINE f64 modulus(f64 a, f64 b) {
    if (op_isinf(a) || op_isinf(b)) return infinity<f64>();
    const bool falling = fabs(a) > fabs(b);
    const f64 size = fabs(falling ? a : b);
    const f64 scale = size > 0x1p500 ? 0x1p-600 : size < 0x1p-450 ? 0x1p600 : 1;
    const f64 undo = size > 0x1p500 ? 0x1p600 : size < 0x1p-450 ? 0x1p-600 : 1;
    const f64 large = size * scale, small = (falling ? b : a) * scale;
    return sqrt(fma(large, large, small * small)) * undo;
}

template <class T> GA_INLINE RealOf<T> op_absolute(T x) {
    if constexpr (is_complex<T>) return modulus(x.re, x.im);
    else if constexpr (is_float<T>) return fabs(x);
    else if constexpr (is_same<T, f16>) return {u16(x.bits & 0x7fffu)};
    else if constexpr (is_signed<T>) return x < 0 ? op_negative(x) : x;
    else return x;
}

template <class T> GA_INLINE T op_sign(T x) {
    if constexpr (is_complex<T>) {
        using R = RealOf<T>;
        const R size = op_absolute(x);
        if (size == 0) return {0, 0};
        if (!op_isinf(size)) return {x.re / size, x.im / size};
        if (!op_isinf(x.re)) return {0, R(x.im > 0 ? 1 : -1)};
        if (op_isinf(x.im)) return {not_a_number<R>(), not_a_number<R>()};
        return {R(x.re > 0 ? 1 : -1), 0};
    } else if constexpr (is_float<T>) {
        return x != x ? x : T(int(x > 0) - int(x < 0));
    } else if constexpr (is_signed<T>) {
        return T(int(x > 0) - int(x < 0));
    } else {
        return T(x != 0);
    }
}

// Whether C's truncated quotient lies one above the floor.
template <class T> GA_INLINE bool rounded_up(T rest, T divisor) {
    if constexpr (is_float<T> || is_signed<T>) return rest != 0 && (rest < 0) != (divisor < 0);
    else return false;
}

template <class T> struct FloorDivision {
    T whole, rest;
};

// NumPy's steps, which matter where the quotient has too few digits to be exact.
template <class T> GA_OUTLINE FloorDivision<T> floor_division_by_fmod(T a, T b) {
    const T rest = fmod(a, b);
    if (b == 0) return {a / b, rest};
    const T nearly_whole = (a - rest) / b - T(rounded_up(rest, b)), whole = floor(nearly_whole);
    return {nearly_whole == 0               ? copysign(T(0), a / b)
            : nearly_whole - whole > T(0.5) ? whole + 1
                                            : whole,
            rounded_up(rest, b) ? rest + b : rest};
}

template <class T> GA_INLINE FloorDivision<T> floor_division(T a, T b) {
    // This is one too many where a / b rounds up to a whole number, as 1 / 0.1 does.
    const T guess = floor(a / b), rest = fma(-guess, b, a);
    if (!(fabs(guess) < T(0.25) / epsilon<T> && op_isfinite(rest)))
        return floor_division_by_fmod(a, b);
    const T whole = rounded_up(rest, b) ? guess - 1 : guess;
    return {whole, fma(-whole, b, a)};
}

template <class T> GA_INLINE T op_fmod(T a, T b) {
    if constexpr (is_float<T>) return fmod(a, b);
    else return b == 0 || (is_signed<T> && b == T(-1)) ? T(0) : T(a % b);
}

template <class T> GA_INLINE T op_remainder(T a, T b) {
    if constexpr (is_float<T>) {
        const T rest = floor_division(a, b).rest;
        return rest == 0 ? copysign(T(0), b) : rest;
    } else {
        const T rest = op_fmod(a, b);
        return rounded_up(rest, b) ? T(rest + b) : rest;
    }
}

template <class T> GA_INLINE T op_floor_divide(T a, T b) {
    if constexpr (is_float<T>) {
        return floor_division(a, b).whole;
    } else {
        if (b == 0) return 0;
        if (is_signed<T> && b == T(-1)) return op_negative(a);
        return T(a / b - rounded_up(T(a % b), b));
    }
}

} // namespace ga
#endif
