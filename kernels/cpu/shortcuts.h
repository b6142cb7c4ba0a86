// Quicker ways to the scalar functions' answers on a CPU.
#ifndef GA_CPU_SHORTCUTS_H
#define GA_CPU_SHORTCUTS_H
#include <type_traits>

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

// Smith's method with no branch, so that it vectorises.
template <class T> struct Rounded<Row_divide, Complex<T>> {
    static GA_INLINE Complex<T> call(Complex<T> a, Complex<T> b) {
        const bool is_flat = fabs(b.re) >= fabs(b.im), by_zero = (b.re == 0) & (b.im == 0);
        const T larger = is_flat ? b.re : b.im, smaller = is_flat ? b.im : b.re;
        const T x = is_flat ? a.re : a.im, y = is_flat ? a.im : a.re;
        const T ratio = smaller / larger, scale = 1 / (by_zero ? 0 : larger + smaller * ratio);
        const T re = x + y * ratio, im = is_flat ? y - x * ratio : x * ratio - y;
        return {(by_zero ? a.re : re) * scale, (by_zero ? a.im : im) * scale};
    }
};

// The first choice is one instruction, which gives `a` unless the two are ordered and differ.
template <class Row, class T> struct FloatExtreme {
    static GA_INLINE T call(T a, T b) {
        constexpr bool LARGEST = Row::op == GA_OP_maximum || Row::op == GA_OP_fmax,
                       SKIPS_NAN = Row::op == GA_OP_fmax || Row::op == GA_OP_fmin;
        const T extreme = (LARGEST ? b > a : b < a) ? b : a;
        return op_isnan(SKIPS_NAN ? a : b) ? b : extreme;
    }
};

template <class Row, class T>
struct LoopFor<Row, T, std::enable_if_t<is_extreme(Row::op) && is_float<T>>> {
    static ga_loop loop() { return Loop<FloatExtreme<Row, T>, T, T, T>::widest(); }
};

// 2^n, for an n at which that is normal.
GA_INLINE f64 power_of_two(i32 n) { return bit_cast<f64>(u64(u32(n + 1023)) << 52); }

// Only the last product rounds. One that is to be subnormal comes from a factor 2^53 above that
// range.
template <class T> struct Rounded<Row_ldexp, T> {
    static GA_INLINE T call(T x, i64 exponent) {
        constexpr i32 UP = 1023, DOWN = -1022 + 53, FARTHEST = sizeof(T) == 8 ? 2200 : 400;
        i32 n = i32(exponent > FARTHEST ? FARTHEST : exponent < -FARTHEST ? -FARTHEST : exponent);
        f64 scaled = widen(x);
#pragma GCC unroll 2
        for (int i = 0; i < 2 * (sizeof(T) == 8); i++) {
            const i32 step = n > UP ? UP : n < -1022 ? DOWN : 0;
            scaled *= power_of_two(step);
            n -= step;
        }
        return convert<T>(scaled * power_of_two(n));
    }
};

// Powers of integers, a bit of the exponents at a time, so that a vector of them goes in step.
template <class T> struct Powers {
    static constexpr int BATCH = 256;
    using Bits = std::make_unsigned_t<T>;

    static GA_INLINE void run(void *result, const void *const *operands, int count) {
        for (int first = 0; first < count; first += BATCH) {
            const int batch = count - first < BATCH ? count - first : BATCH;
            const Bits *exponents = static_cast<const Bits *>(operands[1]) + first;
            Bits factors[BATCH], products[BATCH], used = 0;
            memcpy(factors, static_cast<const T *>(operands[0]) + first, batch * sizeof(T));
            for (int i = 0; i < batch; i++) {
                used |= exponents[i];
                products[i] = exponents[i] & 1 ? factors[i] : Bits(1);
            }
            for (Bits bit = 2; bit != 0 && bit <= used; bit *= 2) {
                for (int i = 0; i < batch; i++) {
                    factors[i] = op_multiply(factors[i], factors[i]);
                    const Bits larger = op_multiply(products[i], factors[i]);
                    products[i] = exponents[i] & bit ? larger : products[i];
                }
            }
            memcpy(static_cast<T *>(result) + first, products, batch * sizeof(T));
        }
    }
};

// A pass for each function lets the processor overlap its calls for several elements.
template <bool Binary, class T> struct LogsOfSums {
    static constexpr int BATCH = 256;

    static GA_INLINE void run(void *result, const void *const *operands, int count) {
        for (int first = 0; first < count; first += BATCH) {
            const int batch = count - first < BATCH ? count - first : BATCH;
            const T *a = static_cast<const T *>(operands[0]) + first,
                    *b = static_cast<const T *>(operands[1]) + first;
            T rises[BATCH], *sums = static_cast<T *>(result) + first;
            for (int i = 0; i < batch; i++) rises[i] = exponential<Binary>(-fabs(a[i] - b[i]));
            for (int i = 0; i < batch; i++) rises[i] = log_of_one_plus<Binary>(rises[i]);
            for (int i = 0; i < batch; i++) sums[i] = log_of_sum<Binary>(a[i], b[i], rises[i]);
        }
    }
};

template <class T> struct LoopFor<Row_logaddexp, T, std::enable_if_t<is_float<T>>> {
    static ga_loop loop() { return Targets<LogsOfSums<false, T>>::fastest_fma(); }
};
template <class T> struct LoopFor<Row_logaddexp2, T, std::enable_if_t<is_float<T>>> {
    static ga_loop loop() { return Targets<LogsOfSums<true, T>>::fastest_fma(); }
};
template <class T>
struct LoopFor<Row_power, T, std::enable_if_t<std::is_integral_v<T> && !is_bool<T>>> {
    static ga_loop loop() { return Targets<Powers<T>>::fastest(); }
};

// Each step of a binary search waits for the one before. So many searches of one vector go in step,
// and their loads overlap.
template <bool Right, class T> struct Searches {
    static constexpr int BATCH = 64, FEWEST = 8;
    static constexpr i64 SIZE = sizeof(T);

    static GA_INLINE void in_step(i64 *found, i64 sorted, i64 length, const Stored<T> *values,
                                  int count) {
        i64 lasts[BATCH];
        for (int i = 0; i < count; i++) lasts[i] = sorted + length * SIZE;
        for (u64 choices = length + 1; choices > 1; choices -= choices / 2) {
            const i64 back = i64(choices / 2) * SIZE;
#pragma GCC unroll 4
            for (int i = 0; i < count; i++)
                lasts[i] -= back & -i64(goes_before<Right>(convert<T>(values[i]),
                                                           fetch<T>(lasts[i], -back)));
        }
        for (int i = 0; i < count; i++) found[i] = i64(u64(lasts[i] - sorted) / SIZE);
    }

    static GA_INLINE void run(void *result, const void *const *operands, int count) {
        const auto *sorted = static_cast<const i64 *>(operands[0]),
                   *firsts = static_cast<const i64 *>(operands[1]),
                   *lengths = static_cast<const i64 *>(operands[2]);
        const auto *values = static_cast<const Stored<T> *>(operands[3]);
        i64 *found = static_cast<i64 *>(result);
        for (int i = 0, batch; i < count; i += batch) {
            batch = count - i < BATCH ? count - i : BATCH;
            if (batch >= FEWEST && is_progression(sorted + i, batch, 0) &&
                is_progression(lengths + i, batch, 0) && firsts[i] == 0 &&
                is_progression(firsts + i, batch, 0)) {
                in_step(found + i, sorted[i], lengths[i], values + i, batch);
            } else {
                batch = 1;
                found[i] =
                    insertion_point<Right>(sorted[i], firsts[i], lengths[i], convert<T>(values[i]));
            }
        }
    }
};

template <bool Right> ga_loop search_loop(ga_dtype dtype) {
    return with_type(dtype, [](auto tag) -> ga_loop {
        return Targets<Searches<Right, typename decltype(tag)::type>>::fastest();
    });
}

} // namespace
} // namespace ga
#endif
