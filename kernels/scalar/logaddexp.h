// The logarithm of a sum of two exponentials. The usual larger + log1p(exp(-gap)) loses digits
// where its terms cancel, as they do for the logarithms of probabilities that add up to about 1,
// and where the rounding of the gap shows. Those results are worked out again with twice the
// digits.
#ifndef GA_SCALAR_LOGADDEXP_H
#define GA_SCALAR_LOGADDEXP_H
#include "scalar/compare.h"
#include "scalar/doubled.h"

namespace ga {

// 22! is the last factorial that float64 holds, so Taylor's coefficients times it are exact.
constexpr int taylor_terms = 22;
constexpr f64 taylor_scale = 1124000727777607680000.0;

// taylor_scale * (exp(x) - less), or the same of exp2(x).
template <bool Binary> GA_OUTLINE Doubled scaled_exponential(f64 x, f64 less) {
    constexpr Doubled log_two = {ln2<f64>, 2.3190468138462996e-17};
    const f64 whole = rint(Binary ? x : x * log2e<f64>);
    Doubled rest = Binary ? Doubled{x - whole} * log_two : Doubled{x} + Doubled{-whole} * log_two;
    rest = Doubled{rest.high} + Doubled{rest.low};
    Doubled series = rest;
    f64 coefficient = 1;
    for (int n = taylor_terms; n > 1; n--) {
        coefficient *= n;
        const f64 sum = coefficient + series.high;
        series = Doubled{sum, (series.high - (sum - coefficient)) + series.low} * rest;
    }
    const f64 power = ldexp(1.0, int(whole));
    return series * Doubled{power} + Doubled{taylor_scale} * Doubled{power - less};
}

template <bool Binary, class T> GA_INLINE T exponential(T x) { return Binary ? exp2(x) : exp(x); }
template <bool Binary, class T> GA_INLINE T log_of_one_plus(T x) {
    return Binary ? log2e<T> * log1p(x) : log1p(x);
}

template <bool Binary, class T> GA_OUTLINE T small_log_of_sum(T larger, T smaller) {
    if constexpr (is_same<T, f32>) {
        return T(larger + log_of_one_plus<Binary>(exponential<Binary>(f64(smaller) - larger)));
    } else {
        const Doubled excess =
            scaled_exponential<Binary>(larger, 1) + scaled_exponential<Binary>(smaller, 0);
        return (Binary ? log2e<T> : 1) * log1p((excess.high + excess.low) / taylor_scale);
    }
}

// `rise` is the logarithm of 1 plus the exponential of minus the gap.
template <bool Binary, class T> GA_INLINE T log_of_sum(T a, T b, T rise) {
    // Two equal infinities have no gap.
    if (a == b) return a + (Binary ? 1 : ln2<T>);
    const T larger = op_maximum(a, b), gap = fabs(a - b), result = larger + rise;
    if (larger == 0 || !(rise * (1 + gap / 4) > fabs(result))) return result;
    return small_log_of_sum<Binary>(larger, op_minimum(a, b));
}

template <bool Binary, class T> GA_INLINE T log_of_sum(T a, T b) {
    return log_of_sum<Binary>(a, b, log_of_one_plus<Binary>(exponential<Binary>(-fabs(a - b))));
}

template <class T> GA_INLINE T op_logaddexp(T a, T b) { return log_of_sum<false>(a, b); }
template <class T> GA_INLINE T op_logaddexp2(T a, T b) { return log_of_sum<true>(a, b); }

} // namespace ga
#endif
