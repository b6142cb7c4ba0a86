// The small parts of Stirling's formula. Ratios of large gamma functions are built from these,
// since differences of lgamma lose as many digits as lgamma has before the point.
#ifndef GA_SCALAR_STIRLING_H
#define GA_SCALAR_STIRLING_H
#include "scalar/polynomial.h"

namespace ga {

constexpr f64 log_root_two_pi = 0.918938533204672741780329736405617640;
// From here on, the asymptotic series of lgamma and digamma reach full precision.
constexpr f64 asymptotic_from = 10;

// lgamma(x) - ((x - 1/2) log(x) - x + log(2 pi) / 2), for x >= asymptotic_from.
GA_INLINE f64 stirling_error(f64 x) {
    const f64 r = 1 / x;
    return r * polynomial(r * r, 1. / 12, -1. / 360, 1. / 1260, -1. / 1680, 1. / 1188,
                          -691. / 360360, 1. / 156, -3617. / 122400);
}

// k log(k / mean) + mean - k, for positive arguments. Near the mean it is the series of atanh.
// `gap` is k - mean, which a caller may know to more digits than the mean.
GA_OUTLINE f64 deviance(f64 k, f64 mean, f64 gap) {
    const f64 v = gap / 2 / (k / 2 + mean / 2);
    if (!(fabs(v) < 0.4)) return k * log(k / mean) - gap;
    f64 tail = 0;
    for (int n = 41; n > 1; n -= 2) tail = (tail + 2.0 / n) * (v * v);
    return v * (gap + k * tail);
}
GA_INLINE f64 deviance(f64 k, f64 mean) { return deviance(k, mean, k - mean); }

// log(mean^k exp(-mean) / k!), for k >= 0 and mean > 0.
GA_OUTLINE f64 log_poisson_mass(f64 k, f64 mean) {
    if (k < asymptotic_from) return k * log(mean) - mean - lgamma(k + 1);
    return -deviance(k, mean) - (stirling_error(k) + log_root_two_pi + log(k) / 2);
}

} // namespace ga
#endif
