// The gamma function and its relatives, with SciPy's values at the poles and infinities.
#ifndef GA_SCALAR_SPECIAL_GAMMA_H
#define GA_SCALAR_SPECIAL_GAMMA_H
#include "scalar/compare.h"
#include "scalar/stirling.h"

namespace ga {

template <class T> GA_INLINE T op_gamma(T x) { return tgamma(x); }
GA_INLINE f64 op_gammaln(f64 x) { return op_isinf(x) ? x : lgamma(x); }

// Minimax fits of lgamma(x) / ((x - 1) (x - 2)), from 0.5 to 3 and from 3 to 8.
GA_INLINE f32 rootless_gammaln_low(f32 from_middle) {
    return polynomial(from_middle, 0.4501393, -0.11948162, 0.044519894, -0.01905247, 0.008786733,
                      -0.004242878, 0.0020272075, -0.0009779009, 0.00076200214, -0.00050004624,
                      -0.00022651888, 0.00024682187, 0.00040628883, -0.00030537084, -0.00017942676,
                      0.00012914362, 4.818129e-05, -3.1036183e-05);
}
GA_INLINE f32 rootless_gammaln_high(f32 from_middle) {
    return polynomial(from_middle, 0.25128978, -0.025347637, 0.0032483975, -0.00045967064,
                      6.877259e-05, -1.0753171e-05, 1.7135529e-06, -2.417617e-07, 3.8718124e-08,
                      -1.2490278e-08, 2.1687248e-09);
}

GA_OUTLINE f32 outer_gammaln(f32 x) {
    if (!(x > 0) || op_isinf(x)) return op_isinf(x) ? x : lgamma(x);
    const f32 logarithm = log(x);
    if (x < 1) return fma(fma(x, x, -x), rootless_gammaln_low(x - 0.75f), -logarithm);
    const f32 r = 1 / x;
    const f32 rest = fma(r, polynomial(r * r, 1. / 12, -1. / 360), f32(log_root_two_pi - 0.5));
    return fma(x - 0.5f, logarithm - 1, rest);
}

// The math libraries take several branches and divisions over the arguments that are most common.
GA_INLINE f32 op_gammaln(f32 x) {
    // Adding +0 makes the value at 1 a positive zero.
    if (x >= 0.5f && x < 3) return fma((x - 1) * (x - 2), rootless_gammaln_low(x - 1.75f), 0.0f);
    if (x >= 3 && x < 8) return (x - 1) * (x - 2) * rootless_gammaln_high(x - 5.5f);
    return outer_gammaln(x);
}

GA_INLINE bool is_gamma_pole(f64 x) { return x <= 0 && x == floor(x); }
GA_INLINE f64 from_nearest_whole(f64 x) { return x - rint(x); }
GA_INLINE bool is_odd(f64 whole) { return whole / 2 != floor(whole / 2); }
GA_INLINE f64 gamma_sign(f64 x) { return x < 0 && is_odd(floor(x)) ? -1 : 1; }

// exp(i angle)
GA_OUTLINE c128 unit_at(f64 angle) { return {cos(angle), sin(angle)}; }

// exp(i pi x), whose zeros are exact. The polynomials are mpmath's chebyfit.
GA_OUTLINE c128 half_turns(f64 x) {
    const f64 within = fabs(x) < 0x1p53 ? x - 2 * rint(x / 2) : x - x;
    const f64 quarters = rint(2 * within), r = within - quarters / 2;
    const f64 c = polynomial(r * r, 1.0, -4.934802200544679, 4.058712126416747, -1.3352627688519174,
                             0.23533063019088787, -0.025806885652951306, 0.0019294657440800042,
                             -0.00010356747255199479);
    const f64 s = r * polynomial(r * r, 3.141592653589793, -5.167712780049954, 2.5501640398733763,
                                 -0.5992645289396449, 0.08214586918000175, -0.007370021586907771,
                                 0.000461531855383581);
    if (fabs(quarters) == 1) return {-quarters * s, quarters * c};
    return quarters == 0 ? c128{c, s} : c128{-c, -s};
}

// The polynomial is mpmath's chebyfit of x digamma(x) / (x - root) on [1, 2].
GA_INLINE f64 digamma_near_root(f64 x) {
    const f64 from_root = (x - 1.4616321449683622) - 9.549995429965697e-17;
    return from_root / x *
           polynomial(x - 1.5, 1.4265838140477494, 0.31561474410964213, -0.06281369492029978,
                      0.017935099659918786, -0.005921836372897031, 0.0021055245446859176,
                      -0.0007808824168024009, 0.0002971386992203237, -0.00011492336176934886,
                      4.4925108689132856e-05, -1.7694365857968033e-05, 7.000115165772718e-06,
                      -2.745020735209861e-06, 1.092012498099367e-06, -5.1758163215571e-07,
                      2.0651639995273118e-07);
}

GA_OUTLINE f64 digamma(f64 x) {
    if (is_gamma_pole(x)) return x == 0 ? -1 / x : not_a_number<f64>();
    f64 shift = 0;
    if (x < -1) {
        shift = -pi<f64> / tan(pi<f64> * from_nearest_whole(x));
        x = 1 - x;
    }
    if (!(x < asymptotic_from)) {
        const f64 r = 1 / x;
        const f64 series = polynomial(r * r, 1. / 12, -1. / 120, 1. / 252, -1. / 240, 1. / 132,
                                      -691. / 32760, 1. / 12);
        return shift + (log(x) - r * (0.5 + r * series));
    }
    for (; x < 1; x += 1) shift -= 1 / x;
    for (; x > 2; x -= 1) shift += 1 / (x - 1);
    return shift + digamma_near_root(x);
}

template <class T> GA_INLINE T op_digamma(T x) { return T(digamma(x)); }

// log|beta(a, b)|, for a <= b where neither is a pole.
GA_OUTLINE f64 log_beta_size(f64 a, f64 b) {
    if (b == infinity<f64>()) return a == b ? not_a_number<f64>() : -a * b;
    const f64 sum = a + b;
    if (b < asymptotic_from || sum < asymptotic_from) return lgamma(a) + (lgamma(b) - lgamma(sum));
    const f64 rest = stirling_error(b) - stirling_error(sum) - (b - 0.5) * log1p(a / b);
    if (a < asymptotic_from) return lgamma(a) - a * log(sum) + (a + rest);
    return log_root_two_pi + stirling_error(a) - log(a) / 2 - a * log1p(b / a) + rest;
}

struct SignedLog {
    f64 sign, log;
};

// For a <= b. Where a and a + b are far below zero, both are reflected. Where a is a pole, that
// gives the limit, which is finite only if a + b is a pole too and b is not.
GA_OUTLINE SignedLog log_beta(f64 a, f64 b) {
    const f64 sum = a + b, mirrored = 1 - sum;
    f64 sign = gamma_sign(a) * gamma_sign(b) * gamma_sign(sum), log_sines = 0;
    if (is_gamma_pole(a) || is_gamma_pole(b)) {
        if (b <= 0 || b != floor(b) || sum > 0 || op_isinf(a)) return {1, infinity<f64>()};
        sign = is_odd(b) ? -1 : 1;
    } else if (a < -asymptotic_from && sum < 0) {
        const f64 part = from_nearest_whole(a);
        const f64 sum_part = from_nearest_whole(part + from_nearest_whole(b));
        log_sines = log(fabs(sin(pi<f64> * sum_part) / sin(pi<f64> * part)));
    } else {
        return {sign, log_beta_size(a, b)};
    }
    return {sign, log_sines + log_beta_size(fmin(mirrored, b), fmax(mirrored, b))};
}

// For a <= b. Gamma functions, where they are in range, are more exact than their logarithms.
GA_OUTLINE f64 beta(f64 a, f64 b) {
    const f64 sum = a + b;
    const bool in_range = a > -80 && b < 170 && sum < 170 && fmin(fabs(a), fabs(b)) > 1e-100;
    if (in_range && !is_gamma_pole(a) && !is_gamma_pole(b)) {
        if (is_gamma_pole(sum)) return 0;
        // Gamma magnifies the rounding error of the sum by digamma, which for a large sum is log.
        const f64 lost = fabs(a) > fabs(b) ? b - (sum - a) : a - (sum - b);
        const f64 slope = sum < 0 ? digamma(sum) : logf(f32(fmax(sum, 1.0)));
        return tgamma(b) / tgamma(sum) * tgamma(a) * (1 - lost * slope);
    }
    const SignedLog value = log_beta(a, b);
    return value.sign * exp(value.log);
}

// As in SciPy, a pole outranks a NaN.
GA_INLINE f64 beta_of_nan(f64 a, f64 b) {
    return is_gamma_pole(fmin(a, b)) ? infinity<f64>() : a + b;
}

// Two poles have no limit. SciPy's infinity has the sign of (-1)^b, where both fit a C int.
GA_INLINE bool is_beta_minus_infinity(f64 a, f64 b) {
    return is_gamma_pole(a) && is_gamma_pole(b) && is_odd(b) && fmin(a, b) >= -2147483648.0;
}

template <class T> GA_INLINE T op_beta(T a, T b) {
    if (is_beta_minus_infinity(a, b)) return -infinity<T>();
    return T(a != a || b != b ? beta_of_nan(a, b) : beta(fmin(a, b), fmax(a, b)));
}
template <class T> GA_INLINE T op_betaln(T a, T b) {
    return T(a != a || b != b ? beta_of_nan(a, b) : log_beta(fmin(a, b), fmax(a, b)).log);
}

GA_OUTLINE f64 binomial_coefficient(f64 n, f64 k) {
    if (!(k < infinity<f64>()) || n != n || (n < 0 && n == floor(n))) return not_a_number<f64>();
    const bool whole = n == floor(n) && k == floor(k);
    if (whole && k > n / 2) k = n - k;
    if (k == floor(k) && k < (whole ? 40 : 20)) {
        f64 above = k >= 0, below = 1;
        for (f64 i = 1; i <= k; i++) {
            below *= i;
            if (fabs(above) > 1e150) above /= below, below = 1;
            above *= n - (k - i);
        }
        return whole ? rint(above / below) : above / below;
    }
    if (op_isinf(n)) return k > 0 ? n : 0;
    // Where a gamma function below the line has a negative argument, it is reflected.
    const bool reflects = k < -1 || k > n + 1;
    const f64 value = op_beta(reflects ? n + 1 : n - k + 1, !reflects ? k + 1
                                                            : k < -1  ? -k
                                                                      : k - n);
    if (!reflects) return 1 / ((n + 1) * value);
    const f64 sine = half_turns(from_nearest_whole(k) - (k < -1 ? 0 : from_nearest_whole(n))).im;
    return (is_odd(rint(k)) == (k < -1 || is_odd(rint(n))) ? sine : -sine) / pi<f64> * value;
}

template <class T> GA_INLINE T op_binom(T n, T k) { return T(binomial_coefficient(n, k)); }

} // namespace ga
#endif
