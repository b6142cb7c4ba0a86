// Several reductions along the same axes in one pass, and then steps on their totals.
// Threads share the work as in reduce.cuh, so each total has the bits that it would have there.
#include "cuda/parts/grid_reduction.cuh"
#include "cuda/parts/launch_order.cuh"
#include "cuda/parts/stages.cuh"

extern "C" __global__
__launch_bounds__(GA_THREADS) void gpuarr_siblings(const __grid_constant__ Args args) {
    follow_previous_kernel();
    const Position position(args.header.block, SHARED);
    const Chunk outputs = outputs_of(args, position, Index(blockIdx.x));
    Registers rows[STATES];
    run_rows<0>(args, outputs, rows);
    const States<0> empty = rows[0].empty_states<0>();
    States<0> running[STATES];
#pragma unroll
    for (int j = 0; j < STATES; j++) running[j] = empty;

    const Index total = outputs.count == 0 ? 0 : SHARED ? Index(args.header.reduced_chunks) : 1;
#pragma unroll 1
    for (Index index = blockIdx.y * position.lanes + position.lane; index < total;
         index += gridDim.y * position.lanes) {
        Chunk first = outputs;
        first.move_to<KEPT_NDIM, NDIM - 1>(args, index);
        __builtin_assume(first.ahead > 0);
        Inputs inputs[UNROLL] = {};
        Registers elements[BATCH];
        load_batch(args, first, inputs);
        reduce_batch(args, first, true, inputs, rows, elements, running);
    }
    if constexpr (SHARED) {
        __shared__ Words<States<0>> shared[STATES * GA_THREADS];
        if (!reduce_across_grid<STATES_IN_FLIGHT<States<0>>>(args.header, position, shared, empty,
                                                             running))
            return;
    }
#pragma unroll
    for (int j = 0; j < STATES; j++) rows[j].take_totals(running[j]);
    run_rows<1>(args, outputs, rows);
    store_results<true>(args, outputs, rows);
}
