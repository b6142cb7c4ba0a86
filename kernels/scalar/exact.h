// Scripts count on exact answers where there are some, as in int(log2(n)) or 10.0 ** k. The host's
// library gives them. CUDA's can miss by an ulp: its pow(3, 1) is below 3.
#ifndef GA_SCALAR_EXACT_H
#define GA_SCALAR_EXACT_H
#include "scalar/doubled.h"

namespace ga {

template <class T> GA_INLINE T exact_log2(T x) {
    int exponent = 0;
    return frexp(x, &exponent) == T(0.5) ? T(exponent - 1) : log2(x);
}

// A whole power is a product by repeated squaring, rounded once. It is no slower than pow.
GA_INLINE f64 exact_pow(f64 base, f64 exponent) {
    constexpr f64 most_factors = 64, far_from_overflow = 0x1p900;
    if (exponent == 0.5 && base > 0) return sqrt(base);
    const bool whole = exponent == rint(exponent);
    if (whole && base == 2 && fabs(exponent) < 4096) return ldexp(1.0, int(exponent));
    if (whole && fabs(exponent) <= most_factors) {
        Doubled product = {1, 0}, factor = {base, 0};
        for (int bits = int(fabs(exponent)); bits != 0; bits >>= 1) {
            if (bits & 1) product = product * factor;
            factor = factor * factor;
        }
        const f64 size = fabs(product.high);
        if (size > 1 / far_from_overflow && size < far_from_overflow) {
            if (exponent >= 0) return product.high + product.low;
            const f64 inverse = 1 / product.high;
            const f64 residual = fma(-inverse, product.low, fma(-inverse, product.high, 1.0));
            return fma(inverse, residual, inverse);
        }
    }
    return pow(base, exponent);
}

// CUDA's is exact at small whole numbers already.
GA_INLINE f32 exact_pow(f32 base, f32 exponent) { return pow(base, exponent); }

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
