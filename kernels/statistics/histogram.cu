// Counts values into bins. Each block keeps its own counts in shared memory, and adds them to the
// totals at its end. A bin has several cells there, so that a warp's lanes meet in no bank.
#include "cuda/streaming.cuh"

namespace ga {

constexpr int THREADS = 1024;

// The edges, if there are any, and then the cells.
extern __shared__ u64 shared_words[];

// `bin_of` returns `bins` or more for a value that does not count. `copies` is a power of two.
template <class T, class BinOf>
GA_INLINE void count(u64 *totals, u32 *cells, const T *values, i64 size, u32 bins, u32 copies,
                     BinOf bin_of) {
    for (u32 cell = threadIdx.x; cell < bins * copies; cell += THREADS) cells[cell] = 0;
    __syncthreads();
    u32 *own = cells + (threadIdx.x & (copies - 1));
    for_each_item(values, size, i64(blockIdx.x) * THREADS + threadIdx.x, i64(gridDim.x) * THREADS,
                  [&](T value) {
                      const auto bin = bin_of(value);
                      if (bin < bins) atomicAdd(own + u32(bin) * copies, 1);
                  });
    __syncthreads();
    for (u32 bin = threadIdx.x; bin < bins; bin += THREADS) {
        u32 total = 0;
        for (u32 i = 0; i < copies; i++) total += cells[bin * copies + ((i + bin) & (copies - 1))];
        if (total) atomicAdd(totals + bin, u64(total));
    }
}

// The last bin whose lower edge is at most the value, which is within the edges.
template <class Edge> GA_OUTLINE u32 searched_bin(const Edge *edges, u32 bins, Edge value) {
    u32 bin = 0;
    for (u32 left = bins; left > 1; left -= left / 2)
        if (edges[bin + left / 2] <= value) bin += left / 2;
    return bin;
}

// A guess that takes the edges for even ones nearly always saves the search.
template <class T, class Edge>
GA_INLINE void count_between(u64 *totals, const T *values, const Edge *given, i64 size, u32 bins,
                             u32 copies) {
    Edge *edges = reinterpret_cast<Edge *>(shared_words);
    for (u32 i = threadIdx.x; i <= bins; i += THREADS) edges[i] = given[i];
    const Edge first = given[0], last = given[bins], scale = Edge(bins) / (last - first);
    count(totals, reinterpret_cast<u32 *>(edges + bins + 1), values, size, bins, copies,
          [=](T item) {
              const Edge value = Edge(item);
              if (!(value >= first && value <= last)) return bins;
              const u32 guess = u32(fmin(f32((value - first) * scale), f32(bins - 1)));
              return edges[guess] <= value && value < edges[guess + 1]
                         ? guess
                         : searched_bin(edges, bins, value);
          });
}

#define INDICES(T)                                                                                 \
    GA_KERNEL(THREADS)                                                                             \
    count_indices_##T(u64 *totals, const T *indices, i64 size, u32 bins, u32 copies) {             \
        count(totals, reinterpret_cast<u32 *>(shared_words), indices, size, bins, copies,          \
              [](T index) { return index; });                                                      \
    }
INDICES(u8);
INDICES(u16);
INDICES(u32);
INDICES(u64);

#define BETWEEN(T, Edge)                                                                           \
    GA_KERNEL(THREADS)                                                                             \
    count_##T##_between_##Edge(u64 *totals, const T *values, const Edge *edges, i64 size,          \
                               u32 bins, u32 copies) {                                             \
        count_between(totals, values, edges, size, bins, copies);                                  \
    }
BETWEEN(u8, f64);
BETWEEN(u16, f64);
BETWEEN(i32, f64);
BETWEEN(i64, f64);
BETWEEN(f32, f32);
BETWEEN(f32, f64);
BETWEEN(f64, f64);

} // namespace ga
