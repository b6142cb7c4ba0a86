// Matrix products of integers and of booleans, which cuBLAS lacks, and of floats with few results.
// Sums of integers wrap, so the signed types share the kernels of the unsigned.
#include "linalg/lanes.cuh"
#include "linalg/product.h"

namespace ga {

constexpr int PATCH = STRIP, LOADS = GA_PRODUCT_PANEL / GA_THREADS, PREFETCHED_PANELS = 2;

template <class T> using SumOf = If<is_float<T> || is_complex<T>, T, Wrapping<T>>;

// Takes DEPTH steps along the inner axis of TILE lines: rows on the left, columns on the right.
template <class T, int TILE> struct Panel {
    static constexpr int DEPTH = GA_PRODUCT_PANEL / TILE;
    using Sum = SumOf<T>;
    using Shared = Strip<Sum>[DEPTH][TILE / PATCH + 1];
    const Stored<T> *next;
    i64 between_loads, between_panels;
    int line, step, line_gap, step_gap, lines;
    Sum loaded[LOADS];

    // Neighbouring threads follow the axis along which the elements are neighbours.
    GA_INLINE Panel(ga_product_operand operand, i64 matrix, i64 first_line, i64 all_lines,
                    i64 first_step) {
        const bool along_inner = operand.inner_stride == 1;
        line = along_inner ? threadIdx.x / DEPTH : threadIdx.x % TILE;
        step = along_inner ? threadIdx.x % DEPTH : threadIdx.x / TILE;
        line_gap = along_inner ? GA_THREADS / DEPTH : 0;
        step_gap = along_inner ? 0 : GA_THREADS / TILE;
        lines = int(min(all_lines - first_line, i64(TILE)));
        next = static_cast<const Stored<T> *>(operand.data) + matrix * operand.batch_stride +
               (first_line + line) * operand.line_stride +
               (first_step + step) * operand.inner_stride;
        between_loads = line_gap * operand.line_stride + step_gap * operand.inner_stride;
        between_panels = DEPTH * operand.inner_stride;
    }

    GA_INLINE void load(i64 steps_left) {
        const int steps = int(min(steps_left, i64(DEPTH)));
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            const bool exists = line + i * line_gap < lines && step + i * step_gap < steps;
            loaded[i] = exists ? Sum(T(next[i * between_loads])) : Sum{};
        }
        // A narrow tile has too little arithmetic to hide the memory's latency. Neighbouring
        // threads load from one sector, so each asks for only one of its elements ahead.
        const int i = threadIdx.x % LOADS;
        if (TILE < GA_PRODUCT_TILE && steps_left >= (PREFETCHED_PANELS + 1) * DEPTH &&
            line + i * line_gap < lines)
            asm volatile("prefetch.L2 [%0];" ::"l"(next + PREFETCHED_PANELS * between_panels +
                                                   i * between_loads));
        next += between_panels;
    }

    GA_INLINE void share(Shared &shared) const {
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            reinterpret_cast<Sum *>(shared[step + i * step_gap])[line + i * line_gap] = loaded[i];
    }
};

// Adds up the threads' strips of each patch. The first `patches` threads get the totals.
template <class Sum> GA_INLINE void add_groups(Sum (&own)[PATCH], Strip<Sum> *room, int patches) {
    for (int i = 0; i < PATCH; i++) room[threadIdx.x].items[i] = own[i];
    __syncthreads();
    for (int other = threadIdx.x + patches; threadIdx.x < patches && other < GA_THREADS;
         other += patches)
        for (int i = 0; i < PATCH; i++) own[i] = op_add(own[i], room[other].items[i]);
    __syncthreads();
}

// A block takes a tile of the packed result, and a thread a patch of that. If the tile is narrow,
// groups of threads take the steps in turn. The next panels are loaded while these are multiplied.
template <class T, int TILE> GA_INLINE void multiply(T *result, const ga_product &product) {
    using Sum = SumOf<T>;
    constexpr int DEPTH = Panel<T, TILE>::DEPTH, SIDE = TILE / PATCH,
                  GROUPS = GA_THREADS / (SIDE * SIDE);
    __shared__ typename Panel<T, TILE>::Shared left_shared, right_shared;
    const u32 across = (product.n + TILE - 1) / TILE, down = (product.m + TILE - 1) / TILE;
    const i64 matrix = blockIdx.x / across / down, first_step = blockIdx.y * product.slice_length;
    const i64 top = i64(blockIdx.x / across % down) * TILE, side = i64(blockIdx.x % across) * TILE;
    const i64 steps = min(product.k - first_step, product.slice_length);
    const int group = threadIdx.x / (SIDE * SIDE) % GROUPS, y = threadIdx.x / SIDE % SIDE,
              x = threadIdx.x % SIDE;
    Panel<T, TILE> left(product.left, matrix, top, product.m, first_step),
        right(product.right, matrix, side, product.n, first_step);
    Sum sums[PATCH][PATCH] = {};
    left.load(steps), right.load(steps);
    for (i64 steps_left = steps; steps_left > 0; steps_left -= DEPTH) {
        left.share(left_shared), right.share(right_shared);
        __syncthreads();
        left.load(steps_left - DEPTH), right.load(steps_left - DEPTH);
#pragma unroll
        for (int step = 0; step < DEPTH; step += GROUPS) {
            const Strip<Sum> a = left_shared[step + group][y], b = right_shared[step + group][x];
#pragma unroll
            for (int i = 0; i < PATCH * PATCH; i++) {
                Sum &sum = sums[i / PATCH][i % PATCH];
                if constexpr (is_bool<T>) sum |= a.items[i / PATCH] & b.items[i % PATCH];
                else if constexpr (is_float<T> || is_complex<T>)
                    sum = plus_product(sum, a.items[i / PATCH], b.items[i % PATCH]);
                else sum += a.items[i / PATCH] * b.items[i % PATCH];
            }
        }
        __syncthreads();
    }
    if constexpr (GROUPS > 1) {
#pragma unroll
        for (int i = 0; i < PATCH; i++) add_groups(sums[i], left_shared[0], SIDE * SIDE);
        if (group > 0) return;
    }
    result += i64(blockIdx.y) * (gridDim.x / across / down) * product.m * product.n;
#pragma unroll
    for (int i = 0; i < PATCH * PATCH; i++) {
        const i64 row = top + y * PATCH + i / PATCH, column = side + x * PATCH + i % PATCH;
        if (row < product.m && column < product.n)
            result[(matrix * product.m + row) * product.n + column] = T(sums[i / PATCH][i % PATCH]);
    }
}

// The bounds leave each just the registers that it needs.
template <class T, int TILE>
constexpr int RESIDENT_BLOCKS = sizeof(T) == 16  ? 1
                                : sizeof(T) == 8 ? 2
                                                 : 3 + (TILE >= GA_PRODUCT_TILE);

#define KERNEL(T, TILE)                                                                            \
    GA_KERNEL(GA_THREADS, (RESIDENT_BLOCKS<T, TILE>))                                              \
    multiply_##TILE##_##T(T *result, ga_product product) { multiply<T, TILE>(result, product); }
KERNEL(bool, 64);
KERNEL(u8, 64);
KERNEL(u16, 64);
KERNEL(u32, 64);
KERNEL(u64, 64);
KERNEL(f32, 16);
KERNEL(f32, 32);
KERNEL(f32, 64);
KERNEL(f64, 16);
KERNEL(f64, 32);
KERNEL(f64, 64);
KERNEL(c64, 16);
KERNEL(c128, 16);

} // namespace ga
