// The merge of all the states that come before a warp's, across the whole grid, in one pass.
//
// Each block takes a tile and posts its total for a decoupled look-back. The last tile of each
// group of 32 also posts the group's total, one level up, and so on. A tile's number, in base 32,
// then says how many entries of each level precede it. Which entries are merged depends on that
// number alone, never on timing, so floats get the same bits in each run. No chain of waits is
// longer than the number of levels.
#pragma once
#include "cuda/parts/look_back.cuh"
#include "cuda/parts/warp.cuh"

namespace ga {

// It lives in shared memory.
template <class State> struct GridScan {
    using Entry = LookBackEntry<State>;
    Words<State> totals[WARPS], levels[WARPS];

    static GA_INLINE Entry *entry_at(void *entries, int level, u32 entry) {
        u64 before = entry;
#pragma unroll 1
        for (int lower = 0; lower < level; lower++) before += gridDim.x >> 5 * lower;
        return static_cast<Entry *>(entries) + before;
    }

    static GA_INLINE int digit_at(int level) { return u64(blockIdx.x) >> 5 * level & 31; }

    // The merge of a level's entries that precede this tile within their group. There is at least
    // one.
    static GA_INLINE State earlier_in_group(void *entries, int level) {
        const int count = digit_at(level);
        const u32 first = (blockIdx.x >> 5 * level) - count;
        const State state =
            entry_at(entries, level, first + min(lane_number(), count - 1))->wait(ALL_LANES);
        return from_lane(scan_warp(state), count - 1);
    }

    // Warp k takes level k. If the tile ends a group of that level, it needs the lower ones too.
    GA_INLINE void look_back(void *entries, State total) {
        const int level = warp_number();
        if (digit_at(level) == 0) return;
        const u64 group = u64(GA_WARP) << 5 * level;
        const bool ends_group = (u64(blockIdx.x) + 1 & group - 1) == 0;
        State earlier = total;
#pragma unroll 1
        for (int at = ends_group ? 0 : level; at <= level; at++) {
            earlier = earlier_in_group(entries, at);
            total = State::merge(earlier, total);
        }
        if (lane_number() != 0) return;
        if (ends_group) entry_at(entries, level + 1, blockIdx.x >> 5 * (level + 1))->post(total);
        levels[level] = Words<State>::of(earlier);
    }

    // Every thread of the block calls this with its warp's total. False for the grid's first warp.
    // If `near`, nothing before the previous tile matters.
    GA_INLINE bool merge_before_warp(void *entries, State total, State &before, bool near = false) {
        const int warp = warp_number();
        if (lane_number() == 0) totals[warp] = Words<State>::of(total);
        __syncthreads();
        const State scanned = scan_warp<WARPS>(totals[lane_number() % WARPS].value());
        before = from_lane(scanned, max(warp - 1, 0));
        bool any = warp > 0;
        if (gridDim.x == 1) return any;
        total = from_lane(scanned, WARPS - 1);
        if (threadIdx.x == 0) entry_at(entries, 0, blockIdx.x)->post(total);
        if (!near) {
            look_back(entries, total);
        } else if (warp == 0 && blockIdx.x > 0) {
            const State previous = entry_at(entries, 0, blockIdx.x - 1)->wait(ALL_LANES);
            if (threadIdx.x == 0) levels[0] = Words<State>::of(previous);
        }
        __syncthreads();
#pragma unroll 1
        for (u32 level = 0, rest = near ? blockIdx.x > 0 : blockIdx.x; rest != 0;
             level++, rest /= GA_WARP) {
            if (rest % GA_WARP == 0) continue;
            const State earlier = levels[level].value();
            before = any ? State::merge(earlier, before) : earlier;
            any = true;
        }
        return any;
    }

    // As merge_before_warp, for each thread and its own total. False for the grid's first thread.
    GA_INLINE bool merge_before_thread(void *entries, State total, State &earlier,
                                       bool near = false) {
        const State through = scan_warp(total);
        earlier = from_below(through, 1);
        State before;
        if (!merge_before_warp(entries, from_lane(through, GA_WARP - 1), before, near))
            return lane_number() > 0;
        earlier = lane_number() > 0 ? State::merge(before, earlier) : before;
        return true;
    }
};

// A warp takes Chunks * 32 consecutive chunks, 32 at a time. This is the number of a thread's i-th.
template <class Index, int Chunks> GA_INLINE Index chunk_number(int i) {
    return (Index(blockIdx.x) * WARPS + warp_number()) * (Chunks * GA_WARP) + i * GA_WARP +
           lane_number();
}

} // namespace ga
