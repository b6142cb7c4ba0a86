// Packs the values that count, in order and in one pass. A warp first packs its own in shared
// memory, so that it can write them side by side once it knows how many precede them.
#include "cuda/parts/grid_scan.cuh"
#include "cuda/parts/launch_order.cuh"
#include "cuda/parts/run_program.cuh"
#include "cuda/parts/states.cuh"

using Element = Bytes<sizeof(Value)>;

extern "C" __global__
__launch_bounds__(GA_THREADS) void gpuarr_select(const __grid_constant__ Args args) {
    follow_previous_kernel();
    __shared__ Element staged[WARPS][GA_WARP * UNROLL * WIDTH];
    Element *packed = staged[warp_number()];
    Chunk chunks[UNROLL];
    Inputs inputs[UNROLL] = {};
#pragma unroll
    for (int i = 0; i < UNROLL; i++) {
        chunks[i].locate<KEPT_NDIM, NDIM - 1>(args, chunk_number<Index, UNROLL>(i),
                                              Index(args.header.reduced_chunks));
        inputs[i].load_from(args, chunks[i]);
    }

    int count = 0;
#pragma unroll
    for (int i = 0; i < UNROLL; i++) {
        Value values[WIDTH];
        bool counts[WIDTH];
        int own = 0;
#pragma unroll
        for (int j = 0; j < WIDTH; j++)
            compute(args, inputs[i], j, [&](Value value, bool selected) {
                values[j] = value;
                counts[j] = selected & (j < chunks[i].count);
                own += counts[j];
            });
        int at = count;
        if constexpr (WIDTH == 1) {
            const u32 votes = __ballot_sync(ALL_LANES, own);
            at += __popc(votes & ((1u << lane_number()) - 1));
            count += __popc(votes);
        } else {
            const int through = int(scan_warp(Tally<int>{own}).count);
            at += through - own;
            count += __shfl_sync(ALL_LANES, through, GA_WARP - 1);
        }
#pragma unroll
        for (int j = 0; j < WIDTH; j++)
            if (counts[j]) packed[at++] = bit_cast<Element>(Stored<Value>(values[j]));
    }

    __shared__ GridScan<Tally<Index>> grid;
    Tally<Index> before;
    if (!grid.merge_before_warp(args.header.partials, {count}, before)) before.count = 0;
    Element *output = reinterpret_cast<Element *>(args.data[OPERANDS - 1]) + before.count;
    // The mask may have changed since it was counted.
    count = int(min(Index(count), max(Index(args.header.capacity) - before.count, Index(0))));
#pragma unroll 4
    for (int at = lane_number(); at < count; at += GA_WARP) output[at] = packed[at];
}
