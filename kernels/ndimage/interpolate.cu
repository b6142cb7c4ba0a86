// Evaluates a spline at points that are given, or that are an affine map of the output's indices.
#include "ndimage/points.cuh"

using namespace ga;

constexpr int MOST_WEIGHTS = 48;

// For any order, number of axes and size. The products and sums are in SciPy's order.
template <class Real>
GA_INLINE Real sample_any(const void *image, const void *coordinates, const Sampling &s, i64 row,
                          i64 column) {
    const int ndim = int(s.ndim), order = int(s.spline.order);
    f64 x[MOST_DIMS];
    const i64 plane = locate(coordinates, s, ndim, int(s.output_dims), row, column, x);
    i64 first[MOST_DIMS];
    Real weights[MOST_WEIGHTS], t;
    int tap[MOST_DIMS];
    for (int axis = 0; axis < ndim; axis++) {
        const f64 own = folded(x[axis] + f64(s.spline.padding), f64(s.length[axis]), s.spline.mode);
        if (own != own) return Real(s.spline.constant);
        first[axis] = first_tap<i64>(own, order, t);
        with_order(order,
                   [&](auto tag) { spline_weights<tag.value>(t, weights + axis * (order + 1)); });
        tap[axis] = 0;
    }
    const int last = ndim - 1, edge = int(s.spline.edge);
    const auto index_of = [&](int axis, int k) {
        const i64 index = ga_beyond_edge(first[axis] + k, s.length[axis], edge);
        return axis == s.slab.axis ? within(s.slab, index, s.length[axis]) : index;
    };
    Real total = 0;
    for (int moved = 0; moved >= 0;) {
        i64 line = plane;
        for (int axis = 0; axis < last && line >= 0; axis++) {
            const i64 index = index_of(axis, tap[axis]);
            line = index < 0 ? -1 : line + index * s.stride[axis];
        }
        for (int k = 0; k <= order; k++) {
            const i64 index = index_of(last, k);
            Real term = Real(s.spline.constant);
            if (line >= 0 && index >= 0)
                with_type_for<Real>(s.spline.input_type, [&](auto zero) {
                    term = Real(
                        static_cast<const decltype(zero) *>(image)[line + index * s.stride[last]]);
                });
            for (int axis = 0; axis < last; axis++) term *= weights[axis * (order + 1) + tap[axis]];
            total += term * weights[last * (order + 1) + k];
        }
        for (moved = last - 1; moved >= 0 && ++tap[moved] > order; moved--) tap[moved] = 0;
    }
    return total;
}

// The taps of a point in registers, for an image of under 2^31 elements.
template <class Real, int Order, int Dims, bool IsInside> struct Stencil {
    SplineTaps<int, Real, Order> taps[Dims];
    int plane;

    template <class Coordinate> GA_INLINE bool place(const Sampling &s, const Coordinate *x) {
        bool is_placed = true;
#pragma unroll
        for (int axis = 0; axis < Dims; axis++) {
            const int length = int(s.length[axis]);
            if constexpr (IsInside) is_placed &= taps[axis].place_inside(x[axis], length, s.spline);
            else is_placed = is_placed && taps[axis].place(x[axis], length, s.spline);
            if constexpr (Order > 1) {
                const bool is_cut = axis == int(s.slab.axis);
                for (int &index : taps[axis].index) {
                    if (IsInside) index -= is_cut ? int(s.slab.start) : 0;
                    else if (is_cut && is_placed) index = within(s.slab, index, length);
                }
            }
        }
        return is_placed;
    }

    // `indices` are or-ed together, and so negative for the constant.
    template <class T>
    GA_INLINE Real tap(const Sampling &s, const T *image, int at, int indices) const {
        return !IsInside && indices < 0 ? Real(s.spline.constant) : Real(image[at]);
    }

    template <int Axis = 0>
    GA_INLINE Real nested_sum(const Sampling &s, const Real *image, int at, int indices) const {
        if constexpr (Axis == Dims) {
            return tap(s, image, at, indices);
        } else {
            Real total = 0;
#pragma unroll
            for (int k = 0; k <= Order; k++) {
                const int index = taps[Axis].index[k], offset = index * int(s.stride[Axis]);
                const Real inner = nested_sum<Axis + 1>(s, image, at + offset, indices | index);
                total = fma(taps[Axis].weight[k], inner, total);
            }
            return total;
        }
    }

    // As sample_any rounds it, for orders up to 1.
    template <class T> GA_INLINE Real flat_sum(const Sampling &s, const T *image) const {
        Real total = 0;
#pragma unroll
        for (int corner = 0; corner < 1 << Order * Dims; corner++) {
            const auto side = [&](int axis) { return corner >> (Dims - 1 - axis) & 1; };
            int at = plane, indices = 0;
            for (int axis = 0; axis < Dims; axis++) {
                at += taps[axis].index[side(axis)] * int(s.stride[axis]);
                indices |= taps[axis].index[side(axis)];
            }
            Real term = tap(s, image, at, indices);
            for (int axis = 0; axis < Dims; axis++) term *= taps[axis].weight[side(axis)];
            total += term;
        }
        return total;
    }
};

// Above order 1, the input has the type Real.
template <class Real, int Order, int Dims, bool IsInside, int Count>
GA_INLINE void evaluate(const Stencil<Real, Order, Dims, IsInside> (&points)[Count],
                        const Sampling &s, const void *image, Real (&values)[Count]) {
    if constexpr (Order > 1 || is_same<Real, f32>) {
#pragma unroll
        for (int k = 0; k < Count; k++)
            values[k] =
                points[k].nested_sum(s, static_cast<const Real *>(image), points[k].plane, 0);
    } else {
        with_type(s.spline.input_type, [&](auto zero) {
#pragma unroll
            for (int k = 0; k < Count; k++)
                values[k] = points[k].flat_sum(s, static_cast<const decltype(zero) *>(image));
        });
    }
}

template <class Real, int Order, int Dims, bool IsInside, int Count, class Store>
GA_INLINE void store_channels(Stencil<Real, Order, Dims, IsInside> (&points)[Count],
                              const Sampling &s, const void *image, Store store) {
    // The other kernels have no registers to spare for a loop.
    constexpr bool has_channels = is_same<Real, f64> && Dims < 3;
    int channel = 0;
#pragma unroll 1
    do {
        Real values[Count];
        evaluate(points, s, image, values);
        store(values, channel);
        for (auto &point : points) point.plane++;
    } while (has_channels && ++channel < int(s.channels));
}

// Several rows' points at once, so that their loads overlap. False if any lies near an edge.
template <class Coordinate, int Order, int Dims, class Real, int Count, class Store>
GA_INLINE bool sample_inside(const void *image, const void *coordinates, const Sampling &s, i64 row,
                             i64 column, Store store) {
    Stencil<Real, Order, Dims, true> points[Count];
    Coordinate x[Count][Dims];
    const auto locate_all = [&](int output_dims) {
#pragma unroll
        for (int k = 0; k < Count; k++)
            points[k].plane =
                int(locate(coordinates, s, Dims, output_dims, row + k * blockDim.y, column, x[k]));
    };
    // With a constant, the map of a plane has no loop, and the rows share most of it.
    if (Dims == 2 && !is_same<Coordinate, f32> && s.output_dims == 2) locate_all(2);
    else locate_all(int(s.output_dims));
    bool is_inside = true;
#pragma unroll
    for (int k = 0; k < Count; k++) is_inside &= points[k].place(s, x[k]);
    if (is_inside) store_channels(points, s, image, store);
    return is_inside;
}

constexpr int ROWS_PER_THREAD = 4;

// A block takes a patch of the output, whose taps lie close together under a rotation too.
// Dims of 0 stands for any order and number of axes.
template <class Real, int Order, int Dims>
GA_INLINE void sample_patch(void *out, const void *image, const void *coordinates,
                            const Sampling &s) {
    const i64 column = thread_number();
    const int step = blockDim.y;
    i64 row = (i64(blockIdx.z) * gridDim.y + blockIdx.y) * (step * ROWS_PER_THREAD) + threadIdx.y;
    const i64 rows = s.rows - ((s.rows - 1) * s.columns + column >= s.size);
    const i64 end = column < s.columns ? min(row + step * ROWS_PER_THREAD, rows) : row;
    const auto store = [&](const auto &values, int channel) {
        store_samples(out, row * s.columns + column, step * s.columns, s.spline, values, channel);
    };
    // Orders 0 and 1 read the input itself, whole.
    constexpr bool may_be_cut = Order > 1 || Dims == 0;
    u32 owned = may_be_cut && s.slab.axis >= 0 ? owned_rows(coordinates, s, row, end, column) : ~0u;
    if (!owned) return;
    if constexpr (Dims > 0) {
        constexpr int BATCH = Order > 1 ? 1 : sizeof(Real) == 8 || Dims == 3 ? 2 : ROWS_PER_THREAD;
#pragma unroll 1
        for (; row + (BATCH - 1) * step < end; row += BATCH * step, owned /= 2) {
            if (may_be_cut && !(owned & 1)) continue;
            const auto sample = [&](auto coordinate) {
                return sample_inside<decltype(coordinate), Order, Dims, Real, BATCH>(
                    image, coordinates, s, row, column, store);
            };
            constexpr bool is_narrow = is_same<Real, f32>;
            const bool is_done = is_narrow && s.coordinate_size == 4         ? sample(f32())
                                 : is_narrow && Order > 0 && s.has_fixed_map ? sample(Fixed())
                                                                             : sample(f64());
            if (!is_done) break;
        }
    }
#pragma unroll 1
    for (; row < end; row += step, owned /= 2) {
        if (may_be_cut && !(owned & 1)) continue;
        Real value[1] = {Real(s.spline.constant)};
        if constexpr (Dims == 0) {
            value[0] = sample_any<Real>(image, coordinates, s, row, column);
        } else {
            Stencil<Real, Order, Dims, false> point[1];
            f64 x[Dims];
            point[0].plane = int(locate(coordinates, s, Dims, int(s.output_dims), row, column, x));
            if (point[0].place(s, x)) {
                store_channels(point, s, image, store);
                continue;
            }
        }
        for (int channel = 0; channel < int(s.channels); channel++) store(value, channel);
    }
}

// Points with few taps wait on memory, and so trade registers for more blocks at a time.
#define BOUNDS(order, dims) THREADS, (order) * (dims) <= 6 ? 4 : 2
#define KERNEL(name, Real, order, dims)                                                            \
    GA_KERNEL(BOUNDS(order, dims))                                                                 \
    name##_##Real(void *out, const void *image, const void *coordinates,                           \
                  const __grid_constant__ Sampling s) {                                            \
        sample_patch<Real, order, dims>(out, image, coordinates, s);                               \
    }
#define ORDER(Real, number)                                                                        \
    KERNEL(order##number##_1d, Real, number, 1)                                                    \
    KERNEL(order##number##_2d, Real, number, 2)                                                    \
    KERNEL(order##number##_3d, Real, number, 3)
#define PLANE(Real, number) KERNEL(order##number##_2d, Real, number, 2)
#define KERNELS(Real)                                                                              \
    KERNEL(any, Real, 0, 0)                                                                        \
    ORDER(Real, 0) ORDER(Real, 1) ORDER(Real, 3) PLANE(Real, 2) PLANE(Real, 4) PLANE(Real, 5)

KERNELS(f32)
KERNELS(f64)
