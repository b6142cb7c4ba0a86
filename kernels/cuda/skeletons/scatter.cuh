// Merges each value that counts into the element at its byte offset, in any order.
#include "cuda/parts/atomics.cuh"
#include "cuda/parts/launch_order.cuh"
#include "cuda/parts/run_program.cuh"

extern "C" __global__
__launch_bounds__(GA_THREADS) void gpuarr_scatter(const __grid_constant__ Args args) {
    follow_previous_kernel();
    const Index first = Index(blockIdx.x) * (GA_THREADS * UNROLL) + threadIdx.x;
    Chunk chunks[UNROLL];
    Inputs inputs[UNROLL] = {};
#pragma unroll
    for (int i = 0; i < UNROLL; i++) {
        chunks[i].locate<KEPT_NDIM, NDIM - 1>(args, first + i * GA_THREADS,
                                              Index(args.header.reduced_chunks));
        inputs[i].load_from(args, chunks[i]);
    }
    Value values[UNROLL];
    i64 offsets[UNROLL];
    bool counts[UNROLL];
    // A program may fetch, and a fetch cannot start before an earlier write.
#pragma unroll
    for (int i = 0; i < UNROLL; i++)
        compute(args, inputs[i], 0, [&](Value value, i64 offset, bool selected) {
            values[i] = value;
            offsets[i] = offset;
            counts[i] = selected & (chunks[i].count > 0);
        });
#pragma unroll
    for (int i = 0; i < UNROLL; i++)
        if (counts[i]) merge_into<MERGE, Combine>(args.data[OPERANDS - 1] + offsets[i], values[i]);
}
