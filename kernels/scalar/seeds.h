// A GPU's quick estimates of 1 / x and 1 / sqrt(x), for Newton's method to refine. They have 20
// bits or more, and take subnormal numbers as zeros.
#ifndef GA_SCALAR_SEEDS_H
#define GA_SCALAR_SEEDS_H
#include "scalar/types.h"

namespace ga {

#ifdef __CUDACC__
template <class T> GA_INLINE T inverse_seed(T x) {
    T seed;
    if constexpr (is_same<T, f32>) asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(seed) : "f"(x));
    else asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(seed) : "d"(x));
    return seed;
}

template <class T> GA_INLINE T inverse_root_seed(T x) {
    T seed;
    if constexpr (is_same<T, f32>) asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(seed) : "f"(x));
    else asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(seed) : "d"(x));
    return seed;
}
#endif

} // namespace ga
#endif
