// The regularised incomplete gamma functions P(a, x) and Q = 1 - P, in double precision.
//
// Each region computes the one that may be small. No loop takes more than about 120 steps, as
// Temme's expansion covers large a with x near it, where the series and the fraction crawl.
#ifndef GA_SCALAR_SPECIAL_INCOMPLETE_H
#define GA_SCALAR_SPECIAL_INCOMPLETE_H
#include "scalar/special_gamma.h"

namespace ga {

constexpr int most_gamma_terms = 300;

// x^a exp(-x) / gamma(a + 1)
GA_OUTLINE f64 poisson_mass(f64 a, f64 x) {
    if (a >= asymptotic_from)
        return exp(-deviance(a, x) - stirling_error(a)) / (sqrt(2 * pi<f64>) * sqrt(a));
    if (x > 1000) return 0;
    const f64 half = exp(-x / 2);
    return pow(x, a) / tgamma(a + 1) * half * half;
}

// P over poisson_mass.
GA_INLINE f64 lower_gamma_series(f64 a, f64 x) {
    f64 term = 1, sum = 1;
    for (int n = 1; n < most_gamma_terms && term > sum * (epsilon<f64> / 8); n++) {
        term *= x / (a + n);
        sum += term;
    }
    return sum;
}

// Q over poisson_mass: Legendre's continued fraction, as a sum of differences of convergents.
GA_INLINE f64 upper_gamma_fraction(f64 a, f64 x) {
    f64 denominator = x - a + 1, ratio = 1 / denominator, term = a * ratio, sum = term;
    for (int n = 1; n < most_gamma_terms && fabs(term) > sum * (epsilon<f64> / 8); n++) {
        const f64 carried = (n - a) * ratio * n;
        denominator += 2;
        ratio = 1 / (denominator - carried);
        term *= carried * ratio;
        sum += term;
    }
    return sum;
}

// Q for a < 1 and x near 1 or below it, where P may be close to 1.
GA_INLINE f64 upper_gamma_near_zero(f64 a, f64 x) {
    f64 term = 1, sum = 0;
    for (int n = 1; n <= 20; n++) {
        term *= -x / n;
        sum += term / (a + n);
    }
    // The derivative makes up for the digits of a that 1 + a drops.
    const f64 next = 1 + a, log_factorial = lgamma(next) + (a - (next - 1)) * digamma(next);
    const f64 exponent = a * log(x) - log_factorial;
    return -expm1(exponent) - a * exp(exponent) * sum;
}

// The sum of c_k(eta) / a^k in Temme's uniform expansion, for a >= 100 and |eta| < 0.34. These are
// Taylor coefficients, found in exact fractions from eta^2 / 2 = mu - log(1 + mu),
// c_0 = 1 / mu - 1 / eta and c_k = c_(k-1)' / eta - c_(k-1)'(0) / mu.
GA_INLINE f64 temme_series(f64 a, f64 eta) {
    return polynomial(
        1 / a,
        polynomial(eta, -0.3333333333333333, 0.08333333333333333, -0.014814814814814815,
                   0.0011574074074074073, 0.0003527336860670194, -0.0001787551440329218,
                   3.919263178522438e-05, -2.185448510679992e-06, -1.85406221071516e-06,
                   8.296711340953087e-07, -1.7665952736826078e-07, 6.707853543401498e-09,
                   1.0261809784240309e-08, -4.382036018453353e-09, 9.14769958223679e-10),
        polynomial(eta, -0.001851851851851852, -0.003472222222222222, 0.0026455026455026454,
                   -0.0009902263374485596, 0.00020576131687242798, -4.018775720164609e-07,
                   -1.8098550334489977e-05, 7.64916091608111e-06, -1.6120900894563446e-06,
                   4.647127802807434e-09, 1.378633446915721e-07, -5.752545603517705e-08,
                   1.1951628599778148e-08),
        polynomial(eta, 0.004133597883597883, -0.0026813271604938273, 0.0007716049382716049,
                   2.0093878600823047e-06, -0.0001073665322636516, 5.2923448829120125e-05,
                   -1.2760635188618728e-05, 3.423578734096138e-08, 1.3721957309062934e-06,
                   -6.298992138380055e-07, 1.4280614206064242e-07),
        polynomial(eta, 0.0006494341563786008, 0.00022947209362139917, -0.0004691894943952557,
                   0.00026772063206283885, -7.561801671883977e-05, -2.396505113867297e-07,
                   1.1082654115347302e-05, -5.6749528269915965e-06, 1.4230900732435883e-06),
        polynomial(eta, -0.0008618882909167117, 0.0007840392217200666, -0.0002990724803031902,
                   -1.4638452578843418e-06, 6.641498215465122e-05, -3.968365047179435e-05,
                   1.1375726970678419e-05),
        polynomial(eta, -0.00033679855336635813, -6.972813758365857e-05, 0.0002772753244959392,
                   -0.00019932570516188847, 6.797780477937208e-05),
        polynomial(eta, 0.0005313079364639922, -0.0005921664373536939, 0.0002708782096718045));
}

GA_OUTLINE f64 incomplete_gamma(f64 a, f64 x, bool upper) {
    if (!(a >= 0 && x >= 0) || (a == x && (a == 0 || op_isinf(a)))) return not_a_number<f64>();
    if (a == 0 || op_isinf(x)) return !upper;
    if (x == 0 || op_isinf(a)) return upper;
    if (a >= 100 && fabs(x - a) < 0.3 * a) {
        const f64 exponent = deviance(a, x), side = upper ? 1 : -1;
        const f64 distance = copysign(sqrt(exponent), x - a);
        const f64 correction = temme_series(a, distance * sqrt(2 / a)) / sqrt(2 * pi<f64> * a);
        return erfc(side * distance) / 2 + side * exp(-exponent) * correction;
    }
    if (upper && a < 1 && x <= 1.1) return upper_gamma_near_zero(a, x);
    const bool from_above = x > 1.1 && x > a;
    const f64 part =
        poisson_mass(a, x) * (from_above ? upper_gamma_fraction(a, x) : lower_gamma_series(a, x));
    return from_above == upper ? fmin(part, 1.0) : 1 - part;
}

template <class T> GA_INLINE T op_gammainc(T a, T x) { return T(incomplete_gamma(a, x, false)); }
template <class T> GA_INLINE T op_gammaincc(T a, T x) { return T(incomplete_gamma(a, x, true)); }
template <class T> GA_INLINE T op_chdtr(T v, T x) { return op_gammainc(v / 2, x / 2); }
template <class T> GA_INLINE T op_chdtrc(T v, T x) { return op_gammaincc(v / 2, x / 2); }

} // namespace ga
#endif
