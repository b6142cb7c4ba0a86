// Elementwise work: each thread takes UNROLL chunks, a block's width apart.
#include "cuda/parts/interleaved.cuh"
#include "cuda/parts/launch_order.cuh"

// With ROWS of them to a block, its warps take the same columns of neighbouring rows, and a stencil
// finds most of its loads in the block's cache. A row then has a multiple of a warp's chunks.
GA_INLINE Index first_chunk(const Args &args) {
    if constexpr (ROWS == 1) return Index(blockIdx.x) * (GA_THREADS * UNROLL) + threadIdx.x;
    const Axis &row = args.axes[CHUNK_AXIS];
    Index band = Index(blockIdx.x) * GA_WARP;
    const Index column = split_off(band, row) + lane_number();
    return (band * ROWS + warp_number()) * Index(row.extent) + column;
}

extern "C" __global__
__launch_bounds__(GA_THREADS) void gpuarr_map(const __grid_constant__ Args args) {
    follow_previous_kernel();
    const Index total = Index(args.header.kept_chunks);
    const Index first = first_chunk(args);
    if (first >= total) return;
    Chunk chunks[UNROLL];
    Inputs inputs[UNROLL] = {};
#pragma unroll
    for (int i = 0; i < UNROLL; i++) {
        chunks[i].locate<0, NDIM - 1>(args, first + i * GA_THREADS, total);
        inputs[i].load_from(args, chunks[i]);
    }
#pragma unroll
    for (int i = 0; i < UNROLL; i++) {
        const Index last_of_warp = (first + i * GA_THREADS) | (GA_WARP - 1);
        const Index whole_chunks = NDIM > 1 ? total : Index(args.header.length) / WIDTH;
        if (INTERLEAVES && last_of_warp < whole_chunks)
            compute_and_interleave(args, chunks[i], inputs[i]);
        else compute_and_store(args, chunks[i], inputs[i]);
    }
}
