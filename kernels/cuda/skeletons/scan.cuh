// A scan of rows of any length, in one pass. The rows are laid end to end, as one sequence that
// restarts at each. No neutral element is used, so a row's first value comes through unchanged.
//
// A warp's chunks are dealt out across its lanes for memory's sake. In shared memory each thread
// then scans a run of UNROLL consecutive chunks, and there they wait for the earlier blocks.
// interpreter/scan.cuh merges floats in the same order, and must change with this.
#include "cuda/parts/grid_scan.cuh"
#include "cuda/parts/launch_order.cuh"
#include "cuda/parts/plain_products.cuh"
#include "cuda/parts/run_states.cuh"

constexpr bool FLAGGED = RESTARTS & GA_AT_FLAGS, HAS_ROWS = RESTARTS & GA_AT_EACH_ROW;
constexpr int RUN = UNROLL * WIDTH, ROW_AXIS = NDIM + JOINED - 1;
using Values = Fragment<Value, GA_VECTOR>;

// The spare chunk puts neighbouring runs in different banks.
__shared__ Values runs[GA_THREADS][UNROLL | 1];
// A bit for each value of a chunk at which the program asks for a restart.
__shared__ u16 starts[FLAGGED ? GA_THREADS : 1][UNROLL];

// The lane whose run has this thread's i-th chunk, and its index in that run.
GA_INLINE int owner_lane(int i) { return u32(i * GA_WARP + lane_number()) / UNROLL; }
GA_INLINE int owner_thread(int i) { return warp_number() * GA_WARP + owner_lane(i); }
GA_INLINE int index_in_run() { return threadIdx.x % UNROLL; }

GA_INLINE Chunk chunk_at(const Args &args, int i) {
    Chunk chunk;
    chunk.locate<0, 0>(args, chunk_number<Index, UNROLL>(i), Index(args.header.reduced_chunks));
    return chunk;
}

// PART divides UNROLL.
GA_INLINE void fill_runs(const Args &args) {
#pragma unroll 1
    for (int first = 0; first < UNROLL; first += PART) {
        Inputs inputs[PART] = {};
#pragma unroll
        for (int i = 0; i < PART; i++) inputs[i].load_from(args, chunk_at(args, first + i));
#pragma unroll
        for (int i = 0; i < PART; i++) {
            Values values = {};
            u32 bits = 0;
#pragma unroll
            for (int j = 0; j < WIDTH; j++)
                compute(args, inputs[i], j, [&](Value value, bool restarts = false) {
                    values.set(j, value);
                    bits |= u32(restarts) << j;
                });
            runs[owner_thread(first + i)][index_in_run()] = values;
            if (FLAGGED) starts[owner_thread(first + i)][index_in_run()] = bits;
        }
    }
    __syncwarp();
}

// A bit for each value of the thread's run.
GA_INLINE u32 find_restarts(const Args &args) {
    u32 bits = 0;
#pragma unroll
    for (int i = 0; FLAGGED && i < UNROLL; i++) bits |= u32(starts[threadIdx.x][i]) << i * WIDTH;
    if constexpr (HAS_ROWS) {
        Index first = (Index(blockIdx.x) * GA_THREADS + threadIdx.x) * RUN;
        const Index length = Index(args.axes[ROW_AXIS].extent);
        const Index along = split_off(first, args.axes[ROW_AXIS]);
#pragma unroll 1
        for (Index at = along > 0 ? length - along : 0; at < RUN; at += length) bits |= 1u << at;
    }
    return bits;
}

// Gives the run's total. Its k-th value is replaced by replace(k, value, the state up to it).
template <class Running, class Replace> GA_INLINE Running scan_run(u32 restarts, Replace replace) {
    Running running = {};
    // Scaled products are rare, and unrolled they would take the most registers.
    constexpr int AT_ONCE = SCALED && is_same<Running, State> && !is_complex<Value> ? 1 : UNROLL;
#pragma unroll AT_ONCE
    for (int i = 0; i < UNROLL; i++) {
        Values values = runs[threadIdx.x][i];
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            const int k = i * WIDTH + j;
            const Running next = Running::of(values.get(j), restarts >> k & 1);
            running = k == 0 ? next : Running::merge(running, next);
            values.set(j, replace(k, values.get(j), running));
        }
        runs[threadIdx.x][i] = values;
    }
    return running;
}

// A scaled product is more than a value, so its run is scanned again once `earlier` is known. A
// template, so that it is compiled only for products.
template <class T> struct ProductRun {
    using Plain = Segmented<Combined<T, Combine>>;
    u32 restarts;
    bool plain = !is_complex<T>;

    GA_INLINE State total() {
        if constexpr (!is_complex<T>) {
            const Plain all = scan_run<Plain>(restarts, [&](int, T value, Plain own) {
                plain &= is_plain(own.result());
                return value;
            });
            if (plain) return state_of(all.result(), restarts);
        }
        return scan_run<State>(restarts, [](int, T value, State) { return value; });
    }

    template <class Earlier> GA_INLINE void finish(Earlier earlier, int reach) const {
        if (!plain) {
            scan_run<State>(restarts, [&](int, T, State own) {
                return (reach > 0 ? State::merge(earlier, own) : own).result();
            });
        } else if constexpr (!is_complex<T>) {
            const Product<T> before = normalised(earlier);
            scan_run<Plain>(restarts, [&](int k, T, Plain own) {
                return k < reach ? product_after(before, own.result()) : own.result();
            });
        }
        __syncwarp();
    }
};

extern "C" __global__
__launch_bounds__(GA_THREADS) void gpuarr_scan(const __grid_constant__ Args args) {
    follow_previous_kernel();
    fill_runs(args);
    const u32 restarts = find_restarts(args);
    // How many of the run's values go on from those before it.
    int reach = restarts ? __ffs(restarts) - 1 : RUN;
    ProductRun<Value> products = {restarts};
    State total;
    if constexpr (SCALED) total = products.total();
    else total = scan_run<State>(restarts, [](int, Value, State own) { return own.result(); });
    const bool each_tile_restarts = HAS_ROWS && args.axes[ROW_AXIS].extent <= GA_THREADS * RUN;
    __shared__ GridScan<State> grid;
    State earlier;
    if (!grid.merge_before_thread(args.header.partials, total, earlier, each_tile_restarts))
        reach = 0;
    if constexpr (SCALED) products.finish(earlier, reach);
#pragma unroll
    for (int i = 0; i < UNROLL; i++) {
        const Values values = runs[owner_thread(i)][index_in_run()];
        Fragment<Output, GA_OUTPUTS(GA_ACCESS_OF)> results = {};
        const Value prefix = from_lane(earlier.result(), owner_lane(i));
        const int reached = SCALED ? 0 : from_lane(reach, owner_lane(i)) - index_in_run() * WIDTH;
#pragma unroll
        for (int j = 0; j < WIDTH; j++)
            results.set(j, convert<Output>(!SCALED && j < reached
                                               ? Combine::call(prefix, values.get(j))
                                               : values.get(j)));
        store<OPERANDS - 1>(args, chunk_at(args, i), results);
    }
}
