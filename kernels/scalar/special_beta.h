// The regularised incomplete beta function, and Student's t distribution, in double precision.
#ifndef GA_SCALAR_SPECIAL_BETA_H
#define GA_SCALAR_SPECIAL_BETA_H
#include "scalar/special_erf.h"
#include "scalar/special_gamma.h"

namespace ga {

// Throughout, y is 1 - x. Callers give both, since only the smaller one has all its digits.

// a - (a + b) x, which is 0 at the mean.
GA_INLINE f64 below_beta_mean(f64 a, f64 b, f64 x, f64 y) {
    return x < y ? fma(-a, x, fma(-b, x, a)) : fma(b, y, fma(a, y, -b));
}

// The logarithm of x^a y^b at the mean, over its value here.
GA_INLINE f64 beta_deviance(f64 a, f64 b, f64 x, f64 y) {
    const f64 gap = below_beta_mean(a, b, x, y);
    return deviance(a, (a + b) * x, gap) + deviance(b, (a + b) * y, -gap);
}

// x^a y^b / beta(a, b)
GA_OUTLINE f64 beta_weight(f64 a, f64 b, f64 x, f64 y) {
    const f64 sum = a + b;
    if (fmin(a, b) >= asymptotic_from)
        return sqrt(a / sum * b / (2 * pi<f64>)) *
               exp(stirling_error(sum) - stirling_error(a) - stirling_error(b) -
                   beta_deviance(a, b, x, y));
    const f64 log_small = log(fmin(x, y)), log_large = log1p(-fmin(x, y));
    const f64 log_powers = x < y ? a * log_small + b * log_large : a * log_large + b * log_small;
    return exp(log_powers - log_beta_size(fmin(a, b), fmax(a, b)));
}

// The integral up to x over beta_weight, for x below the mean or close to it: the even part of the
// classical continued fraction (DiDonato and Morris), as a sum of differences of convergents.
// At the mean, its length grows as the cube root of the smaller of a and b.
GA_INLINE f64 beta_fraction(f64 a, f64 b, f64 x, f64 y) {
    constexpr int most_terms = 20000;
    const f64 gap = below_beta_mean(a, b, x, y);
    f64 ratio = (a + 1) / (a * (gap + 1)), term = ratio, sum = term, behind = 1 / (a + 1);
    for (f64 m = 1; m < most_terms && fabs(term) > sum * (epsilon<f64> / 4); m++) {
        const f64 ahead = 1 / (a + (2 * m + 1)), shared = m * ((b - m) * x) * behind;
        const f64 carried = (a + (m - 1)) * behind * ((a + b + (m - 1)) * x * ratio) * shared;
        ratio = 1 / (m + shared + (a + m) * ahead * (gap + 1 + m * (1 + y)) + carried);
        term *= -carried * ratio;
        sum += term;
        behind = ahead;
    }
    return sum;
}

// lgamma(b + a) - lgamma(b), for a < 1, with an error in proportion to a.
GA_OUTLINE f64 log_rising_factorial(f64 b, f64 a) {
    f64 growth = 0;
    for (; b < asymptotic_from; b += 1) growth += (1 + growth) * (a / b);
    const f64 r = 1 / ((b + a / 2) * (b + a / 2));
    const f64 slope = r * polynomial(r, -1. / 12, 1. / 120, -1. / 252, 1. / 240, -1. / 132);
    const f64 errors = a < 1e-4 ? a * slope : stirling_error(b + a) - stirling_error(b);
    return ((b - 0.5) * log1p(a / b) - a) + a * log(b + a) + errors - log1p(growth);
}

// The integral from x on, for small a and x, where the one up to x is close to 1.
GA_OUTLINE f64 upper_beta_near_zero(f64 a, f64 b, f64 x) {
    f64 term = 1, sum = 0;
    for (f64 n = 1; n < 200 && fabs(term) > epsilon<f64> / 8; n++) {
        term *= (n - b) * x / n;
        sum += term / (a + n);
    }
    const f64 exponent = a * log(x) + log_rising_factorial(b, a) - log_rising_factorial(1, a);
    return -expm1(exponent) - a * exp(exponent) * sum;
}

// The first terms of Temme's uniform expansion, for a and b so large that the fraction crawls.
GA_OUTLINE f64 lower_beta_near_normal(f64 a, f64 b, f64 x, f64 y) {
    const f64 exponent = beta_deviance(a, b, x, y), p = a / (a + b), q = b / (a + b);
    const f64 distance = copysign(sqrt(exponent), below_beta_mean(a, b, x, y));
    if (exponent > 800) return distance < 0;
    const f64 size = a * q, skew = (p - q) / 3 - (1 - p * q) / 12 * distance * sqrt(2 / size);
    return erfc(distance) / 2 - exp(-exponent) * skew / sqrt(2 * pi<f64> * size);
}

// For a, b, x and y that are positive and finite. The upper integral is this at (b, a, y, x).
GA_OUTLINE f64 lower_beta(f64 a, f64 b, f64 x, f64 y) {
    if (fmin(a, b) > 1e9) return lower_beta_near_normal(a, b, x, y);
    const bool from_above = x * (b + 1) > y * (a + 1);
    if (from_above && b < 0.1) return upper_beta_near_zero(b, a, y);
    const f64 weight = beta_weight(a, b, x, y);
    if (weight == 0) return from_above;
    const f64 part = weight * beta_fraction(from_above ? b : a, from_above ? a : b,
                                            from_above ? y : x, from_above ? x : y);
    return from_above ? 1 - part : fmin(part, 1.0);
}

GA_OUTLINE f64 incomplete_beta(f64 a, f64 b, f64 x, bool upper) {
    if (!(a >= 0 && b >= 0 && x >= 0 && x <= 1) || (a == b && (a == 0 || op_isinf(a))))
        return not_a_number<f64>();
    if (x == 0 || x == 1) return (x == 1) != upper;
    if (a == 0 || op_isinf(b)) return !upper;
    if (b == 0 || op_isinf(a)) return upper;
    return upper ? lower_beta(b, a, 1 - x, x) : lower_beta(a, b, x, 1 - x);
}

template <class T> GA_INLINE T op_betainc(T a, T b, T x) {
    return T(incomplete_beta(a, b, x, false));
}
template <class T> GA_INLINE T op_betaincc(T a, T b, T x) {
    return T(incomplete_beta(a, b, x, true));
}

GA_OUTLINE f64 student_distribution(f64 freedom, f64 t) {
    if (!(freedom > 0) || t != t) return not_a_number<f64>();
    if (freedom > 1e30) return normcdf(t);
    const f64 odds = t * t / freedom;
    if (odds == 0) return 0.5;
    // Far out, x underflows before its power does.
    const f64 tails = odds < 1e100 ? lower_beta(freedom / 2, 0.5, 1 / (1 + odds), odds / (1 + odds))
                                   : lower_beta(freedom / 2, 0.5, 1e-100, 1) *
                                         pow(sqrt(freedom) * 1e50 / fabs(t), freedom);
    return t < 0 ? tails / 2 : 1 - tails / 2;
}

template <class T> GA_INLINE T op_stdtr(T freedom, T t) {
    return T(student_distribution(freedom, t));
}

} // namespace ga
#endif
