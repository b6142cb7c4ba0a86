// Some neighbouring lanes of a warp, which work on one small matrix.
#ifndef GA_LINALG_LANES_CUH
#define GA_LINALG_LANES_CUH
#include "cuda/prebuilt.cuh"
#include "linalg/shared_memory.cuh"
#include "scalar/complex.h"

namespace ga {

template <class V> GA_INLINE RealOf<V> real_of(V x) { return convert<RealOf<V>>(x); }

template <class V> GA_INLINE RealOf<V> imaginary_size(V x) {
    if constexpr (is_complex<V>) return fabs(x.im);
    else return 0;
}

template <class V> GA_INLINE V over(V x, RealOf<V> divisor) {
    if constexpr (is_complex<V>) return {x.re / divisor, x.im / divisor};
    else return x / divisor;
}

template <class V> GA_INLINE V times(V x, RealOf<V> factor) {
    if constexpr (is_complex<V>) return {x.re * factor, x.im * factor};
    else return x * factor;
}

// sum + a b
template <class V> GA_INLINE V plus_product(V sum, V a, V b) {
    if constexpr (is_complex<V>)
        return {fma(a.re, b.re, fma(-a.im, b.im, sum.re)),
                fma(a.re, b.im, fma(a.im, b.re, sum.im))};
    else return fma(a, b, sum);
}

template <class V> GA_INLINE RealOf<V> largest_part(V x) {
    return op_maximum(fabs(real_of(x)), imaginary_size(x));
}

template <class V> GA_INLINE RealOf<V> squared(V x) {
    return real_of(op_multiply(op_conjugate(x), x));
}

// Of size 1, even for a zero.
template <class V> GA_INLINE V direction_of(V x) {
    if constexpr (is_complex<V>) {
        const RealOf<V> size = op_absolute(x);
        return size >= smallest_normal<RealOf<V>> ? over(x, size) : convert<V>(1);
    } else {
        return x < 0 ? -1 : 1;
    }
}

// The `room` elements that belong to this thread's group of lanes.
template <class T> GA_INLINE T *shared_part(int lanes, int room) {
    return reinterpret_cast<T *>(shared_room) + threadIdx.x / lanes * room;
}

struct Lanes {
    int lanes, lane;
    u32 mask;

    // `lanes` is a power of two.
    GA_INLINE Lanes(int lanes)
        : lanes(lanes), lane(threadIdx.x % lanes),
          mask(WHOLE_WARP >> (GA_WARP - lanes) << (threadIdx.x % GA_WARP - lane)) {}

    // These give every lane the same bits.
    template <class V> GA_INLINE V from(int source, V x) const {
        if constexpr (is_complex<V>) return {from(source, x.re), from(source, x.im)};
        else return __shfl_sync(mask, x, source, lanes);
    }

    // A bit for each lane.
    GA_INLINE u32 vote(bool holds) const {
        return __ballot_sync(mask, holds) >> (threadIdx.x % GA_WARP - lane);
    }

    template <class V> GA_INLINE V largest(V x) const {
        for (int bit = 1; bit < lanes; bit *= 2) x = op_maximum(x, __shfl_xor_sync(mask, x, bit));
        return x;
    }

    template <class V> GA_INLINE V sum(V x) const {
        if constexpr (is_complex<V>) {
            return {sum(x.re), sum(x.im)};
        } else {
            for (int bit = 1; bit < lanes; bit *= 2) x += __shfl_xor_sync(mask, x, bit);
            return x;
        }
    }
};

} // namespace ga
#endif
