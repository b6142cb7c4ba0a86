// Sums or minima of the values under each label.
//
// A GPU takes atomics on one address in turn, and a large region would queue for milliseconds. So
// neighbours with one label combine in a thread, then in a warp, and then in a block's small cache.
#include "ndimage/common.cuh"

using namespace ga;

constexpr int PER_THREAD = 8, ROUNDS = 8, CACHE_SLOTS = 1024;
constexpr i64 NO_LABEL = -1;

struct Sum {
    using Total = f64;
    static GA_INLINE f64 identity() { return 0; }
    static GA_INLINE f64 of(f64 a, f64 b) { return a + b; }
    static GA_INLINE void merge(f64 *into, f64 value) { atomicAdd(into, value); }
};

struct Minimum {
    using Total = i64;
    static GA_INLINE i64 identity() { return i64(~0ull >> 1); }
    static GA_INLINE i64 of(i64 a, i64 b) { return min(a, b); }
    static GA_INLINE void merge(i64 *into, i64 value) {
        if (value < *static_cast<volatile i64 *>(into)) atomicMin(into, value);
    }
};

struct Labelled {
    i64 size, value_type, label_type;
    i64 least_label, label_count; // others are ignored
};

template <class T>
GA_INLINE void load(T (&into)[PER_THREAD], const void *array, i64 type, i64 first, i64 size) {
    with_type(type, [&](auto zero) {
#pragma unroll
        for (int k = 0; k < PER_THREAD; k++)
            into[k] = T(static_cast<const decltype(zero) *>(array)[min(first + k, size - 1)]);
    });
}

template <class Op, class Total = typename Op::Total>
GA_INLINE void reduce_by_label(Total *totals, u64 *counts, const void *values, const void *labels,
                               const Labelled &input) {
    __shared__ u64 cached_labels[CACHE_SLOTS];
    __shared__ Total cached_totals[CACHE_SLOTS];
    __shared__ u32 cached_counts[CACHE_SLOTS];
    for (int slot = threadIdx.x; slot < CACHE_SLOTS; slot += THREADS) {
        cached_labels[slot] = u64(NO_LABEL);
        cached_totals[slot] = Op::identity();
        cached_counts[slot] = 0;
    }
    __syncthreads();
    const auto to_table = [&](i64 label, Total total, u32 count) {
        Op::merge(totals + label, total);
        atomicAdd(counts + label, u64(count));
    };
    const auto to_cache = [&](i64 label, Total total, u32 count) {
        if (label == NO_LABEL) return;
        const int slot = int(label) & (CACHE_SLOTS - 1);
        i64 owner = *static_cast<volatile u64 *>(cached_labels + slot);
        if (owner == NO_LABEL) owner = atomicCAS(cached_labels + slot, u64(NO_LABEL), u64(label));
        if (owner != NO_LABEL && owner != label) return to_table(label, total, count);
        Op::merge(cached_totals + slot, total);
        atomicAdd(cached_counts + slot, count);
    };

    const int lane = threadIdx.x % 32;
    for (int round = 0; round < ROUNDS; round++) {
        const i64 start = (i64(blockIdx.x) * ROUNDS + round) * THREADS * PER_THREAD;
        if (start >= input.size) break;
        const i64 first = start + threadIdx.x * PER_THREAD;
        i64 own_labels[PER_THREAD], label = NO_LABEL;
        Total own_values[PER_THREAD], total = Op::identity();
        u32 count = 0;
        load(own_labels, labels, input.label_type, first, input.size);
        load(own_values, values, input.value_type, first, input.size);
#pragma unroll
        for (int k = 0; k < PER_THREAD; k++) {
            const u64 place = u64(own_labels[k]) - u64(input.least_label);
            if (first + k >= input.size || place >= u64(input.label_count)) continue;
            if (i64(place) != label) {
                to_cache(label, total, count);
                label = place, total = Op::identity(), count = 0;
            }
            total = Op::of(total, own_values[k]), count++;
        }
        const u32 heads =
            __ballot_sync(ALL_LANES, __shfl_up_sync(ALL_LANES, label, 1) != label) | 1;
        const u32 later_heads = heads >> lane >> 1;
        const int followers = later_heads ? __ffs(later_heads) - 1 : 31 - lane;
        for (int distance = 1; distance < 32; distance *= 2) {
            const Total other_total = __shfl_down_sync(ALL_LANES, total, distance);
            const u32 other_count = __shfl_down_sync(ALL_LANES, count, distance);
            if (distance <= followers) total = Op::of(total, other_total), count += other_count;
        }
        if (heads >> lane & 1) to_cache(label, total, count);
    }
    __syncthreads();
    for (int slot = threadIdx.x; slot < CACHE_SLOTS; slot += THREADS)
        if (cached_counts[slot])
            to_table(cached_labels[slot], cached_totals[slot], cached_counts[slot]);
}

GA_KERNEL(THREADS)
sum_by_label(f64 *totals, u64 *counts, const void *values, const void *labels, Labelled input) {
    reduce_by_label<Sum>(totals, counts, values, labels, input);
}

GA_KERNEL(THREADS)
minimum_by_label(i64 *totals, u64 *counts, const void *values, const void *labels, Labelled input) {
    reduce_by_label<Minimum>(totals, counts, values, labels, input);
}
