// A thread's position among its block's columns and lanes. See ga_block_shape.
#pragma once
#include "cuda/abi.h"
#include "scalar/types.h"

namespace ga {

struct Position {
    int lanes = 1, columns = GA_THREADS, lane = 0, column = threadIdx.x, far_lane = 0;

    // Unless threads share outputs, each is a column.
    GA_INLINE Position(const ga_block_shape &shape, bool shared) {
        if (!shared) return;
        const int near = threadIdx.x >> shape.near_lanes_log2;
        const int far = near * shape.by_near_columns >> 16;
        const int far_column = far * shape.by_far_lanes >> 16;
        far_lane = far - far_column * shape.far_lanes;
        lanes = shape.far_lanes << shape.near_lanes_log2;
        columns = shape.near_columns * shape.far_columns;
        lane = threadIdx.x + ((far_lane - near) << shape.near_lanes_log2);
        column = near + (far_column - far) * shape.near_columns;
    }

    GA_INLINE bool is_idle() const { return column >= columns; }
};

} // namespace ga
