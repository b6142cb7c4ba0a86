// Exponential integrals and complete elliptic integrals, in double precision.
#ifndef GA_SCALAR_SPECIAL_INTEGRALS_H
#define GA_SCALAR_SPECIAL_INTEGRALS_H
#include "scalar/special_complex.h"

namespace ga {

constexpr f64 euler_gamma = 0.577215664901532860606512090082402431;

// The sum of x^k / (k k!) from term K on, over that term, for |x| <= 1.
template <int K = 1> GA_INLINE f64 short_exponential_series(f64 x) {
    if constexpr (K > 17) return 1;
    else return fma(short_exponential_series<K + 1>(x), x * (K / ((K + 1.0) * (K + 1))), 1.0);
}

// Ei(x), which is -E1(-x) below zero.
GA_OUTLINE f64 exponential_integral(f64 x) {
    if (!(fabs(x) > 1)) return euler_gamma + log(fabs(x)) + x * short_exponential_series(x);
    if (fabs(x) > 800) return x > 0 ? infinity<f64>() : -0.0;
    // The loops keep a numerator and a denominator, which saves their divisions.
    f64 above = 1, below = 1;
    if (x > 0 && x < 45) {
        for (f64 k = floor(20 + 2.4 * x); k > 0; k--) {
            below *= (k + 1) * (k + 1) / 64;
            above = fma(above, x * (k / 64), below);
        }
        return euler_gamma + log(x) + x * (above / below);
    }
    // Legendre's continued fraction. Above zero it does not converge, but comes close enough.
    const f64 length = floor(x < 0 ? 7 - 105 / x : 16);
    above = 2 * length + 1 - x;
    for (f64 k = length; k > 0; k--) {
        const f64 next = fma(2 * k - 1 - x, above, -k * k * below);
        below = above;
        above = next;
    }
    const f64 half = exp(x / 2);
    return -below / above * half * half;
}

template <class T> GA_INLINE T op_expi(T x) { return T(exponential_integral(x)); }
template <class T> GA_INLINE T op_exp1(T x) {
    return x < 0 ? not_a_number<T>() : T(-exponential_integral(-x));
}

// E1(z). The sign of a zero chooses the side of the cut.
GA_OUTLINE c128 complex_exp1(c128 z) {
    if (op_isnan(z)) return complex_nan();
    if (z.im == 0) return {-exponential_integral(-z.re), z.re < 0 ? -copysign(pi<f64>, z.im) : 0};
    // The series cancels by exp(reach), and the fraction converges more slowly the smaller that is.
    const f64 size = modulus(z.re, z.im), reach = size + z.re;
    c128 sum = {1, 0};
    if (reach < 1.5 && size < 45) {
        for (f64 k = floor(20 + 2.4 * size); k > 0; k--)
            sum = sum * z * (-k / ((k + 1) * (k + 1))) + 1.0;
        return z * sum - complex_log(z) + -euler_gamma;
    }
    if (op_isinf(z)) return z.re > -infinity<f64>() ? c128{0, 0} : complex_nan();
    f64 k = size < 45 ? floor(7 + 210 / reach) : 16;
    for (sum = z + (2 * k + 1); k > 0; k--) sum = z + (2 * k - 1) - c128{k * k, 0} / sum;
    const c128 wave = unit_at(-z.im) / sum;
    return {times_huge_exp(wave.re, -z.re),
            times_huge_exp(wave.im, -z.re) - (reach < 1.5 ? copysign(pi<f64>, z.im) : 0)};
}

GA_INLINE c128 complex_expi(c128 z) {
    const c128 mirrored = complex_exp1(z * -1.0);
    return {-mirrored.re, (z.im != 0 || z.re > 0 ? copysign(pi<f64>, z.im) : 0) - mirrored.im};
}

GA_IN_DOUBLE(exp1, complex_exp1)
GA_IN_DOUBLE(expi, complex_expi)

// K(m), or E(m) if `Second`, by the arithmetic-geometric mean.
template <bool Second> GA_OUTLINE f64 complete_elliptic(f64 m) {
    if (m == 1) return Second ? 1 : infinity<f64>();
    if (m == -infinity<f64>()) return Second ? -m : 0;
    f64 a = 1, b = sqrt(1 - m), weight = 0.25, share = 1 - m / 2;
    for (; fabs(a - b) > 0.005 * a; weight *= 2) {
        const f64 product = a * b;
        share -= weight * (a - b) * (a - b);
        a = (a + b) / 2;
        b = sqrt(product);
    }
    // What the remaining steps would add is a short series.
    const f64 inverse = 1 / (a + b), gap = (a - b) * inverse, s = gap * gap;
    const f64 first = pi<f64> * inverse * polynomial(s, 1, 1. / 4, 9. / 64);
    if (!Second) return first;
    return first * (share - weight * (a - b) * (a - b) * polynomial(s, 1, 1. / 8, 1. / 16));
}

template <class T> GA_INLINE T op_ellipk(T m) { return T(complete_elliptic<false>(m)); }
template <class T> GA_INLINE T op_ellipe(T m) { return T(complete_elliptic<true>(m)); }

} // namespace ga
#endif
