// A batch of signals, as the kernels of this folder address it, and arithmetic on their samples.
#ifndef GA_SIGNAL_SIGNALS_CUH
#define GA_SIGNAL_SIGNALS_CUH
#include "cuda/numbering.cuh"
#include "scalar/arithmetic.h"

namespace ga {

constexpr int WARP = 32;

// The strides, in elements, of an array whose middle axis is time.
struct SignalStrides {
    i64 outer, time, inner;

    GA_INLINE i64 offset(i64 o, i64 t, i64 i) const { return o * outer + t * time + i * inner; }
};

template <class T> GA_INLINE Complex<T> operator+(Complex<T> a, Complex<T> b) {
    return op_add(a, b);
}
template <class T> GA_INLINE Complex<T> operator-(Complex<T> a, Complex<T> b) {
    return op_subtract(a, b);
}
template <class T> GA_INLINE Complex<T> operator*(Complex<T> a, Complex<T> b) {
    return op_multiply(a, b);
}

} // namespace ga
#endif
