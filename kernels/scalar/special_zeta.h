// The zeta functions of Hurwitz and of Riemann, in double precision.
#ifndef GA_SCALAR_SPECIAL_ZETA_H
#define GA_SCALAR_SPECIAL_ZETA_H
#include "scalar/special_complex.h"

namespace ga {

// Euler and Maclaurin's corrections, each B(2k) / (2k)! times a rising factorial of s over q^2k.
template <class S, class... Later>
GA_INLINE S zeta_corrections(S s, f64 step, f64 first, Later... later) {
    if constexpr (sizeof...(later) == 0) return S{first};
    else
        return (s + 1.0) * step * ((s + 2.0) * step) * zeta_corrections(s + 2.0, step, later...) +
               first;
}

// q^-s, for a small whole s.
GA_INLINE f64 inverse_power(f64 s, f64 q) {
    f64 power = q;
    for (; s > 1; s--) power *= q;
    return 1 / power;
}

// The sum from the term at q on, for a large q. `integral` is that term times q.
template <class S> GA_INLINE S zeta_tail(S s, S excess, f64 step, S term, S integral) {
    const S rest =
        s * step *
        zeta_corrections(s, step, 0.08333333333333333, -0.001388888888888889, 3.306878306878307e-05,
                         -8.267195767195768e-07, 2.08767569878681e-08, -5.284190138687493e-10,
                         1.3382536530684679e-11, -3.3896802963225827e-13, 8.586062056277845e-15,
                         -2.174868698558062e-16, 5.5090028283602295e-18);
    return integral / excess + term * (rest + 0.5);
}

// The sum of (q + k)^-s, continued to s < 1, for q > 0. `excess` is s - 1 with all its digits.
GA_OUTLINE f64 zeta_sum(f64 s, f64 excess, f64 q) {
    // Only the first term needs pow. The error of a later one grows only as that term shrinks.
    const bool is_whole = s >= 2 && s <= 8 && s == floor(s);
    const f64 first = is_whole ? inverse_power(s, q) : pow(q, -s), start = q;
    const f64 base = start < 1 ? 1 : first, inverse = start < 1 ? 1 : 1 / start;
    f64 sum = 0, term = first;
    // After seven terms, either the corrections converge or the tail is negligible.
    for (f64 k = 1; k <= 7 && q < 7 + s; k++) {
        sum += term;
        q = start + k;
        // log1p would branch, where log and the rounding error of its argument do not.
        const f64 growth = (start < 1 ? q - 1 : k) * inverse, ratio = 1 + growth;
        const f64 lost = f32(growth - (ratio - 1)) / f32(ratio);
        term = is_whole ? inverse_power(s, q) : base * exp(-s * (log(ratio) + lost));
        if (!(term > sum * (epsilon<f64> / 8))) return sum;
    }
    const f64 integral = term < smallest_normal<f64> ? pow(q, -excess) : term * q;
    return sum + zeta_tail(s, excess, 1 / q, term, integral);
}

// zeta_sum for q = 1, where the terms of composite numbers are products of those of primes.
GA_OUTLINE f64 riemann_sum(f64 s, f64 excess) {
    if (s > 60) return 1;
    const f64 two = exp2(-s), three = exp(-s * 1.0986122886681098),
              five = exp(-s * 1.6094379124341003), seven = exp(-s * 1.9459101490553132);
    const f64 four = two * two, eight = exp2(-3 * s);
    const f64 tail = zeta_tail(s, excess, 0.125, eight, 8 * eight);
    return 1 + (two + (three + (four + (five + (two * three + (seven + tail))))));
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
    if (!(s < 0)) return riemann_sum(s, s - 1);
    const f64 sine = half_turns(s / 2).im;
    if (sine == 0) return 0;
    // The functional equation. The last factor makes up for the rounding of 2 pi.
    const f64 factor = sine / pi<f64> * riemann_sum(1 - s, -s) * (1 + s * 3.8981718325193755e-17);
    if (s > -170) return factor * -s * pow(2 * pi<f64>, s) * tgamma(-s);
    return factor * exp(lgamma(1 - s) + s * log(2 * pi<f64>));
}

// For s.re >= 0.
GA_OUTLINE c128 complex_riemann_sum(c128 s, c128 excess) {
    const f64 count = floor(10 + 0.7 * fabs(s.im));
    c128 sum = {0, 0};
    for (f64 n = count; n > 1; n--) {
        const f64 logarithm = log(n);
        const c128 term = unit_at(-s.im * logarithm) * exp(-s.re * logarithm);
        sum = n < count   ? sum + term
              : s.re > 60 ? sum
                          : zeta_tail(s, excess, 1 / n, term, term * n);
    }
    return sum + 1.0;
}

GA_OUTLINE c128 complex_riemann_zeta(c128 s) {
    if (s.im == 0) return {riemann_zeta(s.re), 0};
    if (!(fabs(s.im) <= 1e7) || s.re != s.re) return complex_nan();
    if (s.re >= 0) return complex_riemann_sum(s, s + -1.0);
    // The functional equation above the axis, with the growth of its sine inside the exponential.
    const c128 above = {s.re, fabs(s.im)}, mirrored = above * -1.0 + 1.0;
    c128 value = complex_riemann_sum(mirrored, above * -1.0) * reflection_term(above * 0.5) *
                 half_turns(0.5 - s.re / 2);
    value = value * complex_exp(log_gamma(mirrored) - mirrored * (2 * log_root_two_pi) +
                                pi<f64> / 2 * above.im);
    return s.im < 0 ? op_conjugate(value) : value;
}

GA_IN_DOUBLE(riemann_zeta, complex_riemann_zeta)
template <class T> GA_INLINE T op_hurwitz_zeta(T s, T q) { return T(hurwitz_zeta(s, q)); }
template <class T> GA_INLINE T op_riemann_zeta(T s) { return T(riemann_zeta(s)); }

} // namespace ga
#endif
