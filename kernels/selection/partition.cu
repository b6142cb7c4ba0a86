// Moves each row's elements into three runs: those below its pivot, equal to it, and above it.
// Each run keeps its order. A block takes a tile of one row, and each warp a stretch of the tile.
#include "selection/order.cuh"

namespace ga {

// The same as in gpuarr/_sorting/_selection.py.
constexpr int ITEMS_PER_THREAD = 16;

struct Counts {
    i64 below, equal;
};

// Writes the elements to `parted`, or their columns to `columns`. Those need `running`, the running
// sum along each row of the tiles' counts, if there are several tiles. Given `counts`, it only
// writes those.
template <class Key>
GA_INLINE void partition(Key *parted, i64 *columns, Counts *counts, const Counts *running,
                         const Key *items, const Key *pivots, i64 length, u32 tiles, int kind) {
    __shared__ int below_in_warp[GA_THREADS / GA_WARP], equal_in_warp[GA_THREADS / GA_WARP];
    const int lane = threadIdx.x % GA_WARP, warp = threadIdx.x / GA_WARP;
    const i64 row = blockIdx.x / tiles, tile = blockIdx.x % tiles;
    const i64 first = (tile * blockDim.x + warp * GA_WARP) * ITEMS_PER_THREAD;
    const int present = int(max(min(length - first, i64(GA_WARP * ITEMS_PER_THREAD)), 0ll));
    const Order<Key> order(kind);
    const Key pivot = order.key_of(pivots[row]);
    items += row * length + first;

    Key bits[ITEMS_PER_THREAD];
    u32 are_below = 0, are_equal = 0;
#pragma unroll
    for (int i = 0; i < ITEMS_PER_THREAD; i++)
        bits[i] = i * GA_WARP + lane < present ? items[i * GA_WARP + lane] : 0;
#pragma unroll
    for (int i = 0; i < ITEMS_PER_THREAD; i++) {
        if (i * GA_WARP + lane >= present) continue;
        are_below |= u32(order.key_of(bits[i]) < pivot) << i;
        are_equal |= u32(order.key_of(bits[i]) == pivot) << i;
    }
    u32 both = __popc(are_below) | __popc(are_equal) << 16;
    for (int bit = 1; bit < GA_WARP; bit *= 2) both += __shfl_xor_sync(WHOLE_WARP, both, bit);
    if (lane == 0) below_in_warp[warp] = both & 0xffff, equal_in_warp[warp] = both >> 16;
    __syncthreads();

    Counts before = {}, total = {};
    for (int other = 0; other < blockDim.x / GA_WARP; other++) {
        if (other == warp) before = total;
        total.below += below_in_warp[other], total.equal += equal_in_warp[other];
    }
    if (counts) {
        if (threadIdx.x == 0) counts[blockIdx.x] = total;
        return;
    }
    if (running) {
        before.below += running[blockIdx.x].below - total.below;
        before.equal += running[blockIdx.x].equal - total.equal;
        total = running[row * tiles + tiles - 1];
    }
    const i64 below_start = before.below, equal_start = total.below + before.equal;
    const i64 above_start = total.below + total.equal + first - before.below - before.equal;
    const u32 earlier_lanes = (1u << lane) - 1;
    int below_so_far = 0, equal_so_far = 0;
#pragma unroll
    for (int i = 0; i < ITEMS_PER_THREAD; i++) {
        const bool is_below = are_below >> i & 1, is_equal = are_equal >> i & 1;
        const u32 below_lanes = __ballot_sync(WHOLE_WARP, is_below),
                  equal_lanes = __ballot_sync(WHOLE_WARP, is_equal);
        const int from = i * GA_WARP + lane,
                  below = below_so_far + __popc(below_lanes & earlier_lanes),
                  equal = equal_so_far + __popc(equal_lanes & earlier_lanes);
        const i64 to = is_below   ? below_start + below
                       : is_equal ? equal_start + equal
                                  : above_start + (from - below - equal);
        below_so_far += __popc(below_lanes), equal_so_far += __popc(equal_lanes);
        // The second test matters only if the row was written since its tiles were counted.
        if (from >= present || u64(to) >= u64(length)) continue;
        if (columns) columns[row * length + to] = first + from;
        else parted[row * length + to] = bits[i];
    }
}

#define KERNEL(Key)                                                                                \
    GA_KERNEL(GA_THREADS, 3)                                                                       \
    partition_##Key(Key *parted, i64 *columns, Counts *counts, const Counts *running,              \
                    const Key *items, const Key *pivots, i64 length, u32 tiles, int kind) {        \
        partition(parted, columns, counts, running, items, pivots, length, tiles, kind);           \
    }
KERNEL(u32);
KERNEL(u64);

} // namespace ga
