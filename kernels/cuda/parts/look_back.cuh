// The state of a decoupled look-back: where the blocks of one launch post their totals for later
// blocks to read. It starts as zeros. Each word travels with its own mark, so needs no fence. A
// block may wait only for earlier blocks, which the GPU has started already.
#pragma once
#include "scalar/types.h"

namespace ga {

template <class T> struct LookBackEntry {
    static constexpr int WORDS = (sizeof(T) + 3) / 4;
    u64 marked[WORDS];

    GA_INLINE void post(T value) {
        u32 words[WORDS] = {};
        memcpy(words, &value, sizeof value);
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(marked + i),
                         "l"(1ull << 32 | words[i])
                         : "memory");
    }

    // The threads in the mask `together` leave at once.
    GA_INLINE T wait(u32 together = 0) const {
        u32 words[WORDS];
        for (;; __nanosleep(100)) {
            bool posted = true;
#pragma unroll
            for (int i = 0; i < WORDS; i++) {
                u64 word;
                asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];"
                             : "=l"(word)
                             : "l"(marked + i)
                             : "memory");
                words[i] = u32(word);
                posted &= word >> 32 != 0;
            }
            if (together ? __all_sync(together, posted) : posted) break;
        }
        T value;
        memcpy(&value, words, sizeof value);
        return value;
    }
};

} // namespace ga
