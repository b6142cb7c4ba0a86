// The merge of all the states that come before a warp's, across the whole grid, in one pass.
//
// Each block takes a tile and posts its total on a board. The last tile of each group of 32 also
// posts the group's total, one level up, and so on. A tile's number, in base 32, then says how many
// entries of each level precede it. Which entries are merged depends on that number alone, never
// on timing, so floats get the same bits in each run. No chain of waits is longer than the
// number of levels.
#pragma once
#include "cuda/board.cuh"
#include "cuda/states.cuh"

namespace ga {

constexpr int WARPS = GA_THREADS / GA_WARP;

GA_INLINE int warp_number() { return threadIdx.x / GA_WARP; }

// Each of the first Lanes lanes gets the merge of the states up to its own.
template <int Lanes = GA_WARP> GA_INLINE State scan_warp(State state) {
#pragma unroll
    for (int gap = 1; gap < Lanes; gap *= 2) {
        const State earlier = from_below(state, gap);
        if (lane_number() >= gap) state = State::merge(earlier, state);
    }
    return state;
}

GA_INLINE Entry<State> *board_entry(const Args &args, int level, u32 entry) {
    u64 before = entry;
#pragma unroll 1
    for (int lower = 0; lower < level; lower++) before += gridDim.x >> 5 * lower;
    return static_cast<Entry<State> *>(args.header.partials) + before;
}

GA_INLINE int digit_at(int level) { return u64(blockIdx.x) >> 5 * level & 31; }

// The merge of a level's entries that precede this tile within their group. There is at least one.
GA_INLINE State earlier_in_group(const Args &args, int level) {
    const int count = digit_at(level);
    const u32 first = (blockIdx.x >> 5 * level) - count;
    const State state =
        board_entry(args, level, first + min(lane_number(), count - 1))->wait(ALL_LANES);
    return from_lane(scan_warp(state), count - 1);
}

// Warp k takes level k. If the tile ends a group of that level, it needs the lower ones too.
GA_INLINE void look_back(const Args &args, State total, Words (&levels)[WARPS]) {
    const int level = warp_number();
    if (digit_at(level) == 0) return;
    const u64 group = u64(GA_WARP) << 5 * level;
    const bool ends_group = (u64(blockIdx.x) + 1 & group - 1) == 0;
    State earlier = total;
#pragma unroll 1
    for (int at = ends_group ? 0 : level; at <= level; at++) {
        earlier = earlier_in_group(args, at);
        total = State::merge(earlier, total);
    }
    if (lane_number() != 0) return;
    if (ends_group) board_entry(args, level + 1, blockIdx.x >> 5 * (level + 1))->post(total);
    levels[level] = Words::of(earlier);
}

// Every thread of the block calls this with its warp's total. False for the grid's first warp.
// If `near`, nothing before the previous tile matters.
GA_INLINE bool merge_before_warp(const Args &args, State total, State &before, bool near = false) {
    __shared__ Words totals[WARPS], levels[WARPS];
    const int warp = warp_number();
    if (lane_number() == 0) totals[warp] = Words::of(total);
    __syncthreads();
    const State scanned = scan_warp<WARPS>(totals[lane_number() % WARPS].state());
    before = from_lane(scanned, max(warp - 1, 0));
    bool any = warp > 0;
    if (gridDim.x == 1) return any;
    total = from_lane(scanned, WARPS - 1);
    if (threadIdx.x == 0) board_entry(args, 0, blockIdx.x)->post(total);
    if (!near) {
        look_back(args, total, levels);
    } else if (warp == 0 && blockIdx.x > 0) {
        const State previous = board_entry(args, 0, blockIdx.x - 1)->wait(ALL_LANES);
        if (threadIdx.x == 0) levels[0] = Words::of(previous);
    }
    __syncthreads();
#pragma unroll 1
    for (u32 level = 0, rest = near ? blockIdx.x > 0 : blockIdx.x; rest != 0;
         level++, rest /= GA_WARP) {
        if (rest % GA_WARP == 0) continue;
        const State earlier = levels[level].state();
        before = any ? State::merge(earlier, before) : earlier;
        any = true;
    }
    return any;
}

// A warp takes UNROLL * 32 consecutive chunks, 32 at a time. This is the number of a thread's i-th.
GA_INLINE Index chunk_number(int i) {
    return (Index(blockIdx.x) * WARPS + warp_number()) * (UNROLL * GA_WARP) + i * GA_WARP +
           lane_number();
}

} // namespace ga
