// Sine and cosine of float32, within 1.4 epsilon. CUDA's own take a third more instructions, and
// inline their reduction of huge arguments at each call.
#ifndef GA_SCALAR_TRIGONOMETRY_H
#define GA_SCALAR_TRIGONOMETRY_H
#include "scalar/polynomial.h"

namespace ga {

template <int QuarterTurns> GA_OUTLINE f32 far_sine(f32 x) {
    return QuarterTurns ? cos(x) : sin(x);
}

GA_INLINE bool is_near_angle(f32 x) { return fabs(x) < 0x1p16f; }

// sin(x + QuarterTurns * pi / 2), for a near angle.
template <int QuarterTurns> GA_INLINE f32 near_sine(f32 x) {
    // Adding this rounds to a whole number, and leaves that in the lowest bits.
    constexpr f32 rounder = 0x1.8p23f + QuarterTurns;
    const f32 shifted = fma(x, 2 / pi<f32>, rounder), turns = shifted - rounder;
    f32 r = fma(turns, -1.5707962513f, x);
    r = fma(turns, -7.5497894159e-08f, r);
    r = fma(turns, -5.3903029535e-15f, r);
    const f32 square = r * r;
    // Adding +0 lets sin(-0) come out as -0.
    const f32 cube = fma(square, r, 0.0f);
    const f32 odd = fma(polynomial(square, -0.16666654, 0.008332106, -0.00019507842), cube, r);
    const f32 even = polynomial(square, 1, -0.5, 0.041666646, -0.0013887297, 2.4429874e-05);
    const u32 quadrant = bit_cast<u32>(shifted);
    const f32 size = quadrant & 1 ? even : odd;
    return quadrant & 2 ? -size : size;
}

// Several at once share their constants, and one branch.
template <int QuarterTurns, int Count>
GA_INLINE void sines(f32 (&results)[Count], const f32 (&angles)[Count]) {
    bool all_near = true;
    for (int j = 0; j < Count; j++) {
        results[j] = near_sine<QuarterTurns>(angles[j]);
        all_near &= is_near_angle(angles[j]);
    }
    if (all_near) return;
    for (int j = 0; j < Count; j++)
        if (!is_near_angle(angles[j])) results[j] = far_sine<QuarterTurns>(angles[j]);
}

template <int QuarterTurns> GA_INLINE f32 sine(f32 x) {
    f32 result[1];
    sines<QuarterTurns>(result, {x});
    return result[0];
}

GA_INLINE f32 op_sin(f32 x) { return sine<0>(x); }
GA_INLINE f32 op_cos(f32 x) { return sine<1>(x); }

} // namespace ga
#endif
