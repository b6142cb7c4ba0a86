// Special functions of a complex number, in double precision for both dtypes.
#ifndef GA_SCALAR_SPECIAL_COMPLEX_H
#define GA_SCALAR_SPECIAL_COMPLEX_H
#include "scalar/complex.h"
#include "scalar/doubled.h"
#include "scalar/special_erf.h"
#include "scalar/special_gamma.h"

namespace ga {

GA_INLINE c128 operator+(c128 a, c128 b) { return op_add(a, b); }
GA_INLINE c128 operator-(c128 a, c128 b) { return op_subtract(a, b); }
GA_INLINE c128 operator*(c128 a, c128 b) { return op_multiply(a, b); }
GA_INLINE c128 operator+(c128 a, f64 b) { return {a.re + b, a.im}; }
GA_INLINE c128 operator*(c128 a, f64 b) { return scaled(a, b); }
GA_OUTLINE c128 operator/(c128 a, c128 b) { return op_divide(a, b); }
GA_OUTLINE c128 complex_exp(c128 z) { return op_exp(z); }
GA_OUTLINE c128 complex_log(c128 z) { return op_log(z); }
GA_INLINE f64 squared_size(c128 z) { return z.re * z.re + z.im * z.im; }
GA_INLINE c128 complex_nan() { return {not_a_number<f64>(), not_a_number<f64>()}; }

template <class... Higher> GA_INLINE c128 complex_polynomial(c128 z, f64 lowest, Higher... higher) {
    if constexpr (sizeof...(higher) == 0) return {lowest, 0};
    else return complex_polynomial(z, higher...) * z + lowest;
}

// Whether the asymptotic series of loggamma and digamma hold, for z.im >= 0.
GA_INLINE bool is_asymptotic(c128 z) { return z.re >= 8 || z.im >= 8; }

// 1 - exp(2 pi i z)
GA_INLINE c128 reflection_term(c128 z) {
    const c128 turn = half_turns(z.re);
    const f64 fall = expm1(-2 * pi<f64> * z.im), chord = 2 * turn.im * (1 + fall);
    return {chord * turn.im - fall, -chord * turn.re};
}

// For z.im >= 0, and z.re >= 0 unless z is asymptotic.
GA_OUTLINE c128 right_log_gamma(c128 z) {
    // Each factor turns the product by at most a right angle, so no pass over the cut is missed.
    c128 product = {1, 0};
    f64 passes = 0;
    for (; !is_asymptotic(z); z.re += 1) {
        const c128 next = product * z;
        passes += product.im >= 0 && next.im < 0;
        product = next;
    }
    const c128 r = c128{1, 0} / z;
    const c128 rest = r * complex_polynomial(r * r, 1. / 12, -1. / 360, 1. / 1260, -1. / 1680,
                                             1. / 1188, -691. / 360360, 1. / 156, -3617. / 122400);
    return (z + -0.5) * (complex_log(z) + -1.0) - complex_log(product) + rest +
           c128{log_root_two_pi - 0.5, -2 * pi<f64> * passes};
}

GA_OUTLINE c128 log_gamma(c128 z) {
    if (!op_isfinite(z) || (z.im == 0 && is_gamma_pole(z.re))) return complex_nan();
    const c128 above = {z.re, fabs(z.im)};
    c128 value;
    if (z.im == 0) {
        value = {op_gammaln(z.re), pi<f64> * fmin(floor(z.re), 0.0)};
    } else if (z.re >= 0 || is_asymptotic(above)) {
        value = right_log_gamma(above);
    } else {
        // The reflection formula, with the branch of log(sin(pi z)) that is analytic above the
        // axis.
        value = c128{2 * log_root_two_pi - pi<f64> * above.im, pi<f64> * (z.re - 0.5)} -
                complex_log(reflection_term(above)) -
                op_conjugate(right_log_gamma({1 - z.re, above.im}));
    }
    return {value.re, value.im * copysign(1.0, z.im)};
}

GA_OUTLINE c128 complex_gamma(c128 z) {
    if (z.im == 0 && op_isfinite(z.re) && !is_gamma_pole(z.re)) return {tgamma(z.re), z.im};
    return complex_exp(log_gamma(z));
}

GA_OUTLINE c128 complex_digamma(c128 z) {
    if (z.im == 0) return is_gamma_pole(z.re) ? complex_nan() : c128{digamma(z.re), z.im};
    const f64 side = copysign(1.0, z.im);
    z.im = fabs(z.im);
    const bool reflected = z.re < 0 && !is_asymptotic(z);
    c128 cotangent = {0, 0}, sum = {0, 0};
    if (reflected) {
        cotangent = c128{0, pi<f64>} - c128{0, 2 * pi<f64>} / reflection_term(z);
        z.re = 1 - z.re;
    }
    for (; !is_asymptotic(z) && z.re == z.re; z.re += 1)
        sum = sum - (z.re < 1 ? c128{1, 0} / z : op_conjugate(z) * (1 / squared_size(z)));
    const c128 r = op_isinf(z) ? c128{0, 0} : c128{1, 0} / z;
    const c128 series = complex_polynomial(r * r, 1. / 12, -1. / 120, 1. / 252, -1. / 240, 1. / 132,
                                           -691. / 32760, 1. / 12, -3617. / 8160);
    sum = sum + (complex_log(z) - r * (r * series + 0.5));
    if (reflected) sum = op_conjugate(sum) - cotangent;
    return {sum.re, sum.im * side};
}

// factor * exp(-z^2). The exponent would magnify its own rounding, so that is carried along.
GA_OUTLINE c128 times_gaussian(c128 factor, c128 z) {
    f64 exponent = (z.im - z.re) * (z.im + z.re);
    if (exponent < -750) return {0, 0};
    const f64 angle = z.re == 0 ? 0 : -2 * z.re * z.im;
    if (squared_size(z) < 1e8) {
        const Doubled exact = Doubled{z.im} * Doubled{z.im} + Doubled{-z.re} * Doubled{z.re};
        exponent = exact.high;
        factor = factor * c128{1 + exact.low, fma(-2 * z.re, z.im, -angle)};
    }
    factor = factor * unit_at(angle);
    return {times_huge_exp(factor.re, exponent), times_huge_exp(factor.im, exponent)};
}

// Faddeeva's w for z.im >= 0: the trapezoidal rule on its Cauchy integral, plus the residue that
// the rule misses (Matta and Reichel). Of two grids, it takes the one that is farther from z.re.
GA_OUTLINE c128 upper_faddeeva(c128 z) {
    constexpr f64 step = 0.5, inverse_root_pi = 0.5641895835477562869;
    const f64 x = z.re, y = z.im, square = squared_size(z);
    if (square > 1e18) return op_isinf(z) ? c128{0, 0} : c128{0, inverse_root_pi} / z;
    const bool midpoints = fabs(from_nearest_whole(x / step)) < 0.25;
    // The weights are exp(-t^2), from one to the next by a factor that itself shrinks.
    f64 t = midpoints ? step / 2 : step;
    f64 weight = midpoints ? 0.9394130628134758 : 0.7788007830714049;
    f64 factor = midpoints ? 0.6065306597126334 : 0.4723665527410147;
    f64 real = midpoints ? 0 : 0.5 / square, imaginary = real;
    for (; t < 6.6; t += step, weight *= factor, factor *= 0.6065306597126334) {
        const f64 share = weight / (squared_size({x - t, y}) * squared_size({x + t, y}));
        real += share * (square + t * t);
        imaginary += share * fma(x - t, x + t, y * y);
    }
    const c128 sum = c128{y * real, x * imaginary} * (2 * step / pi<f64>);
    if (!(y < pi<f64> / step) || x * x > 800) return sum;
    const c128 wave = half_turns(-2 * x / step) * exp(2 * pi<f64> / step * y);
    return sum + times_gaussian(c128{2, 0} / (wave * (midpoints ? 1 : -1) + 1.0), z);
}

GA_OUTLINE c128 faddeeva(c128 z) {
    if (!(z.im < 0)) return upper_faddeeva(z);
    return times_gaussian({2, 0}, z) - upper_faddeeva(z * -1.0);
}

GA_OUTLINE c128 complex_erfc(c128 z) {
    if (z.im == 0) return {erfc(z.re), -z.im};
    const c128 right = z.re < 0 ? z * -1.0 : z;
    const c128 tail = times_gaussian(upper_faddeeva({-right.im, right.re}), right);
    if (z.re == 0) return {1, op_isinf(z.im) ? -z.im : tail.im};
    return z.re < 0 ? tail * -1.0 + 2.0 : tail;
}

GA_OUTLINE c128 complex_erf(c128 z) {
    if (z.im == 0) return {erf(z.re), z.im};
    if (!(squared_size(z) < 1)) {
        const f64 side = copysign(1.0, z.re);
        return (complex_erfc(z * side) * -1.0 + 1.0) * side;
    }
    const c128 step = z * z * -1.0;
    c128 sum = {1, 0};
    for (int n = 18; n > 0; n--) sum = sum * step * ((2.0 * n - 1) / (n * (2 * n + 1))) + 1.0;
    return sum * z * 1.1283791670955125739;
}

GA_INLINE c128 complex_erfcx(c128 z) { return faddeeva({-z.im, z.re}); }

#define GA_IN_DOUBLE(name, function)                                                               \
    template <class T> GA_INLINE Complex<T> op_##name(Complex<T> z) {                              \
        return convert<Complex<T>>(function(convert<c128>(z)));                                    \
    }
GA_IN_DOUBLE(gamma, complex_gamma)
GA_IN_DOUBLE(loggamma, log_gamma)
GA_IN_DOUBLE(digamma, complex_digamma)
GA_IN_DOUBLE(wofz, faddeeva)
GA_IN_DOUBLE(erf, complex_erf)
GA_IN_DOUBLE(erfc, complex_erfc)
GA_IN_DOUBLE(erfcx, complex_erfcx)

template <class T> GA_INLINE T op_loggamma(T x) {
    return x < 0 ? not_a_number<T>() : op_gammaln(x);
}

} // namespace ga
#endif
