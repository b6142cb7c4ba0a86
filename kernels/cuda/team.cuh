// A thread's place among its block's columns and lanes. See ga_team_shape.
#pragma once
#include "cuda/frame.cuh"

namespace ga {

// Unless outputs are SHARED, each thread is a column.
struct Team {
    int lanes = 1, columns = GA_THREADS, lane = 0, column = threadIdx.x, far_lane = 0;

    GA_INLINE Team(const ga_team_shape &shape) {
        if constexpr (SHARED) {
            const int near = threadIdx.x >> shape.near_lanes_log2;
            const int far = near * shape.by_near_columns >> 16;
            const int far_column = far * shape.by_far_lanes >> 16;
            far_lane = far - far_column * shape.far_lanes;
            lanes = shape.far_lanes << shape.near_lanes_log2;
            columns = shape.near_columns * shape.far_columns;
            lane = threadIdx.x + ((far_lane - near) << shape.near_lanes_log2);
            column = near + (far_column - far) * shape.near_columns;
        }
    }

    // The chunk of outputs that this thread's column has in the given share of them.
    GA_INLINE Chunk outputs(const Args &args, Index share) const {
        Chunk chunk;
        chunk.locate<0, KEPT_NDIM - 1>(args, share * columns + column,
                                       Index(args.header.kept_chunks));
        if (SHARED && column >= columns) chunk.count = 0;
        return chunk;
    }
};

} // namespace ga
