// Reduction over any axes, in one launch and in a fixed order.
//
// A block's threads form columns and lanes. A column owns ROWS chunks of outputs, and its lanes
// share out the reduced places in batches of UNROLL chunks. The elements of a chunk run along the
// axis that is fastest in memory, be it reduced or kept, and neighbouring threads follow memory
// from there. The chunks of a batch lie evenly along the WALK_AXIS, so only the first has to be
// found. With few outputs, gridDim.y blocks share each one.
#include "cuda/batches.cuh"
#include "cuda/team.cuh"

constexpr bool ALONG_REDUCED = CHUNK_AXIS >= KEPT_NDIM;
constexpr int STATES = ALONG_REDUCED ? 1 : WIDTH; // for a chunk of outputs
// Left to itself, the compiler holds all the keys of a search among bytes at once.
constexpr int FEWEST_RESIDENT = NARROW == 1 && ASCENDING ? 4 : 0;
using Output = GA_OUTPUTS(GA_TYPE_OF);

// Lane 0 gets the merge of its column. Every thread of the block must call this.
GA_INLINE void merge_lanes(const ga_team_shape &shape, const Team &team, State (&states)[STATES]) {
    __shared__ Words shared[STATES][GA_THREADS];
#pragma unroll 1
    for (int bit = 1; bit < 1 << shape.near_lanes_log2; bit *= 2) {
#pragma unroll
        for (int j = 0; j < STATES; j++)
            states[j] = State::merge(states[j], from_partner(states[j], bit));
    }
    // The upper half of the lanes hand theirs down, and are then done.
#pragma unroll 1
    for (int left = shape.far_lanes; left > 1; left = (left + 1) / 2) {
        const int half = (left + 1) / 2, gap = half * shape.near_columns << shape.near_lanes_log2;
        if (team.far_lane >= half && team.far_lane < left) {
#pragma unroll
            for (int j = 0; j < STATES; j++) shared[j][threadIdx.x] = Words::of(states[j]);
        }
        __syncthreads();
        if (team.far_lane + half >= left || team.column >= team.columns) continue;
#pragma unroll
        for (int j = 0; j < STATES; j++)
            states[j] = State::merge(states[j], shared[j][threadIdx.x + gap].state());
    }
}

GA_INLINE Chunk chunk_of_batch(const Args &args, const Chunk &first, int i) {
    return first.walked(i * Index(args.header.walk_gap));
}

GA_INLINE void absorb(const Args &args, const Chunk &first, const Inputs (&inputs)[UNROLL],
                      State empty, State (&running)[STATES]) {
    constexpr bool WALKS_ITS_ROW = WALK_AXIS == CHUNK_AXIS;
    State batch[UNROLL * WIDTH];
#pragma unroll
    for (int i = 0; i < UNROLL * WIDTH; i++)
        compute(args, inputs[i / WIDTH], i % WIDTH,
                [&](auto... results) { batch[i] = state_of(results...); });
    // Empties what lies past the end of the walk. Among many small items, a branch costs less.
    constexpr int PART = WALKS_ITS_ROW && WIDTH > 4 ? 1 : UNROLL, REACH = WALKS_ITS_ROW ? WIDTH : 1;
    const auto ahead = [&](int i) { return first.ahead - i * Index(args.header.walk_gap); };
    int count = 0;
#pragma unroll
    for (int i = 0; i < UNROLL; i++) count += min(max(ahead(i), Index(0)), Index(REACH));
    const auto exists = [&](int k) { return ahead(k / REACH) > k % REACH; };
#pragma unroll
    for (int i = 0; i < UNROLL && !MASKS_ITSELF<State>; i += PART) {
        if (ahead(i + PART - 1) >= REACH) continue;
        if (UNROLL * WIDTH > 16 && sizeof(State) <= 8) asm volatile("");
#pragma unroll
        for (int k = i * WIDTH; k < (i + PART) * WIDTH; k++)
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

GA_INLINE void gather(const Args &args, const Team &team, const Chunk (&outputs)[ROWS], State empty,
                      State (&running)[ROWS][STATES]) {
    const Index total = SHARED || ORDERED ? Index(args.header.reduced_chunks) : 1;
    const Index stride = SHARED ? gridDim.y * team.lanes : 1;
#pragma unroll 1
    for (Index place = SHARED ? blockIdx.y * team.lanes + team.lane : 0; place < total;
         place += stride) {
        Chunk firsts[ROWS];
        Inputs inputs[ROWS][UNROLL] = {};
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            firsts[row] = outputs[row];
            firsts[row].move_to<KEPT_NDIM, NDIM - 1>(args, place);
            __builtin_assume(firsts[row].ahead > 0);
#pragma unroll
            for (int i = 0; i < UNROLL; i++)
                inputs[row][i].load_from(args, chunk_of_batch(args, firsts[row], i));
        }
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            absorb(args, firsts[row], inputs[row], empty, running[row]);
    }
}

// The blocks that share outputs form groups, and the last of a group to finish goes on for all of
// it. If there are several groups, those blocks then form one more.
struct Relay {
    int members = gridDim.y, member = blockIdx.y;

    // True in the last block of the group, whose lanes then hold the states of all.
    GA_INLINE bool hand_on(const Args &args, const Team &team, State empty,
                           State (&running)[STATES]) {
        const int size_log2 = args.header.group_log2,
                  groups = (int(gridDim.y) - 1 >> size_log2) + 1;
        const bool second = members < gridDim.y, owns = team.column < team.columns;
        const int group = member >> size_log2, first = group << size_log2;
        const int end = min(first + (1 << size_log2), members), each = team.columns * STATES;
        Words *partials = static_cast<Words *>(args.header.partials) + team.column * STATES +
                          (blockIdx.x * (gridDim.y + groups) + (second ? gridDim.y : 0)) * each;
        if (team.lane == 0 && owns) {
#pragma unroll
            for (int j = 0; j < STATES; j++) partials[member * each + j] = Words::of(running[j]);
            __threadfence();
        }
        __syncthreads();
        // atomicInc wraps to zero, which leaves the ticket ready for the next launch.
        unsigned *ticket =
            args.header.tickets + blockIdx.x * (groups + 1) + (second ? groups : group);
        const bool last = threadIdx.x == 0 && atomicInc(ticket, end - first - 1) == end - first - 1;
        if (!__syncthreads_or(last)) return false;
        __threadfence();
#pragma unroll
        for (int j = 0; j < STATES; j++) running[j] = empty;
        // The rest of the GPU may be idle by now, so the loads must overlap.
        constexpr int BATCH = UNROLL == 1 ? 1 : STATES > 4 || sizeof(running) > 32 ? 2 : 4;
#pragma unroll 1
        for (int at = first + team.lane; at < end && owns; at += BATCH * team.lanes) {
            State batch[BATCH * STATES];
#pragma unroll
            for (int i = 0; i < BATCH * STATES; i++) {
                const int block = at + i / STATES * team.lanes;
                batch[i] =
                    read_shared_by_blocks(partials + min(block, end - 1) * each + i % STATES);
                if (i >= STATES && block >= end) batch[i] = empty;
            }
#pragma unroll
            for (int j = 0; j < STATES; j++)
                running[j] = State::merge(running[j], merge_all<BATCH, STATES>(batch + j));
        }
        members = second ? 1 : groups;
        member = group;
        return true;
    }
};

template <class Any> GA_INLINE auto total_of(const Args &, Any state) { return state.result(); }
GA_INLINE f64 total_of(const Args &args, Moments state) {
    return state.spread(args.header.reduced_size);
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
    const Quotient total = convert<Quotient>(total_of(args, state));
    if constexpr (DIVIDES)
        return convert<Output>(divided(total, convert<Quotient>(args.header.divisor)));
    else return convert<Output>(total);
}

extern "C" __global__
__launch_bounds__(GA_THREADS,
                  FEWEST_RESIDENT) void gpuarr_reduce(const __grid_constant__ Args args) {
    const Team team(args.header.team);
    const Value start = read_words<Value>(args.header.start);
    const State empty = State::empty(start);
    Chunk outputs[ROWS];
    State running[ROWS][STATES];
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        outputs[row] = team.outputs(args, Index(blockIdx.x) * ROWS + row);
#pragma unroll
        for (int j = 0; j < STATES; j++) running[row][j] = SEEDED ? state_of(start, 1) : empty;
    }
    // Chunks that interleave can be empty at the end of any row, and not only past the last.
    if (outputs[0].count > 0 || (STEP > 1 && ROWS > 1)) gather(args, team, outputs, empty, running);
    if constexpr (SHARED) {
#pragma unroll 1
        for (Relay relay;;) {
            merge_lanes(args.header.team, team, running[0]);
            if (relay.members == 1) break;
            if (!relay.hand_on(args, team, empty, running[0])) return;
        }
        if (team.lane != 0) return;
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        Pack<Output, GA_OUTPUTS(GA_ACCESS_OF)> results = {};
#pragma unroll
        for (int j = 0; j < STATES; j++) results.set(j, result_of(args, running[row][j]));
        if (ALONG_REDUCED) outputs[row].count = min(outputs[row].count, 1);
        store<OPERANDS - 1>(args, outputs[row], results);
    }
}
