// Real powers as exp(exponent log(base)), with twice the digits where they count. The error is
// under 0.7 ulp, and it is quicker than CUDA's pow.
#ifndef GA_SCALAR_POWER_H
#define GA_SCALAR_POWER_H
#include "scalar/doubled.h"
#include "scalar/polynomial.h"
#include "scalar/seeds.h"

namespace ga {

template <class T> using BitsOf = If<sizeof(T) == 4, i32, i64>;
template <class T> constexpr int fraction_bits = sizeof(T) == 4 ? 23 : 52;

// To within a few ulps, for a number near 1.
template <class T> GA_INLINE T rough_inverse(T x) {
#ifdef __CUDACC__
    const T seed = inverse_seed(x), error = fma(-x, seed, T(1));
    return sizeof(T) == 4 ? seed : fma(fma(error, error, error), seed, seed);
#else
    return 1 / x;
#endif
}

// (2 atanh(u / 2) - u) / u^3, and (exp(r) - 1 - r) / r^2. The polynomials are mpmath's chebyfit.
GA_INLINE f32 log_series(f32 square) {
    return polynomial(square, 0.083333336, 0.012500038, 0.0022305297, 0.00045569558);
}
GA_INLINE f64 log_series(f64 square) {
    return polynomial(square, 0.08333333333333333, 0.012500000000000277, 0.002232142857093733,
                      0.00043402778110509854, 8.877829857188054e-05, 1.8782037033229643e-05,
                      4.049267080464331e-06, 9.985378151656613e-07);
}
GA_INLINE f32 exp_series(f32 r) {
    return polynomial(r, 0.5, 0.16666667, 0.041666463, 0.0083333105, 0.0013933731, 0.0001989108);
}
GA_INLINE f64 exp_series(f64 r) {
    return polynomial(r, 0.5, 0.1666666666666667, 0.04166666666666667, 0.008333333333326084,
                      0.0013888888888883711, 0.0001984126987500228, 2.480158732567746e-05,
                      2.755725517000089e-06, 2.755727347871858e-07, 2.5105312729622103e-08,
                      2.09147553258932e-09);
}

// Of a positive normal number. `rough` gets the term that has only single digits.
template <class T> GA_INLINE DoubledOf<T> doubled_log(T x, T &rough) {
    using Bits = BitsOf<T>;
    // The first part's product with any exponent is exact.
    constexpr T ln2_high = T(sizeof(T) == 4 ? 0x1.62e4p-1 : 0x1.62e42fefa2p-1),
                ln2_low = T(sizeof(T) == 4 ? 1.4286068203094173e-06 : 7.371002565167799e-13);
    const Bits bits = bit_cast<Bits>(x);
    const Bits exponent = (bits - bit_cast<Bits>(T(0x1.6a09ep-1))) >> fraction_bits<T>;
    const T f = bit_cast<T>(bits - exponent * (Bits(1) << fraction_bits<T>)) - 1;
    // log(1 + f) is 2 atanh(u / 2), for u = f / (1 + f / 2).
    const T inverse = rough_inverse(fma(f, T(0.5), T(1))), u = f * inverse, square = u * u;
    const T u_low = fma(T(-0.5) * u, f, f - u) * inverse;
    rough = fma(square * u, log_series(square), fma(T(0.25) * square, u_low, u_low));
    const T e = T(i32(exponent)), head = fma(e, ln2_high, u);
    const T tail = fma(e, ln2_low, rough) + (fma(e, ln2_high, -head) + u), high = head + tail;
    return {high, (head - high) + tail};
}

// Where the result is a normal number.
template <class T> GA_INLINE T doubled_exp(DoubledOf<T> x) {
    constexpr T ln2_low = T(sizeof(T) == 4 ? -1.904654299957768e-09 : 2.3190468138462996e-17);
    // Adding this rounds to a whole number, and leaves that in the lowest bits.
    constexpr T rounder = T(1.5) / epsilon<T>;
    const T shifted = fma(x.high, log2e<T>, rounder), k = shifted - rounder;
    const T r = fma(k, -ln2<T>, x.high), r_low = fma(k, -ln2_low, x.low);
    const T head = 1 + r, tail = fma(r * r, exp_series(r), (1 - head) + r);
    const T fraction = head + fma(head + tail, r_low, tail);
    using Bits = Wrapping<BitsOf<T>>;
    return bit_cast<T>(bit_cast<Bits>(fraction) + (bit_cast<Bits>(shifted) << fraction_bits<T>));
}

template <class T> GA_OUTLINE T rare_pow(T base, T exponent) {
    return bit_cast<BitsOf<T>>(base) == 0 && exponent > 0 ? 0 : pow(base, exponent);
}

template <class T> GA_INLINE T quick_pow(T base, T exponent) {
    T rough;
    const bool is_usual = base >= smallest_normal<T> && base < infinity<T>();
    const DoubledOf<T> logarithm = doubled_log(fabs(base), rough) * exponent;
    if (is_usual && fabs(logarithm.high) < (sizeof(T) == 4 ? 86 : 707) &&
        fabs(rough * exponent) < T(0.0625))
        return doubled_exp(logarithm);
    return rare_pow(base, exponent);
}

} // namespace ga
#endif
