// The taps of a B-spline along one axis, under SciPy's boundary modes.
#ifndef GA_NDIMAGE_SPLINES_CUH
#define GA_NDIMAGE_SPLINES_CUH
#include "ndimage/common.cuh"

namespace ga {

// In the order of MODES in gpuarr/ndimage/_arguments.py.
enum Mode { REFLECT, CONSTANT, NEAREST, MIRROR, WRAP, GRID_MIRROR, GRID_CONSTANT, GRID_WRAP };

struct Spline {
    i64 order, mode;
    i64 edge;    // for taps beyond the ends, once a coordinate has been folded
    i64 padding; // that the coefficients have at each end, and coordinates do not count
    f64 constant;
    i64 input_type, output_type;
};

// The weights of the taps around a point that is `t` of the way from one knot to the next.
template <int Order, class Real> GA_INLINE void spline_weights(Real t, Real *weights) {
    Real factorial = 1;
    weights[0] = 1;
#pragma unroll
    for (int degree = 1; degree <= Order; degree++) {
        weights[degree] = t * weights[degree - 1];
#pragma unroll
        for (int k = degree - 1; k > 0; k--)
            weights[k] = fma(t + Real(degree - k), weights[k - 1], (Real(k + 1) - t) * weights[k]);
        weights[0] *= 1 - t;
        factorial *= Real(degree);
    }
#pragma unroll
    for (int k = 0; k <= Order; k++) weights[k] *= 1 / factorial;
    // SciPy's rounding, which decides the halves that integer outputs often meet.
    if (Order == 1 && is_same<Real, f64>) weights[1] = 1 - weights[0];
}

template <int Order> struct OrderTag {
    static constexpr int value = Order;
};

template <class Body> GA_INLINE void with_order(i64 order, Body body) {
    switch (order) {
    case 0: return body(OrderTag<0>());
    case 1: return body(OrderTag<1>());
    case 2: return body(OrderTag<2>());
    case 3: return body(OrderTag<3>());
    case 4: return body(OrderTag<4>());
    default: return body(OrderTag<5>());
    }
}

// Moves a coordinate that is outside the samples to where the mode says. NaN means the constant.
static GA_OUTLINE f64 folded(f64 x, f64 length, i64 mode) {
    if (x >= 0 && x <= length - 1) return x;
    if (mode == CONSTANT || x != x) return not_a_number<f64>();
    if (mode == NEAREST || mode == GRID_CONSTANT) return fmin(fmax(x, -0x1p52), 0x1p52);
    if (length == 1) return 0;
    const f64 span = mode == MIRROR || mode == WRAP ? length - 1 : length;
    const f64 period = mode == MIRROR || mode == REFLECT ? 2 * span : span;
    const f64 rest = fabs(x) < period ? fabs(x) : fmod(fabs(x), period);
    if (mode == MIRROR) return rest >= (x < 0 ? span : length) ? period - rest : rest;
    if (mode != REFLECT) return x < 0 ? period - rest : rest;
    if (x < 0) return rest > length ? period - rest : rest - 1;
    return rest >= length ? period - rest - 1 : rest;
}

static GA_OUTLINE i64 beyond_edge(i64 index, i64 length, int edge) {
    return ga_beyond_edge(index, length, edge);
}

// Splits a coordinate into the index of its first tap, and the argument of spline_weights.
template <class Index, class Real> GA_INLINE Index first_tap(f64 x, int order, Real &t) {
    if (order % 2 == 0) x += 0.5;
    const f64 knot = floor(x);
    t = Real(x - knot);
    return Index(knot) - order / 2;
}

template <class Index, class Real, int Order> struct SplineTaps {
    Index index[Order + 1]; // negative for the constant
    Real weight[Order + 1];

    // False if the point has the constant for its value.
    GA_INLINE bool place(f64 x, Index length, const Spline &spline) {
        x += f64(spline.padding);
        Real t;
        if (x >= Order / 2 && x < f64(length - 1 - Order / 2)) {
            const Index first = first_tap<Index>(x, Order, t);
            return set(first, t);
        }
        if (spline.mode == CONSTANT && !(x >= 0 && x <= f64(length - 1))) return false;
        x = folded(x, f64(length), spline.mode);
        if (x != x) return false;
        const i64 first = first_tap<i64>(x, Order, t);
        spline_weights<Order>(t, weight);
#pragma unroll
        for (int k = 0; k <= Order; k++)
            index[k] = Index(beyond_edge(first + k, length, int(spline.edge)));
        return true;
    }

    // Away from the edges, a float32 coordinate splits exactly without float64.
    GA_INLINE bool place(f32 x, Index length, const Spline &spline) {
        const f32 knot = floor(x);
        const Index padding = Index(spline.padding), end = length - 1 - Order / 2 - padding;
        if (!(x >= Order / 2 && x < 0x1p30f && Index(knot) < end))
            return place(f64(x), length, spline);
        const Index first = Index(knot) + padding - Order / 2;
        static_assert(Order == 0 || Order % 2 == 1);
        return set(first + (Order == 0 && x - knot >= 0.5f), Real(x - knot));
    }

    GA_INLINE bool set(Index first, Real t) {
        spline_weights<Order>(t, weight);
#pragma unroll
        for (int k = 0; k <= Order; k++) index[k] = first + k;
        return true;
    }
};

// Integers round half away from zero, and saturate. Work in float32 has only float32 outputs.
template <class Real> GA_INLINE void store_sample(void *out, i64 index, i64 type, Real value) {
    if constexpr (is_same<Real, f32>) {
        static_cast<f32 *>(out)[index] = value;
    } else {
        with_type(type, [&](auto zero) {
            using T = decltype(zero);
            if constexpr (!is_float<T>) {
                constexpr u64 largest = ~0ull >> (64 - 8 * sizeof(T) + is_signed<T>);
                const f64 least = is_signed<T> ? -f64(largest) - 1 : 0;
                value = fmax(value > 0 ? value + 0.5 : value - 0.5, value == value ? least : 0);
                zero = value >= f64(largest) ? T(largest) : T(value);
            }
            static_cast<T *>(out)[index] = is_float<T> ? T(value) : zero;
        });
    }
}

} // namespace ga
#endif
