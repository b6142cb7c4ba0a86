// Bessel functions of any real order v and real argument x, in double precision.
//
// Debye's expansions serve wherever v or x is large, except for J and Y near their turning point
// x = v. Elsewhere Y and K climb by their recurrence from two lower orders, where a series, a
// continued fraction or Debye's expansion holds. J climbs with Y up to x. Past it that is unstable,
// and J comes from the Wronskian. No loop is longer than about 200 steps, or 15 cbrt(x).
#ifndef GA_SCALAR_SPECIAL_CYLINDER_H
#define GA_SCALAR_SPECIAL_CYLINDER_H
#include "scalar/complex.h"
#include "scalar/special_gamma.h"

namespace ga {

constexpr f64 debye_from = 40;

// The terms of Debye's series are u_k(p) / v^k, where p = v / root. Without its factor p^k, u_k is
// a polynomial in p^2. Its coefficients follow, in exact fractions, from u_0 = 1 and
// u_(k+1) = p^2 (1 - p^2) u_k' / 2 + the integral of (1 - 5 p^2) u_k / 8.
struct DebyeSums {
    f64 even, odd; // the odd terms lack one factor of 1 / root
};

// `s` is p^2, and `step` is 1 / root^2. Both are negative where J and Y oscillate.
GA_OUTLINE DebyeSums debye_sums(f64 s, f64 step) {
    return {polynomial(step, 1, polynomial(s, 0.0703125, -0.4010416666666667, 0.3342013888888889),
                       polynomial(s, 0.112152099609375, -2.3640869140625, 8.78912353515625,
                                  -11.207002616222994, 4.669584423426247),
                       polynomial(s, 0.5725014209747314, -26.491430486951554, 218.1905117442116,
                                  -699.5796273761325, 1059.9904525279999, -765.2524681411817,
                                  212.57013003921713),
                       polynomial(s, 6.074042001273483, -493.915304773088, 7109.514302489364,
                                  -41192.65496889755, 122200.46498301746, -203400.17728041555,
                                  192547.00123253153, -96980.59838863752, 20204.29133096615),
                       polynomial(s, 110.01714026924674, -13886.08975371704, 308186.4046126624,
                                  -2785618.1280864547, 13288767.166421818, -37567176.66076335,
                                  66344512.27472903, -74105148.21153265, 50952602.49266464,
                                  -19706819.118432228, 3284469.853072038),
                       polynomial(s, 3038.090510922384, -549842.3275722887, 17395107.553978164,
                                  -225105661.88941526, 1559279864.8792574, -6563293792.619285,
                                  17954213731.1556, -33026599749.800724, 41280185579.753975,
                                  -34632043388.158775, 18688207509.295826, -5866481492.051847,
                                  814789096.1183121)),
            polynomial(
                step, polynomial(s, 0.125, -0.20833333333333334),
                polynomial(s, 0.0732421875, -0.8912109375, 1.8464626736111112, -1.0258125964506173),
                polynomial(s, 0.22710800170898438, -7.368794359479632, 42.53499874538846,
                           -91.81824154324002, 84.63621767460073, -28.212072558200244),
                polynomial(s, 1.7277275025844574, -108.09091978839466, 1200.9029132163525,
                           -5305.646978613403, 11655.393336864534, -13586.550006434138,
                           8061.722181737309, -1919.457662318407),
                polynomial(s, 24.380529699556064, -2499.8304818112097, 45218.76898136273,
                           -331645.1724845636, 1268365.2733216248, -2813563.226586534,
                           3763271.297656404, -2998015.9185381066, 1311763.6146629772,
                           -242919.18790055133),
                polynomial(s, 551.3358961220206, -84005.43360302408, 2243768.1779224495,
                           -24474062.72573873, 142062907.7975331, -495889784.2750303,
                           1106842816.8230145, -1621080552.1083372, 1553596899.57058,
                           -939462359.6815784, 325573074.18576574, -49329253.66450996))};
}

// sqrt|x^2 - v^2|
GA_INLINE f64 turning_root(f64 v, f64 x) { return sqrt(fabs(x - v)) * sqrt(x + v); }

GA_INLINE bool is_far_from_turning(f64 v, f64 x) {
    const f64 root = turning_root(v, x), p = v / root;
    return root >= debye_from * (1 + 3 * p * p);
}

// (atanh(t) - t) / t^3 for s = t^2, or (t - atan(t)) / t^3 for s = -t^2, where |t| < 1/2.
GA_OUTLINE f64 inverse_tangent_rest(f64 s) {
    f64 sum = 0;
    for (int n = 55; n > 1; n -= 2) sum = fma(sum, s, 1.0 / n);
    return sum;
}

// J + iY, far from the turning point.
GA_OUTLINE c128 debye_hankel(f64 v, f64 x) {
    const f64 root = turning_root(v, x), t = root / v, side = x > v ? -1 : 1;
    const DebyeSums sums = debye_sums(side / (t * t), side / root / root);
    const f64 height = sqrt(2 / pi<f64>) / sqrt(root), odd = sums.odd / root;
    f64 angle = t < 0.5 ? root * t * t * inverse_tangent_rest(side * t * t) : 0;
    if (x < v) {
        const f64 growth = exp((t < 0.5 ? angle : v * log((v + root) / x) - root) / 2);
        return {height / 2 * (sums.even + odd) / growth / growth,
                -height * (sums.even - odd) * growth * growth};
    }
    c128 wave = op_multiply(c128{sums.even, -odd}, half_turns(-0.25));
    if (t >= 0.5) {
        // The large parts of the phase, x and v pi / 2, are each reduced exactly.
        angle = v * (atan2(v, root) - v / (x + root));
        wave = op_multiply(op_multiply(wave, half_turns(-v / 2)), unit_at(x));
    }
    return scaled(op_multiply(wave, unit_at(angle)), height);
}

// I for `side` 1, or J for `side` -1, by the power series.
GA_OUTLINE f64 cylinder_series(f64 v, f64 x, f64 side) {
    f64 term = 1, sum = 1;
    for (f64 k = 1; fabs(term) > sum * (epsilon<f64> / 8); k++) {
        term *= side * (x * x / 4) / (k * (k + v));
        sum += term;
    }
    return pow(x / 2, v) / (v < 1 ? tgamma(v + 1) : v * tgamma(v)) * sum;
}

// A function at two orders, one apart.
template <class T> struct Neighbours {
    T lower, upper;
};

struct GammaHalves {
    f64 even, odd; // the odd part lacks a factor of v
};

// Of 1 / gamma(1 - v), for |v| <= 1/2. The polynomials are mpmath's chebyfit.
GA_INLINE GammaHalves inverse_gamma_halves(f64 v) {
    const f64 even =
        polynomial(v * v, 1.0, -0.6558780715202527, 0.16653861138218928, -0.009621971524607897,
                   -0.0011651676431973738, 0.00012805072001014693, -1.2525583573659133e-06,
                   -2.0057089361510917e-07);
    const f64 odd =
        polynomial(v * v, -0.5772156649015329, 0.042002635034095515, 0.04219773455552084,
                   -0.007218943245911072, 0.00021524166229467653, 2.01349556850396e-05,
                   -1.1335045480626792e-06, -4.939580133523849e-09);
    return {even, odd};
}

// K for `side` 1, or Y for `side` -1, by Temme's series, for |v| <= 1/2 and x <= 2.
GA_OUTLINE Neighbours<f64> second_kind_series(f64 v, f64 x, f64 side) {
    const auto [even, odd] = inverse_gamma_halves(v);
    const f64 depth = ln2<f64> - log(x), power = pow(x / 2, -v), half_sine = half_turns(v / 2).im;
    const f64 sinh_over_v = fabs(v) < 1e-30       ? depth
                            : fabs(v * depth) < 1 ? sinh(v * depth) / v
                                                  : (power - 1 / power) / (2 * v);
    const f64 extra = side < 0 && v != 0 ? 2 * half_sine / v * half_sine : 0;
    f64 p = power / (2 * (even - v * odd)), q = 1 / (power * 2 * (even + v * odd));
    f64 f = 4 * p * q * ((power + 1 / power) / 2 * odd + sinh_over_v * even);
    f64 weight = side < 0 ? -2 / pi<f64> : 1, lower = 0, upper = 0;
    for (f64 k = 0; k < 2 || fabs(weight) > 1e-19;) {
        const f64 g = f + extra * q;
        lower += weight * g;
        upper += weight * (p - k * g);
        k += 1;
        const f64 share = 1 / (k * k - v * v);
        f = (k * f + p + q) * share;
        p *= (k + v) * share;
        q *= (k - v) * share;
        weight *= side * (x * x / 4) / k;
    }
    return {lower, upper * 2 / x};
}

// K(z) exp(z) sqrt(2 z / pi), for |v| <= 1/2 and |z| >= 2: Temme's backward recurrence for the
// confluent function U, with the sum that normalises it.
GA_OUTLINE Neighbours<c128> second_kind_fraction(f64 v, c128 z) {
    c128 carried = {0, 0}, sum = {1, 0};
    for (f64 n = floor(10 + 180 / (z.re + fabs(z.im) / 2)); n > 0; n--) {
        const c128 below = {2 * (n + z.re) - carried.re, 2 * z.im - carried.im};
        const f64 share =
            ((n - 0.5) * (n - 0.5) - v * v) / (n * (below.re * below.re + below.im * below.im));
        const c128 ratio = scaled(op_conjugate(below), share);
        carried = scaled(ratio, n);
        sum = op_multiply(ratio, sum);
        sum.re += 1;
    }
    const c128 lower = op_reciprocal(sum);
    const c128 rise = op_divide(c128{v + 0.5 + z.re - carried.re, z.im - carried.im}, z);
    return {lower, op_multiply(lower, rise)};
}

// J(v + 1) / J(v) for v > x, as a continued fraction.
GA_INLINE f64 bessel_j_ratio(f64 v, f64 x) {
    f64 ratio = x / (2 * (v + 1)), term = ratio, sum = term;
    for (f64 k = 2; term > sum * (epsilon<f64> / 8); k++) {
        const f64 next = 1 / (2 * (v + k) / x - ratio);
        term *= ratio * next;
        sum += term;
        ratio = next;
    }
    return sum;
}

// J + iY at an order from which the recurrence can start, and at the next.
GA_OUTLINE Neighbours<c128> first_hankels(f64 v, f64 x) {
    if (v > 0.5) return {debye_hankel(v, x), debye_hankel(v + 1, x)};
    if (x <= 2) {
        const Neighbours<f64> y = second_kind_series(v, x, -1);
        return {{0, y.lower}, {0, y.upper}};
    }
    const c128 wave =
        scaled(op_multiply(unit_at(x), half_turns(-v / 2 - 0.25)), sqrt(2 / pi<f64> / x));
    const Neighbours<c128> k = second_kind_fraction(v, {0, -x});
    return {op_multiply(wave, k.lower), op_multiply(c128{wave.im, -wave.re}, k.upper)};
}

// J + iY, for finite v >= 0 and x > 0.
GA_OUTLINE c128 hankel_of_order(f64 v, f64 x) {
    if (is_far_from_turning(v, x)) return debye_hankel(v, x);
    // Orders one apart are no longer distinct.
    if (v > 0x1p52) return {not_a_number<f64>(), not_a_number<f64>()};
    f64 steps = ceil(v - x + 14 * cbrt(x) + 1);
    if (v - steps < 1 || !is_far_from_turning(v - steps + 1, x)) steps = rint(v);
    Neighbours<c128> h = first_hankels(v - steps, x);
    for (; steps > 0 && !op_isinf(h.lower.im); steps--)
        h = {h.upper, op_subtract(scaled(h.upper, 2 * (v - (steps - 1)) / x), h.lower)};
    if (x <= 2) h.lower.re = cylinder_series(v, x, -1);
    else if (v > x)
        h.lower.re = 2 / (pi<f64> * x) / (bessel_j_ratio(v, x) * h.lower.im - h.upper.im);
    return h.lower;
}

// factor * value, where a factor of 0 outranks an infinity.
GA_INLINE f64 share_of(f64 factor, f64 value) { return factor == 0 ? 0 : factor * value; }

// J, or Y if `second`.
GA_OUTLINE f64 ordinary_bessel(f64 v, f64 x, bool second) {
    if (v != v || !op_isfinite(x) || (x < 0 && (second || v != floor(v))))
        return not_a_number<f64>();
    if (second && x == 0) return (v < 0 && half_turns(v).re < 0 ? 1 : -1) * infinity<f64>();
    if (op_isinf(v)) return second || x < 0 ? not_a_number<f64>() : 0;
    const c128 h = x == 0 ? c128{f64(v == 0), -infinity<f64>()} : hankel_of_order(fabs(v), fabs(x));
    const c128 turn = v < 0 ? half_turns(-v) : c128{1, 0};
    if (second) return share_of(turn.im, h.re) + share_of(turn.re, h.im);
    return (share_of(turn.re, h.re) - share_of(turn.im, h.im)) * (x < 0 && is_odd(v) ? -1 : 1);
}

template <class T> GA_INLINE T op_jv(T v, T x) { return T(ordinary_bessel(v, x, false)); }
template <class T> GA_INLINE T op_yv(T v, T x) { return T(ordinary_bessel(v, x, true)); }

// I for `side` 1, or K for `side` -1, for finite v >= 0 and x > 0. Scaling is by exp(-side x).
GA_OUTLINE f64 modified_of_order(f64 v, f64 x, f64 side, bool scale) {
    const f64 root = modulus(v, x);
    if (root >= debye_from) {
        const DebyeSums sums = debye_sums(v / root * (v / root), 1 / root / root);
        const f64 exponent = v * (v / (root + x) - asinh(v / x));
        const f64 half = scale ? exp(side * exponent / 2)
                         : fabs(exponent) < 700 && x < 1400
                             ? exp(side * exponent / 2) * exp(side * x / 2)
                             : exp(side * (exponent + x) / 2);
        const f64 height = (side > 0 ? 1 / sqrt(2 * pi<f64>) : sqrt(pi<f64> / 2)) / sqrt(root);
        return height * (sums.even + side * sums.odd / root) * half * half;
    }
    if (side > 0) return cylinder_series(v, x, 1) * (scale ? exp(-x) : 1);
    f64 steps = rint(v), factor;
    Neighbours<f64> k;
    if (x <= 2) {
        k = second_kind_series(v - steps, x, 1);
        factor = scale ? exp(x) : 1;
    } else {
        const Neighbours<c128> both = second_kind_fraction(v - steps, {x, 0});
        k = {both.lower.re, both.upper.re};
        factor = sqrt(pi<f64> / 2 / x) * (scale ? 1 : exp(-x));
    }
    for (; steps > 0; steps--) k = {k.upper, k.upper * (2 * (v - (steps - 1)) / x) + k.lower};
    return k.lower * factor;
}

GA_OUTLINE f64 modified_second(f64 v, f64 x, bool scale) {
    if (x == 0) return infinity<f64>();
    if (!op_isfinite(v) || !(x > 0)) return not_a_number<f64>();
    if (op_isinf(x)) return scale ? not_a_number<f64>() : 0;
    return modified_of_order(fabs(v), x, -1, scale);
}

GA_OUTLINE f64 modified_first(f64 v, f64 x, bool scale) {
    if (v != v || x != x || (x < 0 && v != floor(v))) return not_a_number<f64>();
    if (op_isinf(v)) return op_isinf(x) || scale ? not_a_number<f64>() : 0;
    const f64 size = fabs(x);
    f64 value = x == 0        ? f64(v == 0)
                : op_isinf(x) ? (scale ? not_a_number<f64>() : size)
                              : modified_of_order(fabs(v), size, 1, scale);
    if (v < 0 && v != floor(v))
        value +=
            2 / pi<f64> * half_turns(-v).im * modified_second(v, x, false) * (scale ? exp(-x) : 1);
    return x < 0 && is_odd(v) ? -value : value;
}

template <class T> GA_INLINE T op_iv(T v, T x) { return T(modified_first(v, x, false)); }
template <class T> GA_INLINE T op_ive(T v, T x) { return T(modified_first(v, x, true)); }
template <class T> GA_INLINE T op_kv(T v, T x) { return T(modified_second(v, x, false)); }
template <class T> GA_INLINE T op_kve(T v, T x) { return T(modified_second(v, x, true)); }

} // namespace ga
#endif
