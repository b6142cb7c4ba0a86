// Where an index beyond the ends of an axis reads. T is the narrowest type that holds the axis, and
// only that much of the index is used.
#ifndef GA_SCALAR_INDEX_MAPS_H
#define GA_SCALAR_INDEX_MAPS_H
#include "scalar/types.h"

namespace ga {

template <class T> GA_INLINE T unsigned_minimum(Wrapping<T> a, Wrapping<T> b) {
    return T(a < b ? a : b);
}

// For an index from -length up to twice the length.
template <class T> GA_INLINE T op_wrap_index(i64 index, T length) {
    const Wrapping<T> at = Wrapping<T>(index);
    return unsigned_minimum<T>(unsigned_minimum<T>(at, at + length), at - length);
}

// For any index. One that is not from -length up to the length gives 0, and sets the bool at
// `flag`.
GA_INLINE i64 op_checked_index(i64 flag, i64 index, i64 length) {
    const u64 from_front = u64(index) + (index < 0 ? length : 0);
    if (from_front < u64(length)) return i64(from_front);
#ifdef __CUDACC__
    *reinterpret_cast<bool *>(flag) = true;
#else
    __atomic_store_n(reinterpret_cast<bool *>(flag), true, __ATOMIC_RELAXED);
#endif
    return 0;
}

// For one reflection at either end. `twice_last` is twice the last index, and one more than that if
// the elements at the ends are repeated.
template <class T> GA_INLINE T op_mirror_index(i64 index, T twice_last) {
    const Wrapping<T> at = Wrapping<T>(index);
    const Wrapping<T> ahead = unsigned_minimum<T>(at, 0 - at - (twice_last & 1));
    return unsigned_minimum<T>(ahead, twice_last - ahead);
}

// index % period, both below 2^31, with no division (Lemire, Kaser and Kurz, 2019). `reciprocal` is
// 2^64 / period, rounded up.
template <class T> GA_INLINE T op_modulo_index(i64 index, T period, u64 reciprocal) {
    const u64 fraction = reciprocal * u32(index);
    return T(((fraction >> 32) * u32(period) + (u64(u32(fraction)) * u32(period) >> 32)) >> 32);
}

} // namespace ga
#endif
