// J, I and K of a real order v and a complex argument z, in double precision.
//
// All follow from I and K in the right half plane. There, Hankel's expansion serves for a large z.
// Elsewhere K climbs by its recurrence from two orders near 0, and I comes from the Wronskian.
#ifndef GA_SCALAR_SPECIAL_COMPLEX_BESSEL_H
#define GA_SCALAR_SPECIAL_COMPLEX_BESSEL_H
#include "scalar/special_complex.h"
#include "scalar/special_cylinder.h"

namespace ga {

// The recurrences take about |v| + |z| steps. Past this, the result is NaN.
constexpr f64 longest_bessel_recurrence = 1e6;

// A value times exp(scale), which may be far out of range.
struct Scaled {
    c128 value;
    f64 scale;
};

GA_OUTLINE c128 unscaled(Scaled x, c128 factor) {
    const c128 value = x.value * factor;
    return {times_huge_exp(value.re, x.scale), times_huge_exp(value.im, x.scale)};
}

// As second_kind_series, for K.
GA_OUTLINE Neighbours<c128> complex_second_kind_series(f64 v, c128 z) {
    const auto [even, odd] = inverse_gamma_halves(v);
    const c128 depth = complex_log(z) * -1.0 + ln2<f64>, step = z * z * 0.25;
    const c128 power = complex_exp(depth * v), inverse = c128{1, 0} / power;
    const c128 sinh_over_v = fabs(v) < 1e-30 ? depth : op_sinh(depth * v) * (1 / v);
    c128 p = power * (0.5 / (even - v * odd)), q = inverse * (0.5 / (even + v * odd));
    c128 f = p * q * ((power + inverse) * (2 * odd) + sinh_over_v * (4 * even));
    c128 lower = f, upper = p;
    for (f64 k = 1; k < 14; k++) {
        const c128 share = step * (1 / ((k * k - v * v) * k));
        f = (f * k + p + q) * share;
        p = p * share * (k + v);
        q = q * share * (k - v);
        lower = lower + f;
        upper = upper + (p - f * k);
    }
    return {lower, upper * 2.0 / z};
}

// The sum in Hankel's expansion of K.
GA_OUTLINE c128 hankel_sum(f64 v, c128 z) {
    const c128 step = c128{0.5, 0} / z;
    c128 sum = {1, 0};
    for (f64 k = 30; k > 0; k--) sum = sum * step * ((v - k + 0.5) * (v + k - 0.5) / k) + 1.0;
    return sum;
}

struct BesselPair {
    Scaled i, k;
};

// For v >= 0, in the first quadrant.
GA_OUTLINE BesselPair right_bessels(f64 v, c128 z) {
    const f64 size = modulus(z.re, z.im);
    const c128 wave = unit_at(-z.im), height = op_sqrt(c128{pi<f64> / 2, 0} / z);
    if (size > fmax(25.0, v * v / 2)) {
        const c128 k = height * wave * hankel_sum(v, z);
        const c128 i = height * op_conjugate(wave) * hankel_sum(v, z * -1.0) +
                       k * half_turns(v + 0.5) * exp(-2 * z.re);
        return {{i * (1 / pi<f64>), z.re}, {k, -z.re}};
    }
    if (!(v + size < longest_bessel_recurrence)) return {{complex_nan()}, {complex_nan()}};
    const f64 steps = rint(v);
    Neighbours<c128> start =
        size <= 2 ? complex_second_kind_series(v - steps, z) : second_kind_fraction(v - steps, z);
    // The ratios of neighbouring orders are held times z, which keeps them in range.
    c128 k = size <= 2 ? start.lower : start.lower * height * wave;
    c128 rise = start.upper * z / start.lower, fall = {0, 0};
    f64 doublings = 0;
    for (f64 left = steps - 1; left >= 0; left--) {
        const f64 exponent = logb(fmax(fabs(k.re), fabs(k.im)));
        k = k * exp2(-exponent) * rise / z;
        doublings += exponent;
        rise = z * z / rise + 2 * (v - left);
    }
    for (f64 n = floor(fmax(size - v, 0.0) + 8 * cbrt(size) + 12); n > 0; n--)
        fall = z * z / (fall + 2 * (v + n));
    const f64 scale = doublings * ln2<f64> - (size <= 2 ? 0 : z.re);
    return {{c128{1, 0} / (k * (rise + fall)), -scale}, {k, scale}};
}

// I times exp(i pi turns), or K if `second`, for a finite z other than 0.
GA_OUTLINE c128 complex_modified(f64 v, c128 z, bool second, f64 turns) {
    const BesselPair right = right_bessels(fabs(v), {fabs(z.re), fabs(z.im)});
    // The weights of I and K there. Those at -conj(z) are the conjugates of those at -z.
    c128 of_i = {f64(!second), 0}, of_k = {f64(second), 0};
    if (!second && v < 0) of_k.re = 2 / pi<f64> * half_turns(-v).im;
    if (z.re < 0 && second) {
        of_i = {0, pi<f64>};
        of_k = half_turns(fabs(v));
    }
    const bool mirrored = (z.re < 0) != (z.im < 0);
    if (!second) {
        const f64 around = z.re < 0 ? (z.im < 0 ? -v : v) : 0;
        const c128 turn = half_turns(mirrored ? -(turns + around) : turns + around);
        of_i = turn;
        of_k = turn * of_k.re;
    }
    const c128 sum = unscaled(right.i, of_i) + unscaled(right.k, of_k);
    return mirrored ? op_conjugate(sum) : sum;
}

GA_OUTLINE c128 complex_bessel(f64 v, c128 z, char kind) {
    if (!op_isfinite(v) || !op_isfinite(z)) return complex_nan();
    if (z.im == 0 && z.re >= 0)
        return {kind == 'J'   ? ordinary_bessel(v, z.re, false)
                : kind == 'I' ? modified_first(v, z.re, false)
                              : modified_second(v, z.re, false),
                0};
    if (kind != 'J') return complex_modified(v, z, kind == 'K', 0);
    const f64 side = z.im < 0 ? -1 : 1;
    return complex_modified(v, {side * z.im, -side * z.re}, false, side * v / 2);
}

template <class T> GA_INLINE Complex<T> op_jv(T v, Complex<T> z) {
    return convert<Complex<T>>(complex_bessel(v, convert<c128>(z), 'J'));
}
template <class T> GA_INLINE Complex<T> op_iv(T v, Complex<T> z) {
    return convert<Complex<T>>(complex_bessel(v, convert<c128>(z), 'I'));
}
template <class T> GA_INLINE Complex<T> op_kv(T v, Complex<T> z) {
    return convert<Complex<T>>(complex_bessel(v, convert<c128>(z), 'K'));
}

} // namespace ga
#endif
