// Sums and products with twice the digits of a float.
#ifndef GA_SCALAR_DOUBLED_H
#define GA_SCALAR_DOUBLED_H
#include "scalar/types.h"

namespace ga {

// A float, and what rounding took from it.
template <class T> struct DoubledOf {
    T high, low = 0;
};
using Doubled = DoubledOf<f64>;

GA_INLINE Doubled operator+(Doubled a, Doubled b) {
    const f64 sum = a.high + b.high, from_b = sum - a.high;
    return {sum, ((a.high - (sum - from_b)) + (b.high - from_b)) + (a.low + b.low)};
}

template <class T> GA_INLINE DoubledOf<T> operator*(DoubledOf<T> a, DoubledOf<T> b) {
    const T product = a.high * b.high;
    return {product, fma(a.low, b.high, fma(a.high, b.low, fma(a.high, b.high, -product)))};
}

template <class T> GA_INLINE DoubledOf<T> operator*(DoubledOf<T> a, T b) {
    const T product = a.high * b;
    return {product, fma(a.low, b, fma(a.high, b, -product))};
}

} // namespace ga
#endif
