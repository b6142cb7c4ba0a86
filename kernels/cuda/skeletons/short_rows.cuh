// Stages over rows so short that one thread takes each, as in a softmax over ten classes.
//
// A chunk is a whole row, and a thread takes ROWS of them, a block's width apart. A total merges
// its values in index order, and so has the bits of a nested reduction.
#include "cuda/parts/launch_order.cuh"
#include "cuda/parts/stages.cuh"

struct Row {
    Registers own[1], elements[WIDTH];

    template <int Stage> GA_INLINE void run_from(const Args &args, const Inputs &inputs) {
        own[0].run<Stage, false>(args, inputs, 0);
        run_chunk<Stage>(args, inputs, own, elements);
        if constexpr (Stage < LAST_STAGE) {
            States<Stage> states = own[0].empty_states<Stage>();
#pragma unroll
            for (int j = 0; j < WIDTH; j++)
                states = States<Stage>::merge(states, elements[j].states_of_element<Stage>());
            own[0].take_totals(states);
            run_from<Stage + 1>(args, inputs);
        }
    }
};

extern "C" __global__
__launch_bounds__(GA_THREADS) void gpuarr_short_rows(const __grid_constant__ Args args) {
    follow_previous_kernel();
    const Index first = Index(blockIdx.x) * (GA_THREADS * ROWS) + threadIdx.x;
    Chunk chunks[ROWS];
    Inputs inputs[ROWS] = {};
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        chunks[i].locate<0, KEPT_NDIM - 1>(args, first + i * GA_THREADS,
                                           Index(args.header.kept_chunks));
        inputs[i].load_from(args, chunks[i]);
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        Row row;
        row.run_from<0>(args, inputs[i]);
        store_results<false>(args, chunks[i], row.elements);
        store_results<true>(args, chunks[i], row.own);
    }
}
