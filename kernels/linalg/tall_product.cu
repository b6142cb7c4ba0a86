// A tall matrix of floats times a small one. Memory bounds such a product, and cuBLAS's tiles are
// mostly empty for it. Each warp takes some rows, and waits for no other.
#include "linalg/product.h"

#include "cuda/parts/memory.cuh"
#include "cuda/parts/warp.cuh"
#include "cuda/prebuilt.cuh"
#include "linalg/shared_memory.cuh"

namespace ga {

constexpr int DEPTH = GA_TALL_DEPTH;
template <class T> constexpr int OWN_ROWS = GA_TALL_BYTES / sizeof(T);

// The rows of a warp, DEPTH columns at a time. A lane holds rows that lie a warp's width apart. If
// rows are packed, they pass through shared memory, so that neighbouring lanes reach neighbours.
template <class T> struct WarpRows {
    static constexpr int ROWS = OWN_ROWS<T> * GA_WARP, HELD = OWN_ROWS<T> * DEPTH,
                         AT_ONCE = GA_WARP / DEPTH;
    using Shared = T[ROWS][DEPTH + 1];
    Shared &shared;
    int rows; // that exist

    // Where a lane's element i lies, if neighbouring lanes follow packed rows, or packed columns.
    template <bool PackedRows> static GA_INLINE int row_of(int i) {
        return PackedRows ? lane_number() / DEPTH + i * AT_ONCE
                          : lane_number() + i / DEPTH * GA_WARP;
    }
    template <bool PackedRows> static GA_INLINE int column_of(int i) {
        return PackedRows ? lane_number() % DEPTH : i % DEPTH;
    }

    template <bool ToPackedRows> GA_INLINE void rearrange(T *held) {
        __syncwarp();
#pragma unroll
        for (int i = 0; i < HELD; i++)
            shared[row_of<!ToPackedRows>(i)][column_of<!ToPackedRows>(i)] = held[i];
        __syncwarp();
#pragma unroll
        for (int i = 0; i < HELD; i++)
            held[i] = shared[row_of<ToPackedRows>(i)][column_of<ToPackedRows>(i)];
    }

    // Calls visit(i, element) for those that exist. The packed lines are `leading` elements apart.
    template <bool PackedRows, class Visit>
    GA_INLINE void each_element(T *first, int leading, int columns, Visit visit) const {
        constexpr int RUN = PackedRows ? HELD : DEPTH, GAP = PackedRows ? AT_ONCE : 1;
#pragma unroll
        for (int start = 0; start < HELD; start += RUN) {
            const int y = row_of<PackedRows>(start), x = column_of<PackedRows>(start);
            const int lines = y >= rows || x >= columns ? 0 : PackedRows ? rows - y : columns;
            char *at = reinterpret_cast<char *>(first + (PackedRows ? y * leading + x : y));
#pragma unroll
            for (int i = 0; i < RUN; i++, at = stepped(at, GAP * sizeof(T), leading))
                if (i * GAP < lines) visit(start + i, *reinterpret_cast<T *>(at));
        }
    }

    template <bool PackedRows> GA_INLINE void load(T *first, int leading, int columns, T *held) {
        each_element<PackedRows>(first, leading, columns, [&](int i, T item) { held[i] = item; });
        if (PackedRows) rearrange<false>(held);
    }

    template <bool PackedRows> GA_INLINE void store(T *first, int leading, int columns, T *held) {
        if (PackedRows) rearrange<true>(held);
        each_element<PackedRows>(first, leading, columns, [&](int i, T &item) { item = held[i]; });
    }
};

// Adds the products of up to DEPTH steps. `small` has `strips` strips in each row.
template <class T, int Columns>
GA_INLINE void add_products(const T *left, const Strip<T> *small, int strips, int steps, T *sums) {
#pragma unroll
    for (int step = 0; step < DEPTH; step++, small += strips) {
        if (step % STRIP == 0 && step >= steps) break;
#pragma unroll
        for (int x = 0; x < Columns; x += STRIP) {
            const Strip<T> right = small[x / STRIP];
#pragma unroll
            for (int i = 0; i < OWN_ROWS<T> * STRIP; i++) {
                T &sum = sums[i / STRIP * DEPTH + x + i % STRIP];
                sum = fma(left[i / STRIP * DEPTH + step], right.items[i % STRIP], sum);
            }
        }
    }
}

// The small matrix lies in shared memory, padded with zeros. See ga_tall_product.
template <class T, int Columns>
GA_INLINE void multiply_tall(T *result, const ga_tall_product &tall) {
    const ga_product &product = tall.product;
    const int k = int(product.k), n = int(product.n);
    const i64 matrix = blockIdx.x / tall.blocks_per_matrix;
    auto *of_warps = reinterpret_cast<typename WarpRows<T>::Shared *>(shared_room);
    T *small = reinterpret_cast<T *>(of_warps + WARPS);
    const T *right =
        static_cast<const T *>(product.right.data) + matrix * product.right.batch_stride;
    for (int i = threadIdx.x; i < tall.padded_k * tall.padded_n; i += GA_THREADS) {
        const int y = i / tall.padded_n, x = i % tall.padded_n;
        small[i] = y < k && x < n
                       ? right[y * product.right.inner_stride + x * product.right.line_stride]
                       : 0;
    }
    __syncthreads();

    constexpr int ROWS = WarpRows<T>::ROWS;
    const i64 top = (i64(blockIdx.x % tall.blocks_per_matrix) * WARPS + warp_number()) * ROWS;
    if (top >= product.m) return;
    WarpRows<T> warp = {of_warps[warp_number()], int(min(product.m - top, i64(ROWS)))};
    const ga_product_operand &left = product.left;
    T *first = static_cast<T *>(const_cast<void *>(left.data)) + matrix * left.batch_stride +
               top * left.line_stride;
    result += matrix * product.m * n;
    for (int x = 0; x < n; x += Columns) {
        T sums[OWN_ROWS<T> * DEPTH] = {};
        for (int y = 0; y < k; y += DEPTH) {
            T held[OWN_ROWS<T> * DEPTH] = {};
            if (left.inner_stride == 1)
                warp.template load<true>(first + y, int(left.line_stride), k - y, held);
            else
                warp.template load<false>(first + y * left.inner_stride, int(left.inner_stride),
                                          k - y, held);
            add_products<T, Columns>(held,
                                     reinterpret_cast<Strip<T> *>(small + y * tall.padded_n + x),
                                     tall.padded_n / STRIP, k - y, sums);
        }
        const int columns = min(n - x, Columns);
        if (tall.transposed)
            warp.template store<false>(result + x * product.m + top, int(product.m), columns, sums);
        else warp.template store<true>(result + top * n + x, n, columns, sums);
    }
}

#define KERNEL(T, COLUMNS)                                                                         \
    GA_KERNEL(GA_THREADS, 2) multiply_##COLUMNS##_##T(T *result, ga_tall_product tall) {           \
        multiply_tall<T, COLUMNS>(result, tall);                                                   \
    }
KERNEL(f32, 4);
KERNEL(f32, 8);
KERNEL(f32, 16);
KERNEL(f64, 4);
KERNEL(f64, 8);
KERNEL(f64, 16);

} // namespace ga
