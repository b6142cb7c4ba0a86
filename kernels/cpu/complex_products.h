// Products of complex numbers in vectors. Given the plain loop, GCC shuffles too much, or fuses it.
#ifndef GA_CPU_COMPLEX_PRODUCTS_H
#define GA_CPU_COMPLEX_PRODUCTS_H
#include "cpu/intrinsics.h"
#include "cpu/rows.h"

#ifdef __x86_64__
namespace ga {
namespace {

// The real parts, in the even lanes, take the difference.
GA_AVX GA_INLINE __m256 vector_product(__m256 a, __m256 b) {
    return _mm256_addsub_ps(_mm256_moveldup_ps(a) * b,
                            _mm256_movehdup_ps(a) * _mm256_permute_ps(b, _MM_SHUFFLE(2, 3, 0, 1)));
}

GA_AVX GA_INLINE __m256d vector_product(__m256d a, __m256d b) {
    return _mm256_addsub_pd(_mm256_movedup_pd(a) * b,
                            _mm256_permute_pd(a, 0xf) * _mm256_permute_pd(b, 0x5));
}

GA_AVX512 GA_INLINE __m512 vector_product(__m512 a, __m512 b) {
    const __m512 by_real = _mm512_moveldup_ps(a) * b;
    const __m512 by_imaginary =
        _mm512_movehdup_ps(a) * _mm512_permute_ps(b, _MM_SHUFFLE(2, 3, 0, 1));
    return _mm512_mask_sub_ps(by_real + by_imaginary, 0x5555, by_real, by_imaginary);
}

GA_AVX512 GA_INLINE __m512d vector_product(__m512d a, __m512d b) {
    const __m512d by_real = _mm512_movedup_pd(a) * b;
    const __m512d by_imaginary = _mm512_permute_pd(a, 0xff) * _mm512_permute_pd(b, 0x55);
    return _mm512_mask_sub_pd(by_real + by_imaginary, 0x55, by_real, by_imaginary);
}

// Not inlined, lest it be fused there.
template <class T>
__attribute__((noinline)) void plain_products(void *result, const void *const *operands,
                                              int count) {
    Loop<Row_multiply, T, T, T>::portable(result, operands, count);
}

// A template cannot choose its target, hence the macro. A square has one operand.
#define GA_PRODUCTS(name, target, BYTES)                                                           \
    template <class Row, class T>                                                                  \
    target void name(void *result, const void *const *operands, int count) {                       \
        typedef T Vector __attribute__((vector_size(BYTES), aligned(sizeof(T)), may_alias));       \
        constexpr int LANES = BYTES / sizeof(Complex<T>);                                          \
        const Vector *left = static_cast<const Vector *>(operands[0]),                             \
                     *right = static_cast<const Vector *>(operands[Row::arity - 1]);               \
        Vector *products = static_cast<Vector *>(result);                                          \
        _Pragma("GCC unroll 4") for (; count >= LANES; count -= LANES) {                           \
            *products++ = vector_product(*left++, *right++);                                       \
        }                                                                                          \
        const void *rest[] = {left, right};                                                        \
        if (count > 0) plain_products<Complex<T>>(products, rest, count);                          \
    }
GA_PRODUCTS(avx_products, GA_AVX, 32)
GA_PRODUCTS(avx512_products, GA_AVX512, 64)
#undef GA_PRODUCTS

template <class Row, class T>
struct LoopFor<Row, Complex<T>,
               std::enable_if_t<Row::op == GA_OP_multiply || Row::op == GA_OP_square>> {
    static ga_loop loop() {
        if (__builtin_cpu_supports("avx512f")) return avx512_products<Row, T>;
        if (__builtin_cpu_supports("avx")) return avx_products<Row, T>;
        return typed_loop<Row, Complex<T>>(std::make_index_sequence<Row::arity>());
    }
};

} // namespace
} // namespace ga
#endif
#endif
