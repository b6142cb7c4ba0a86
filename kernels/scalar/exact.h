// Scripts count on exact answers where there are some, as in int(log2(n)) or 10.0 ** k. The host's
// library gives them. CUDA's can miss by an ulp: its pow(3, 1) is below 3.
#ifndef GA_SCALAR_EXACT_H
#define GA_SCALAR_EXACT_H
#include "scalar/power.h"

namespace ga {

template <class T> GA_INLINE T exact_log2(T x) {
    int exponent = 0;
    return frexp(x, &exponent) == T(0.5) ? T(exponent - 1) : log2(x);
}

// For a number below 2^24, which float32 holds.
GA_INLINE int leading_bit(int n) { return int(bit_cast<f32>(bit_cast<u32>(f32(n)) & 0x7f800000)); }

// A power whose exponent is a small multiple of a half is a product by repeated squaring, with
// twice the digits and one rounding. It is several times as quick as pow.
template <class T> GA_INLINE T exact_pow(T base, T exponent) {
    constexpr bool IS_DOUBLE = sizeof(T) == 8;
    constexpr T most_factors = IS_DOUBLE ? 64 : 16,
                far_from_overflow = T(IS_DOUBLE ? 0x1p900 : 0x1p90);
    // CUDA's float32 is exact at these already.
    if (IS_DOUBLE && base == 2 && exponent == rint(exponent) && fabs(exponent) < 4096)
        return ldexp(T(1), int(exponent));
    if (2 * exponent == rint(2 * exponent) && fabs(exponent) <= most_factors) {
        const int halves = int(2 * fabs(exponent));
        // The leading bit of the whole part is the first factor.
        DoubledOf<T> product = {halves > 1 ? base : 1};
        for (int bit = leading_bit(halves) / 2; bit > 1; bit >>= 1) {
            product = product * product;
            if (halves & bit) product = product * base;
        }
        if (halves & 1) product = product * sqrt(base);
        const T size = fabs(product.high);
        if (size > 1 / far_from_overflow && size < far_from_overflow) {
            if (exponent >= 0) return product.high + product.low;
            const T inverse = 1 / product.high;
            const T residual = fma(-inverse, product.low, fma(-inverse, product.high, T(1)));
            return fma(inverse, residual, inverse);
        }
    }
    return quick_pow(base, exponent);
}

// Next to a power of ten, it is that power's exponent and the first term of the series.
template <class T> GA_INLINE T exact_log10(T x) {
    const T logarithm = log10(x), whole = rint(logarithm);
    if (!(fabs(logarithm - whole) < 4 * epsilon<T> * fabs(whole) && x >= smallest_normal<T>))
        return logarithm;
    const f64 power = exact_pow(10.0, f64(whole));
    return T(whole + (x - power) / power * log10e<f64>);
}

#ifdef __CUDACC__
#define GA_EXACT(function) exact_##function
#else
#define GA_EXACT(function) function
#endif

} // namespace ga
#endif
