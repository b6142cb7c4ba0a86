// Tests, comparisons and selections. Complex numbers order by real part, then imaginary part.
#ifndef GA_SCALAR_COMPARE_H
#define GA_SCALAR_COMPARE_H
#include "scalar/types.h"

namespace ga {

template <class T> GA_INLINE bool op_isnan(T x) {
    if constexpr (is_complex<T>) return op_isnan(x.re) || op_isnan(x.im);
    else if constexpr (is_float<T>) return x != x;
    else return false;
}

template <class T> GA_INLINE bool op_isinf(T x) {
    if constexpr (is_complex<T>) return op_isinf(x.re) || op_isinf(x.im);
    else if constexpr (is_float<T>) return fabs(x) == infinity<T>();
    else return false;
}

template <class T> GA_INLINE bool op_isfinite(T x) {
    if constexpr (is_complex<T>) return op_isfinite(x.re) && op_isfinite(x.im);
    else if constexpr (is_float<T>) return fabs(x) < infinity<T>();
    else return true;
}

template <class T> GA_INLINE bool op_equal(T a, T b) {
    if constexpr (is_complex<T>) return a.re == b.re && a.im == b.im;
    else return a == b;
}

template <class T> GA_INLINE bool op_less(T a, T b) {
    if constexpr (is_complex<T>)
        return a.re == b.re ? a.im < b.im : a.re < b.re && a.im == a.im && b.im == b.im;
    else return a < b;
}

template <class T> GA_INLINE bool op_less_equal(T a, T b) {
    if constexpr (is_complex<T>) return op_less(a, b) || op_equal(a, b);
    else return a <= b;
}

template <class T> GA_INLINE bool op_not_equal(T a, T b) { return !op_equal(a, b); }
template <class T> GA_INLINE bool op_greater(T a, T b) { return op_less(b, a); }
template <class T> GA_INLINE bool op_greater_equal(T a, T b) { return op_less_equal(b, a); }

// The sign of a - b, exactly: no one type holds both operands.
GA_INLINE i8 op_order_mixed(i64 a, u64 b) { return a < 0 || u64(a) < b ? -1 : u64(a) > b; }

// A GPU takes +0 as greater than -0, and gives one NaN for all. Its extremes of floats are thus the
// same in any order, and their reductions need no fixed one.
#ifdef __CUDA_ARCH__
template <class T> constexpr bool has_own_extremes = is_float<T>;
#else
template <class T> constexpr bool has_own_extremes = false;
#endif

template <bool Largest, class T> GA_INLINE T extreme_or_nan(T a, T b) {
#if __CUDA_ARCH__ >= 800
    if constexpr (is_same<T, f32>) {
        if constexpr (Largest) asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
        else asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
        return a;
    }
#endif
    return op_isnan(a) | op_isnan(b) ? not_a_number<T>() : Largest ? fmax(a, b) : fmin(a, b);
}

template <class T> GA_INLINE T op_maximum(T a, T b) {
    if constexpr (has_own_extremes<T>) return extreme_or_nan<true>(a, b);
    else return op_less_equal(b, a) | op_isnan(a) ? a : b;
}
template <class T> GA_INLINE T op_minimum(T a, T b) {
    if constexpr (has_own_extremes<T>) return extreme_or_nan<false>(a, b);
    else return op_less_equal(a, b) | op_isnan(a) ? a : b;
}
template <class T> GA_INLINE T op_fmax(T a, T b) {
    if constexpr (has_own_extremes<T>) return fmax(a, b);
    else return op_less_equal(b, a) | op_isnan(b) ? a : b;
}
template <class T> GA_INLINE T op_fmin(T a, T b) {
    if constexpr (has_own_extremes<T>) return fmin(a, b);
    else return op_less_equal(a, b) | op_isnan(b) ? a : b;
}

template <class T> GA_INLINE T op_where(bool condition, T a, T b) { return condition ? a : b; }

template <class T> GA_INLINE bool op_logical_not(T x) { return !convert<bool>(x); }
template <class T> GA_INLINE bool op_logical_and(T a, T b) {
    return convert<bool>(a) & convert<bool>(b);
}
template <class T> GA_INLINE bool op_logical_or(T a, T b) {
    return convert<bool>(a) | convert<bool>(b);
}
template <class T> GA_INLINE bool op_logical_xor(T a, T b) {
    return convert<bool>(a) != convert<bool>(b);
}

} // namespace ga
#endif
