// The state of a batch of values, found more quickly than by merging a state for each.
//
// merge_values takes Count states of one value each, Stride apart. Only those for which
// `exists(index)` holds count: `count` of them, and always the first. The others are empty, unless
// the state MASKS_ITSELF.
#pragma once
#include "cuda/parts/plain_products.cuh"
#include "cuda/parts/run_program.cuh"
#include "cuda/parts/states.cuh"

namespace ga {

constexpr bool ALONG_REDUCED = CHUNK_AXIS >= KEPT_NDIM;
constexpr int STATES = ALONG_REDUCED ? 1 : WIDTH; // for a chunk of outputs
// The rest of the GPU may be idle while blocks merge their states, so those loads must overlap.
template <class State>
constexpr int STATES_IN_FLIGHT = UNROLL == 1                                 ? 1
                                 : STATES > 4 || STATES * sizeof(State) > 32 ? 2
                                                                             : 4;

template <class Any> constexpr bool MASKS_ITSELF = false;
template <class T> constexpr bool MASKS_ITSELF<Variance<T>> = true;

// A batch's total of NARROW values fits in 32 bits, and saying so spares the upper halves.
template <class Any> GA_INLINE Any narrowed(Any total) { return total; }
template <class T, class Op> GA_INLINE Combined<T, Op> narrowed(Combined<T, Op> total) {
    if constexpr (NARROW) total.value = i32(total.value);
    return total;
}

GA_INLINE Moments narrowed(Moments total) {
    return {i32(total.sum), NARROW == 1 ? u32(total.squares) : total.squares};
}

template <int Count, int Stride, class Any, class Exists>
GA_INLINE Any merge_values(const Any *states, Exists, int) {
    return merge_all<Count, Stride>(states);
}

template <int Count, int Stride, class Exists>
GA_INLINE Moments merge_values(const Moments *states, Exists, int) {
    i32 sum = 0;
    If<NARROW == 1, u32, u64> squares = 0;
#pragma unroll
    for (int i = 0; i < Count; i++) {
        const i32 value = states[i * Stride].sum;
        sum += value;
        squares += u32(value) * u32(value);
    }
    return {sum, squares};
}

template <int Count, int Stride, class T, class Exists>
GA_INLINE Variance<T> merge_values(const Variance<T> *states, Exists exists, int count) {
    return variance_of<T, Count>(
        Count, [&](int i) { return states[i * Stride].pivot; }, exists, count);
}

template <int Count, int Stride, class T, class Exists>
GA_INLINE Product<T> merge_values(const Product<T> *states, Exists, int) {
    if constexpr (!is_complex<T> && Count > 1) {
        PlainProduct<T> factors[Count];
#pragma unroll
        for (int i = 0; i < Count; i++) factors[i] = {states[i * Stride].mantissa, true};
        const PlainProduct<T> product = merge_all<Count>(factors);
        if (product.stayed_plain) return Product<T>::of(product.value, 0);
    }
    return merge_all<Count, Stride>(states);
}

// Where positions are ASCENDING, the first of equal values wins, and only its position is needed.
template <int Count, int Stride, class T, bool Largest, class Exists>
GA_INLINE Extremum<T, Index, Largest> merge_values(const Extremum<T, Index, Largest> *states,
                                                   Exists, int) {
    if constexpr (!ASCENDING || Count == 1) return merge_all<Count, Stride>(states);
    T best = states[0].value;
    u32 winner = 0;
    if constexpr (NARROW) {
        // A key has the value's index in its low byte, so one comparison settles both.
        const auto key = [&](int i) {
            return states[i * Stride].value * 256 + (Largest ? 255 - i : i);
        };
        i32 found = key(0);
#pragma unroll
        for (int i = 1; i < Count; i++) found = Largest ? max(found, key(i)) : min(found, key(i));
        best = found >> 8;
        winner = (Largest ? ~found : found) & 255;
    } else {
#pragma unroll
        for (int i = 1; i < Count; i++) {
            const T value = states[i * Stride].value;
            const bool stands = op_isnan(best) |
                                (Largest ? op_less_equal(value, best) : op_less_equal(best, value));
            best = stands ? best : value;
            winner = stands ? winner : i;
        }
    }
    // Neighbouring states come from one chunk. An empty one never wins, so its step goes unused.
    constexpr int RUN = Stride == 1 ? WIDTH : 1;
    const auto step = [&](int i) {
        return Wrapping<Index>(states[i < Count ? i * Stride : 0].position) - states[0].position;
    };
    return {best, Index(states[0].position + winner / RUN * step(RUN) + winner % RUN * step(1))};
}

GA_INLINE Chunk chunk_of_batch(const Args &args, const Chunk &first, int i) {
    return first.walked(i * Index(args.header.walk_gap));
}

// Merges a batch into a thread's running states.
template <class State>
GA_INLINE void absorb(const Args &args, const Chunk &first, State (&batch)[UNROLL * WIDTH],
                      State empty, State (&running)[STATES]) {
    constexpr bool WALKS_ITS_ROW = WALK_AXIS == CHUNK_AXIS;
    // Empties what lies past the end of the walk. Among many small items, a branch costs less.
    constexpr int TESTED = WALKS_ITS_ROW && WIDTH > 4 ? 1 : UNROLL,
                  REACH = WALKS_ITS_ROW ? WIDTH : 1;
    const auto ahead = [&](int i) { return first.ahead - i * Index(args.header.walk_gap); };
    int count = 0;
#pragma unroll
    for (int i = 0; i < UNROLL; i++) count += min(max(ahead(i), Index(0)), Index(REACH));
    const auto exists = [&](int k) { return ahead(k / REACH) > k % REACH; };
#pragma unroll
    for (int i = 0; i < UNROLL && !MASKS_ITSELF<State>; i += TESTED) {
        if (ahead(i + TESTED - 1) >= REACH) continue;
        if (UNROLL * WIDTH > 16 && sizeof(State) <= 8) asm volatile("");
#pragma unroll
        for (int k = i * WIDTH; k < (i + TESTED) * WIDTH; k++)
            if (ahead(k / WIDTH) <= k % REACH) batch[k] = empty;
    }
    if constexpr (ORDERED) {
#pragma unroll
        for (int i = 0; i < UNROLL * WIDTH; i++)
            running[i % STATES] = State::merge(running[i % STATES], batch[i]);
    } else if constexpr (WALKS_ITS_ROW) {
        running[0] = State::merge(running[0],
                                  narrowed(merge_values<UNROLL * WIDTH, 1>(batch, exists, count)));
    } else {
        State totals[WIDTH];
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            totals[j] = merge_values<UNROLL, WIDTH>(batch + j, exists, count);
            if (ALONG_REDUCED && j >= first.present) totals[j] = empty;
        }
#pragma unroll
        for (int j = 0; j < STATES; j++)
            running[j] = State::merge(running[j], narrowed(merge_all<WIDTH / STATES>(totals + j)));
    }
}

// A GPU takes a slow path to divide a zero.
template <class T> GA_INLINE T divided(T total, T divisor) {
    if constexpr (is_complex<T>) {
        return op_divide(total, divisor);
    } else {
        const bool stays = total == 0 && divisor > 0;
        T dividend = stays ? 1 : total;
        if constexpr (sizeof(T) == 4) asm("" : "+f"(dividend));
        else asm("" : "+d"(dividend));
        const T quotient = dividend / divisor;
        return stays ? total : quotient;
    }
}

template <class Output, bool Divides, class Total, class Quotient>
GA_INLINE Output finished(Total total, Quotient divisor) {
    if constexpr (Divides) return convert<Output>(divided(convert<Quotient>(total), divisor));
    else return convert<Output>(total);
}

} // namespace ga
