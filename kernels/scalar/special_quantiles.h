// The inverses of the incomplete gamma and beta functions, in double precision.
//
// Both tails of both distributions are log-concave in the logarithm of a positive variable: x for
// gamma, and the odds x / (1 - x) for beta. So one iteration converges for all, from any start.
#ifndef GA_SCALAR_SPECIAL_QUANTILES_H
#define GA_SCALAR_SPECIAL_QUANTILES_H
#include "scalar/special_beta.h"
#include "scalar/special_incomplete.h"

namespace ga {

// The derivatives are by the logarithm of the variable: of the tail, and of the logarithm of that.
struct Tail {
    f64 value, slope, bend;
};

// Halley's method on the logarithm of the tail. Where that underflows, it retreats towards `safe`.
template <class TailAt> GA_INLINE f64 invert_tail(f64 target, f64 at, f64 safe, TailAt tail_at) {
    constexpr f64 lowest = smallest_normal<f64> * epsilon<f64>, highest = 0x1p1020;
    at = fmin(fmax(at, lowest), highest);
    for (int round = 0; round < 100; round++) {
        const Tail tail = tail_at(at);
        if (tail.value == 0 || tail.slope == 0) {
            at = sqrt(at) * sqrt(safe);
            continue;
        }
        const f64 rate = tail.slope / tail.value, newton = log(target / tail.value) / rate;
        const f64 curvature = newton * (tail.bend - rate) / 2;
        const f64 step = newton / (1 + fmin(fmax(curvature, -0.5), 1.0));
        const f64 next = at * exp(fmin(fmax(step, -700.0), 700.0));
        if (next == at || fmax(fabs(step), fabs(curvature)) < 2e-6) return next;
        if ((at == lowest && next < at) || (at == highest && next > at)) return next;
        safe = at;
        at = fmin(fmax(next, lowest), highest);
    }
    return at;
}

// How many standard deviations out a normal tail of at most 1/2 starts, within 0.003 (Hastings).
GA_INLINE f64 rough_normal_distance(f64 tail) {
    const f64 t = sqrt(-2 * log(tail));
    return t - polynomial(t, 2.30753, 0.27061) / polynomial(t, 1, 0.99229, 0.04481);
}

GA_OUTLINE f64 gamma_quantile_guess(f64 a, f64 tail, bool upper) {
    // Wilson and Hilferty: the cube root of the variable is nearly normal.
    const f64 spread = 1 / (3 * sqrt(a)), distance = rough_normal_distance(tail);
    const f64 root = 1 + spread * ((upper ? distance : -distance) - spread);
    const f64 central = a * root * root * root;
    if (a > 1 && root > 0.6 && root < 2) return central;
    const f64 log_factorial = lgamma(a + 1), log_tail = log(tail);
    const f64 near_zero = exp(((upper ? log1p(-tail) : log_tail) + log_factorial) / a);
    const f64 depth = log(a) - log_factorial - log_tail;
    if (upper && depth > 1 && depth > a) return depth + (a - 1) * log(depth);
    return fmax(near_zero, a > 0.3 ? central : 0);
}

GA_OUTLINE f64 gamma_quantile(f64 a, f64 tail, bool upper) {
    if (!(a >= 0 && tail >= 0 && tail <= 1)) return not_a_number<f64>();
    if (tail == 0 || tail == 1) return (tail == 0) == upper ? infinity<f64>() : 0;
    if (a == 0 || op_isinf(a)) return not_a_number<f64>();
    if (tail > 0.5) tail = 1 - tail, upper = !upper;
    const f64 guess = gamma_quantile_guess(a, tail, upper);
    // The whole distribution is then within a few roundings of a.
    if (a > 1e25) return guess;
    return invert_tail(tail, guess, a, [=](f64 x) {
        return Tail{incomplete_gamma(a, x, upper), (upper ? -a : a) * poisson_mass(a, x), a - x};
    });
}

template <class T> GA_INLINE T op_gammaincinv(T a, T p) { return T(gamma_quantile(a, p, false)); }
template <class T> GA_INLINE T op_gammainccinv(T a, T q) { return T(gamma_quantile(a, q, true)); }
template <class T> GA_INLINE T op_chdtri(T v, T q) { return 2 * op_gammainccinv(v / 2, q); }

// The odds at which the lower tail, of at most 1/2, has this size.
GA_OUTLINE f64 beta_odds(f64 a, f64 b, f64 tail) {
    // The logarithm of the odds is nearly normal in the middle, and has exponential tails.
    const f64 variance = 1 / a + 1 / b, distance = rough_normal_distance(tail);
    const f64 skew = (1 / b - 1 / a) * (distance * distance + 2) / 6;
    f64 guess = a / b * exp(skew - distance * sqrt(variance));
    if (fmin(a, b) > 1e25) return guess;
    if (variance * (1 + distance * distance) > 4)
        guess = exp((log(tail) + log(a) + log_beta_size(fmin(a, b), fmax(a, b))) / a);
    return invert_tail(tail, guess, a / b, [=](f64 odds) {
        const f64 x = odds / (1 + odds), y = 1 / (1 + odds);
        return Tail{lower_beta(a, b, x, y), beta_weight(a, b, x, y), a * y - b * x};
    });
}

GA_OUTLINE f64 beta_quantile(f64 a, f64 b, f64 p) {
    if (!(a > 0 && b > 0 && p >= 0 && p <= 1)) return not_a_number<f64>();
    if (p == 0 || p == 1) return fabs(p);
    if (op_isinf(a + b)) return a == b ? not_a_number<f64>() : a > b;
    if (p > 0.5) return 1 / (1 + beta_odds(b, a, 1 - p));
    const f64 odds = beta_odds(a, b, p);
    return op_isinf(odds) ? 1 : odds / (1 + odds);
}

template <class T> GA_INLINE T op_betaincinv(T a, T b, T p) { return T(beta_quantile(a, b, p)); }

} // namespace ga
#endif
