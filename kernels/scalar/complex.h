// Elementary functions of a complex number, with the branch cuts and special values of C's Annex G.
#ifndef GA_SCALAR_COMPLEX_H
#define GA_SCALAR_COMPLEX_H
#include "scalar/arithmetic.h"

namespace ga {

template <class T> GA_INLINE Complex<T> mirrored(Complex<T> z) { return {z.im, z.re}; }
template <class T> GA_INLINE Complex<T> scaled(Complex<T> z, T by) {
    return {z.re * by, z.im * by};
}

// Just under the largest x whose exp(x) is finite.
template <class T> constexpr T exp_limit = sizeof(T) == 4 ? 88 : 709;

// factor * exp(x) * share, which may be finite where exp(x) is not.
template <class T> GA_INLINE T times_huge_exp(T factor, T x, T share = 1) {
    const T quarter = exp(x / 4);
    return factor == 0 ? factor : factor * quarter * quarter * quarter * (quarter * share);
}

template <class T> GA_OUTLINE Complex<T> op_sqrt(Complex<T> z) {
    if (op_isinf(z.im)) return {infinity<T>(), z.im};
    if (op_isinf(z.re)) {
        const T zero_or_nan = z.im - z.im;
        if (z.re > 0) return {z.re, copysign(zero_or_nan, z.im)};
        return {zero_or_nan, copysign(z.re, z.im)};
    }
    if (z.re == 0 && z.im == 0) return {0, z.im};
    const T size = fmax(fabs(z.re), fabs(z.im));
    const T scale = size > 1 / smallest_normal<T>            ? T(0.5)
                    : size < smallest_normal<T> / epsilon<T> ? 1 / epsilon<T>
                                                             : T(1);
    const Complex<T> w = scaled(z, scale * scale);
    const T large = sqrt((fabs(w.re) + modulus(w.re, w.im)) / 2) / scale;
    const T small = fabs(z.im) / (2 * large);
    if (z.re >= 0) return {large, copysign(small, z.im)};
    return {small, copysign(large, z.im)};
}

template <class T> GA_INLINE Complex<T> op_exp(Complex<T> z) {
    if (z.im == 0) return {exp(z.re), z.im};
    if (op_isinf(z.re) && !op_isfinite(z.im))
        return z.re < 0 ? Complex<T>{0, 0} : Complex<T>{z.re, not_a_number<T>()};
    const Complex<T> unit = {cos(z.im), sin(z.im)};
    if (z.re > exp_limit<T>) return {times_huge_exp(unit.re, z.re), times_huge_exp(unit.im, z.re)};
    return scaled(unit, exp(z.re));
}

template <class T> GA_OUTLINE T log_of_extreme_modulus(Complex<T> z) {
    if (op_isnan(z)) return modulus(z.re, z.im);
    const T large = fmax(fabs(z.re), fabs(z.im));
    if (large > 1 / smallest_normal<T>) return log(modulus(z.re / 2, z.im / 2)) + ln2<T>;
    if (large < smallest_normal<T>)
        return log(modulus(z.re / epsilon<T>, z.im / epsilon<T>)) + log(epsilon<T>);
    return log(modulus(z.re, z.im));
}

template <class T> GA_INLINE T log_of_modulus(Complex<T> z) {
    const bool falling = fabs(z.re) > fabs(z.im);
    const T large = falling ? z.re : z.im, small = falling ? z.im : z.re;
    const T square = fma(large, large, small * small);
    if (!(square > smallest_normal<T> / epsilon<T> && square < infinity<T>()))
        return log_of_extreme_modulus(z);
    // Near 1, what rounding took from the square counts. The slope there is about 2 - square.
    const T lost = fma(small, small, fma(large, large, T(-1))) - (square - 1);
    return fma(square > T(0.5) && square < 2 ? lost : 0, 2 - square, log(square)) / 2;
}

template <class T> GA_INLINE Complex<T> op_log(Complex<T> z) {
    return {log_of_modulus(z), atan2(z.im, z.re)};
}

// {cosh(x) * a, sinh(x) * b}, the shape of both cosh(z) and sinh(z).
template <class T> GA_OUTLINE Complex<T> hyperbolic_pair(T x, T a, T b) {
    if (!(fabs(x) > exp_limit<T>)) return {cosh(x) * a, sinh(x) * b};
    return {times_huge_exp(a, fabs(x), T(0.5)), times_huge_exp(x < 0 ? -b : b, fabs(x), T(0.5))};
}

template <class T> GA_OUTLINE Complex<T> op_cosh(Complex<T> z) {
    const T nan = not_a_number<T>();
    if (!op_isfinite(z.im)) return {op_isinf(z.re) ? infinity<T>() : nan, z.re == 0 ? T(0) : nan};
    if (z.re != z.re && z.im == 0) return z;
    return hyperbolic_pair(z.re, cos(z.im), sin(z.im));
}

template <class T> GA_OUTLINE Complex<T> op_sinh(Complex<T> z) {
    const T nan = not_a_number<T>();
    if (!op_isfinite(z.im)) return {op_isinf(z.re) || z.re == 0 ? z.re : nan, nan};
    if (z.re != z.re && z.im == 0) return z;
    return mirrored(hyperbolic_pair(z.re, sin(z.im), cos(z.im)));
}

template <class T> GA_OUTLINE Complex<T> op_tanh(Complex<T> z) {
    const T nan = not_a_number<T>();
    if (z.re != z.re) return {nan, z.im == 0 ? z.im : nan};
    // The Array API standard gives this zero the sign of z.im, where C gives it that of sin(2
    // z.im).
    if (op_isinf(z.re)) return {copysign(T(1), z.re), copysign(T(0), z.im)};
    if (!op_isfinite(z.im)) return {z.re == 0 ? z.re : nan, nan};
    const T s = sin(z.im), c = cos(z.im);
    if (fabs(z.re) > 22) return {copysign(T(1), z.re), 4 * s * c * exp(-2 * fabs(z.re))};
    const T sh = sinh(z.re), denominator = sh * sh + c * c;
    return {sh * cosh(z.re) / denominator, s * c / denominator};
}

template <class T> GA_INLINE Complex<T> op_cos(Complex<T> z) {
    return op_cosh(Complex<T>{-z.im, z.re});
}
template <class T> GA_INLINE Complex<T> op_sin(Complex<T> z) {
    return mirrored(op_sinh(mirrored(z)));
}
template <class T> GA_INLINE Complex<T> op_tan(Complex<T> z) {
    return mirrored(op_tanh(mirrored(z)));
}

// Past this, 1 - z*z is -z*z to rounding, and the inverse functions are logarithms.
template <class T> GA_INLINE bool dwarfs_one(Complex<T> z) {
    return fabs(z.re) > 1 / epsilon<T> || fabs(z.im) > 1 / epsilon<T>;
}

// Kahan's products of sqrt(1 - z) and sqrt(1 + z) keep both parts accurate near the cuts.
template <class T> GA_OUTLINE Complex<T> op_arccos(Complex<T> z) {
    if (dwarfs_one(z))
        return {atan2(fabs(z.im), z.re), -copysign(log_of_modulus(z) + ln2<T>, z.im)};
    if (z.re == 0 && z.im != z.im) return {pi<T> / 2, z.im};
    const Complex<T> a = op_sqrt(Complex<T>{1 - z.re, -z.im});
    const Complex<T> b = op_sqrt(Complex<T>{1 + z.re, z.im});
    return {2 * atan2(a.re, b.re), asinh(b.re * a.im - b.im * a.re)};
}

template <class T> GA_OUTLINE Complex<T> op_arcsin(Complex<T> z) {
    if (dwarfs_one(z)) return {atan2(z.re, fabs(z.im)), copysign(log_of_modulus(z) + ln2<T>, z.im)};
    if (z.re == 0 && z.im != z.im) return z;
    const Complex<T> a = op_sqrt(Complex<T>{1 - z.re, -z.im});
    const Complex<T> b = op_sqrt(Complex<T>{1 + z.re, z.im});
    return {atan2(z.re, a.re * b.re - a.im * b.im), asinh(a.re * b.im - a.im * b.re)};
}

template <class T> GA_INLINE Complex<T> op_arccosh(Complex<T> z) {
    const Complex<T> w = op_arccos(z);
    return {fabs(w.im), copysign(w.re, z.im)};
}

template <class T> GA_OUTLINE Complex<T> op_arctanh(Complex<T> z) {
    const T x = fabs(z.re), y = z.im;
    const T right_angle = y != y ? y : copysign(pi<T> / 2, y);
    if (op_isinf(z) || (x == 0 && y != y)) return {copysign(T(0), z.re), right_angle};
    if (op_isnan(z)) return {not_a_number<T>(), not_a_number<T>()};
    if (dwarfs_one(z)) {
        const T half_size = modulus(x / 2, y / 2);
        return {z.re / 4 / half_size / half_size, right_angle};
    }
    const T re = x == 1 && fabs(y) < epsilon<T> ? (ln2<T> - log(fabs(y))) / 2
                                                : log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
    return {copysign(re, z.re), atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

template <class T> GA_INLINE Complex<T> op_arcsinh(Complex<T> z) {
    return mirrored(op_arcsin(mirrored(z)));
}
template <class T> GA_INLINE Complex<T> op_arctan(Complex<T> z) {
    return mirrored(op_arctanh(mirrored(z)));
}

template <class T> GA_INLINE Complex<T> op_exp2(Complex<T> z) { return op_exp(scaled(z, ln2<T>)); }
template <class T> GA_INLINE Complex<T> op_log2(Complex<T> z) {
    return scaled(op_log(z), log2e<T>);
}
template <class T> GA_INLINE Complex<T> op_log10(Complex<T> z) {
    return scaled(op_log(z), log10e<T>);
}
template <class T> GA_INLINE Complex<T> op_log1p(Complex<T> z) {
    return {log(modulus(z.re + 1, z.im)), atan2(z.im, z.re + 1)};
}
template <class T> GA_OUTLINE Complex<T> op_expm1(Complex<T> z) {
    const T half_sine = sin(z.im / 2);
    // Adding +0 gives the Array API standard's +0 for either zero.
    return {expm1(z.re) * cos(z.im) - 2 * half_sine * half_sine + 0, exp(z.re) * sin(z.im)};
}

// C's product: an infinite factor makes it infinite, even where the plain formula gives two NaNs.
template <class T> GA_INLINE Complex<T> product_keeping_infinity(Complex<T> a, Complex<T> b) {
    const Complex<T> plain = op_multiply(a, b);
    if (plain.re == plain.re || plain.im == plain.im || !(op_isinf(a) || op_isinf(b))) return plain;
    const auto direction = [](Complex<T> z) -> Complex<T> {
        if (op_isinf(z))
            return {copysign(T(op_isinf(z.re)), z.re), copysign(T(op_isinf(z.im)), z.im)};
        return {z.re == z.re ? z.re : T(0), z.im == z.im ? z.im : T(0)};
    };
    return scaled(op_multiply(direction(a), direction(b)), infinity<T>());
}

template <class T> GA_OUTLINE Complex<T> op_power(Complex<T> base, Complex<T> exponent) {
    const Complex<T> one = {1, 0};
    if (exponent.re == 0 && exponent.im == 0) return one;
    if (base.re == 0 && base.im == 0) {
        const T part = exponent.re > 0 ? T(0) : not_a_number<T>();
        return {part, part};
    }
    if (exponent.im != 0 || !(fabs(exponent.re) < 100) || exponent.re != trunc(exponent.re))
        return op_exp(product_keeping_infinity(exponent, op_log(base)));
    // Small whole powers multiply out, so that 1j ** 2 is exactly -1.
    if (exponent.re == 1) return base;
    if (exponent.re == 2) return op_square(base);
    if (exponent.re == 3) return op_multiply(base, op_square(base));
    Complex<T> product = one;
    for (int bits = int(fabs(exponent.re)); bits != 0; bits >>= 1, base = op_square(base))
        if (bits & 1) product = op_multiply(product, base);
    return exponent.re < 0 ? op_divide(one, product) : product;
}

} // namespace ga
#endif
