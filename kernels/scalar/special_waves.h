// The Bessel functions J and Y of orders 0 and 1, in double precision for both dtypes. One formula
// serves below 8 and one from there on, so that a GPU's threads seldom part ways. The polynomials
// are mpmath's chebyfit.
#ifndef GA_SCALAR_SPECIAL_WAVES_H
#define GA_SCALAR_SPECIAL_WAVES_H
#include "scalar/arithmetic.h"
#include "scalar/polynomial.h"

namespace ga {

// J(x) over x^Order and the factors for its first two zeros. In 64 - x^2, no terms cancel.
template <int Order> GA_INLINE f64 without_first_zeros(f64 v) {
    if constexpr (Order == 0)
        return polynomial(v, 8.793873470842997e-05, 1.1646260988991301e-05, 3.8928880863775507e-07,
                          6.262015717139744e-09, 6.057514573079162e-11, 3.9544819835774964e-13,
                          1.8706696615436025e-15, 6.731368283123281e-18, 1.908868575982407e-20,
                          4.382619029848577e-23, 8.324628078014138e-26, 1.3268609071469447e-28,
                          1.8510444588633923e-31, 1.8632873665144717e-34, 3.3933650010689543e-37);
    else
        return polynomial(v, 4.0232757124382825e-05, 2.3266977186249893e-06, 5.189375913321554e-08,
                          6.362093552248834e-10, 5.008310435314313e-12, 2.767191509245514e-14,
                          1.137350392983712e-16, 3.6235291322357395e-19, 9.228139317080488e-22,
                          1.924089196471461e-24, 3.3486812171581765e-27, 4.930448126860689e-30,
                          6.361451103947491e-33, 6.117833615717253e-36, 1.0003099489260801e-38);
}

// x^2 - zero^2, for x >= 0 and a zero given as a sum.
GA_INLINE f64 factor_for_zero(f64 x, f64 high, f64 low) { return (x - high - low) * (x + high); }

// For x from 0 to 8.
template <int Order> GA_INLINE f64 near_bessel_j(f64 x) {
    const f64 first = factor_for_zero(x, Order ? 3.8317059702075125 : 2.404825557695773,
                                      Order ? -1.5269184090088067e-16 : -1.176691651530894e-16);
    const f64 second = factor_for_zero(x, Order ? 7.015586669815619 : 5.520078110286311,
                                       Order ? -9.414165653410389e-17 : 8.088597146146722e-17);
    const f64 even = first * second * without_first_zeros<Order>(fma(-x, x, 64.0));
    return Order ? even * x : even;
}

// Y(x) - (log(x / 4) J(x) - Order / x) 2 / pi, over x^Order, in t = x^2 / 32 - 1.
template <int Order> GA_INLINE f64 regular_part_of_y(f64 t) {
    if constexpr (Order == 0)
        return polynomial(t, -0.3418040320148654, -0.007405594280931652, 1.0747948410565447,
                          -0.5690463125343436, -0.16113383143907206, 0.22431501092809494,
                          -0.09011612208449486, 0.02123866624661699, -0.003444314284326752,
                          0.00041471052279821937, -3.8841190430157764e-05, 2.922789886292767e-06,
                          -1.810313554469816e-07, 9.405266798070487e-09, -4.162080566997063e-10,
                          1.5954272164706667e-11, -5.305560454763415e-13);
    else
        return polynomial(t, 0.01944546531620961, -0.1718397260646809, 0.15708744101362507,
                          0.0059686164710656756, -0.056441502532092076, 0.030232363393467316,
                          -0.008635089955408239, 0.0016317773534465843, -0.000223627796669466,
                          2.3452937380345584e-05, -1.9520113762725315e-06, 1.3243473197526292e-07,
                          -7.4773493515848e-09, 3.5723577670766727e-10, -1.4705777345665202e-11,
                          5.224675799605012e-13);
}

template <int Order> GA_INLINE f64 near_bessel_y(f64 x) {
    if (x == 0) return -infinity<f64>();
    const f64 regular = regular_part_of_y<Order>(fma(x, x / 32, -1.0));
    const f64 singular = (log(x) - 2 * ln2<f64>)*(2 / pi<f64>)*near_bessel_j<Order>(x);
    return Order ? fma(regular, x, singular) - 2 / pi<f64> / x : regular + singular;
}

// From 8 on, J + iY is height / sqrt(x) * exp(i (x - (2 Order + 1) pi / 4 + lead / x)). Both are
// functions of u = 1 / x^2.
template <int Order> GA_INLINE f64 wave_height(f64 u) {
    if constexpr (Order == 0)
        return polynomial(u, 0.7978845608028653, -0.04986778504983835, 0.08259351792919399,
                          -0.4331276703380562, 4.6657272847436815, -84.94168762039614,
                          2278.397739784293, -76323.68327207712, 2587045.222829487,
                          -71937486.29323253, 1333401283.2611773, -11800848270.308039);
    else
        return polynomial(u, 0.7978845608028654, 0.1496033551501524, -0.15427845880177699,
                          0.6425332389425416, -6.17461968990795, 105.54346427223724,
                          -2725.9953878163565, 89307.05710702953, -2990271.973344631,
                          82605337.4365904, -1525557072.088564, 13472322875.589466);
}

template <int Order> GA_INLINE f64 wave_lead(f64 u) {
    if constexpr (Order == 0)
        return polynomial(u, -0.1249999999999998, 0.06510416666309943, -0.2095703013835874,
                          1.638052061519312, -23.466042551081724, 532.0040101710086,
                          -16870.05296669706, 634085.2810896237, -23052536.95387226,
                          667425829.7197762, -12667027494.009865, 113747836714.55861);
    else
        return polynomial(u, 0.3749999999999998, -0.16406249999597458, 0.37089842495812564,
                          -2.3693822562893097, 30.61377140200024, -655.0898768561128,
                          20068.53025790054, -739365.3939818685, 26588346.65105879,
                          -765275484.405723, 14475999697.59465, -129733188058.98741);
}

// sin(x + Quarters * pi / 4 + lead), for an odd number of quarters and a lead below 0.05.
template <int Quarters> GA_INLINE f64 shifted_sine(f64 x, f64 lead) {
    constexpr f64 pi_rest = 1.2246467991473532e-16, whole = 0x1.8p52;
    // Adding `whole` rounds to an integer, and leaves its parity in the last bit.
    const f64 rounded = fma(x, 1 / pi<f64>, Quarters / 4.0) + whole;
    const f64 turns = rounded - whole - Quarters / 4.0;
    const f64 angle = fma(-turns, pi<f64>, x) + fma(-turns, pi_rest, lead), u = angle * angle;
    const f64 sine =
        fma(angle * u,
            polynomial(u, -0.16666666666666666, 0.008333333333333304, -0.00019841269841246707,
                       2.755731921701635e-06, -2.5052107354055976e-08, 1.6058960909893852e-10,
                       -7.643466198982363e-13, 2.7253916166330143e-15),
            angle);
    return bit_cast<u64>(rounded) & 1 ? -sine : sine;
}

// The same where x is too large for that, and the lead's square is nothing. NaN at infinity.
template <int Quarters> GA_OUTLINE f64 distant_sine(f64 x, f64 lead) {
    constexpr f64 root_half = 0.70710678118654752440;
    constexpr f64 real = (Quarters + 1) & 4 ? -root_half : root_half,
                  imaginary = Quarters & 4 ? -root_half : root_half;
    return sin(x) * (real - imaginary * lead) + cos(x) * (imaginary + real * lead);
}

// CUDA's own functions lose thousands of ulps here.
template <int Order, bool SecondKind> GA_INLINE f64 far_bessel(f64 x) {
    constexpr int QUARTERS = (SecondKind ? -1 : 1) - 2 * Order;
#ifdef __CUDACC__
    const f64 root = rsqrt(x);
#else
    const f64 root = 1 / sqrt(x);
#endif
    const f64 r = root * root, lead = r * wave_lead<Order>(r * r);
    const f64 sine = x < 1e12 ? shifted_sine<QUARTERS>(x, lead) : distant_sine<QUARTERS>(x, lead);
    return wave_height<Order>(r * r) * root * sine;
}

template <int Order> GA_OUTLINE f64 bessel_j(f64 x) {
    const f64 value =
        fabs(x) < 8 ? near_bessel_j<Order>(fabs(x)) : far_bessel<Order, false>(fabs(x));
    return Order ? copysign(1.0, x) * value : value;
}

template <int Order> GA_OUTLINE f64 bessel_y(f64 x) {
    return x < 8 ? near_bessel_y<Order>(x) : far_bessel<Order, true>(x);
}

template <class T> GA_INLINE T op_j0(T x) { return T(bessel_j<0>(x)); }
template <class T> GA_INLINE T op_j1(T x) { return T(bessel_j<1>(x)); }
template <class T> GA_INLINE T op_y0(T x) { return T(bessel_y<0>(x)); }
template <class T> GA_INLINE T op_y1(T x) { return T(bessel_y<1>(x)); }

} // namespace ga
#endif
