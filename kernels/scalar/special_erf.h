// The error function, the normal distribution and their inverses.
#ifndef GA_SCALAR_SPECIAL_ERF_H
#define GA_SCALAR_SPECIAL_ERF_H
#include "scalar/polynomial.h"

namespace ga {

constexpr f64 root_two = 1.414213562373095048801688724209698079;

// CUDA's math library has these four, and C's does not.
#ifndef __CUDACC__
constexpr f64 root_pi = 1.772453850905516027298167483341145183;

inline f64 erfcx(f64 x) {
    if (x > 26)
        return polynomial(-0.5 / (x * x), 1, 1, 3, 15, 105, 945, 10395, 135135) / root_pi / x;
    if (x < -27) return infinity<f64>();
    const f64 square = x * x;
    return exp(square) * (erfc(x) * (1 + fma(x, x, -square)));
}

// The derivative makes up for the rounding of the argument, which the tail magnifies.
inline f64 normcdf(f64 x) {
    constexpr f64 root_half = root_two / 2, root_half_rest = -4.833646656726457e-17;
    const f64 t = -x * root_half;
    if (!(t > 1 && t < 28)) return erfc(t) / 2;
    const f64 lost = fma(-x, root_half, -t) - x * root_half_rest;
    return erfc(t) / 2 * (1 - lost * (2 * t + 1 / t));
}

// Newton's method, until a step is so small that the next would change nothing.
template <class Step> f64 refined_root(f64 x, Step step_at) {
    for (int round = 0; round < 10; round++) {
        const f64 step = step_at(x);
        x += step;
        if (!(fabs(step) > 1e-9 * fabs(x))) break;
    }
    return x;
}

// For |y| <= 1/2.
inline f64 central_erfinv(f64 y) {
    if (fabs(y) < 1e-9) return y * (root_pi / 2);
    return refined_root(y * (root_pi / 2) * (1 + pi<f64> / 12 * y * y),
                        [y](f64 x) { return (y - erf(x)) * exp(x * x) * (root_pi / 2); });
}

inline f64 erfcinv(f64 y) {
    if (y > 1.5) return -erfcinv(2 - y);
    if (y >= 0.5) return central_erfinv(1 - y);
    if (y == 0) return infinity<f64>();
    const f64 depth = -log(y);
    return refined_root(sqrt(depth - log(pi<f64> * depth) / 2), [depth](f64 x) {
        const f64 scaled = erfcx(x);
        return (log(scaled) + fma(-x, x, depth)) * scaled * (root_pi / 2);
    });
}

inline f64 erfinv(f64 y) {
    return fabs(y) <= 0.5 ? central_erfinv(y) : copysign(erfcinv(1 - fabs(y)), y);
}
#else
// Within 2 ulp. Both minimax fits together take fewer instructions than CUDA's choice of each
// coefficient. The second is of log2(erfc(x)), and falls without bound.
GA_INLINE f32 op_erf(f32 x) {
    const f32 near = polynomial(x * x, 0.12837915, -0.3761248, 0.11281618, -0.026758565,
                                0.0049806875, -0.0005925125);
    const f32 far = polynomial(fabs(x), -0.0031053782, -1.6146891, -0.9407859, -0.13012937,
                               0.022043375, -0.0017501396);
    f32 tail;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(tail) : "f"(far));
    return fabs(x) >= 0.9375f ? copysign(1 - tail, x) : fma(near, x, x);
}
#endif

template <class T> GA_INLINE T op_erf(T x) { return erf(x); }
template <class T> GA_INLINE T op_erfc(T x) { return erfc(x); }
template <class T> GA_INLINE T op_erfcx(T x) { return T(erfcx(x)); }
template <class T> GA_INLINE T op_erfinv(T y) { return T(erfinv(y)); }
template <class T> GA_INLINE T op_erfcinv(T y) { return T(erfcinv(y)); }
template <class T> GA_INLINE T op_ndtr(T x) { return T(normcdf(x)); }
template <class T> GA_INLINE T op_ndtri(T p) { return T(0 - T(root_two) * erfcinv(2 * p)); }

template <class T> GA_INLINE T op_log_ndtr(T x) {
    if (x < -1) return T(log(erfcx(x * T(-root_two / 2)) / 2) - x / 2 * x);
    return T(log1p(-normcdf(-x)));
}

// Dawson's integral over x, as a least-squares fit in u = x^2 on the whole line. No terms cancel.
GA_OUTLINE f64 dawson(f64 x) {
    if (fabs(x) > 1e8) return 0.5 / x;
    const f64 u = x * x;
    return x *
           polynomial(u, 1.0, 0.06340175696768911, 0.04378527056754618, 0.005481276142682893,
                      0.0008516347885490791, 9.295520285512957e-05, 9.012070890023121e-06,
                      7.429614021257661e-07, 5.364302969447208e-08, 3.4116532945061436e-09,
                      1.923964953831318e-10, 9.705582348145087e-12, 4.289481815092512e-13,
                      1.814444505067751e-14, 5.323880864798753e-16, 2.582120531547586e-17,
                      1.5461286573139098e-19, 2.3632086795046847e-20) /
           polynomial(u, 1.0, 0.730068423634355, 0.2638308863238051, 0.0628740969130007,
                      0.011105840295565439, 0.0015492799732231288, 0.00017758180238354446,
                      1.7177575014654823e-05, 1.4289933470379933e-06, 1.0364272072407779e-07,
                      6.620039364778884e-09, 3.7460613452339555e-10, 1.8962493990242807e-11,
                      8.391524861701316e-13, 3.573007572548986e-14, 1.0387412744941918e-15,
                      5.146416567847598e-17, 2.8559364466772205e-19, 4.7264173590093693e-20);
}

template <class T> GA_INLINE T op_dawsn(T x) { return T(dawson(x)); }

} // namespace ga
#endif
