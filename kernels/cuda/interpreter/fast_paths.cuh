// The float32 ops that branch to a slow path for rare operands. The machine tests all of a thread's
// elements at once, and then runs the fast path with no branch. Its bits are the op's own.
#pragma once
#include "cuda/interpreter/general.cuh"

namespace ga {

template <class Row> struct FastPath {
    static constexpr bool EXISTS = false;
};

// Both are rounded correctly, by Markstein's corrections, as long as no step leaves the normal
// range.
template <> struct FastPath<Row_divide> {
    static constexpr bool EXISTS = true;

    static GA_INLINE bool suits(f32 a, f32 b) {
        return fabs(a) > 0x1p-60f & fabs(a) < 0x1p60f & fabs(b) > 0x1p-60f & fabs(b) < 0x1p60f;
    }
    static GA_INLINE f32 call(f32 a, f32 b) {
        f32 inverse;
        asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
        inverse = fma(inverse, fma(-b, inverse, 1.0f), inverse);
        const f32 quotient = a * inverse;
        return fma(inverse, fma(-b, quotient, a), quotient);
    }
};

template <> struct FastPath<Row_sqrt> {
    static constexpr bool EXISTS = true;

    static GA_INLINE bool suits(f32 x, f32) { return x > 0x1p-100f & x < 0x1p127f; }
    static GA_INLINE f32 call(f32 x) {
        f32 inverse;
        asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
        const f32 root = x * inverse;
        return fma(fma(-root, root, x), 0.5f * inverse, root);
    }
};

template <int QuarterTurns> struct NearSine {
    static constexpr bool EXISTS = true;

    static GA_INLINE bool suits(f32 x, f32) { return is_near_angle(x); }
    static GA_INLINE f32 call(f32 x) { return near_sine<QuarterTurns>(x); }
};

template <> struct FastPath<Row_sin> : NearSine<0> {};
template <> struct FastPath<Row_cos> : NearSine<1> {};

} // namespace ga
