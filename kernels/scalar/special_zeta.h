// The zeta functions of Hurwitz and of Riemann, in double precision.
#ifndef GA_SCALAR_SPECIAL_ZETA_H
#define GA_SCALAR_SPECIAL_ZETA_H
#include "scalar/special_gamma.h"

namespace ga {

// Euler and Maclaurin's corrections, each B(2k) / (2k)! times a rising factorial of s over q^2k.
template <class... Later>
GA_INLINE f64 zeta_corrections(f64 s, f64 step, f64 first, Later... later) {
    if constexpr (sizeof...(later) == 0) return first;
    else
        return fma((s + 1) * step * ((s + 2) * step), zeta_corrections(s + 2, step, later...),
                   first);
}

// q^-s, for a small whole s.
GA_INLINE f64 inverse_power(f64 s, f64 q) {
    f64 power = q;
    for (; s > 1; s--) power *= q;
    return 1 / power;
}

// The sum of (q + k)^-s, continued to s < 1, for q > 0. `excess` is s - 1 with all its digits.
GA_OUTLINE f64 zeta_sum(f64 s, f64 excess, f64 q) {
    // Only the first term needs pow. The error of a later one grows only as that term shrinks.
    const bool is_whole = s >= 2 && s <= 8 && s == floor(s);
    const f64 first = is_whole ? inverse_power(s, q) : pow(q, -s), start = q, inverse = 1 / q;
    f64 sum = 0, term = first;
    for (f64 k = 1; q < 7 + s; k++) {
        sum += term;
        if (!(term > sum * (epsilon<f64> / 8))) return sum;
        q = start + k;
        term = is_whole    ? inverse_power(s, q)
               : start < 1 ? exp(-s * log(q))
                           : first * exp(-s * log1p(k * inverse));
    }
    const f64 step = 1 / q;
    const f64 rest =
        s * step *
        zeta_corrections(s, step, 0.08333333333333333, -0.001388888888888889, 3.306878306878307e-05,
                         -8.267195767195768e-07, 2.08767569878681e-08, -5.284190138687493e-10,
                         1.3382536530684679e-11, -3.3896802963225827e-13, 8.586062056277845e-15,
                         -2.174868698558062e-16, 5.5090028283602295e-18);
    const f64 integral = term < smallest_normal<f64> ? pow(q, -excess) : term * q;
    return sum + (integral / excess + term * (0.5 + rest));
}

GA_OUTLINE f64 hurwitz_zeta(f64 s, f64 q) {
    if (s == 1) return infinity<f64>();
    if (s < 1) return not_a_number<f64>();
    if (is_gamma_pole(q)) return infinity<f64>();
    if (s != s || q != q || (q < 0 && s != floor(s))) return not_a_number<f64>();
    if (q > 0) return op_isinf(q) ? 0 : zeta_sum(s, s - 1, q);
    // The terms below zero are the difference of two sums that run the other way.
    const f64 sign = is_odd(s) ? -1 : 1;
    const f64 both_ways = zeta_sum(s, s - 1, q - floor(q)) + sign * zeta_sum(s, s - 1, ceil(q) - q);
    return both_ways - sign * zeta_sum(s, s - 1, 1 - q);
}

GA_OUTLINE f64 riemann_zeta(f64 s) {
    if (s == 1) return infinity<f64>();
    if (fabs(s) < 1e-10) return -0.5 - log_root_two_pi * s;
    if (!(s < 0)) return zeta_sum(s, s - 1, 1);
    const f64 sine = half_turns(s / 2).im;
    if (sine == 0) return 0;
    // The functional equation. The last factor makes up for the rounding of 2 pi.
    const f64 factor = sine / pi<f64> * zeta_sum(1 - s, -s, 1) * (1 + s * 3.8981718325193755e-17);
    if (s > -170) return factor * -s * pow(2 * pi<f64>, s) * tgamma(-s);
    return factor * exp(lgamma(1 - s) + s * log(2 * pi<f64>));
}

template <class T> GA_INLINE T op_hurwitz_zeta(T s, T q) { return T(hurwitz_zeta(s, q)); }
template <class T> GA_INLINE T op_riemann_zeta(T s) { return T(riemann_zeta(s)); }

} // namespace ga
#endif
