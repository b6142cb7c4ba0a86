// The arithmetic of one tap, for both devices.
#ifndef GA_WINDOW_TAPS_H
#define GA_WINDOW_TAPS_H
#include "scalar/arithmetic.h"
#include "scalar/compare.h"
#include "window/rules.h"

namespace ga {

// How a row of weights reads backwards. A fold multiplies the later tap of each pair by this.
enum Symmetry { ANTISYMMETRIC = -1, ASYMMETRIC = 0, SYMMETRIC = 1 };

// SciPy's test, whose tolerance is absolute.
template <class T> GA_INLINE bool mirrors(T weight, T opposite, Symmetry symmetry) {
    const T gap = fabs(symmetry == SYMMETRIC ? weight - opposite : weight + opposite);
    return gap <= T(epsilon<f64>);
}

template <class T> GA_INLINE bool is_negligible(T weight, f64 limit) {
    if constexpr (is_float<T>) return fabs(weight) <= T(limit);
    else return false;
}

template <class T> GA_INLINE T wrapped(T value, const ga_window_rules &rules) {
    const T low = T(rules.wrap_low), span = T(rules.wrap_span);
    return value < low ? value + span : value >= low + span ? value - span : value;
}

template <class T> GA_INLINE T divided(T total, RealOf<T> divisor) {
    if constexpr (is_complex<T>) return {total.re / divisor, total.im / divisor};
    else if constexpr (is_float<T>) return total / divisor;
    else return total;
}

} // namespace ga
#endif
