// What a sliding window computes, on either device. Valid as C and as C++.
//
// Along each axis, tap k of output i reads the input at start + i * step + k. An output combines
// its taps in an order that depends on shapes and dtypes alone: C order, for weights in steps
// of 1.
#ifndef GA_WINDOW_RULES_H
#define GA_WINDOW_RULES_H

#ifdef __CUDACC__
#define GA_WINDOW_FUNCTION __device__ __forceinline__
#else
#define GA_WINDOW_FUNCTION static inline
#endif

// After neighbouring axes with one tap have merged.
enum { GA_WINDOW_DIMS = 16 };

// A weight multiplies its tap in a sum, and is added to it in a minimum or a maximum.
typedef enum { GA_WINDOW_SUM, GA_WINDOW_MIN, GA_WINDOW_MAX } ga_window_reducer;

// What lies beyond the ends of "abcd".
typedef enum {
    GA_EDGE_CONSTANT, // kk|abcd|kk
    GA_EDGE_NEAREST,  // aa|abcd|dd
    GA_EDGE_REFLECT,  // ba|abcd|dc
    GA_EDGE_MIRROR,   // cb|abcd|cb
    GA_EDGE_WRAP,     // cd|abcd|ab
    GA_EDGE_OMIT,     // nothing: such taps do not count, even with an infinite weight
} ga_edge;

typedef enum {
    GA_ORDER_QUICK, // a device may fuse each product into the sum
    GA_ORDER_EXACT, // each product of float64 rounds
    // As EXACT, in the order of SciPy's filters along one axis. If the weights are symmetric or
    // antisymmetric, the centre comes first, and then the sums or differences of the pairs of taps,
    // from the outermost. Otherwise the last tap comes first.
    GA_ORDER_FOLDED,
} ga_tap_order;

// Strides count bytes.
typedef struct {
    long long input_length, output_length, taps, start, step;
    long long input_stride, output_stride, weight_stride;
} ga_window_axis;

typedef struct {
    int reducer, edge, order;
    // A sum leaves out the taps whose weights are no larger than this, unless it is negative.
    // A minimum always leaves out those whose weights are +inf, and a maximum those with -inf.
    double negligible;
    double divisor; // of each result
    // Unless the span is 0, a tap plus its weight wraps into [wrap_low, wrap_low + wrap_span).
    double wrap_low, wrap_span;
    unsigned long long constant[2]; // in the dtype that the window works in
} ga_window_rules;

// The index that stands for `index` on an axis of that length, or -1 if no element does.
GA_WINDOW_FUNCTION long long ga_beyond_edge(long long index, long long length, int edge) {
    if (index >= 0 && index < length) return index;
    if (edge == GA_EDGE_CONSTANT || edge == GA_EDGE_OMIT) return -1;
    if (edge == GA_EDGE_NEAREST || length == 1) return index < 0 ? 0 : length - 1;
    const int repeats_end = edge == GA_EDGE_REFLECT;
    const long long period = edge == GA_EDGE_WRAP ? length : 2 * (length - 1 + repeats_end);
    if (index < -period || index >= 2 * period) index %= period;
    index += index < 0 ? period : index >= period ? -period : 0;
    return index < length ? index : period - repeats_end - index;
}

#endif
