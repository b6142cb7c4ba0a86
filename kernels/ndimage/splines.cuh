// The taps of a B-spline along one axis, under SciPy's boundary modes.
#ifndef GA_NDIMAGE_SPLINES_CUH
#define GA_NDIMAGE_SPLINES_CUH
#include "ndimage/common.cuh"

namespace ga {

// In the order of MODES in gpuarr/ndimage/_arguments.py.
enum Mode { REFLECT, CONSTANT, NEAREST, MIRROR, WRAP, GRID_MIRROR, GRID_CONSTANT, GRID_WRAP };

using Fixed = i64;
constexpr int FRACTION_BITS = 42;

struct Spline {
    i64 order, mode;
    i64 edge;    // for taps beyond the ends, once a coordinate has been folded
    i64 padding; // that the coefficients have at each end, and coordinates do not count
    f64 constant;
    i64 input_type, output_type;
    i64 output_step; // between points: the channels, or 2 for a complex array's parts
};

// The coefficients of a large array are made a slab at a time, along one axis. A launch has one
// slab, and stores only the outputs that it owns. The slab's margins hold all their taps.
struct Slab {
    i64 axis;             // among those that are interpolated, or -1 for the whole array
    i64 start, length;    // of the rows that it holds, which may wrap round
    f64 own_from, own_to; // the folded coordinates of its outputs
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

// The first slab also owns the points that have the constant for their value.
GA_INLINE bool owns(const Slab &slab, f64 x, i64 length, const Spline &spline) {
    const f64 last = f64(length - 1);
    x += f64(spline.padding);
    if (!(x >= 0 && x <= last))
        x = spline.mode == CONSTANT ? 0 : fmin(fmax(folded(x, last + 1, spline.mode), 0.0), last);
    return x >= slab.own_from && x < slab.own_to;
}

// A negative index stands for the constant.
template <class Index> GA_INLINE Index within(const Slab &slab, Index index, Index length) {
    if (index < 0) return index;
    index -= Index(slab.start);
    return index + (index < 0 ? length : index >= Index(slab.length) ? -length : 0);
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

    // Has no branch, and is true if all the taps lie inside. Only then are they of use.
    GA_INLINE bool place_inside(f64 x, Index length, const Spline &spline) {
        Real t;
        if (Order > 1) x += f64(spline.padding);
        const bool is_inside = x >= Order / 2 && x < f64(length - 1 - Order / 2);
        const Index first = first_tap<Index>(is_inside ? x : 0, Order, t);
        set(first, t);
        return is_inside;
    }

    // A float32 coordinate splits exactly without float64.
    GA_INLINE bool place_inside(f32 x, Index length, const Spline &spline) {
        const f32 knot = floor(x);
        return place_near(Index(fmin(fmax(knot, -1.0f), 0x1p30f)), x - knot, 0, length, spline);
    }

    // The margin leaves it to float64 to say on which side of an edge a point lies.
    GA_INLINE bool place_inside(Fixed x, Index length, const Spline &spline) {
        const f32 fraction = f32(u32(x >> (FRACTION_BITS - 32))) * 0x1p-32f;
        return place_near(Index(x >> FRACTION_BITS), fraction, 1, length, spline);
    }

    GA_INLINE bool place_near(Index whole, f32 fraction, int margin, Index length,
                              const Spline &spline) {
        const Index padding = Order > 1 ? Index(spline.padding) : 0;
        const bool rounds_up = Order % 2 == 0 && fraction >= 0.5f;
        if (Order % 2 == 0) fraction += rounds_up ? -0.5f : 0.5f;
        set(whole + padding + rounds_up - Order / 2, Real(fraction));
        margin += Order / 2;
        return whole >= margin && whole < min(length - 1 - margin - padding, Index(1) << 30);
    }

    // False if the point has the constant for its value.
    GA_INLINE bool place(f64 x, Index length, const Spline &spline) {
        if (place_inside(x, length, spline)) return true;
        x += f64(spline.padding);
        if (spline.mode == CONSTANT && !(x >= 0 && x <= f64(length - 1))) return false;
        x = folded(x, f64(length), spline.mode);
        if (x != x) return false;
        Real t;
        const i64 first = first_tap<i64>(x, Order, t);
        spline_weights<Order>(t, weight);
#pragma unroll
        for (int k = 0; k <= Order; k++)
            index[k] = Index(beyond_edge(first + k, length, int(spline.edge)));
        return true;
    }

    GA_INLINE void set(Index first, Real t) {
        spline_weights<Order>(t, weight);
#pragma unroll
        for (int k = 0; k <= Order; k++) index[k] = first + k;
    }
};

// Rounds half away from zero, and saturates. NaN gives 0.
template <class T> GA_INLINE T rounded(f64 value) {
    constexpr u64 largest = ~0ull >> (64 - 8 * sizeof(T) + is_signed<T>);
    const f64 least = is_signed<T> && value == value ? -f64(largest) - 1 : 0;
    value = fmax(value > 0 ? value + 0.5 : value - 0.5, least);
    return value >= f64(largest) ? T(largest) : T(value);
}

// Work in float32 has only float32 inputs and outputs.
template <class Real, class Body> GA_INLINE void with_type_for(i64 type, Body body) {
    if constexpr (is_same<Real, f32>) body(f32());
    else with_type(type, body);
}

constexpr i64 BOOL_TYPE = 10;

template <class Real, int Count>
GA_INLINE void store_samples(void *out, i64 first, i64 step, const Spline &spline,
                             const Real (&values)[Count], int channel = 0) {
    const auto store = [&](auto zero) {
        using T = decltype(zero);
        T *target = static_cast<T *>(out) + first * spline.output_step + channel;
#pragma unroll
        for (int k = 0; k < Count; k++, target += step * spline.output_step) {
            if constexpr (is_float<T>) *target = T(values[k]);
            // SciPy cuts off the fraction, and keeps a byte.
            else if constexpr (is_bool<T>) *target = u8(i32(values[k])) != 0;
            else *target = rounded<T>(values[k]);
        }
    };
    if (is_same<Real, f64> && spline.output_type == BOOL_TYPE) store(false);
    else with_type_for<Real>(spline.output_type, store);
}

} // namespace ga
#endif
