// Stores the short rows of a warp, where those lie end to end but are no vectors one by one.
#pragma once
#include "cuda/parts/warp_stores.cuh"

namespace ga {

// Each lane puts its elements in their places in shared memory, and then stores vectors from there.
template <class T> struct WholeRows {
    static constexpr int VECTORS = ROWS * UNROLL * WIDTH * sizeof(T) * GA_WARP / 16;
    Bytes<16> *vectors;
    int length, lanes_log2;

    GA_INLINE WholeRows(const Args &args)
        : length(int(args.header.length)), lanes_log2(args.header.block.near_lanes_log2) {
        __shared__ Bytes<16> of_warps[WARPS][VECTORS];
        vectors = of_warps[warp_number()];
    }

    // `left` elements lie between the chunk's first and the end of its row.
    GA_INLINE void put(int left, const Fragment<T, GA_ABUTTING> &fragment) const {
        Stored<T> *row_end =
            reinterpret_cast<Stored<T> *>(vectors) + ((lane_number() >> lanes_log2) + 1) * length;
#pragma unroll
        for (int j = 0; j < WIDTH; j++)
            if (j < left) row_end[j - left] = fragment.get(j);
    }

    GA_INLINE void store(const Args &args, char *output) const {
        const Index first_row =
            (Index(blockIdx.x) * WARPS + warp_number()) * (GA_WARP >> lanes_log2);
        const int rows =
            int(min(Index(args.header.kept_chunks) - first_row, Index(GA_WARP >> lanes_log2)));
        const int count = max(rows, 0) * length, whole = count * sizeof(T) / 16;
        Stored<T> *first = reinterpret_cast<Stored<T> *>(output) + first_row * length;
        __syncwarp();
#pragma unroll
        for (int i = lane_number(), turn = 0; turn < VECTORS; i += GA_WARP, turn += GA_WARP)
            if (i < whole) store_vector(reinterpret_cast<char *>(first) + i * 16, vectors[i]);
        const int last = whole * (16 / sizeof(T)) + lane_number();
        if (last < count) first[last] = reinterpret_cast<const Stored<T> *>(vectors)[last];
    }
};

} // namespace ga
