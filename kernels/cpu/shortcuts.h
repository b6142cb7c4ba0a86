// Quicker ways to the scalar functions' answers on a CPU.
#ifndef GA_CPU_SHORTCUTS_H
#define GA_CPU_SHORTCUTS_H
#include "cpu/rows.h"

namespace ga {
namespace {

template <class T> constexpr bool is_integer = !is_float<T> && !is_same<T, f16>;

// Floats divide several times as fast, and in vectors. While the integers are exact as floats, a
// quotient that is not whole lies too far from a whole number to be rounded onto it.
template <class T> GA_INLINE T floored_quotient(T a, T b) {
    using Real = If<sizeof(T) <= 2, f32, f64>;
    using Whole = If<sizeof(T) == 8, i64, If<sizeof(T) == 4, T, i32>>;
    if constexpr (sizeof(T) == 8) {
        constexpr u64 lift = is_signed<T> ? 1ull << 52 : 0;
        if (((u64(a) + lift) | (u64(b) + lift)) >> 53 != 0) return op_floor_divide(a, b);
    }
    // The lowest integer over -1 would not fit.
    const bool negates = is_signed<T> && b == T(-1);
    const T divisor = (b == 0) | negates ? T(1) : b;
    const T quotient = T(Whole(floor(Real(Whole(a)) / Real(Whole(divisor)))));
    return b == 0 ? T(0) : negates ? op_negative(quotient) : quotient;
}

template <class T> struct Rounded<Row_floor_divide, T> {
    static GA_INLINE T call(T a, T b) {
        if constexpr (is_integer<T>) return floored_quotient(a, b);
        else return convert<T>(op_floor_divide(widen(a), widen(b)));
    }
};

template <class T> struct Rounded<Row_remainder, T> {
    static GA_INLINE T call(T a, T b) {
        if constexpr (is_integer<T>)
            return b == 0 ? T(0) : op_subtract(a, op_multiply(floored_quotient(a, b), b));
        else return convert<T>(op_remainder(widen(a), widen(b)));
    }
};

} // namespace
} // namespace ga
#endif
