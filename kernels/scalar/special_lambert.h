// Lambert's W function, on any branch.
#ifndef GA_SCALAR_SPECIAL_LAMBERT_H
#define GA_SCALAR_SPECIAL_LAMBERT_H
#include "scalar/special_complex.h"

namespace ga {

// e z + 1, which is 0 at the branch point of Lambert's W.
GA_INLINE c128 from_branch_point(c128 z) {
    constexpr f64 e = 2.718281828459045, e_rest = 1.4456468917292502e-16;
    return {fma(e, z.re, 1.0) + e_rest * z.re, e * z.im};
}

// For z.im >= 0. Next to the branch point, the series there is exact, and iterating would spoil it.
GA_OUTLINE c128 lambert_guess(c128 z, f64 branch) {
    const c128 gap = from_branch_point(z);
    if (squared_size(gap) < 0.5 && (branch == 0 || branch == -1))
        return complex_polynomial(op_sqrt(gap * 2.0) * (branch == 0 ? 1 : -1), -1, 1, -1. / 3,
                                  11. / 72, -43. / 540, 769. / 17280, -221. / 8505,
                                  680863. / 43545600, -1963. / 204120);
    if (branch == 0 && squared_size(z) < 0.02) return z * complex_polynomial(z, 1, -1, 1.5);
    if (branch == 0 && squared_size(z) < 1e4) {
        // Iacono and Boyd's approximation.
        const c128 root = op_sqrt(gap);
        const c128 below = complex_log(root + 1.0) * 0.45495740 + 1.0;
        return complex_log((root * 1.14956131 + 1.0) / below) * 2.036 + -1.0;
    }
    const c128 outer = complex_log(z) + c128{0, 2 * pi<f64> * branch}, inner = complex_log(outer);
    return outer - inner + inner / outer;
}

// The principal branch on the real axis, away from the branch point and from overflow. From this
// guess, two of Halley's steps reach full precision.
GA_OUTLINE f64 real_lambert_w(f64 x) {
    const f32 root = sqrtf(f32(from_branch_point({x, 0}).re));
    const f32 guess = 2.036f * logf((1 + 1.14956131f * root) / (1 + 0.4549574f * log1pf(root))) - 1;
    f64 w = fabs(x) < 0.01 ? x : guess;
    for (int round = 0; round < 2; round++) {
        const f64 excess = w - x * exp(-w);
        w -= excess * (w + 1) / ((w + 1) * (w + 1) - (w + 2) * excess / 2);
    }
    return w;
}

GA_OUTLINE c128 lambert_w(c128 z, f64 branch) {
    if (op_isnan(z)) return z;
    if (op_isinf(z)) return {infinity<f64>(), atan2(z.im + 0.0, z.re) + 2 * pi<f64> * branch};
    if (z.re == 0 && z.im == 0) return branch == 0 ? z : c128{-infinity<f64>(), 0};
    const f64 side = copysign(1.0, z.im);
    // As in SciPy, branch -1 is real between the branch point and 0, for either sign of zero.
    const bool within = z.im == 0 && from_branch_point(z).re >= 0;
    const bool is_real = within && (branch == 0 || (branch == -1 && z.re < 0));
    z.im = fabs(z.im);
    if (!is_real) branch *= side;
    c128 w = lambert_guess(z, branch);
    if (is_real) w.im = 0;
    for (int round = 0; round < 20 && squared_size(w + 1.0) > 4e-4; round++) {
        // Halley's method. The exponential is in halves, since it may overflow where z is tiny.
        const c128 half = complex_exp(w * -0.5), excess = w - z * half * half;
        const c128 step = excess / (w + 1.0 - (w + 2.0) * excess / (w * 2.0 + 2.0));
        w = w - step;
        if (!(squared_size(step) > 1e-13 * fmin(squared_size(w), squared_size(w + 1.0)))) break;
    }
    return {w.re, is_real ? 0 : w.im * side};
}

GA_INLINE c128 op_lambertw(c128 z, i64 branch) {
    if (branch == 0 && z.im == 0 && z.re > -0.35 && z.re < 1e6) return {real_lambert_w(z.re), 0};
    return lambert_w(z, f64(branch));
}

} // namespace ga
#endif
