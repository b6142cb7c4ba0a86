// The running states of a reduction, and how they move between threads.
// The generated source defines Value, GA_COMBINE(a, b) and GA_STATE, one of the types here or in
// scalar/reducers.h.
#pragma once
#include "cuda/frame.cuh"
#include "scalar/reducers.h"

namespace ga {

template <class T> struct Combined {
    using Result = T;
    static constexpr bool restarted = false;
    T value;

    static GA_INLINE Combined empty(T neutral) { return {neutral}; }
    static GA_INLINE Combined of(T value, i64) { return {value}; }
    static GA_INLINE Combined merge(Combined a, Combined b) {
        return {GA_COMBINE(a.value, b.value)};
    }
    GA_INLINE Result result() const { return value; }
};

// For an op with no neutral element.
template <class T> struct InOrder {
    using Result = T;
    T value;
    bool present;

    static GA_INLINE InOrder empty(T any) { return {any, false}; }
    static GA_INLINE InOrder of(T value, i64 counts) { return {value, counts != 0}; }
    static GA_INLINE InOrder merge(InOrder a, InOrder b) {
        if (!a.present) return b;
        return b.present ? InOrder{GA_COMBINE(a.value, b.value), true} : a;
    }
    GA_INLINE Result result() const { return value; }
};

// For a scan that starts afresh here and there.
template <class T> struct Restarting {
    T value;
    If<sizeof(T) < 4, bool, u32> restarted;

    static GA_INLINE Restarting of(T value, i64 restarts) { return {value, restarts != 0}; }
    static GA_INLINE Restarting merge(Restarting a, Restarting b) {
        return {b.restarted ? b.value : GA_COMBINE(a.value, b.value),
                (a.restarted | b.restarted) != 0};
    }
};

// The exact sums of narrow integers and of their squares, in place of a Variance.
struct Moments {
    i64 sum;
    u64 squares;

    static GA_INLINE Moments empty(i64) { return {}; }
    static GA_INLINE Moments of(i64 value, i64) { return {value, u64(value * value)}; }
    static GA_INLINE Moments merge(Moments a, Moments b) {
        return {a.sum + b.sum, a.squares + b.squares};
    }
    // Measured from the integer nearest to the mean, at most half of the squares cancels.
    GA_INLINE f64 spread(i64 count) const {
        const i64 pivot = i32(rint(over_count(f32(sum), f32(count)))), excess = sum - pivot * count;
        return f64(squares - u64(pivot) * (sum + excess)) -
               f64(excess) * over_count(f64(excess), f64(count));
    }
};

// How many values count.
struct Tally {
    Index count;

    static GA_INLINE Tally of(Value, i64 counts) { return {Index(counts)}; }
    static GA_INLINE Tally merge(Tally a, Tally b) { return {a.count + b.count}; }
};

using State = GA_STATE;

GA_INLINE State state_of(Value value, i64 extra = 0) { return State::of(value, extra); }

// A state as whole words, for memory that other threads write.
struct Words {
    static constexpr int COUNT = (sizeof(State) + 3) / 4;
    u32 words[COUNT];

    static GA_INLINE Words of(State state) {
        Words packed = {};
        memcpy(packed.words, &state, sizeof state);
        return packed;
    }
    GA_INLINE State state() const {
        State unpacked;
        memcpy(&unpacked, words, sizeof unpacked);
        return unpacked;
    }
};

constexpr u32 ALL_LANES = 0xffffffffu;

GA_INLINE int lane_number() { return threadIdx.x % GA_WARP; }

template <class T, class Move> GA_INLINE T move_words(T value, Move move) {
    u32 words[(sizeof value + 3) / 4] = {};
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (int i = 0; i < sizeof words / 4; i++) words[i] = move(words[i]);
    memcpy(&value, words, sizeof value);
    return value;
}

template <class T> GA_INLINE T from_lane(T value, int lane) {
    return move_words(value, [lane](u32 word) { return __shfl_sync(ALL_LANES, word, lane); });
}

GA_INLINE State from_partner(State state, int bit) {
    return move_words(state, [bit](u32 word) { return __shfl_xor_sync(ALL_LANES, word, bit); });
}

GA_INLINE State from_below(State state, int gap) {
    return move_words(state, [gap](u32 word) { return __shfl_up_sync(ALL_LANES, word, gap); });
}

// Reads past this multiprocessor's cache, which other blocks' writes do not reach.
GA_INLINE State read_shared_by_blocks(const Words *at) {
    Words packed;
#pragma unroll
    for (int i = 0; i < Words::COUNT; i++)
        asm volatile("ld.global.cg.u32 %0, [%1];"
                     : "=r"(packed.words[i])
                     : "l"(at->words + i)
                     : "memory");
    return packed.state();
}

// Merges Count states, Stride apart, as a balanced tree.
template <int Count, int Stride = 1, class Any> GA_INLINE Any merge_all(const Any *states) {
    if constexpr (Count == 1) return states[0];
    else
        return Any::merge(merge_all<Count / 2, Stride>(states),
                          merge_all<Count - Count / 2, Stride>(states + Count / 2 * Stride));
}

} // namespace ga
