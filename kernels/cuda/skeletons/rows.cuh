// Keeps each row in registers through stages that reduce it and map it, as in a softmax.
//
// A row's lanes share it out as in reduce.cuh, so each total has the bits that it would have there.
// A lane holds ROWS batches. The lanes are neighbours: part of a warp, or whole warps of one block.
#include "cuda/parts/grid_reduction.cuh"
#include "cuda/parts/launch_order.cuh"
#include "cuda/parts/stages.cuh"
#include "cuda/parts/whole_rows.cuh"

// What merge_lanes gives lane 0, in every lane and with one barrier.
template <class State> GA_INLINE State merge_for_all_lanes(const ga_block_shape &shape, State own) {
    State states[] = {own};
    merge_near_lanes(shape, states);
    State state = states[0];
    if (shape.far_lanes > 1) {
        __shared__ Words<State> of_warps[WARPS];
        if (lane_number() == 0) of_warps[warp_number()] = Words<State>::of(state);
        __syncthreads();
        const int within = shape.far_lanes - 1;
        state = of_warps[(warp_number() & ~within) | (lane_number() & within)].value();
#pragma unroll 1
        for (int half = shape.far_lanes / 2; half > 0; half /= 2)
            state = State::merge(state, from_partner(state, half));
    }
    return from_lane(state, lane_number() & -(1 << shape.near_lanes_log2));
}

// The planner gives that access to a launch's one output of whole rows, if at all.
#define GA_ABUTS(operand, type, access, per_row, result) || (!per_row && access == GA_ABUTTING)
constexpr bool STORES_WHOLE_ROWS = false GA_RESULTS(GA_ABUTS);

struct Row {
    Position position;
    Chunk outputs;
    Registers own[1], elements[ROWS][BATCH];

    GA_INLINE Row(const Args &args)
        : position(args.header.block, SHARED),
          outputs(outputs_of(args, position, Index(blockIdx.x))) {}

    GA_INLINE bool has_batch(const Args &args, int b) const {
        return position.lane + b * position.lanes < Index(args.header.reduced_chunks);
    }

    // A batch past the row's end repeats the last one, and counts for nothing.
    GA_INLINE Chunk first_of_batch(const Args &args, int b) const {
        Chunk first = outputs;
        first.locate<KEPT_NDIM, NDIM - 1>(args, position.lane + b * position.lanes,
                                          Index(args.header.reduced_chunks));
        __builtin_assume(first.ahead > 0);
        return first;
    }

    template <int Stage> GA_INLINE void reduce(const Args &args) {
        States<Stage> running[] = {own[0].empty_states<Stage>()};
        Inputs inputs[ROWS][UNROLL] = {};
#pragma unroll
        for (int b = 0; b < ROWS; b++) load_batch(args, first_of_batch(args, b), inputs[b]);
#pragma unroll
        for (int b = 0; b < ROWS; b++)
            reduce_batch(args, first_of_batch(args, b), b < ROWS - 1 || has_batch(args, b),
                         inputs[b], own, elements[b], running);
        own[0].take_totals(SHARED ? merge_for_all_lanes(args.header.block, running[0])
                                  : running[0]);
    }

    template <class T, class Result>
    GA_INLINE void store_whole_rows(const Args &args, char *output, Result result_of) {
        const WholeRows<T> rows(args);
#pragma unroll
        for (int b = 0; b < ROWS; b++) {
            const Chunk first = first_of_batch(args, b);
#pragma unroll
            for (int i = 0; i < UNROLL; i++) {
                Fragment<T, GA_ABUTTING> fragment = {};
#pragma unroll
                for (int j = 0; j < WIDTH; j++)
                    fragment.set(j, result_of(elements[b][i * WIDTH + j]));
                rows.put(has_batch(args, b) ? int(first.ahead) - i * int(args.header.walk_gap) : 0,
                         fragment);
            }
        }
        rows.store(args, output);
    }

    GA_INLINE void store(const Args &args) {
#pragma unroll
        for (int b = 0; b < ROWS; b++) {
            const Chunk first = first_of_batch(args, b);
            Inputs inputs[UNROLL] = {};
            load_batch(args, first, inputs);
#pragma unroll
            for (int i = 0; i < UNROLL; i++) {
                run_chunk<LAST_STAGE>(args, inputs[i], own, elements[b] + i * WIDTH);
                if constexpr (!STORES_WHOLE_ROWS)
                    store_results<false>(args, chunk_of_batch(args, first, i),
                                         elements[b] + i * WIDTH);
            }
        }
#define GA_STORE_WHOLE_ROWS(operand, type, access, per_row, result)                                \
    if constexpr (!per_row && STORES_WHOLE_ROWS)                                                   \
        store_whole_rows<type>(args, args.data[operand],                                           \
                               [](const Registers &r) { return r.r##result; });
        GA_RESULTS(GA_STORE_WHOLE_ROWS)
        if (position.lane == 0) store_results<true>(args, outputs, own);
    }

    template <int Stage> GA_INLINE void run_from(const Args &args) {
        run_rows<Stage>(args, outputs, own);
        if constexpr (Stage == LAST_STAGE) {
            store(args);
        } else {
            reduce<Stage>(args);
            run_from<Stage + 1>(args);
        }
    }
};

extern "C" __global__
__launch_bounds__(GA_THREADS) void gpuarr_rows(const __grid_constant__ Args args) {
    follow_previous_kernel();
    Row(args).run_from<0>(args);
}
