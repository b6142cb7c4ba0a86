// Ops on the parts of a float: its sign, its exponent, its whole part and its neighbours.
#ifndef GA_SCALAR_FLOATING_H
#define GA_SCALAR_FLOATING_H
#include "scalar/compare.h"

namespace ga {

#define GA_ROUNDING(name)                                                                          \
    template <class T> GA_INLINE T op_##name(T x) {                                                \
        if constexpr (is_complex<T>) return {name(x.re), name(x.im)};                              \
        else if constexpr (is_float<T>) return name(x);                                            \
        else return x;                                                                             \
    }
GA_ROUNDING(floor)
GA_ROUNDING(ceil)
GA_ROUNDING(trunc)
GA_ROUNDING(rint)
#undef GA_ROUNDING

template <class T> GA_INLINE T op_fabs(T x) { return fabs(x); }

// These two take f16 as it is, since widening it on the GPU drops the sign of a NaN.
template <class T> GA_INLINE bool op_signbit(T x) {
    return bit_cast<If<sizeof(T) == 2, i16, If<sizeof(T) == 4, i32, i64>>>(x) < 0;
}
template <class T> GA_INLINE T op_copysign(T x, T sign) {
    if constexpr (is_same<T, f16>) return {u16((x.bits & 0x7fff) | (sign.bits & 0x8000))};
    else return copysign(x, sign);
}

template <class T> GA_INLINE T op_deg2rad(T x) { return x * (pi<T> / 180); }
template <class T> GA_INLINE T op_rad2deg(T x) { return x * (180 / pi<T>); }
template <class T> GA_INLINE T op_radians(T x) { return op_deg2rad(x); }
template <class T> GA_INLINE T op_degrees(T x) { return op_rad2deg(x); }

template <class T> GA_INLINE T op_heaviside(T x, T at_zero) {
    return x != x ? x : x == 0 ? at_zero : T(x > 0);
}

template <class T> GA_INLINE T op_fractional_part(T x) {
    return copysign(op_isinf(x) ? T(0) : x - trunc(x), x);
}

template <class T> GA_INLINE T op_mantissa(T x) {
    int exponent;
    return frexp(x, &exponent);
}

template <class T> GA_INLINE i32 op_exponent(T x) {
    int exponent = 0;
    if (op_isfinite(x)) frexp(x, &exponent);
    return exponent;
}

template <class T> GA_INLINE T op_ldexp(T x, i64 exponent) {
    constexpr i64 beyond_any_float = 4096;
    return ldexp(x, int(op_maximum(op_minimum(exponent, beyond_any_float), -beyond_any_float)));
}

// For ldexp.reduce, since a reduction's elements have the type of its result.
template <class T> GA_INLINE T op_ldexp_by_float(T x, T exponent) {
    return op_ldexp(x, i64(fmax(fmin(exponent, T(0x1p30)), T(-0x1p30))));
}

template <class T> GA_INLINE T op_nextafter(T from, T to) {
    if constexpr (is_same<T, f16>) {
        const f32 a = widen(from), b = widen(to);
        const u16 neighbour = from.bits + ((a < b) == (a > 0) ? 1 : -1);
        const u16 moved = a == 0 ? op_copysign(f16{1}, to).bits : neighbour;
        return {(a != a) | (b != b) ? u16(0x7e00) : a == b ? to.bits : moved};
    } else {
        return nextafter(from, to);
    }
}

// NumPy measures away from zero, except for float16, which it measures upward.
template <class T> GA_INLINE T op_spacing(T x) {
    if constexpr (is_same<T, f16>) {
        if (!op_isfinite(widen(x))) return {0x7e00};
        return convert<f16>(widen(op_nextafter(x, f16{0x7c00})) - widen(x));
    } else {
        return nextafter(x, x < 0 ? -infinity<T>() : infinity<T>()) - x;
    }
}

} // namespace ga
#endif
