// Reduction over any axes, in one launch and in a fixed order.
//
// A block's threads form columns and lanes. A column owns ROWS chunks of outputs, and its lanes
// share out the reduced indices in batches of UNROLL chunks. The elements of a chunk run along the
// axis that is fastest in memory, be it reduced or kept, and neighbouring threads follow memory
// from there. The chunks of a batch lie evenly along the WALK_AXIS, so only the first has to be
// found. With few outputs, gridDim.y blocks share each one.
// interpreter/reduce.cuh merges floats in the same order, and must change with this.
#include "cuda/parts/batches.cuh"
#include "cuda/parts/grid_reduction.cuh"
#include "cuda/parts/launch_order.cuh"
#include "cuda/parts/run_states.cuh"

// Left to itself, the compiler holds all the keys of a search among bytes at once. It also splits a
// short program's batch of loads, to make room for more blocks than the plan has.
constexpr int FEWEST_RESIDENT = LOAD_BOUND || (NARROW == 1 && ASCENDING) ? 4 : 0;

// Whether no further value can change the result, as when `any` has met a true one.
template <class Any> GA_INLINE bool is_decided(Any) { return false; }
template <class T, class Op> GA_INLINE bool is_decided(Combined<T, Op> state) {
    if constexpr (is_same<Output, bool>)
        return bool(Op::call(state.value, T(0))) == bool(Op::call(state.value, T(1)));
    else return false;
}

GA_INLINE void gather(const Args &args, const Position &position, const Chunk (&outputs)[ROWS],
                      State empty, State (&running)[ROWS][STATES]) {
    const Index total = SHARED || ORDERED ? Index(args.header.reduced_chunks) : 1;
    const Index stride = SHARED ? gridDim.y * position.lanes : 1;
#pragma unroll 1
    for (Index index = SHARED ? blockIdx.y * position.lanes + position.lane : 0; index < total;
         index += stride) {
        Chunk firsts[ROWS];
        Inputs inputs[ROWS][UNROLL] = {};
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            firsts[row] = outputs[row];
            firsts[row].move_to<KEPT_NDIM, NDIM - 1>(args, index);
            __builtin_assume(firsts[row].ahead > 0);
#pragma unroll
            for (int i = 0; i < UNROLL && PART == UNROLL; i++)
                inputs[row][i].load_from(args, chunk_of_batch(args, firsts[row], i));
        }
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            State batch[UNROLL * WIDTH];
            if constexpr (PART == UNROLL) {
#pragma unroll
                for (int i = 0; i < UNROLL; i++)
                    compute_states(args, inputs[row][i], batch + i * WIDTH);
            } else {
                load_and_compute(
                    args, [&](int i) { return chunk_of_batch(args, firsts[row], i); }, batch);
            }
            absorb(args, firsts[row], batch, empty, running[row]);
        }
        if (ROWS * STATES == 1 && is_decided(running[0][0])) return;
    }
}

GA_INLINE Output result_of(const Args &args, State state) {
    return finished<Output, DIVIDES>(total_of(state, args.header.reduced_size),
                                     convert<Quotient>(args.header.divisor));
}

extern "C" __global__
__launch_bounds__(GA_THREADS,
                  FEWEST_RESIDENT) void gpuarr_reduce(const __grid_constant__ Args args) {
    follow_previous_kernel();
    const Position position(args.header.block, SHARED);
    const Value start = read_words<Value>(args.header.start);
    const State empty = State::empty(start);
    Chunk outputs[ROWS];
    State running[ROWS][STATES];
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        outputs[row] = outputs_of(args, position, Index(blockIdx.x) * ROWS + row);
#pragma unroll
        for (int j = 0; j < STATES; j++) running[row][j] = SEEDED ? state_of(start, 1) : empty;
    }
    // Chunks that interleave can be empty at the end of any row, and not only past the last.
    if (outputs[0].count > 0 || (STEP > 1 && ROWS > 1))
        gather(args, position, outputs, empty, running);
    if constexpr (SHARED) {
        __shared__ Words<State> shared[STATES * GA_THREADS];
        if (!reduce_across_grid<STATES_IN_FLIGHT<State>>(args.header, position, shared, empty,
                                                         running[0]))
            return;
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        Fragment<Output, GA_OUTPUTS(GA_ACCESS_OF)> results = {};
#pragma unroll
        for (int j = 0; j < STATES; j++) results.set(j, result_of(args, running[row][j]));
        if (ALONG_REDUCED) outputs[row].count = min(outputs[row].count, 1);
        store<OPERANDS - 1>(args, outputs[row], results);
    }
}
