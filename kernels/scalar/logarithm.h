// The natural logarithm of float32 on a GPU, within 1.5 ulp. CUDA's own spends a third of its
// instructions on rare arguments.
#ifndef GA_SCALAR_LOGARITHM_H
#define GA_SCALAR_LOGARITHM_H
#include "scalar/fast_path.h"
#include "scalar/polynomial.h"

namespace ga {

#ifdef __CUDACC__
struct Fast_log {
    // 2^23 times the exponent that leaves a fraction between 2/3 and 4/3.
    static GA_INLINE i32 exponent_bits(f32 x) {
        return i32(bit_cast<u32>(x) - bit_cast<u32>(2.0f / 3) & 0xff800000);
    }
    static GA_INLINE f32 call(f32 x) {
        const f32 f = bit_cast<f32>(bit_cast<u32>(x) - u32(exponent_bits(x))) - 1;
        const f32 higher = polynomial(f, -0.4999995, 0.3333322, -0.25007004, 0.20010448,
                                      -0.16429499, 0.13996914, -0.1532256, 0.14061108);
        return fma(f32(exponent_bits(x)), ln2<f32> * 0x1p-23f, fma(higher * f, f, f));
    }
    // The bits of anything but a positive normal number give an exponent outside this range.
    static GA_INLINE bool suits(f32, f32 x) { return fabs(f32(exponent_bits(x))) < 126 * 0x1p23f; }
    // The error of the hardware's logarithm is small beside so large a result.
    static GA_INLINE f32 otherwise(f32 x) {
        constexpr f32 log_of_scale = f32(120 * ln2<f64>);
        f32 scaled_log;
        asm("lg2.approx.ftz.f32 %0, %1;"
            : "=f"(scaled_log)
            : "f"(x * (x < 1 ? 0x1p120f : 0x1p-120f)));
        return fma(scaled_log, ln2<f32>, x < 1 ? -log_of_scale : log_of_scale);
    }
};

GA_INLINE f32 op_log(f32 x) { return apply_fast<Fast_log>(x); }
#endif

} // namespace ga
#endif
