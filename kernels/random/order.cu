// Completes a stable sort of random words that looked only at their high halves.
#include "cuda/prebuilt.cuh"

namespace ga {

// `entries` have a word's index above its high half, and are sorted by the latter. Few tie, and
// those are ranked by their whole words.
GA_KERNEL(GA_THREADS) break_ties(i64 *order, const u64 *entries, const u64 *words, i64 count) {
    const i64 at = i64(blockIdx.x) * GA_THREADS + threadIdx.x;
    if (at >= count) return;
    const u64 own = entries[at], before = entries[max(at - 1, 0ll)],
              after = entries[min(at + 1, count - 1)];
    const auto word = [=](u64 entry) { return words[entry >> 32]; };
    i64 rank = at;
    if (u32(before) == u32(own) || u32(after) == u32(own)) {
        for (i64 i = at - 1; i >= 0 && u32(entries[i]) == u32(own); i--)
            rank -= word(entries[i]) > word(own);
        for (i64 i = at + 1; i < count && u32(entries[i]) == u32(own); i++)
            rank += word(entries[i]) < word(own);
    }
    order[rank] = i64(own >> 32);
}

} // namespace ga
