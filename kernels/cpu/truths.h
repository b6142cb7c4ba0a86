// Casts of wide items to bool. GCC narrows their comparisons through a long chain of shuffles.
#ifndef GA_CPU_TRUTHS_H
#define GA_CPU_TRUTHS_H
#include "cpu/intrinsics.h"
#include "cpu/loop.h"

namespace ga {
namespace {

#ifdef __x86_64__
// All ones for each of four items that has no bit set but its signs.
template <class T> GA_AVX2 GA_INLINE __m256i zeros_among(const T *items) {
    constexpr u64 SIGN = u64(is_float<T> || is_complex<T>) << 63;
    const auto *vectors = reinterpret_cast<const __m256i *>(items);
    __m256i words = _mm256_loadu_si256(vectors);
    if constexpr (sizeof(T) == 16) {
        const __m256i more = _mm256_loadu_si256(vectors + 1);
        words = _mm256_permute4x64_epi64(_mm256_unpacklo_epi64(words, more) |
                                             _mm256_unpackhi_epi64(words, more),
                                         _MM_SHUFFLE(3, 1, 2, 0));
    }
    words &= _mm256_set1_epi64x(~(is_same<T, c64> ? SIGN | SIGN >> 32 : SIGN));
    return _mm256_cmpeq_epi64(words, _mm256_setzero_si256());
}

template <class T> GA_AVX2 void avx2_truths(void *result, const void *const *operands, int count) {
    const T *items = static_cast<const T *>(operands[0]);
    u8 *truths = static_cast<u8 *>(result);
    for (; count >= 16; count -= 16, items += 16, truths += 16) {
        const __m256i shorts =
            _mm256_packs_epi32(_mm256_packs_epi32(zeros_among(items), zeros_among(items + 4)),
                               _mm256_packs_epi32(zeros_among(items + 8), zeros_among(items + 12)));
        // Packing keeps to each half of a vector, so the halves hold alternate pairs.
        const __m256i bytes = _mm256_packs_epi16(shorts, shorts);
        const __m128i zeros =
            _mm_unpacklo_epi16(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1));
        _mm_storeu_si128(reinterpret_cast<__m128i *>(truths), ~zeros & _mm_set1_epi8(1));
    }
    for (int i = 0; i < count; i++) truths[i] = convert<bool>(items[i]);
}
#endif

// Null where the plain cast is as quick.
template <class T> ga_loop truth_loop() {
#ifdef __x86_64__
    if constexpr (sizeof(T) >= 8)
        if (__builtin_cpu_supports("avx2")) return avx2_truths<T>;
#endif
    return nullptr;
}

} // namespace
} // namespace ga
#endif
