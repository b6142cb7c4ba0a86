// Runs a float32 op whose common operands take a few instructions and no branch.
// Such an op has a struct, Fast_<name>, with
//   call(operands...)           the result for those operands, and anything for others
//   suits(result, operands...)  whether that result is right
//   otherwise(operands...)      the result where it is not
#ifndef GA_SCALAR_FAST_PATH_H
#define GA_SCALAR_FAST_PATH_H
#include "scalar/seeds.h"

namespace ga {

// Several elements at once share their constants, and one branch.
template <class Fast, int Count, class... Arrays>
GA_INLINE void apply_fast(f32 (&results)[Count], const Arrays &...operands) {
    bool all_suit = true;
    for (int j = 0; j < Count; j++) {
        results[j] = Fast::call(operands[j]...);
        all_suit &= Fast::suits(results[j], operands[j]...);
    }
    if (all_suit) return;
    for (int j = 0; j < Count; j++)
        if (!Fast::suits(results[j], operands[j]...)) results[j] = Fast::otherwise(operands[j]...);
}

template <class Fast> GA_INLINE f32 apply_fast(f32 x) {
    const f32 result = Fast::call(x);
    return Fast::suits(result, x) ? result : Fast::otherwise(x);
}

// These two are rounded correctly, by Markstein's corrections, as long as no step leaves the normal
// range. A step that overflows, or meets a flushed operand, makes the result a NaN or a zero.
#ifdef __CUDACC__
struct Fast_divide {
    static GA_INLINE f32 call(f32 a, f32 b) {
        const f32 seed = inverse_seed(b), inverse = fma(seed, fma(-b, seed, 1.0f), seed);
        const f32 quotient = a * inverse;
        return fma(inverse, fma(-b, quotient, a), quotient);
    }
    static GA_INLINE bool suits(f32 quotient, f32 a, f32) {
        return fabs(quotient) > 0x1p-100f & fabs(a) > 0x1p-100f;
    }
    static GA_OUTLINE f32 otherwise(f32 a, f32 b) { return a / b; }
};

struct Fast_sqrt {
    static GA_INLINE f32 call(f32 x) {
        const f32 inverse = inverse_root_seed(x);
        f32 root;
        asm("mul.ftz.f32 %0, %1, %2;" : "=f"(root) : "f"(x), "f"(inverse));
        return fma(fma(-root, root, x), 0.5f * inverse, root);
    }
    static GA_INLINE bool suits(f32 root, f32) { return root > 0x1p-50f; }
    static GA_OUTLINE f32 otherwise(f32 x) { return sqrt(x); }
};
#endif

} // namespace ga
#endif
