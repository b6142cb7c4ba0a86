// Ops on the bits and the factors of integers.
#ifndef GA_SCALAR_INTEGER_H
#define GA_SCALAR_INTEGER_H
#include "scalar/types.h"

namespace ga {

template <class T> GA_INLINE T op_bitwise_and(T a, T b) { return T(a & b); }
template <class T> GA_INLINE T op_bitwise_or(T a, T b) { return T(a | b); }
template <class T> GA_INLINE T op_bitwise_xor(T a, T b) { return T(a ^ b); }

template <class T> GA_INLINE T op_invert(T x) {
    if constexpr (is_bool<T>) return !x;
    else return T(~x);
}

template <class T> GA_INLINE bool shifts_all_out(T count) {
    return Wrapping<T>(count) >= 8 * sizeof(T);
}

template <class T> GA_INLINE T op_left_shift(T x, T count) {
    return shifts_all_out(count) ? T(0) : T(Wrapping<T>(x) << count);
}

template <class T> GA_INLINE T op_right_shift(T x, T count) {
    if constexpr (is_signed<T>) return T(x >> (shifts_all_out(count) ? 8 * sizeof(T) - 1 : count));
    else return shifts_all_out(count) ? T(0) : T(x >> count);
}

template <class T> GA_INLINE Wrapping<T> magnitude(T x) {
    if constexpr (is_signed<T>) return x < 0 ? 0 - Wrapping<T>(x) : Wrapping<T>(x);
    else return x;
}

template <class T> GA_INLINE u8 op_bitwise_count(T x) {
#ifdef __CUDACC__
    return u8(__popcll(magnitude(x)));
#else
    return u8(__builtin_popcountll(magnitude(x)));
#endif
}

template <class U> GA_INLINE U euclid(U a, U b) {
    while (b != 0) {
        const U rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

template <class T> GA_INLINE T op_gcd(T a, T b) { return T(euclid(magnitude(a), magnitude(b))); }

template <class T> GA_INLINE T op_lcm(T a, T b) {
    const Wrapping<T> common = euclid(magnitude(a), magnitude(b));
    return common == 0 ? T(0) : T(magnitude(a) / common * magnitude(b));
}

} // namespace ga
#endif
