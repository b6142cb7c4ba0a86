// Merges a value into an element that other threads merge into too.
#pragma once
#include "cuda/parts/memory.cuh"

namespace ga {

template <class T> using WordOf = If<sizeof(T) == 8, u64, u32>;

// Replaces the element by change(element), through the aligned word that holds it. `shortcut` may
// take over, by giving true, once the element is known to need a change.
template <class T, class Change, class Shortcut>
GA_INLINE void swap_in(char *at, Change change, Shortcut shortcut) {
    using Word = WordOf<T>;
    using Bits = If<sizeof(T) == 1, u8, If<sizeof(T) == 2, u16, Word>>;
    const int within = sizeof(T) < 4 ? int(reinterpret_cast<u64>(at) & 3) : 0;
    Word *word = reinterpret_cast<Word *>(at - within);
    Word seen = *static_cast<volatile Word *>(word);
    for (;;) {
        const Bits old_bits = Bits(seen >> 8 * within);
        const T old = convert<T>(bit_cast<Stored<T>>(old_bits)), changed = change(old);
        const Word flipped = Word(old_bits ^ bit_cast<Bits>(Stored<T>(changed))) << 8 * within;
        if (flipped == 0 || shortcut(old, changed)) return;
        const Word found = atomicCAS(word, seen, seen ^ flipped);
        if (found == seen) return;
        seen = found;
    }
}

// The lanes that add to one element join their values, and wait ever longer when others get there
// first. Otherwise the time would grow with the square of their number.
GA_OUTLINE void add_by_swapping(char *at, f32 value) {
    const u32 peers = __match_any_sync(__activemask(), reinterpret_cast<u64>(at));
    f32 total = -0.0f;
    for (u32 rest = peers; rest != 0; rest &= rest - 1)
        total += __shfl_sync(peers, value, __ffs(rest) - 1);
    if (threadIdx.x % GA_WARP != __ffs(peers) - 1) return;
    u32 *word = reinterpret_cast<u32 *>(at);
    for (u32 pause = 64;; pause = min(2 * pause, 1u << 19)) {
        const u32 seen = *static_cast<volatile u32 *>(word);
        const u32 sum = bit_cast<u32>(bit_cast<f32>(seen) + total);
        if (sum == seen || atomicCAS(word, seen, sum) == seen) return;
        __nanosleep(pause);
    }
}

template <class T> GA_INLINE void add_atomically(char *at, T value) {
    if constexpr (is_complex<T>) {
        add_atomically(at, value.re);
        add_atomically(at + sizeof value.re, value.im);
    } else if constexpr (is_same<T, f32>) {
        // The instruction flushes subnormals to zero. Beside a value this large, they do not count.
        if (fabs(value) < 0x1p-100f) add_by_swapping(at, value);
        else atomicAdd(reinterpret_cast<f32 *>(at), value);
    } else if constexpr (is_same<T, f64>) {
        atomicAdd(reinterpret_cast<f64 *>(at), value);
    } else {
        atomicAdd(reinterpret_cast<WordOf<T> *>(at), WordOf<T>(value));
    }
}

template <bool Largest, class T> GA_INLINE void keep_extreme(char *at, T value) {
    if constexpr (!is_float<T>) {
        if (Largest) atomicMax(reinterpret_cast<T *>(at), value);
        else atomicMin(reinterpret_cast<T *>(at), value);
    } else {
        // Floats order as their bits do, backward if negative. A NaN takes the sign that wins.
        // That is done on the bits, since the GPU's abs and neg need not change a NaN's sign.
        using Signed = If<sizeof(T) == 8, i64, i32>;
        constexpr Signed winning_nan = Signed(~WordOf<T>(0) >> int(Largest));
        const Signed bits = value == value ? bit_cast<Signed>(value) : winning_nan;
        if (bits >= 0) keep_extreme<Largest>(at, bits);
        else keep_extreme<!Largest>(at, WordOf<T>(bits));
    }
}

// `Op::call(a, b)` combines two values.
template <int Merge, class Op, class T> GA_INLINE void merge_into(char *at, T value) {
    if constexpr (Merge == GA_MERGE_OVERWRITE) {
        write_element<T, GA_STRIDED>(at, value);
    } else if constexpr (Merge == GA_MERGE_ADD) {
        add_atomically(at, value);
    } else if constexpr (Merge == GA_MERGE_SWAP || is_float<T>) {
        const auto change = [value](T old) { return Op::call(old, value); };
        swap_in<T>(at, change, [at](T old, T changed) {
            // A NaN that was there from the start may have either sign.
            if constexpr (is_float<T>) {
                if (old == old) keep_extreme<Merge == GA_MERGE_MAX>(at, changed);
                return old == old;
            } else {
                return false;
            }
        });
    } else if constexpr (Merge == GA_MERGE_MAX || Merge == GA_MERGE_MIN) {
        keep_extreme<Merge == GA_MERGE_MAX>(at, value);
    } else {
        WordOf<T> *word = reinterpret_cast<WordOf<T> *>(at);
        if (Merge == GA_MERGE_AND) atomicAnd(word, WordOf<T>(value));
        else if (Merge == GA_MERGE_OR) atomicOr(word, WordOf<T>(value));
        else atomicXor(word, WordOf<T>(value));
    }
}

} // namespace ga
