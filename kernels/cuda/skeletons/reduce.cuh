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

constexpr bool ALONG_REDUCED = CHUNK_AXIS >= KEPT_NDIM;
constexpr int STATES = ALONG_REDUCED ? 1 : WIDTH; // for a chunk of outputs
// Left to itself, the compiler holds all the keys of a search among bytes at once.
constexpr int FEWEST_RESIDENT = NARROW == 1 && ASCENDING ? 4 : 0;
// The rest of the GPU may be idle while blocks merge their states, so those loads must overlap.
constexpr int LOADS = UNROLL == 1 ? 1 : STATES > 4 || STATES * sizeof(State) > 32 ? 2 : 4;

GA_INLINE Chunk chunk_of_batch(const Args &args, const Chunk &first, int i) {
    return first.walked(i * Index(args.header.walk_gap));
}

GA_INLINE void absorb(const Args &args, const Chunk &first, State (&batch)[UNROLL * WIDTH],
                      State empty, State (&running)[STATES]) {
    constexpr bool WALKS_ITS_ROW = WALK_AXIS == CHUNK_AXIS;
    // Empties what lies past the end of the walk. Among many small items, a branch costs less.
    constexpr int TESTED = WALKS_ITS_ROW && WIDTH > 4 ? 1 : UNROLL,
                  REACH = WALKS_ITS_ROW ? WIDTH : 1;
    const auto ahead = [&](int i) { return first.ahead - i * Index(args.header.walk_gap); };
    int count = 0;
#pragma unroll
    for (int i = 0; i < UNROLL; i++) count += min(max(ahead(i), Index(0)), Index(REACH));
    const auto exists = [&](int k) { return ahead(k / REACH) > k % REACH; };
#pragma unroll
    for (int i = 0; i < UNROLL && !MASKS_ITSELF<State>; i += TESTED) {
        if (ahead(i + TESTED - 1) >= REACH) continue;
        if (UNROLL * WIDTH > 16 && sizeof(State) <= 8) asm volatile("");
#pragma unroll
        for (int k = i * WIDTH; k < (i + TESTED) * WIDTH; k++)
            if (ahead(k / WIDTH) <= k % REACH) batch[k] = empty;
    }
    if constexpr (ORDERED) {
#pragma unroll
        for (int i = 0; i < UNROLL * WIDTH; i++)
            running[i % STATES] = State::merge(running[i % STATES], batch[i]);
    } else if constexpr (WALKS_ITS_ROW) {
        running[0] = State::merge(running[0],
                                  narrowed(merge_values<UNROLL * WIDTH, 1>(batch, exists, count)));
    } else {
        State totals[WIDTH];
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            totals[j] = merge_values<UNROLL, WIDTH>(batch + j, exists, count);
            if (ALONG_REDUCED && j >= first.present) totals[j] = empty;
        }
#pragma unroll
        for (int j = 0; j < STATES; j++)
            running[j] = State::merge(running[j], narrowed(merge_all<WIDTH / STATES>(totals + j)));
    }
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
    }
}

// A GPU takes a slow path to divide a zero.
template <class T> GA_INLINE T divided(T total, T divisor) {
    if constexpr (is_complex<T>) {
        return op_divide(total, divisor);
    } else {
        const bool stays = total == 0 && divisor > 0;
        T dividend = stays ? 1 : total;
        if constexpr (sizeof(T) == 4) asm("" : "+f"(dividend));
        else asm("" : "+d"(dividend));
        const T quotient = dividend / divisor;
        return stays ? total : quotient;
    }
}

GA_INLINE Output result_of(const Args &args, State state) {
    const Quotient total = convert<Quotient>(total_of(state, args.header.reduced_size));
    if constexpr (DIVIDES)
        return convert<Output>(divided(total, convert<Quotient>(args.header.divisor)));
    else return convert<Output>(total);
}

extern "C" __global__
__launch_bounds__(GA_THREADS,
                  FEWEST_RESIDENT) void gpuarr_reduce(const __grid_constant__ Args args) {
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
        if (!reduce_across_grid<LOADS>(args.header, position, shared, empty, running[0])) return;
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
