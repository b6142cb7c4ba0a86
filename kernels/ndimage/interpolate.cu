// Evaluates splines: at points that are given or are an affine map of the output's indices, or
// along one axis at a time, where the map keeps the axes apart.
#include "ndimage/splines.cuh"

using namespace ga;

// Strides count elements.
struct Sampling {
    Spline spline;
    i64 ndim;                                 // the axes that are interpolated
    i64 rows, columns;                        // of the output
    i64 length[MOST_DIMS], stride[MOST_DIMS]; // of those axes
    i64 coordinate_size;                      // in bytes, or 0 for the affine map that follows
    i64 output_dims;
    i64 carried[MOST_DIMS]; // the input's stride for each output axis that is merely passed through
    // coordinates = offset + matrix @ (indices + bias)
    f64 offset[MOST_DIMS], bias[MOST_DIMS], matrix[MOST_DIMS][MOST_DIMS];
    i64 rows_per_index[MOST_DIMS];
};

// Sets an output's coordinates by the affine map, and gives the offset of its plane of the input.
GA_INLINE i64 map_affine(const Sampling &s, int ndim, i64 row, i64 column, f64 *x) {
    for (int axis = 0; axis < ndim; axis++) x[axis] = s.offset[axis];
    i64 plane = 0;
    const auto add = [&](int k, i64 index) {
        const f64 biased = f64(index) + s.bias[k];
        for (int axis = 0; axis < ndim; axis++) x[axis] += biased * s.matrix[axis][k];
        plane += index * s.carried[k];
    };
    const int last = int(s.output_dims) - 1;
#pragma unroll 1
    for (int k = 0; k < last; k++) {
        i64 index = row;
        if (k + 1 < last) row = divide(index, s.rows_per_index[k]);
        add(k, index);
    }
    add(last, column);
    return plane;
}

template <class Real, class Body> GA_INLINE void with_input_type(const Spline &spline, Body body) {
    if constexpr (is_same<Real, f32>) body(f32());
    else with_type(spline.input_type, body);
}

GA_INLINE i64 coordinate_index(const Sampling &s, int axis, i64 row, i64 column) {
    return (axis * s.rows + row) * s.columns + column;
}

constexpr int MOST_WEIGHTS = 48;

// For any order, number of axes and size. The products and sums are in SciPy's order.
template <class Real>
GA_INLINE Real sample_any(const void *image, const void *coordinates, const Sampling &s, i64 row,
                          i64 column) {
    const int ndim = int(s.ndim), order = int(s.spline.order);
    f64 x[MOST_DIMS];
    const i64 plane = coordinates ? 0 : map_affine(s, ndim, row, column, x);
    i64 first[MOST_DIMS];
    Real weights[MOST_WEIGHTS], t;
    int tap[MOST_DIMS];
    for (int axis = 0; axis < ndim; axis++) {
        const i64 at = coordinate_index(s, axis, row, column);
        if (s.coordinate_size == 4) x[axis] = static_cast<const f32 *>(coordinates)[at];
        if (s.coordinate_size == 8) x[axis] = static_cast<const f64 *>(coordinates)[at];
        const f64 own = folded(x[axis] + f64(s.spline.padding), f64(s.length[axis]), s.spline.mode);
        if (own != own) return Real(s.spline.constant);
        first[axis] = first_tap<i64>(own, order, t);
        with_order(order,
                   [&](auto tag) { spline_weights<tag.value>(t, weights + axis * (order + 1)); });
        tap[axis] = 0;
    }
    const int last = ndim - 1, edge = int(s.spline.edge);
    Real total = 0;
    for (int moved = 0; moved >= 0;) {
        i64 line = plane;
        for (int axis = 0; axis < last && line >= 0; axis++) {
            const i64 index = ga_beyond_edge(first[axis] + tap[axis], s.length[axis], edge);
            line = index < 0 ? -1 : line + index * s.stride[axis];
        }
        for (int k = 0; k <= order; k++) {
            const i64 index = ga_beyond_edge(first[last] + k, s.length[last], edge);
            Real term = Real(s.spline.constant);
            if (line >= 0 && index >= 0)
                with_input_type<Real>(s.spline, [&](auto zero) {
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
template <class Real, int Order, int Dims> struct Stencil {
    const Sampling &s;
    SplineTaps<int, Real, Order> taps[Dims];

    // `indices` are or-ed together, and so negative for the constant.
    template <class T> GA_INLINE Real value(const T *image, int at, int indices) const {
        return indices < 0 ? Real(s.spline.constant) : Real(image[at]);
    }

    template <int Axis = 0>
    GA_INLINE Real nested_sum(const Real *image, int at, int indices = 0) const {
        if constexpr (Axis == Dims) {
            return value(image, at, indices);
        } else {
            Real total = 0;
#pragma unroll
            for (int k = 0; k <= Order; k++) {
                const int index = taps[Axis].index[k], offset = index * int(s.stride[Axis]);
                const Real inner = nested_sum<Axis + 1>(image, at + offset, indices | index);
                total = fma(taps[Axis].weight[k], inner, total);
            }
            return total;
        }
    }

    // As sample_any rounds it, for orders up to 1.
    template <class T> GA_INLINE Real flat_sum(const T *image, int plane) const {
        Real total = 0;
#pragma unroll
        for (int corner = 0; corner < 1 << Order * Dims; corner++) {
            const auto side = [&](int axis) { return corner >> (Dims - 1 - axis) & 1; };
            int at = plane, indices = 0;
            for (int axis = 0; axis < Dims; axis++) {
                at += taps[axis].index[side(axis)] * int(s.stride[axis]);
                indices |= taps[axis].index[side(axis)];
            }
            Real term = value(image, at, indices);
            for (int axis = 0; axis < Dims; axis++) term *= taps[axis].weight[side(axis)];
            total += term;
        }
        return total;
    }

    template <class T> GA_INLINE bool place(const T (&x)[Dims]) {
#pragma unroll
        for (int axis = 0; axis < Dims; axis++)
            if (!taps[axis].place(x[axis], int(s.length[axis]), s.spline)) return false;
        return true;
    }

    template <class T> GA_INLINE bool place(const void *coordinates, i64 row, i64 column) {
        T x[Dims];
#pragma unroll
        for (int axis = 0; axis < Dims; axis++)
            x[axis] = static_cast<const T *>(coordinates)[coordinate_index(s, axis, row, column)];
        return place(x);
    }

    // Above order 1, the input has the type Real.
    GA_INLINE Real sample(const void *image, const void *coordinates, i64 row, i64 column) {
        f64 x[Dims];
        const int plane = coordinates ? 0 : int(map_affine(s, Dims, row, column, x));
        const bool is_placed = !coordinates             ? place(x)
                               : s.coordinate_size == 4 ? place<f32>(coordinates, row, column)
                                                        : place<f64>(coordinates, row, column);
        Real total = Real(s.spline.constant);
        if (!is_placed) return total;
        if constexpr (Order > 1 || is_same<Real, f32>)
            total = nested_sum(static_cast<const Real *>(image), plane);
        else
            with_type(s.spline.input_type, [&](auto zero) {
                total = flat_sum(static_cast<const decltype(zero) *>(image), plane);
            });
        return total;
    }
};

// A block takes a patch of the output, whose taps lie close together under a rotation too.
// Dims of 0 stands for any order and number of axes.
template <class Real, int Order, int Dims>
GA_INLINE void sample_patch(void *out, const void *image, const void *coordinates,
                            const Sampling &s) {
    const i64 column = thread_number();
    const i64 row = (i64(blockIdx.z) * gridDim.y + blockIdx.y) * blockDim.y + threadIdx.y;
    if (row >= s.rows || column >= s.columns) return;
    Real value;
    if constexpr (Dims == 0) value = sample_any<Real>(image, coordinates, s, row, column);
    else value = Stencil<Real, Order, Dims>{s}.sample(image, coordinates, row, column);
    store_sample(out, row * s.columns + column, s.spline.output_type, value);
}

// The input has the shape (outer, length, inner), and the output (outer, output_length, inner).
struct Resampling {
    Spline spline;
    i64 outer, length, output_length, inner;
    f64 offset, bias, scale;
};

constexpr int LINES_PER_THREAD = 16;

// A thread finds the taps for one index of the axis, and applies them to several lines: along the
// inner axes if those are long, and otherwise along the outer ones.
template <class Real, int Order>
GA_INLINE void resample(void *__restrict__ out, const Real *__restrict__ image,
                        const Resampling &r) {
    constexpr int WIDE = 32 * LINES_PER_THREAD;
    const bool is_wide = r.inner >= WIDE / 4;
    i64 outer = thread_number();
    i64 inner = divide(outer, is_wide ? (r.inner + WIDE - 1) / WIDE * 32 : r.inner);
    const i64 index = divide(outer, r.output_length);
    if (is_wide) inner = inner / 32 * WIDE + inner % 32;
    else outer *= LINES_PER_THREAD;
    if (outer >= r.outer) return;
    const i64 left = is_wide ? (r.inner - inner + 31) / 32 : r.outer - outer;
    const int count = int(min(left, i64(LINES_PER_THREAD)));
    const i64 input_step = is_wide ? 32 : r.length * r.inner;
    const i64 output_step = is_wide ? 32 : r.output_length * r.inner;

    SplineTaps<i64, Real, Order> taps = {};
    const f64 x = r.offset + (f64(index) + r.bias) * r.scale;
    const bool is_placed = taps.place(x, r.length, r.spline);
    const Real constant = Real(r.spline.constant), *sources[Order + 1];
#pragma unroll
    for (int k = 0; k <= Order; k++)
        sources[k] = image + (outer * r.length + max(taps.index[k], i64(0))) * r.inner + inner;
    const i64 target = (outer * r.output_length + index) * r.inner + inner;
    constexpr int BATCH = 4;
#pragma unroll 1
    for (int first = 0; first < count; first += BATCH) {
        Real totals[BATCH] = {};
#pragma unroll
        for (int b = 0; b < BATCH; b++)
#pragma unroll
            for (int k = 0; k <= Order; k++) {
                const Real value = sources[k][min(first + b, count - 1) * input_step];
                totals[b] = fma(taps.weight[k], taps.index[k] < 0 ? constant : value, totals[b]);
            }
#pragma unroll
        for (int b = 0; b < BATCH; b++)
            if (first + b < count)
                store_sample(out, target + (first + b) * output_step, r.spline.output_type,
                             is_placed ? totals[b] : constant);
    }
}

#define SAMPLE(name, Real, order, dims)                                                            \
    GA_KERNEL(THREADS)                                                                             \
    name##_##Real(void *out, const void *image, const void *coordinates,                           \
                  const __grid_constant__ Sampling s) {                                            \
        sample_patch<Real, order, dims>(out, image, coordinates, s);                               \
    }
#define SAMPLE_ORDER(Real, order)                                                                  \
    SAMPLE(sample_order##order##_1d, Real, order, 1)                                               \
    SAMPLE(sample_order##order##_2d, Real, order, 2)                                               \
    SAMPLE(sample_order##order##_3d, Real, order, 3)
#define RESAMPLE(Real, order)                                                                      \
    GA_KERNEL(THREADS)                                                                             \
    resample_order##order##_##Real(void *out, const Real *image, const Resampling r) {             \
        resample<Real, order>(out, image, r);                                                      \
    }
#define KERNELS(Real)                                                                              \
    SAMPLE(sample, Real, 0, 0)                                                                     \
    SAMPLE_ORDER(Real, 0)                                                                          \
    SAMPLE_ORDER(Real, 1)                                                                          \
    SAMPLE_ORDER(Real, 3)                                                                          \
    RESAMPLE(Real, 1) RESAMPLE(Real, 2) RESAMPLE(Real, 3) RESAMPLE(Real, 4) RESAMPLE(Real, 5)

KERNELS(f32)
KERNELS(f64)
