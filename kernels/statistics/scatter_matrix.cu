// The sums of products of a few variables' deviations, in float64, in one pass over the data.
//
// A warp multiplies tiles of 8 variables by 4 observations. Each lane holds one element of a tile,
// and the same one serves the tile's transpose, so nothing goes through shared memory.
#include "cuda/prebuilt.cuh"

namespace ga {

constexpr int TILE = 8, DEPTH = 4, WARPS = GA_THREADS / GA_WARP;

// A lane has the sums in row lane / 4 and in columns 2 * (lane % 4) and the next.
GA_INLINE void add_product(f64 (&sums)[2], f64 left, f64 right) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sums[0]), "+d"(sums[1])
        : "d"(left), "d"(right));
#else
    for (int k = 0; k < DEPTH; k++) {
        const f64 factor = __shfl_sync(WHOLE_WARP, left, k, DEPTH);
        for (int j = 0; j < 2; j++)
            sums[j] = fma(factor,
                          __shfl_sync(WHOLE_WARP, right, (threadIdx.x % DEPTH * 2 + j) * DEPTH + k),
                          sums[j]);
    }
#endif
}

struct Observations {
    i64 variables, count, variable_stride, stride; // the strides count elements
};

// Each block writes a matrix of its own. A deviation is (value - pivot) - mean, and narrow data
// need no pivots.
template <class T, int TILES>
GA_INLINE void scatter_matrix(f64 *matrices, const T *data, const f64 *pivots, const f64 *means,
                              Observations shape) {
    constexpr int STEPS = 64 / sizeof(T) / TILES, SPAN = STEPS * DEPTH;
    const int lane = threadIdx.x % GA_WARP, warp = threadIdx.x / GA_WARP;
    const T *lines[TILES];
    f64 pivot[TILES], mean[TILES], sums[TILES][TILES][2] = {};
#pragma unroll
    for (int t = 0; t < TILES; t++) {
        // A lane past the last variable repeats it, and its sums are dropped.
        const i64 variable = min(i64(t * TILE + lane / DEPTH), shape.variables - 1);
        lines[t] = data + variable * shape.variable_stride;
        pivot[t] = sizeof(T) == 8 ? pivots[variable] : 0, mean[t] = means[variable];
    }
    for (i64 start = (i64(blockIdx.x) * WARPS + warp) * SPAN; start < shape.count;
         start += i64(gridDim.x) * WARPS * SPAN) {
        const int left = int(min(shape.count - start, i64(SPAN))) - lane % DEPTH;
        const i64 offset = (start + lane % DEPTH) * shape.stride;
        T values[STEPS][TILES];
#pragma unroll
        for (int i = 0; i < STEPS * TILES; i++)
            values[i / TILES][i % TILES] =
                i / TILES * DEPTH < left
                    ? lines[i % TILES][offset + i / TILES * DEPTH * shape.stride]
                    : 0;
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            f64 deviations[TILES];
#pragma unroll
            for (int t = 0; t < TILES; t++) {
                deviations[t] = step * DEPTH < left ? values[step][t] - pivot[t] - mean[t] : 0;
#pragma unroll
                for (int u = 0; u <= t; u++) add_product(sums[t][u], deviations[t], deviations[u]);
            }
        }
    }
    __shared__ f64 of_warps[WARPS][TILE * TILE];
    f64 *matrix = matrices + blockIdx.x * shape.variables * shape.variables;
#pragma unroll
    for (int i = 0; i < TILES * TILES; i++) {
        const int t = i / TILES, u = i % TILES;
        if (u > t) continue;
        for (int j = 0; j < 2; j++) of_warps[warp][2 * lane + j] = sums[t][u][j];
        __syncthreads();
        const int row = t * TILE + threadIdx.x / TILE, column = u * TILE + threadIdx.x % TILE;
        if (threadIdx.x < TILE * TILE && row < shape.variables && column <= row) {
            f64 total = 0;
            for (const auto &own : of_warps) total += own[threadIdx.x];
            matrix[row * shape.variables + column] = matrix[column * shape.variables + row] = total;
        }
        __syncthreads();
    }
}

#define KERNEL(T, TILES)                                                                           \
    GA_KERNEL(GA_THREADS, TILES > 2 ? 2 : 4)                                                       \
    scatter_matrix_##TILES##_##T(f64 *matrices, const T *data, const f64 *pivots,                  \
                                 const f64 *means, Observations shape) {                           \
        scatter_matrix<T, TILES>(matrices, data, pivots, means, shape);                            \
    }
KERNEL(f32, 1);
KERNEL(f32, 2);
KERNEL(f32, 4);
KERNEL(f64, 1);
KERNEL(f64, 2);
KERNEL(f64, 4);

} // namespace ga
