// Moves values of any type between the lanes of a warp, and through memory as whole words.
#pragma once
#include "cuda/abi.h"
#include "scalar/types.h"

namespace ga {

constexpr u32 ALL_LANES = 0xffffffffu;
constexpr int WARPS = GA_THREADS / GA_WARP;

GA_INLINE int lane_number() { return threadIdx.x % GA_WARP; }
GA_INLINE int warp_number() { return threadIdx.x / GA_WARP; }

template <class T> struct Words {
    static constexpr int COUNT = (sizeof(T) + 3) / 4;
    u32 words[COUNT];

    static GA_INLINE Words of(T value) {
        Words packed = {};
        memcpy(packed.words, &value, sizeof value);
        return packed;
    }
    GA_INLINE T value() const {
        T unpacked;
        memcpy(&unpacked, words, sizeof unpacked);
        return unpacked;
    }
};

template <class T, class Move> GA_INLINE T move_words(T value, Move move) {
    Words<T> packed = Words<T>::of(value);
#pragma unroll
    for (int i = 0; i < packed.COUNT; i++) packed.words[i] = move(packed.words[i]);
    return packed.value();
}

template <class T> GA_INLINE T from_lane(T value, int lane) {
    return move_words(value, [lane](u32 word) { return __shfl_sync(ALL_LANES, word, lane); });
}

template <class T> GA_INLINE T from_partner(T value, int bit) {
    return move_words(value, [bit](u32 word) { return __shfl_xor_sync(ALL_LANES, word, bit); });
}

template <class T> GA_INLINE T from_below(T value, int gap) {
    return move_words(value, [gap](u32 word) { return __shfl_up_sync(ALL_LANES, word, gap); });
}

// Each of the first Lanes lanes gets the merge of the states up to its own.
template <int Lanes = GA_WARP, class State> GA_INLINE State scan_warp(State state) {
#pragma unroll
    for (int gap = 1; gap < Lanes; gap *= 2) {
        const State earlier = from_below(state, gap);
        if (lane_number() >= gap) state = State::merge(earlier, state);
    }
    return state;
}

} // namespace ga
