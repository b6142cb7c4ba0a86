// What the kernels for Gaussian elimination share.
#ifndef GA_LINALG_ELIMINATION_CUH
#define GA_LINALG_ELIMINATION_CUH
#include "linalg/lanes.cuh"

namespace ga {

template <int LANES, class V> GA_INLINE V from_lane(V value, int lane) {
    if constexpr (is_complex<V>)
        return {from_lane<LANES>(value.re, lane), from_lane<LANES>(value.im, lane)};
    else return __shfl_sync(WHOLE_WARP, value, lane, LANES);
}

// Orders values by LAPACK's size, with 1 for a zero. A NaN comes first, so it reaches every result.
template <class V> GA_INLINE Wrapping<RealOf<V>> rank_of(V value) {
    if constexpr (is_complex<V>) return rank_of(fabs(value.re) + fabs(value.im));
    else return (bit_cast<Wrapping<V>>(value) << 1 >> 1) + 1;
}

template <int LANES, class Rank> GA_INLINE Rank largest_rank(Rank rank) {
#pragma unroll
    for (int bit = 1; bit < LANES; bit *= 2)
        rank = max(rank, __shfl_xor_sync(WHOLE_WARP, rank, bit));
    return rank;
}

template <class T> GA_INLINE T less_product(T value, T a, T b) {
    return op_subtract(value, op_multiply(a, b));
}

// The pivots' product, as a direction and a logarithm.
template <class T> struct Determinant {
    using Wide = If<is_complex<T>, c128, f64>;
    Wide direction = convert<Wide>(1.0);
    f64 logarithm = 0;

    // Each exchange of rows flips the sign.
    GA_INLINE void include(T pivot, int exchanges) {
        const Wide wide = convert<Wide>(exchanges % 2 ? op_negative(pivot) : pivot);
        logarithm += log(op_absolute(wide));
        direction = op_multiply(direction, op_sign(wide));
    }

    template <int LANES> GA_INLINE void merge() {
        for (int bit = 1; bit < LANES; bit *= 2) {
            const int other = threadIdx.x % LANES ^ bit;
            logarithm += from_lane<LANES>(logarithm, other);
            direction = op_multiply(direction, from_lane<LANES>(direction, other));
        }
    }

    GA_INLINE void store(T &sign, f64 &size, bool is_singular, bool has_nan) const {
        const T found = is_singular ? T{} : convert<T>(direction);
        const T unknown = convert<T>(is_complex<T> ? not_a_number<f64>() : 1.0);
        sign = has_nan || op_isnan(found) ? unknown : found;
        size = has_nan ? not_a_number<f64>() : is_singular ? -infinity<f64>() : logarithm;
    }
};

} // namespace ga
#endif
