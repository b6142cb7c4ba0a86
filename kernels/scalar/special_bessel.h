// The modified Bessel functions I and K of orders 0 and 1.
#ifndef GA_SCALAR_SPECIAL_BESSEL_H
#define GA_SCALAR_SPECIAL_BESSEL_H
#include "scalar/arithmetic.h"
#include "scalar/polynomial.h"

namespace ga {

// Horner's rule from term First to term Last, whose coefficients fold when it is compiled.
// `ratio(k)` is that of term k over the one before, and `rest` is the sum of the later terms over
// x^(Last + 1).
template <int First, int Last, int K = 0, class T, class Ratio>
GA_INLINE T series_by_ratios(T x, Ratio ratio, T rest, f64 coefficient = 1) {
    if constexpr (K > Last) return rest;
    else {
        const T later =
            series_by_ratios<First, Last, K + 1>(x, ratio, rest, coefficient * ratio(K + 1));
        return K < First ? later : fma(later, x, T(coefficient));
    }
}

template <int Order, class T> GA_INLINE T bessel_i_series(T quarter_square) {
    const auto ratio = [](int k) { return 1.0 / (k * (k + Order)); };
    T rest = 0;
    if (sizeof(T) == 8 && quarter_square > 16)
        rest = series_by_ratios<22, 36>(quarter_square, ratio, rest);
    return series_by_ratios<0, sizeof(T) == 8 ? 21 : 17>(quarter_square, ratio, rest);
}

// The asymptotic series of sqrt(2 pi x) exp(-x) I(x).
template <int Order, class T> GA_INLINE T bessel_i_asymptotic(T reciprocal) {
    const auto ratio = [](int k) {
        return ((2 * k - 1) * (2 * k - 1) - 4 * Order * Order) / (8.0 * k);
    };
    return series_by_ratios<0, sizeof(T) == 8 ? 24 : 10>(reciprocal, ratio, T(0));
}

template <int Order, bool Scaled, class T> GA_OUTLINE T bessel_i(T x) {
    const T size = fabs(x);
    T value;
    if (size < (sizeof(T) == 8 ? 20 : 10)) {
        value = bessel_i_series<Order>(x * x / 4) * (Order ? size / 2 : 1);
        if (Scaled) value *= exp(-size);
    } else {
        value = bessel_i_asymptotic<Order>(1 / size) * T(0.3989422804014326779) / sqrt(size);
        // In halves, since exp overflows before the product does.
        if (!Scaled) value = value * exp(size / 2) * exp(size / 2);
    }
    return Order ? copysign(value, x) : value;
}

template <class T> GA_INLINE T op_i0(T x) { return bessel_i<0, false>(x); }
template <class T> GA_INLINE T op_i1(T x) { return bessel_i<1, false>(x); }
template <class T> GA_INLINE T op_i0e(T x) { return bessel_i<0, true>(x); }
template <class T> GA_INLINE T op_i1e(T x) { return bessel_i<1, true>(x); }

// K(x) sqrt(x) exp(x) for x >= 2, interpolated at Chebyshev's points in t = 4 / x - 1.
template <int Order, class T> GA_INLINE T bessel_k_far(T t) {
    if constexpr (Order == 0)
        return polynomial(t, 1.2185953385133905, -0.031071461824889863, 0.003032891810274143,
                          -0.00047976905673534966, 9.95605474680701e-05, -2.4735205374482363e-05,
                          7.002244891192467e-06, -2.191167925216506e-06, 7.427862249156294e-07,
                          -2.6897300718519323e-07, 1.0292557328065749e-07, -4.106658027115221e-08,
                          1.713185600678902e-08, -8.004851515961861e-09, 3.6497041967458756e-09,
                          -6.909445532095268e-10, 2.392824757745401e-10, -1.2154646925329214e-09,
                          6.696909677353191e-10, 4.297822831935991e-10, -2.511583623750801e-10,
                          -1.7415792636713548e-10, 9.815402008859526e-11);
    else
        return polynomial(t, 1.363151890371342, 0.1033497377538656, -0.005566729880073309,
                          0.0007357241548745106, -0.0001395902196146278, 3.2843866443823695e-05,
                          -8.961206568008175e-06, 2.7300306911646126e-06, -9.067153917791994e-07,
                          3.230534911986308e-07, -1.2200063909110853e-07, 4.8165011477502914e-08,
                          -1.990916912542139e-08, 9.191838293612963e-09, -4.15956404449566e-09,
                          8.254002611298962e-10, -2.9158897254586664e-10, 1.3385849977465312e-09,
                          -7.347807544194818e-10, -4.671582670762342e-10, 2.7260400995214124e-10,
                          1.9076899650576552e-10, -1.0724391572705243e-10);
}

// K(x) for x <= 2. The polynomials are mpmath's chebyfit of the two power series in it.
template <int Order, class T> GA_INLINE T bessel_k_near(T x) {
    const T q = x * x / 4, logarithm = log(x) - ln2<T>;
    if constexpr (Order == 0)
        return polynomial(q, -0.5772156649015329, 0.4227843350984672, 0.23069608377461445,
                          0.03489215745646892, 0.002614787618610217, 0.00011848039436836223,
                          3.612622452747443e-06, 7.935328137352067e-08, 1.3147877336324059e-09,
                          1.8015293331696398e-11) -
               logarithm * polynomial(q, 1.0, 1.0, 0.249999999999999, 0.027777777777790523,
                                      0.0017361111110283252, 6.944444475322255e-05,
                                      1.9290116449015386e-06, 3.936858241069583e-08,
                                      6.142859303643914e-10, 7.982920901751804e-12);
    else
        return 1 / x +
               x * (logarithm * polynomial(q, 0.5, 0.25, 0.04166666666666662, 0.0034722222222227997,
                                           0.00017361111110736062, 5.787037051026832e-06,
                                           1.3778656436613152e-07, 2.460519504367195e-09,
                                           3.413550792390404e-11, 3.9734334770599346e-13) -
                    polynomial(q, -0.03860783245076643, 0.16819608377461678, 0.0453937917402138,
                               0.004795547459834027, 0.00027883987298262935, 1.0355619256757906e-05,
                               2.6788640230692813e-07, 5.1133219873757516e-09,
                               7.496061672679994e-11, 9.163035769956707e-13));
}

template <int Order, class T> GA_OUTLINE T bessel_k(T x, bool scale) {
    if (x == 0) return infinity<T>();
    if (!(x > 2)) return bessel_k_near<Order>(x) * (scale ? exp(x) : 1);
    const T r = 1 / x;
    return bessel_k_far<Order>(4 * r - 1) * sqrt(r) * (scale ? 1 : exp(-x));
}

template <class T> GA_INLINE T op_k0(T x) { return bessel_k<0>(x, false); }
template <class T> GA_INLINE T op_k1(T x) { return bessel_k<1>(x, false); }
template <class T> GA_INLINE T op_k0e(T x) { return bessel_k<0>(x, true); }
template <class T> GA_INLINE T op_k1e(T x) { return bessel_k<1>(x, true); }

} // namespace ga
#endif
