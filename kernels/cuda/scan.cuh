// A scan of rows of any length, in one pass. The rows are laid end to end, as one sequence that
// restarts at each. No neutral element is used, so a row's first value comes through unchanged.
//
// A warp's chunks are dealt out across its lanes for memory's sake. In shared memory each thread
// then scans a run of UNROLL consecutive chunks, and there they wait for the earlier blocks.
#include "cuda/prefix.cuh"
#include "cuda/running.cuh"

constexpr bool TOLD = RESTARTS & GA_WHERE_TOLD, HAS_ROWS = RESTARTS & GA_AT_EACH_ROW;
constexpr int RUN = UNROLL * WIDTH, ROW_AXIS = NDIM + JOINED - 1;
using Values = Pack<Value, GA_VECTOR>;

// The spare chunk puts neighbouring runs in different banks.
__shared__ Values runs[GA_THREADS][UNROLL | 1];
// A bit for each value of a chunk at which the program asks for a restart.
__shared__ u16 starts[TOLD ? GA_THREADS : 1][UNROLL];

// The lane whose run has this thread's i-th chunk, and its place in that run.
GA_INLINE int owner_lane(int i) { return u32(i * GA_WARP + lane_number()) / UNROLL; }
GA_INLINE int owner_thread(int i) { return warp_number() * GA_WARP + owner_lane(i); }
GA_INLINE int place_in_run() { return threadIdx.x % UNROLL; }

GA_INLINE Chunk chunk_at(const Args &args, int i) {
    Chunk chunk;
    chunk.locate<0, 0>(args, chunk_number(i), Index(args.header.reduced_chunks));
    return chunk;
}

GA_INLINE void fill_runs(const Args &args) {
    Inputs inputs[UNROLL] = {};
#pragma unroll
    for (int i = 0; i < UNROLL; i++) inputs[i].load_from(args, chunk_at(args, i));
#pragma unroll
    for (int i = 0; i < UNROLL; i++) {
        State states[WIDTH];
        compute_states(args, inputs[i], states);
        Values values = {};
        u32 bits = 0;
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            values.set(j, states[j].value);
            bits |= u32(states[j].restarted) << j;
        }
        runs[owner_thread(i)][place_in_run()] = values;
        if (TOLD) starts[owner_thread(i)][place_in_run()] = bits;
    }
    __syncwarp();
}

// A bit for each value of the thread's run.
GA_INLINE u32 find_restarts(const Args &args) {
    u32 bits = 0;
#pragma unroll
    for (int i = 0; TOLD && i < UNROLL; i++) bits |= u32(starts[threadIdx.x][i]) << i * WIDTH;
    if constexpr (HAS_ROWS) {
        Index first = (Index(blockIdx.x) * GA_THREADS + threadIdx.x) * RUN;
        const Index length = Index(args.axes[ROW_AXIS].extent);
        const Index along = split_off(first, args.axes[ROW_AXIS]);
#pragma unroll 1
        for (Index at = along > 0 ? length - along : 0; at < RUN; at += length) bits |= 1u << at;
    }
    return bits;
}

// Gives the run's total.
GA_INLINE State scan_run(u32 restarts) {
    State running = {};
#pragma unroll
    for (int i = 0; i < UNROLL; i++) {
        Values values = runs[threadIdx.x][i];
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            const State next = state_of(values.get(j), restarts >> (i * WIDTH + j) & 1);
            running = i + j == 0 ? next : State::merge(running, next);
            values.set(j, running.value);
        }
        runs[threadIdx.x][i] = values;
    }
    return state_of(running.value, restarts);
}

extern "C" __global__
__launch_bounds__(GA_THREADS) void gpuarr_scan(const __grid_constant__ Args args) {
    fill_runs(args);
    const u32 restarts = find_restarts(args);
    // How many of the run's values go on from those before it.
    int reach = restarts ? __ffs(restarts) - 1 : RUN;
    const State through = scan_warp(scan_run(restarts));
    State earlier = from_below(through, 1), before;
    const bool each_tile_restarts = HAS_ROWS && args.axes[ROW_AXIS].extent <= GA_THREADS * RUN;
    if (merge_before_warp(args, from_lane(through, GA_WARP - 1), before, each_tile_restarts))
        earlier = lane_number() > 0 ? State::merge(before, earlier) : before;
    else if (lane_number() == 0) reach = 0;
#pragma unroll
    for (int i = 0; i < UNROLL; i++) {
        const State prefix = state_of(from_lane(earlier.value, owner_lane(i)));
        const int reached = from_lane(reach, owner_lane(i)) - place_in_run() * WIDTH;
        const Values values = runs[owner_thread(i)][place_in_run()];
        State states[WIDTH];
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            states[j] = state_of(values.get(j));
            if (j < reached) states[j] = State::merge(prefix, states[j]);
        }
        store<OPERANDS - 1>(args, chunk_at(args, i), pack_states(states));
    }
}
