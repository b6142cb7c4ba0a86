// Recursive filters, in parallel along each signal.
//
// A signal is cut into chunks. The filter is linear, so its state after a chunk is the state that
// the chunk leaves when it starts from rest, plus a fixed matrix times the state before it. A first
// pass finds the former, a scan adds the latter, and a second pass filters each chunk from its true
// state. Where poles crowd the unit circle the matrix is huge and its products cancel, so the scan
// carries twice the signal's digits. The errors are then those of one sequential pass.
#include "scalar/doubled.h"
#include "signal/signals.cuh"

namespace ga {

constexpr int CHUNK_THREADS = 64, RING_THREADS = 256, SCAN_THREADS = 256;

template <class T> using Wide = If<is_same<RealOf<T>, f32>, f64, Doubled>;

GA_INLINE f64 rounded(f64 x) { return x; }
GA_INLINE f64 rounded(Doubled x) { return x.high; }
GA_INLINE f64 normalised(f64 x) { return x; }
GA_INLINE Doubled normalised(Doubled x) { return Doubled{x.high} + Doubled{x.low}; }

// A chunk is numbered by its outer index, its place in the signal, and its inner index.
struct Chunks {
    i64 outer, length, inner, chunk_length, per_signal, state_size;
    SignalStrides x, y;

    GA_INLINE i64 count() const { return outer * per_signal * inner; }
};

// One chunk of one pass. The first pass has no output, and the second leaves `ends` as it is.
template <class T> struct Chunk {
    const T *x = nullptr, *initial = nullptr;
    T *y = nullptr, *final = nullptr;
    const Wide<T> *before = nullptr;
    Wide<T> *after = nullptr;
    i64 length = 0;

    GA_INLINE Chunk(i64 number, const Chunks &all, T *output, T *finals, Wide<T> *ends,
                    const T *input, const T *initials) {
        if (number >= all.count()) return;
        const i64 inner = number % all.inner, place = number / all.inner % all.per_signal;
        const i64 outer = number / all.inner / all.per_signal, start = place * all.chunk_length;
        const i64 state = (outer * all.inner + inner) * all.state_size;
        const i64 wide_size = all.state_size * (is_complex<T> ? 2 : 1);
        length = min(all.chunk_length, all.length - start);
        x = input + all.x.offset(outer, start, inner);
        if (initials && place == 0) initial = initials + state;
        if (!output) {
            after = ends + number * wide_size;
            return;
        }
        y = output + all.y.offset(outer, start, inner);
        if (place > 0) before = ends + (number - all.inner) * wide_size;
        if (finals && place == all.per_signal - 1) final = finals + state;
    }

    GA_INLINE T starting_state(i64 i) const {
        using Real = RealOf<T>;
        if (!before) return initial ? initial[i] : T{};
        if constexpr (is_complex<T>)
            return {Real(rounded(before[2 * i])), Real(rounded(before[2 * i + 1]))};
        else return Real(rounded(before[i]));
    }

    GA_INLINE void leave_state(i64 i, T value) const {
        if (final) final[i] = value;
        if (!after) return;
        if constexpr (is_complex<T>) after[2 * i] = {value.re}, after[2 * i + 1] = {value.im};
        else after[i] = {value};
    }
};

// Second-order sections, each a row of b0, b1, b2, 1, a1, a2.
template <class T, int MaxCount> struct Sections {
    static constexpr int CAPACITY = 2 * MaxCount;
    T rows[6 * MaxCount], z[CAPACITY];
    int count;

    GA_INLINE Sections(const T *coefficients, int state_size) : count(state_size / 2) {
#pragma unroll
        for (int i = 0; i < 6 * MaxCount; i++) rows[i] = i < 6 * count ? coefficients[i] : T{};
    }

    GA_INLINE T step(T x) {
#pragma unroll
        for (int s = 0; s < MaxCount; s++) {
            const T *row = rows + 6 * s, y = row[0] * x + z[2 * s];
            z[2 * s] = row[1] * x - row[4] * y + z[2 * s + 1];
            z[2 * s + 1] = row[2] * x - row[5] * y;
            x = s < count ? y : x;
        }
        return x;
    }
};

// Transposed direct form II. The coefficients are b and then a, each one longer than the order.
template <class T, int MaxOrder> struct Direct {
    static constexpr int CAPACITY = MaxOrder;
    T b[MaxOrder + 1], a[MaxOrder + 1], z[CAPACITY];

    GA_INLINE Direct(const T *coefficients, int order) {
#pragma unroll
        for (int i = 0; i <= MaxOrder; i++) {
            b[i] = i <= order ? coefficients[i] : T{};
            a[i] = i <= order ? coefficients[order + 1 + i] : T{};
        }
    }

    GA_INLINE T step(T x) {
        const T y = z[0] + b[0] * x;
#pragma unroll
        for (int i = 1; i <= MaxOrder; i++)
            z[i - 1] = (i < MaxOrder ? z[i] : T{}) + x * b[i] - y * a[i];
        return y;
    }
};

// Each thread of a warp has a chunk, and a row here for its next samples. The warp moves a cache
// line of one chunk at a time, unless its chunks lie side by side in memory.
template <class T> struct Tile {
    static constexpr int WIDTH = 128 / sizeof(T);
    T samples[WARP][WIDTH + 1];
    const T *x[WARP];
    T *y[WARP];
    int counts[WARP];

    // Calls visit(i, row, column, exists) for each sample i of this thread's share.
    template <class Visit> GA_INLINE void each(bool side_by_side, Visit visit) const {
        const int lane = threadIdx.x % WARP;
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            const int row = side_by_side ? lane : (i * WARP + lane) / WIDTH;
            const int column = side_by_side ? i : lane % WIDTH;
            visit(i, row, column, column < counts[row]);
        }
    }
};

// A thread filters a chunk, with the state in its registers. `y` may be `x`.
template <class Filter, class T>
GA_INLINE void filter_in_registers(T *y, T *finals, Wide<T> *ends, const T *x, const T *initials,
                                   const T *coefficients, const Chunks &all) {
    constexpr int WIDTH = Tile<T>::WIDTH;
    __shared__ Tile<T> tiles[CHUNK_THREADS / WARP];
    Tile<T> &tile = tiles[threadIdx.x / WARP];
    const Chunk<T> chunk(thread_number(), all, y, finals, ends, x, initials);
    const int lane = threadIdx.x % WARP, size = int(all.state_size);
    const bool side_by_side = all.inner * sizeof(T) >= 32;
    Filter filter(coefficients, size);
#pragma unroll
    for (int i = 0; i < Filter::CAPACITY; i++)
        filter.z[i] = i < size ? chunk.starting_state(i) : T{};
    tile.x[lane] = chunk.x, tile.y[lane] = chunk.y;

    for (i64 done = 0; done < all.chunk_length; done += WIDTH) {
        const int count = tile.counts[lane] = int(max(min(chunk.length - done, i64(WIDTH)), 0ll));
        __syncwarp();
        // All the loads are under way before the first is waited for.
        T loaded[WIDTH];
        tile.each(side_by_side, [&](int i, int row, int column, bool exists) {
            loaded[i] = exists ? tile.x[row][(done + column) * all.x.time] : T{};
        });
        tile.each(side_by_side,
                  [&](int i, int row, int column, bool) { tile.samples[row][column] = loaded[i]; });
        __syncwarp();
#pragma unroll 4
        for (int i = 0; i < count; i++) tile.samples[lane][i] = filter.step(tile.samples[lane][i]);
        __syncwarp();
        if (y)
            tile.each(side_by_side, [&](int, int row, int column, bool exists) {
                if (exists) tile.y[row][(done + column) * all.y.time] = tile.samples[row][column];
            });
        __syncwarp();
    }
#pragma unroll
    for (int i = 0; i < Filter::CAPACITY; i++)
        if (i < size) chunk.leave_state(i, filter.z[i]);
}

// For a direct form of any order. A block filters a chunk, with the state in a ring that has one
// spare slot, so that a step never writes the slot from which it takes its output.
template <class T>
GA_INLINE void filter_in_ring(T *rings, T *y, T *finals, Wide<T> *ends, const T *x,
                              const T *initials, const T *coefficients, const Chunks &all) {
    const Chunk<T> chunk(blockIdx.x, all, y, finals, ends, x, initials);
    const int order = int(all.state_size), slots = order + 1;
    const T *b = coefficients, *a = b + slots;
    T *ring = rings + i64(blockIdx.x) * slots;
    int head = 0;
    const auto slot = [&](int i) -> T & { return ring[head + i - (head + i < slots ? 0 : slots)]; };

    for (int i = threadIdx.x; i < order; i += blockDim.x) slot(i) = chunk.starting_state(i);
    __syncthreads();
    for (i64 t = 0; t < chunk.length; t++) {
        const T input = chunk.x[t * all.x.time], output = slot(0) + b[0] * input;
        for (int i = threadIdx.x + 1; i <= order; i += blockDim.x)
            slot(i) = (i < order ? slot(i) : T{}) + input * b[i] - output * a[i];
        head = head < order ? head + 1 : 0;
        __syncthreads();
        if (y && threadIdx.x == 0) chunk.y[t * all.y.time] = output;
    }
    for (int i = threadIdx.x; i < order; i += blockDim.x) chunk.leave_state(i, slot(i));
}

// One step of the scan: each state gains what the state `reach` chunks earlier has become.
// The matrix is stored by columns.
template <class W>
GA_INLINE void carry_states(W *sums, const W *states, const W *matrix, i64 reach, int size,
                            const Chunks &all) {
    const i64 index = thread_number(), number = index / size;
    if (number >= all.count()) return;
    W sum = states[index];
    if (number / all.inner % all.per_signal >= reach) {
        const W *earlier = states + (number - reach * all.inner) * size;
        const W *row = matrix + index % size;
        for (int i = 0; i < size; i++) sum = sum + row[i64(i) * size] * earlier[i];
    }
    sums[index] = normalised(sum);
}

#define GA_FILTER_PARAMETERS(T)                                                                    \
    T *y, T *finals, Wide<T> *ends, const T *x, const T *initials, const T *coefficients, Chunks all
#define GA_FILTER_ARGUMENTS y, finals, ends, x, initials, coefficients, all

#define GA_FILTER_KERNELS(T)                                                                       \
    GA_KERNEL(CHUNK_THREADS) sections_##T(GA_FILTER_PARAMETERS(T)) {                               \
        filter_in_registers<Sections<T, 4>>(GA_FILTER_ARGUMENTS);                                  \
    }                                                                                              \
    GA_KERNEL(CHUNK_THREADS) direct_##T(GA_FILTER_PARAMETERS(T)) {                                 \
        filter_in_registers<Direct<T, 16>>(GA_FILTER_ARGUMENTS);                                   \
    }                                                                                              \
    GA_KERNEL(RING_THREADS) ring_##T(T *rings, GA_FILTER_PARAMETERS(T)) {                          \
        filter_in_ring(rings, GA_FILTER_ARGUMENTS);                                                \
    }
GA_EACH_INEXACT(GA_FILTER_KERNELS)

#define GA_CARRY_KERNEL(T)                                                                         \
    GA_KERNEL(SCAN_THREADS)                                                                        \
    carry_##T(Wide<T> *sums, const Wide<T> *states, const Wide<T> *matrix, i64 reach, int size,    \
              Chunks all) {                                                                        \
        carry_states(sums, states, matrix, reach, size, all);                                      \
    }
GA_CARRY_KERNEL(f32)
GA_CARRY_KERNEL(f64)

} // namespace ga
