// Many short rows: a block takes several whole rows, and reads and writes each key once.
#ifndef GA_SORT_SHORT_ROWS_CUH
#define GA_SORT_SHORT_ROWS_CUH
#include "sort/keys.cuh"

namespace ga {

constexpr int KEYS_PER_THREAD = 8;

template <class Bits>
__device__ __forceinline__ void write_result(const ga_sort_job &job, int64_t row_start, int to,
                                             int from) {
    if (job.wants_indices) static_cast<int64_t *>(job.result)[row_start + to] = from;
    else
        static_cast<Bits *>(job.result)[row_start + to] =
            static_cast<const Bits *>(job.keys)[row_start + from];
}

// In a tiny row, each key finds its index by counting the keys that go before it.
template <class Bits, int Threads>
__global__ void __launch_bounds__(Threads) sort_by_counting(ga_sort_job job, int rows_per_block) {
    __shared__ Bits ranks[Threads * KEYS_PER_THREAD];
    const int length = int(job.length);
    const int64_t first_row = int64_t(blockIdx.x) * rows_per_block, start = first_row * length;
    const int count =
        int(job.rows - first_row < rows_per_block ? job.rows - first_row : rows_per_block) * length;
#pragma unroll
    for (int k = 0; k < KEYS_PER_THREAD; k++) {
        const int i = k * Threads + threadIdx.x;
        if (i < count) ranks[i] = rank_of(static_cast<const Bits *>(job.keys)[start + i], job.kind);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += Threads) {
        const int column = unsigned(i) % unsigned(length), row = i - column;
        const Bits own = ranks[i];
        int index = 0;
        for (int other = 0; other < length; other++)
            index += other < column ? ranks[row + other] <= own : ranks[row + other] < own;
        write_result<Bits>(job, start + row, index, column);
    }
}

// A gap after every 32 slots puts the runs of neighbouring threads in different banks.
__device__ constexpr int skewed(int slot) { return slot + (slot >> 5); }

template <class Bits, int Slots> struct Tile {
    Bits ranks[Slots + Slots / 32 + 1];
    uint16_t columns[Slots + Slots / 32 + 1];
};

template <class Bits> struct Run {
    Bits ranks[KEYS_PER_THREAD];
    int columns[KEYS_PER_THREAD];

    // Only neighbours are exchanged, so equal keys keep their order.
    __device__ __forceinline__ void sort() {
#pragma unroll
        for (int round = 0; round < KEYS_PER_THREAD; round++) {
#pragma unroll
            for (int k = round % 2; k + 1 < KEYS_PER_THREAD; k += 2) {
                if (ranks[k + 1] >= ranks[k]) continue;
                const Bits rank = ranks[k];
                const int column = columns[k];
                ranks[k] = ranks[k + 1], columns[k] = columns[k + 1];
                ranks[k + 1] = rank, columns[k + 1] = column;
            }
        }
    }

    // Takes what belongs at slot `first` and after, once the sorted stretches of `width` slots
    // are merged in pairs. Ties go to the left stretch.
    template <class Shared>
    __device__ __forceinline__ void merge(const Shared &tile, int first, int width) {
        const int start = first & ~(2 * width - 1), middle = start + width, end = middle + width;
        const int before = first - start;
        int low = before > width ? before - width : 0, high = before < width ? before : width;
        while (low < high) {
            const int taken = (low + high) / 2;
            if (tile.ranks[skewed(start + taken)] <=
                tile.ranks[skewed(middle + before - 1 - taken)])
                low = taken + 1;
            else high = taken;
        }
        int left = start + low, right = middle + before - low;
        Bits left_rank = tile.ranks[skewed(left)], right_rank = tile.ranks[skewed(right)];
#pragma unroll
        for (int k = 0; k < KEYS_PER_THREAD; k++) {
            const bool from_left = right == end || (left < middle && left_rank <= right_rank);
            const int slot = from_left ? left++ : right++;
            ranks[k] = from_left ? left_rank : right_rank;
            columns[k] = tile.columns[skewed(slot)];
            const Bits next = tile.ranks[skewed(slot + 1)];
            if (from_left) left_rank = next;
            else right_rank = next;
        }
    }
};

// Each row is padded to 2^shift slots with the highest rank, which a stable sort leaves at the end.
template <class Bits, int Threads>
__global__ void __launch_bounds__(Threads) sort_by_merging(ga_sort_job job, int shift) {
    constexpr int SLOTS = Threads * KEYS_PER_THREAD;
    __shared__ Tile<Bits, SLOTS> tile;
    const int padded = 1 << shift, length = int(job.length), first = threadIdx.x * KEYS_PER_THREAD;
    const int64_t first_row = int64_t(blockIdx.x) * (SLOTS >> shift);
#pragma unroll
    for (int k = 0; k < KEYS_PER_THREAD; k++) {
        const int slot = k * Threads + threadIdx.x, column = slot & (padded - 1);
        const int64_t row = first_row + (slot >> shift);
        tile.ranks[skewed(slot)] =
            row < job.rows && column < length
                ? rank_of(static_cast<const Bits *>(job.keys)[row * length + column], job.kind)
                : ~Bits(0);
    }
    __syncthreads();
    Run<Bits> run;
#pragma unroll
    for (int k = 0; k < KEYS_PER_THREAD; k++) {
        run.ranks[k] = tile.ranks[skewed(first + k)];
        run.columns[k] = (first + k) & (padded - 1);
    }
    run.sort();
    for (int width = KEYS_PER_THREAD;; width *= 2) {
#pragma unroll
        for (int k = 0; k < KEYS_PER_THREAD; k++) {
            tile.ranks[skewed(first + k)] = run.ranks[k];
            tile.columns[skewed(first + k)] = uint16_t(run.columns[k]);
        }
        __syncthreads();
        if (width >= padded) break;
        run.merge(tile, first, width);
        __syncthreads();
    }
#pragma unroll
    for (int k = 0; k < KEYS_PER_THREAD; k++) {
        const int slot = k * Threads + threadIdx.x, column = slot & (padded - 1);
        const int64_t row = first_row + (slot >> shift);
        if (row < job.rows && column < length)
            write_result<Bits>(job, row * length, column, tile.columns[skewed(slot)]);
    }
}

} // namespace ga
#endif
