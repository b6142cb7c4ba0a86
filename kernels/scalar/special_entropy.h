// The logistic function, and the terms that entropies, likelihoods and losses are sums of.
#ifndef GA_SCALAR_SPECIAL_ENTROPY_H
#define GA_SCALAR_SPECIAL_ENTROPY_H
#include "scalar/types.h"

namespace ga {

template <class T> GA_INLINE T op_expit(T x) { return 1 / (1 + exp(-x)); }

template <class T> GA_INLINE T op_logit(T p) {
    return p < T(0.25) ? log(p / (1 - p)) : log1p((2 * p - 1) / (1 - p));
}

template <class T> GA_INLINE T op_xlogy(T x, T y) { return x == 0 && y == y ? 0 : x * log(y); }
template <class T> GA_INLINE T op_xlog1py(T x, T y) { return x == 0 && y == y ? 0 : x * log1p(y); }

template <class T> GA_INLINE T op_entr(T x) {
    return x < 0 ? -infinity<T>() : x == 0 ? 0 : -x * log(x);
}

// x log(x / y), where that ratio is not a normal number or x is not positive.
template <class T> GA_OUTLINE T outer_rel_entr(T x, T y) {
    if (x != x || y != y) return x + y;
    if (x <= 0 || y <= 0) return x == 0 && y >= 0 ? 0 : infinity<T>();
    return x * (log(x) - log(y));
}

template <class T> GA_INLINE T op_rel_entr(T x, T y) {
    const T ratio = x / y;
    if (!(x > 0 && ratio > smallest_normal<T> && ratio < infinity<T>()))
        return outer_rel_entr(x, y);
    // The division's remainder restores the digits that a ratio near 1 has lost.
    return fma(x, log(ratio), fma(-ratio, y, x));
}

template <class T> GA_INLINE T op_kl_div(T x, T y) {
    const T entropy = op_rel_entr(x, y);
    return x < 0 || y < 0 || (y == 0 && x > 0) ? entropy : entropy + (y - x);
}

template <class T> GA_INLINE T op_log_expit(T x) { return (x < 0 ? x : 0) - log1p(exp(-fabs(x))); }

template <class T> GA_INLINE T op_huber(T delta, T r) {
    if (delta < 0) return infinity<T>();
    return fabs(r) <= delta ? r / 2 * r : delta * (fabs(r) - delta / 2);
}

// expm1(power * factor) / power, which tends to the factor at power 0.
template <class T> GA_INLINE T relative_growth(T factor, T power) {
    const T exponent = power * factor;
    if (power == 0 || fabs(exponent) < smallest_normal<T>) return factor;
    // Up there the 1 is nothing, and the power may bring an overflow back into range.
    const bool huge = exponent > (sizeof(T) == 4 ? 88 : 709);
    const T growth = expm1(huge ? exponent / 2 : exponent);
    return growth / power * (huge ? growth : 1);
}

template <class T> GA_INLINE T op_boxcox(T x, T power) { return relative_growth(T(log(x)), power); }
template <class T> GA_INLINE T op_boxcox1p(T x, T power) {
    return relative_growth(T(log1p(x)), power);
}
template <class T> GA_INLINE T op_exprel(T x) { return x == 0 ? 1 : expm1(x) / fmin(x, T(1000)); }

} // namespace ga
#endif
