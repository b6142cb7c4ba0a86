// Copies parts of one size end to end. The grid has a row of blocks for each.
#include "cuda/prebuilt.cuh"
#include "join/packed_parts.h"

namespace ga {

GA_KERNEL(GA_THREADS) join_parts(uint4 *joined, const __grid_constant__ ga_packed_parts parts) {
    const i64 first = i64(blockIdx.x) * (GA_THREADS * GA_VECTORS_A_THREAD) + threadIdx.x;
    const uint4 *source = static_cast<const uint4 *>(parts.sources[blockIdx.y]) + first;
    joined += blockIdx.y * parts.vectors + first;
    uint4 vectors[GA_VECTORS_A_THREAD];
#pragma unroll
    for (int i = 0; i < GA_VECTORS_A_THREAD; i++)
        if (first + i * GA_THREADS < parts.vectors) vectors[i] = source[i * GA_THREADS];
#pragma unroll
    for (int i = 0; i < GA_VECTORS_A_THREAD; i++)
        if (first + i * GA_THREADS < parts.vectors) joined[i * GA_THREADS] = vectors[i];
}

} // namespace ga
