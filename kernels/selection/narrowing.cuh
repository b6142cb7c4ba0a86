// Radix selection by one block. A range of keys holds the one that is wanted. Each step counts the
// keys in equal parts of the range, and keeps the part in which the wanted rank falls.
#ifndef GA_SELECTION_NARROWING_CUH
#define GA_SELECTION_NARROWING_CUH
#include "cuda/streaming.cuh"
#include "selection/order.cuh"

namespace ga {

// The same as in gpuarr/_sorting/_selection.py. A block's size is a power of two.
constexpr int BINS_PER_THREAD = 8, HELD_PER_THREAD = 16, MOST_THREADS = 1024;

extern __shared__ u32 shared_bins[];

template <class Key> struct Range {
    Key low, span;
    u64 rank, count; // of the wanted key among those in the range, and of all of those

    GA_INLINE bool holds(Key key) const { return key - low <= span; }
    // Keys above the range come first by this measure.
    GA_INLINE Key distance_above(Key key) const { return key - (low + span + 1); }
    GA_INLINE Key key_above(Key distance) const { return distance + (low + span + 1); }
    GA_INLINE int bin_shift() const {
        return max(__clz(blockDim.x * BINS_PER_THREAD - 1) + 32 - __clzll(span), 0);
    }
};

// The wanted key, the next one in order if there is any, and the last.
template <class Key> struct Found {
    Key key, next, last;
};

template <class Key> GA_INLINE Key least_in_warp(Key value) {
    for (int bit = 1; bit < GA_WARP; bit *= 2)
        value = min(value, __shfl_xor_sync(WHOLE_WARP, value, bit));
    return value;
}
#if __CUDA_ARCH__ >= 800
GA_INLINE u32 least_in_warp(u32 value) { return __reduce_min_sync(WHOLE_WARP, value); }
#endif

template <class Key> GA_INLINE Key least_in_block(Key value) {
    __shared__ Key of_warps[GA_WARP];
    const int lane = threadIdx.x % GA_WARP;
    value = least_in_warp(value);
    if (blockDim.x == GA_WARP) return value;
    __syncthreads();
    if (lane == 0) of_warps[threadIdx.x / GA_WARP] = value;
    __syncthreads();
    return least_in_warp(lane < blockDim.x / GA_WARP ? of_warps[lane] : value);
}

template <class Count> GA_INLINE Count running_sum_in_warp(Count value) {
    for (int step = 1; step < GA_WARP; step *= 2) {
        const Count before = __shfl_up_sync(WHOLE_WARP, value, step);
        if (threadIdx.x % GA_WARP >= step) value += before;
    }
    return value;
}

// The sum over the threads before this one.
template <class Count> GA_INLINE Count sum_before(Count value) {
    __shared__ Count of_warps[GA_WARP];
    const int lane = threadIdx.x % GA_WARP, warp = threadIdx.x / GA_WARP;
    const Count within = running_sum_in_warp(value);
    if (blockDim.x == GA_WARP) return within - value;
    if (lane == GA_WARP - 1) of_warps[warp] = within;
    __syncthreads();
    const Count earlier = running_sum_in_warp<Count>(lane < warp ? of_warps[lane] : 0);
    return __shfl_sync(WHOLE_WARP, earlier, GA_WARP - 1) + within - value;
}

template <class Count> struct alignas(16) OwnBins {
    Count counts[BINS_PER_THREAD];
};

GA_INLINE OwnBins<u32> &own_shared_bins() {
    return reinterpret_cast<OwnBins<u32> *>(shared_bins)[threadIdx.x];
}

// Returns every thread the part of the range that holds the wanted key.
template <class Key, class Count>
GA_INLINE Range<Key> narrowed(const Range<Key> &range, const OwnBins<Count> own) {
    __shared__ Range<Key> part;
    Count total = 0;
#pragma unroll
    for (int i = 0; i < BINS_PER_THREAD; i++) total += own.counts[i];
    // It wraps around in the threads after the one that has the key.
    Count rank = Count(range.rank) - sum_before(total);
    if (rank < total) {
        const int shift = range.bin_shift();
#pragma unroll
        for (int i = 0; i < BINS_PER_THREAD; rank -= own.counts[i++]) {
            if (rank >= own.counts[i]) continue;
            const Key start = Key(threadIdx.x * BINS_PER_THREAD + i) << shift;
            part = {range.low + start, min(range.span - start, (Key(1) << shift) - 1), rank,
                    own.counts[i]};
        }
    }
    __syncthreads();
    return part;
}

// The first keys stay in registers. Any others are read again at each step.
template <class Key>
GA_INLINE Found<Key> select_in_block(const Key *row, u32 length, u32 rank, Order<Key> order) {
    constexpr Key LAST = Order<Key>::LAST;
    const u32 held_count = min(length, blockDim.x * HELD_PER_THREAD);
    Key held[HELD_PER_THREAD], least = LAST, most = 0;
    const auto for_the_rest = [&](auto visit) {
        if (length > held_count)
            for_each_item(row + held_count, length - held_count, threadIdx.x, blockDim.x,
                          [&](Key bits) { visit(order.key_of(bits)); });
    };
    const auto for_each_key = [&](auto visit) {
#pragma unroll
        for (int i = 0; i < HELD_PER_THREAD; i++) visit(held[i]);
        for_the_rest(visit);
    };
    const auto widen_range = [&](Key key) { least = min(least, key), most = max(most, key); };
#pragma unroll
    for (int i = 0; i < HELD_PER_THREAD; i++)
        held[i] = row[min(i * blockDim.x + threadIdx.x, held_count - 1)];
#pragma unroll
    for (int i = 0; i < HELD_PER_THREAD; i++) {
        widen_range(held[i] = order.key_of(held[i]));
        // Padding that sorts last changes no rank.
        if (i * blockDim.x + threadIdx.x >= held_count) held[i] = LAST;
    }
    for_the_rest(widen_range);
    least = least_in_block(least), most = ~least_in_block<Key>(~most);

    Range<Key> range = {least, most - least, rank, length};
    // A step settles at least a byte.
#pragma unroll 1
    for (int step = 0; step < sizeof(Key) && range.span > 0 && range.count > 1; step++) {
        own_shared_bins() = {};
        __syncthreads();
        const int shift = range.bin_shift();
        for_each_key([&](Key key) {
            if (range.holds(key)) atomicAdd(&shared_bins[(key - range.low) >> shift], 1);
        });
        __syncthreads();
        range = narrowed(range, own_shared_bins());
    }
    Key offset = LAST, distance = LAST;
    for_each_key([&](Key key) {
        offset = min(offset, key - range.low), distance = min(distance, range.distance_above(key));
    });
    const Key key = range.low + least_in_block(offset);
    const Key above = range.key_above(least_in_block(distance));
    return {key, range.rank + 1 < range.count ? key : above, most};
}

} // namespace ga
#endif
