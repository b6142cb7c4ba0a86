// Matrix products of integers and of booleans, which cuBLAS lacks, and small ones of floats. Sums
// of integers wrap, so the signed types share the kernels of the unsigned.
#include "cuda/prebuilt.cuh"
#include "linalg/product.h"

namespace ga {

constexpr int TILE = GA_PRODUCT_TILE, DEPTH = 16, PATCH = 4;
constexpr int LOADS = TILE * DEPTH / GA_THREADS;
static_assert((TILE / PATCH) * (TILE / PATCH) == GA_THREADS);

template <class T> using SumOf = If<is_float<T>, T, Wrapping<T>>;

template <class Sum> struct alignas(16) Strip {
    Sum items[PATCH];
};

// Takes DEPTH steps along the inner axis of TILE lines: rows on the left, columns on the right.
template <class T> struct Panel {
    using Sum = SumOf<T>;
    using Shared = Strip<Sum>[DEPTH][TILE / PATCH + 1];
    const Stored<T> *next;
    i64 between_loads, between_panels;
    int line, step, line_gap, step_gap, lines;
    Sum loaded[LOADS];

    // Neighbouring threads follow the axis along which the elements are neighbours.
    GA_INLINE Panel(ga_product_operand operand, i64 matrix, i64 first_line, i64 all_lines) {
        const bool along_inner = operand.inner_stride == 1;
        line = along_inner ? threadIdx.x / DEPTH : threadIdx.x % TILE;
        step = along_inner ? threadIdx.x % DEPTH : threadIdx.x / TILE;
        line_gap = along_inner ? GA_THREADS / DEPTH : 0;
        step_gap = along_inner ? 0 : GA_THREADS / TILE;
        lines = int(min(all_lines - first_line, i64(TILE)));
        next = static_cast<const Stored<T> *>(operand.data) + matrix * operand.batch_stride +
               (first_line + line) * operand.line_stride + step * operand.inner_stride;
        between_loads = line_gap * operand.line_stride + step_gap * operand.inner_stride;
        between_panels = DEPTH * operand.inner_stride;
    }

    GA_INLINE void load(i64 steps_left) {
        const int steps = int(min(steps_left, i64(DEPTH)));
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            const bool exists = line + i * line_gap < lines && step + i * step_gap < steps;
            loaded[i] = exists ? Sum(T(next[i * between_loads])) : 0;
        }
        next += between_panels;
    }

    GA_INLINE void share(Shared &shared) const {
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            reinterpret_cast<Sum *>(shared[step + i * step_gap])[line + i * line_gap] = loaded[i];
    }
};

// A block takes a tile of the packed result, and a thread a patch of that. The next panels are
// loaded while these are multiplied.
template <class T> GA_INLINE void multiply(T *result, const ga_product &product) {
    using Sum = SumOf<T>;
    __shared__ typename Panel<T>::Shared left_shared, right_shared;
    const u32 across = (product.n + TILE - 1) / TILE, down = (product.m + TILE - 1) / TILE;
    const i64 matrix = blockIdx.x / across / down;
    const i64 top = i64(blockIdx.x / across % down) * TILE, side = i64(blockIdx.x % across) * TILE;
    const int y = threadIdx.x / (TILE / PATCH), x = threadIdx.x % (TILE / PATCH);
    Panel<T> left(product.left, matrix, top, product.m),
        right(product.right, matrix, side, product.n);
    Sum sums[PATCH][PATCH] = {};
    left.load(product.k), right.load(product.k);
    for (i64 steps_left = product.k; steps_left > 0; steps_left -= DEPTH) {
        left.share(left_shared), right.share(right_shared);
        __syncthreads();
        left.load(steps_left - DEPTH), right.load(steps_left - DEPTH);
#pragma unroll
        for (int step = 0; step < DEPTH; step++) {
            const Strip<Sum> a = left_shared[step][y], b = right_shared[step][x];
#pragma unroll
            for (int i = 0; i < PATCH * PATCH; i++) {
                Sum &sum = sums[i / PATCH][i % PATCH];
                if constexpr (is_bool<T>) sum |= a.items[i / PATCH] & b.items[i % PATCH];
                else if constexpr (is_float<T>)
                    sum = fma(a.items[i / PATCH], b.items[i % PATCH], sum);
                else sum += a.items[i / PATCH] * b.items[i % PATCH];
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < PATCH * PATCH; i++) {
        const i64 row = top + y * PATCH + i / PATCH, column = side + x * PATCH + i % PATCH;
        if (row < product.m && column < product.n)
            result[(matrix * product.m + row) * product.n + column] = T(sums[i / PATCH][i % PATCH]);
    }
}

#define KERNEL(T)                                                                                  \
    GA_KERNEL(GA_THREADS) multiply_##T(T *result, ga_product product) { multiply(result, product); }
KERNEL(bool);
KERNEL(u8);
KERNEL(u16);
KERNEL(u32);
KERNEL(u64);
KERNEL(f32);
KERNEL(f64);

} // namespace ga
