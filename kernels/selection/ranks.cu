// Finds the elements of given ranks in the rows of a packed matrix, without sorting them.
//
// A search is one rank in one row. `found` has three planes, each of an element for each search:
// the one wanted, the next in order, and its row's last.
#include "selection/narrowing.cuh"

namespace ga {

// The searches of one row are neighbours, so that they meet in the cache.
struct Searches {
    i64 length, per_row, rows, rank_step_by_search, rank_step_by_row, kind;

    GA_INLINE i64 row(u32 search) const { return search / u32(per_row); }
    GA_INLINE i64 rank(const i64 *ranks, u32 search) const {
        return ranks[search % u32(per_row) * rank_step_by_search + row(search) * rank_step_by_row];
    }
    template <class Key> GA_INLINE void write(Key *found, u32 search, Found<Key> keys) const {
        if (threadIdx.x != 0) return;
        const Order<Key> order(kind);
        found += search % u32(per_row) * rows + row(search);
        found[0] = order.bits_of(keys.key);
        found[per_row * rows] = order.bits_of(keys.next);
        found[2 * per_row * rows] = order.bits_of(keys.last);
    }
};

// A block takes a whole search.
template <class Key>
GA_INLINE void search_in_block(Key *found, const Key *items, const i64 *ranks, Searches searches) {
    const Key *row = items + searches.row(blockIdx.x) * searches.length;
    searches.write(found, blockIdx.x,
                   select_in_block(row, u32(searches.length), u32(searches.rank(ranks, blockIdx.x)),
                                   Order<Key>(searches.kind)));
}

constexpr int MOST_CANDIDATES = MOST_THREADS * HELD_PER_THREAD;

// What the blocks of a search share. It starts as zeros, so each minimum is kept inverted.
struct Progress {
    u64 low, span, rank, count, last, is_done;
    u64 blocks_done, gathered, inverted_least, most, inverted_distance, unused[5];
    u64 bins[MOST_THREADS * BINS_PER_THREAD];
};

// Whether this block is the last of its search to get here. It then sees what the others wrote.
GA_INLINE bool finishes_last(Progress &progress) {
    __shared__ bool is_last;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) is_last = atomicAdd(&progress.blocks_done, 1ull) == gridDim.y - 1;
    __syncthreads();
    __threadfence();
    return is_last;
}

template <class Key> GA_INLINE void keep_least(u64 &inverted, Key value) {
    value = least_in_block(value);
    if (threadIdx.x == 0) atomicMax(&inverted, u64(Key(~value)));
}

template <class Key> struct GridSearch {
    Progress &progress;
    const Key *row;
    i64 length;
    Order<Key> order;
    Range<Key> range;

    template <class Visit> GA_INLINE void for_each_key(Visit visit) const {
        for_each_item(row, length, i64(blockIdx.y) * MOST_THREADS + threadIdx.x,
                      i64(gridDim.y) * MOST_THREADS, [&](Key bits) { visit(order.key_of(bits)); });
    }

    // The new range also shrinks to the keys that were seen, which skips digits that all share.
    GA_INLINE void narrow() const {
        own_shared_bins() = {};
        __syncthreads();
        const int shift = range.bin_shift();
        Key least = Order<Key>::LAST, most = 0;
        for_each_key([&](Key key) {
            if (!range.holds(key)) return;
            least = min(least, key), most = max(most, key);
            atomicAdd(&shared_bins[(key - range.low) >> shift], 1);
        });
        keep_least(progress.inverted_least, least);
        keep_least<Key>(progress.most, ~most);
        for (int bin = threadIdx.x; bin < MOST_THREADS * BINS_PER_THREAD; bin += MOST_THREADS)
            if (shared_bins[bin]) atomicAdd(&progress.bins[bin], u64(shared_bins[bin]));
        if (!finishes_last(progress)) return;

        OwnBins<u64> &own = reinterpret_cast<OwnBins<u64> *>(progress.bins)[threadIdx.x];
        const Range<Key> part = narrowed(range, own);
        own = {};
        if (threadIdx.x != 0) return;
        progress.low = max(part.low, Key(~progress.inverted_least));
        progress.span = min(Key(part.low + part.span), Key(progress.most)) - progress.low;
        progress.rank = part.rank, progress.count = part.count;
        progress.last = max(progress.last, progress.most);
        progress.blocks_done = progress.inverted_least = progress.most = 0;
    }

    // Gathers the few keys that are left, for one block to finish with. False in the others.
    GA_INLINE bool finish(Key *candidates, Found<Key> &found) const {
        Key distance = Order<Key>::LAST;
        for_each_key([&](Key key) {
            distance = min(distance, range.distance_above(key));
            // Only another library's write to the row could bring more than were counted.
            if (range.span > 0 && range.holds(key))
                candidates[atomicAdd(&progress.gathered, 1ull) % MOST_CANDIDATES] = key;
        });
        keep_least(progress.inverted_distance, distance);
        if (!finishes_last(progress)) return false;
        found = {range.low, range.low};
        if (range.span > 0)
            found = select_in_block<Key>(candidates, range.count, range.rank, Order<Key>('u'));
        if (range.rank + 1 == range.count)
            found.next = range.key_above(Key(~progress.inverted_distance));
        found.last = Key(progress.last);
        progress.is_done = true;
        return true;
    }
};

// The blocks along y share a search, and each launch is one step of it. A launch after the last
// step does nothing.
template <class Key>
GA_INLINE void step_in_grid(Key *found, Progress *all_progress, Key *candidates, const Key *items,
                            const i64 *ranks, Searches searches) {
    Progress &progress = all_progress[blockIdx.x];
    if (progress.is_done) return;
    const bool starts = progress.count == 0;
    Range<Key> range = {Key(progress.low), Key(progress.span), progress.rank, progress.count};
    if (starts) range.span = ~Key(0), range.rank = searches.rank(ranks, blockIdx.x);
    const GridSearch<Key> search = {progress, items + searches.row(blockIdx.x) * searches.length,
                                    searches.length, Order<Key>(searches.kind), range};
    Found<Key> keys;
    if (starts || (range.span > 0 && range.count > MOST_CANDIDATES)) search.narrow();
    else if (search.finish(candidates + i64(blockIdx.x) * MOST_CANDIDATES, keys))
        searches.write(found, blockIdx.x, keys);
}

#define KERNELS(Key)                                                                               \
    GA_KERNEL(MOST_THREADS)                                                                        \
    search_in_block_##Key(Key *found, const Key *items, const i64 *ranks, Searches searches) {     \
        search_in_block(found, items, ranks, searches);                                            \
    }                                                                                              \
    GA_KERNEL(MOST_THREADS)                                                                        \
    step_in_grid_##Key(Key *found, Progress *progress, Key *candidates, const Key *items,          \
                       const i64 *ranks, Searches searches) {                                      \
        step_in_grid(found, progress, candidates, items, ranks, searches);                         \
    }
KERNELS(u32);
KERNELS(u64);

} // namespace ga
