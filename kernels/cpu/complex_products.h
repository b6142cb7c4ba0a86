// Products of complex numbers in AVX-512. Given the plain loop, GCC would fuse them unasked.
#ifndef GA_CPU_COMPLEX_PRODUCTS_H
#define GA_CPU_COMPLEX_PRODUCTS_H
#include "cpu/rows.h"

#ifdef __x86_64__
// GCC 12 warns of its own header's undefined vectors.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop

#define GA_AVX512 __attribute__((target("avx512f")))

namespace ga {
namespace {

// The real parts, in the even lanes, take the difference.
GA_AVX512 GA_INLINE void multiply_vector(c64 *result, const c64 *left, const c64 *right) {
    const __m512 a = _mm512_loadu_ps(left), b = _mm512_loadu_ps(right);
    const __m512 by_real = _mm512_moveldup_ps(a) * b;
    const __m512 by_imaginary =
        _mm512_movehdup_ps(a) * _mm512_permute_ps(b, _MM_SHUFFLE(2, 3, 0, 1));
    _mm512_storeu_ps(result,
                     _mm512_mask_sub_ps(by_real + by_imaginary, 0x5555, by_real, by_imaginary));
}

GA_AVX512 GA_INLINE void multiply_vector(c128 *result, const c128 *left, const c128 *right) {
    const __m512d a = _mm512_loadu_pd(left), b = _mm512_loadu_pd(right);
    const __m512d by_real = _mm512_movedup_pd(a) * b;
    const __m512d by_imaginary = _mm512_permute_pd(a, 0xff) * _mm512_permute_pd(b, 0x55);
    _mm512_storeu_pd(result,
                     _mm512_mask_sub_pd(by_real + by_imaginary, 0x55, by_real, by_imaginary));
}

// Not inlined, lest it be fused there.
template <class T>
__attribute__((noinline)) void plain_products(void *result, const void *const *operands,
                                              int count) {
    Loop<Row_multiply, T, T, T>::portable(result, operands, count);
}

// A square has one operand.
template <class Row, class T>
GA_AVX512 void complex_products(void *result, const void *const *operands, int count) {
    constexpr int LANES = sizeof(__m512) / sizeof(T);
    const T *left = static_cast<const T *>(operands[0]),
            *right = static_cast<const T *>(operands[Row::arity - 1]);
    T *products = static_cast<T *>(result);
    int i = 0;
    for (; i + LANES <= count; i += LANES) multiply_vector(products + i, left + i, right + i);
    const void *rest[] = {left + i, right + i};
    if (i < count) plain_products<T>(products + i, rest, count - i);
}

template <class Row, class T>
struct LoopFor<Row, Complex<T>,
               std::enable_if_t<Row::op == GA_OP_multiply || Row::op == GA_OP_square>> {
    static ga_loop loop() {
        return __builtin_cpu_supports("avx512f")
                   ? complex_products<Row, Complex<T>>
                   : typed_loop<Row, Complex<T>>(std::make_index_sequence<Row::arity>());
    }
};

} // namespace
} // namespace ga
#endif
#endif
