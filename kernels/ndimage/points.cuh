// Where each output of an interpolation lies in the input.
#ifndef GA_NDIMAGE_POINTS_CUH
#define GA_NDIMAGE_POINTS_CUH
#include "ndimage/splines.cuh"

namespace ga {

// coordinates = offset + matrix @ (indices + bias)
template <class Coordinate, int Dims> struct AffineMap {
    Coordinate offset[Dims], bias[MOST_DIMS], matrix[Dims][MOST_DIMS];
};

// Strides count elements.
struct Sampling {
    Spline spline;
    Slab slab;
    i64 ndim;                // the axes that are interpolated
    i64 size, rows, columns; // of the output, whose last row may be short
    i64 channels; // a short last axis of both arrays, whose elements share their points' taps
    i64 length[MOST_DIMS], stride[MOST_DIMS]; // of those axes
    i64 coordinate_size;                      // in bytes, or 0 for the affine map that follows
    i64 output_dims;
    i64 carried[MOST_DIMS]; // the input's stride for each output axis that is merely passed through
    i64 rows_per_index[MOST_DIMS];
    AffineMap<f64, MOST_DIMS> map;
    // Most GPUs are slow in float64, so float32 work has the map in fixed point too, if it fits.
    i64 has_fixed_map;
    AffineMap<Fixed, 3> fixed_map;
};

template <class Map, class Coordinate>
GA_INLINE i64 map_affine(const Map &map, const Sampling &s, int ndim, int output_dims, i64 row,
                         i64 column, Coordinate *x, int first) {
    for (int axis = 0; axis < ndim; axis++) x[axis] = map.offset[first + axis];
    i64 plane = 0;
    const auto add = [&](int k, i64 index) {
        const Coordinate biased = Coordinate(index) + map.bias[k];
        for (int axis = 0; axis < ndim; axis++) x[axis] += biased * map.matrix[first + axis][k];
        plane += index * s.carried[k];
    };
    const int last = output_dims - 1;
#pragma unroll 1
    for (int k = 0; k < last; k++) {
        i64 index = row;
        if (k + 1 < last) row = divide(index, s.rows_per_index[k]);
        add(k, index);
    }
    add(last, column);
    return plane;
}

// Sets `ndim` of an output's coordinates, and gives the offset of its plane of the input.
template <class Coordinate>
GA_INLINE i64 locate(const void *coordinates, const Sampling &s, int ndim, int output_dims, i64 row,
                     i64 column, Coordinate *x, int first = 0) {
    if (is_same<Coordinate, Fixed>)
        return map_affine(s.fixed_map, s, ndim, output_dims, row, column, x, first);
    if (is_same<Coordinate, f64> && !coordinates)
        return map_affine(s.map, s, ndim, output_dims, row, column, x, first);
    const bool is_narrow = is_same<Coordinate, f32> || s.coordinate_size == 4;
    for (int axis = 0; axis < ndim; axis++) {
        const i64 at = (first + axis) * s.size + (row * s.columns + column);
        x[axis] = is_narrow ? static_cast<const f32 *>(coordinates)[at]
                            : static_cast<const Coordinate *>(coordinates)[at];
    }
    return 0;
}

// A bit for each of a thread's rows whose output the slab owns.
GA_INLINE u32 owned_rows(const void *coordinates, const Sampling &s, i64 row, i64 end, i64 column) {
    const int axis = int(s.slab.axis);
    u32 owned = 0;
#pragma unroll 1
    for (u32 bit = 1; row < end; row += blockDim.y, bit *= 2) {
        f64 x;
        locate(coordinates, s, 1, int(s.output_dims), row, column, &x, axis);
        if (owns(s.slab, x, s.length[axis], s.spline)) owned |= bit;
    }
    return owned;
}

} // namespace ga
#endif
