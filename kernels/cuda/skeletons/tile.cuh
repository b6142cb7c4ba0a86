// Elementwise work with transposed inputs. A block takes a patch of rows and columns. It reads
// those inputs down the rows, where they are packed, and transposes them in shared memory.
// The axes from KEPT_NDIM count the rows, and those from CHUNK_AXIS the columns. The extent of the
// first of each is the number of patches.
#include "cuda/parts/launch_order.cuh"
#include "cuda/parts/outputs.cuh"

constexpr int COLUMNS = GA_THREADS * UNROLL / ROWS;

struct Coordinates {
    int fast, slow;
};

// A thread's i-th element in a patch whose fast side is Side long. A warp runs along that side.
// A thread's elements form a grid, so that few rows and columns have to be found.
template <int Side> GA_INLINE Coordinates coordinates(int i) {
    constexpr int WANTED = Side > 4 * GA_THREADS ? Side / GA_THREADS
                           : Side >= 4 * GA_WARP ? 4
                           : Side > GA_WARP      ? 2
                                                 : 1;
    constexpr int REPEATS = WANTED < UNROLL ? WANTED : UNROLL, THREADS = Side / REPEATS;
    const u32 thread = threadIdx.x % GA_THREADS;
    return {int(thread % THREADS) + i % REPEATS * THREADS,
            int(thread / THREADS) + i / REPEATS * (GA_THREADS / THREADS)};
}

// Moves along a side. Its axes have strides as joined ones do: see irregular_offset.
template <int First, int Last>
GA_INLINE void move_along(const Args &args, Chunk &chunk, Index id, Index length) {
    if (id >= length) chunk.count = 0;
    id = min(id, length - 1);
#pragma unroll
    for (int axis = Last; axis >= First; axis--) {
        chunk.advance(args.axes[axis], id);
        id = quotient_by(args.axes[axis], id);
    }
}

struct Corner {
    Chunk origin;
    Index row, column;

    GA_INLINE Chunk at(const Args &args, int down, int across) const {
        Chunk chunk = origin;
        move_along<KEPT_NDIM, CHUNK_AXIS - 1>(args, chunk, row + down,
                                              Index(args.header.cross_length));
        move_along<CHUNK_AXIS, NDIM - 1>(args, chunk, column + across, Index(args.header.length));
        return chunk;
    }
};

GA_INLINE Corner find_corner(const Args &args) {
    Corner corner;
    Index id = blockIdx.x;
    if (args.header.rows_first) corner.row = split_off(id, args.axes[KEPT_NDIM]) * ROWS;
    corner.column = split_off(id, args.axes[CHUNK_AXIS]) * COLUMNS;
    if (!args.header.rows_first) corner.row = split_off(id, args.axes[KEPT_NDIM]) * ROWS;
    if constexpr (KEPT_NDIM > 0) corner.origin.move_to<0, KEPT_NDIM - 1>(args, id);
    return corner;
}

template <int Operand, class T, ga_access Access> struct Stage {
    GA_INLINE void fill(const Args &, const Corner &) {}
    GA_INLINE void take(Fragment<T, Access> &, int, int) const {}
};

template <int Operand, class T> struct Stage<Operand, T, GA_STAGED> {
    // Neighbouring columns start in different banks.
    T values[COLUMNS][ROWS + (sizeof(T) < 4 && ROWS >= 16 ? 4 / sizeof(T) : 1)];

    GA_INLINE void fill(const Args &args, const Corner &corner) {
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            const auto [row, column] = coordinates<ROWS>(i);
            values[column][row] = read_element<T, GA_STRIDED>(
                address_of<Operand, T, GA_STRIDED>(args, corner.at(args, row, column), 0));
        }
    }
    GA_INLINE void take(Fragment<T, GA_STAGED> &fragment, int row, int column) const {
        fragment.set(0, values[column][row]);
    }
};

extern "C" __global__
__launch_bounds__(GA_THREADS) void gpuarr_tile(const __grid_constant__ Args args) {
    follow_previous_kernel();
    const Corner corner = find_corner(args);
    Inputs inputs[UNROLL];
#pragma unroll
    for (int i = 0; i < UNROLL; i++)
        inputs[i].load_from(
            args, corner.at(args, coordinates<COLUMNS>(i).slow, coordinates<COLUMNS>(i).fast));
#define GA_FILL(operand, type, access)                                                             \
    __shared__ Stage<operand, type, access> stage_##operand;                                       \
    stage_##operand.fill(args, corner);
    GA_INPUTS(GA_FILL)
    __syncthreads();
#pragma unroll
    for (int i = 0; i < UNROLL; i++) {
        const auto [column, row] = coordinates<COLUMNS>(i);
#define GA_TAKE(operand, type, access)                                                             \
    stage_##operand.take(inputs[i].operand_##operand, row, column);
        GA_INPUTS(GA_TAKE)
        compute_and_store(args, corner.at(args, row, column), inputs[i]);
    }
}
