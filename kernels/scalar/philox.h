// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), and how a stream's positions map to it.
// Users rely on these bits never changing: docs/reference/random.md states them.
#ifndef GA_SCALAR_PHILOX_H
#define GA_SCALAR_PHILOX_H
#include "scalar/types.h"

namespace ga {

#ifdef __CUDACC__
GA_INLINE u32 high_product(u32 a, u32 b) { return __umulhi(a, b); }
GA_INLINE u64 high_product(u64 a, u64 b) { return __umul64hi(a, b); }
#else
GA_INLINE u32 high_product(u32 a, u32 b) { return u32(u64(a) * b >> 32); }
GA_INLINE u64 high_product(u64 a, u64 b) { return u64(__uint128_t(a) * b >> 64); }
#endif

struct PhiloxBlock {
    u32 x, y, z, w;
    GA_INLINE u64 low() const { return u64(y) << 32 | x; }
    GA_INLINE u64 high() const { return u64(w) << 32 | z; }
};

template <int Rounds = 10>
GA_INLINE PhiloxBlock philox(PhiloxBlock block, u32 key_low, u32 key_high) {
    if constexpr (Rounds == 0) {
        return block;
    } else {
        constexpr u32 first = 0xd2511f53u, second = 0xcd9e8d57u;
        const PhiloxBlock mixed = {
            high_product(block.z, second) ^ block.y ^ key_low, block.z * second,
            high_product(block.x, first) ^ block.w ^ key_high, block.x * first};
        return philox<Rounds - 1>(mixed, key_low + 0x9e3779b9u, key_high + 0xbb67ae85u);
    }
}

// The block that `Sharing` neighbouring positions divide among them. `Sharing` is part of the
// counter, so that draws of different widths never meet. `attempt` counts a sampler's retries.
template <u32 Sharing> GA_INLINE PhiloxBlock block_at(u64 key, i64 position, u32 attempt = 0) {
    const u64 number = u64(position) / Sharing;
    return philox({u32(number), u32(number >> 32), attempt, Sharing}, u32(key), u32(key >> 32));
}

// A position's own u32 or u64. Where the compiler can tell that the elements of a GPU thread are
// neighbours, it computes their block once.
template <class Word> GA_INLINE Word word_at(u64 key, i64 position, u32 attempt = 0) {
    const PhiloxBlock block = block_at<16 / sizeof(Word)>(key, position, attempt);
    if constexpr (sizeof(Word) == 8) return position & 1 ? block.high() : block.low();
    else if (position & 2) return position & 1 ? block.w : block.z;
    else return position & 1 ? block.y : block.x;
}

} // namespace ga
#endif
