// Reduces each row of a packed matrix to one state: a ga_row_loop.
#ifndef GA_CPU_ROW_LOOP_H
#define GA_CPU_ROW_LOOP_H
#include "cpu/loop.h"

namespace ga {

constexpr int LANES = 32;

// Independent running totals, which the compiler keeps in vector registers.
template <class Combine, class Read> GA_INLINE auto fold_in_lanes(int length, Read read) {
    using T = decltype(read(0));
    // Bools go through bytes, which the compiler vectorises.
    Stored<T> lanes[LANES];
    for (int k = 0; k < LANES; k++) lanes[k] = read(k);
    int i = LANES;
    // Pairs that lie far apart in memory would be fetched late.
    constexpr int step = sizeof(T) > 8 ? 2 : 1, gap = sizeof(T) > 8 ? 1 : LANES;
    // Taking pairs keeps the chains of additions, and so the rounding errors, as short as NumPy's.
    for (; i + 2 * LANES <= length; i += 2 * LANES) {
#pragma GCC unroll 4
        for (int k = 0; k < LANES; k++)
            lanes[k] = Combine::call(
                T(lanes[k]), T(Combine::call(read(i + k * step), read(i + k * step + gap))));
    }
    for (; i < length; i += LANES)
        for (int k = 0, left = length - i < LANES ? length - i : LANES; k < left; k++)
            lanes[k] = Combine::call(T(lanes[k]), read(i + k));
#pragma GCC unroll 5
    for (int half = LANES / 2; half > 0; half /= 2)
        for (int k = 0; k < half; k++) lanes[k] = Combine::call(T(lanes[k]), T(lanes[k + half]));
    return T(lanes[0]);
}

// Combines read(0) to read(length - 1), in an order that depends on the length alone.
template <class Combine, class Read> GA_INLINE auto fold(int length, Read read) {
    if (length >= LANES) return fold_in_lanes<Combine>(length, read);
    auto total = read(0);
    for (int i = 1; i < length; i++) total = Combine::call(total, read(i));
    return total;
}

template <class T> struct Elements {
    const Stored<T> *data;
    GA_INLINE T operator()(int i) const { return convert<T>(data[i]); }
};

template <class Reduce, class State, class T> struct RowLoop {
    static GA_INLINE void run(void *states, const void *values, int rows, int length,
                              int64_t first) {
        for (int row = 0; row < rows; row++)
            Reduce::call(static_cast<Stored<State> *>(states)[row],
                         Elements<T>{static_cast<const Stored<T> *>(values) + row * length}, length,
                         first);
    }

    static void portable(void *states, const void *values, int rows, int length, int64_t first) {
        run(states, values, rows, length, first);
    }

#ifdef __x86_64__
    __attribute__((target("avx2"))) static void avx2(void *states, const void *values, int rows,
                                                     int length, int64_t first) {
        run(states, values, rows, length, first);
    }
    static ga_row_loop fastest() { return __builtin_cpu_supports("avx2") ? avx2 : portable; }
#else
    static ga_row_loop fastest() { return portable; }
#endif
};

} // namespace ga
#endif
