// The polar factor of a spherical harmonic.
#ifndef GA_SCALAR_SPECIAL_LEGENDRE_H
#define GA_SCALAR_SPECIAL_LEGENDRE_H
#include "scalar/special_gamma.h"

namespace ga {

// The recurrence takes a step for each degree, so higher ones give NaN rather than stall the GPU.
constexpr i64 highest_degree = 1 << 20;

// The associated Legendre function of cos(theta), with the norm of a spherical harmonic and the
// phase of Condon and Shortley.
GA_OUTLINE f64 op_spherical_legendre(i64 degree, i64 order, f64 theta) {
    if (degree < 0 || order > degree || order < -degree) return 0;
    if (degree > highest_degree) return not_a_number<f64>();
    const c128 angle = unit_at(theta);
    const f64 m = fabs(f64(order));
    // The first value may underflow where the last does not, so a power of two is kept apart.
    constexpr f64 shift = 0x1p500;
    f64 value = 1, before = 0, square = (2 * m + 1) / (4 * pi<f64>);
    int exponent = 0;
    for (f64 k = 1; k <= m; k++) {
        square *= 1 - 0.5 / k;
        value *= fabs(angle.im);
        if (value < 1 / shift) value *= shift, exponent -= 500;
    }
    value *= sqrt(square) * (order > 0 && order % 2 ? -1 : 1);
    f64 coupling = 0;
    for (f64 n = m + 1; n <= f64(degree); n++) {
        const f64 next_coupling = sqrt((n * n - m * m) / (4 * n * n - 1));
        const f64 next = (angle.re * value - coupling * before) / next_coupling;
        before = value, value = next, coupling = next_coupling;
        if (fabs(value) > shift) value /= shift, before /= shift, exponent += 500;
    }
    return ldexp(value, exponent);
}

} // namespace ga
#endif
