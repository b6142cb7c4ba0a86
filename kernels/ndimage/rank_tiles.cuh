// The tiles of an image that rank filters work on, as keys: unsigned numbers in the values' order.
//
// A block takes one tile, of outputs and the halo that their windows reach. Its cells are in C
// order, so that a tap is a constant offset. A table of its rows serves any number of dimensions.
#ifndef GA_NDIMAGE_RANK_TILES_CUH
#define GA_NDIMAGE_RANK_TILES_CUH
#include "ndimage/common.cuh"

namespace ga {

// Turns an element's bits into its key, and back. NaNs come last.
struct KeyCode {
    i64 itemsize;
    u64 sign;      // the sign bit, if the dtype has one
    u64 magnitude; // the other bits, for floats
    u64 infinity;

    template <class Key> GA_INLINE Key key_of(Key bits) const {
        if ((bits & Key(magnitude)) > Key(infinity)) return bits | Key(sign);
        return bits ^ Key(sign) ^ (bits & Key(sign) ? Key(magnitude) : 0);
    }
    template <class Key> GA_INLINE Key bits_of(Key key) const {
        return key ^ Key(sign) ^ (key & Key(sign) ? 0 : Key(magnitude));
    }
    // Calls `body` with a zero that has the size of an element.
    template <class Key, class Body> GA_INLINE void with_bits(Body body) const {
        if constexpr (sizeof(Key) == 8) body(u64());
        else if (itemsize == 4) body(u32());
        else if (itemsize == 2) body(u16());
        else body(u8());
    }
};

// The axes are those of a C-contiguous image, in any order. Strides count elements.
struct Tiling {
    KeyCode code;
    i64 ndim, edge;
    u64 constant; // as an element's bits
    i64 rows, output_rows;
    u64 per_extent, per_step; // 2^31 over those of the last axis, rounded up
    i64 length[MOST_DIMS];
    i64 lead[MOST_DIMS];   // how far a window starts before its output
    i64 step[MOST_DIMS];   // a tile's outputs
    i64 extent[MOST_DIMS]; // and its cells
    i64 tiles[MOST_DIMS];
    i64 stride[MOST_DIMS]; // of the image, and of the output
};

constexpr int MOST_ROWS = 256;

struct RowTable {
    i64 source[MOST_ROWS]; // of each row of cells, or -1 beyond a constant edge
    i64 target[MOST_ROWS]; // of each row of outputs, or -1 beyond the image
    u16 cell[MOST_ROWS];   // where that row's first window starts
};

template <class Key> struct Tile {
    const Tiling &tiling;
    RowTable &table;
    int width, output_width, cells, outputs;
    i64 first_column, length, lead, stride; // of the last axis

    GA_INLINE Tile(const Tiling &t, RowTable &shared) : tiling(t), table(shared) {
        const int last = int(t.ndim) - 1;
        width = int(t.extent[last]), output_width = int(t.step[last]);
        cells = width * int(t.rows), outputs = output_width * int(t.output_rows);
        first_column = blockIdx.x % u32(t.tiles[last]) * t.step[last];
        length = t.length[last], lead = t.lead[last], stride = t.stride[last];
        for (int row = threadIdx.x; row < t.rows; row += blockDim.x) describe(row);
        __syncthreads();
    }

    GA_INLINE void describe(int row) const {
        const Tiling &t = tiling;
        u32 tile = blockIdx.x / u32(t.tiles[t.ndim - 1]), rest = row;
        i64 source = 0, target = 0;
        int output_row = 0, output_rows = 1;
        for (int axis = int(t.ndim) - 2; axis >= 0; axis--) {
            const u32 tiles = u32(t.tiles[axis]), extent = u32(t.extent[axis]), own = rest % extent;
            const i64 at = tile % tiles * t.step[axis] + own;
            const i64 index = ga_beyond_edge(at - t.lead[axis], t.length[axis], int(t.edge));
            source = source < 0 || index < 0 ? -1 : source + index * t.stride[axis];
            target = target < 0 || at >= t.length[axis] ? -1 : target + at * t.stride[axis];
            output_row += own < t.step[axis] ? own * output_rows : MOST_ROWS;
            output_rows *= int(t.step[axis]), tile /= tiles, rest /= extent;
        }
        table.source[row] = source;
        if (output_row >= t.output_rows) return;
        table.target[output_row] = target;
        table.cell[output_row] = u16(row * width);
    }

    GA_INLINE bool is_inside() const {
        return first_column >= lead && first_column - lead + width <= length;
    }

    template <class Bits, bool IsInside = false>
    GA_INLINE Key bits_at(const void *image, int cell) const {
        const int row = __umulhi(2 * cell, u32(tiling.per_extent));
        i64 column = first_column - lead + (cell - row * width);
        if (!IsInside) column = ga_beyond_edge(column, length, int(tiling.edge));
        const i64 source = table.source[row];
        if (source < 0 || (!IsInside && column < 0)) return Key(tiling.constant);
        return static_cast<const Bits *>(image)[source + column * stride];
    }

    // Fills `keys` with those of the cells.
    GA_INLINE void load(Key *keys, const void *image) const {
        constexpr int BATCH = 4;
        const KeyCode &code = tiling.code;
        code.with_bits<Key>([&](auto zero) {
            using Bits = decltype(zero);
            int cell = threadIdx.x;
            for (; is_inside() && cell < cells; cell += BATCH * blockDim.x) {
                Key bits[BATCH];
#pragma unroll
                for (int k = 0; k < BATCH; k++)
                    bits[k] =
                        bits_at<Bits, true>(image, min(cell + k * int(blockDim.x), cells - 1));
#pragma unroll
                for (int k = 0; k < BATCH; k++)
                    if (cell + k * blockDim.x < cells)
                        keys[cell + k * blockDim.x] = code.key_of(bits[k]);
            }
            for (; cell < cells; cell += blockDim.x)
                keys[cell] = code.key_of(bits_at<Bits>(image, cell));
        });
        __syncthreads();
    }

    struct Output {
        int cell;   // where its window starts
        i64 target; // negative beyond the image
    };

    GA_INLINE Output output(int number) const {
        const int row = __umulhi(2 * number, u32(tiling.per_step));
        const int own = number - row * output_width;
        const i64 column = first_column + own, target = table.target[row];
        return {table.cell[row] + own,
                target < 0 || column >= length ? -1 : target + column * stride};
    }
};

} // namespace ga
#endif
