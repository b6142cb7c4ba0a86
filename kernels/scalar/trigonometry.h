// Sine and cosine of float32, within 1.4 epsilon. CUDA's own take a third more instructions, and
// inline their reduction of huge arguments at each call.
#ifndef GA_SCALAR_TRIGONOMETRY_H
#define GA_SCALAR_TRIGONOMETRY_H
#include "scalar/fast_path.h"
#include "scalar/polynomial.h"

namespace ga {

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

template <int QuarterTurns> struct FastSine {
    static GA_INLINE f32 call(f32 x) { return near_sine<QuarterTurns>(x); }
    static GA_INLINE bool suits(f32, f32 x) { return fabs(x) < 0x1p16f; }
    static GA_OUTLINE f32 otherwise(f32 x) { return QuarterTurns ? cos(x) : sin(x); }
};
using Fast_sin = FastSine<0>;
using Fast_cos = FastSine<1>;

GA_INLINE f32 op_sin(f32 x) { return apply_fast<Fast_sin>(x); }
GA_INLINE f32 op_cos(f32 x) { return apply_fast<Fast_cos>(x); }

} // namespace ga
#endif
