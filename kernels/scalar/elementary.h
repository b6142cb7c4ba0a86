// Roots, powers, logarithms and trigonometry of real numbers. complex.h overloads them.
#ifndef GA_SCALAR_ELEMENTARY_H
#define GA_SCALAR_ELEMENTARY_H
#include "scalar/complex.h"
#include "scalar/exact.h"
#include "scalar/logaddexp.h"
#include "scalar/logarithm.h"
#include "scalar/trigonometry.h"

namespace ga {

#define GA_FROM_LIBM(name, function)                                                               \
    template <class T> GA_INLINE T op_##name(T x) { return function(x); }
GA_FROM_LIBM(sqrt, sqrt)
GA_FROM_LIBM(cbrt, cbrt)
GA_FROM_LIBM(exp, exp)
GA_FROM_LIBM(exp2, exp2)
GA_FROM_LIBM(expm1, expm1)
GA_FROM_LIBM(log, log)
GA_FROM_LIBM(log2, GA_EXACT(log2))
GA_FROM_LIBM(log10, GA_EXACT(log10))
GA_FROM_LIBM(log1p, log1p)
GA_FROM_LIBM(sin, sin)
GA_FROM_LIBM(cos, cos)
GA_FROM_LIBM(tan, tan)
GA_FROM_LIBM(sinh, sinh)
GA_FROM_LIBM(cosh, cosh)
GA_FROM_LIBM(tanh, tanh)
GA_FROM_LIBM(arcsin, asin)
GA_FROM_LIBM(arccos, acos)
GA_FROM_LIBM(arctan, atan)
GA_FROM_LIBM(arcsinh, asinh)
GA_FROM_LIBM(arccosh, acosh)
GA_FROM_LIBM(arctanh, atanh)
#undef GA_FROM_LIBM

template <class T> GA_INLINE T op_arctan2(T y, T x) { return atan2(y, x); }
template <class T> GA_INLINE T op_hypot(T a, T b) { return modulus(a, b); }

// The call has refused negative integer exponents before this runs.
template <class T> GA_INLINE T op_power(T base, T exponent) {
    if constexpr (is_float<T>) {
        return GA_EXACT(pow)(base, exponent);
    } else {
        Wrapping<T> product = 1, factor = Wrapping<T>(base);
        for (auto bits = Wrapping<T>(exponent); bits != 0; bits >>= 1, factor *= factor)
            if (bits & 1) product *= factor;
        return T(product);
    }
}

template <class T> GA_INLINE T op_float_power(T base, T exponent) {
    return op_power(base, exponent);
}

} // namespace ga
#endif
