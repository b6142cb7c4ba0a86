// Uniform, exponential and normal draws, each a function of a key and a position in its stream.
//
// They use only operations that IEEE 754 rounds exactly, so both devices give the same bits
// whatever their math libraries. Each polynomial is mpmath's chebyfit over the stated range.
#ifndef GA_SCALAR_RANDOM_H
#define GA_SCALAR_RANDOM_H
#include "scalar/philox.h"
#include "scalar/polynomial.h"
#include "scalar/seeds.h"

namespace ga {

// For operands far from overflow and underflow. On the GPU these are the steps of sqrt and of
// division without their branch for those cases, which keeps a thread's draws from interleaving.
#ifdef __CUDACC__
GA_INLINE f32 rough_inverse_root(f32 x) { return inverse_root_seed(x); }

GA_INLINE f64 rough_inverse_root(f64 x) {
    const f64 seed = inverse_root_seed(x), error = fma(x, -(seed * seed), 1.0);
    return fma(fma(error, 0.375, 0.5), seed * error, seed);
}

template <class T> GA_INLINE T plain_sqrt(T x) {
    const T inverse = rough_inverse_root(x), root = x * inverse;
    return fma(fma(-root, root, x), inverse * T(0.5), root);
}

GA_INLINE f64 plain_quotient(f64 a, f64 b) {
    f64 inverse = inverse_seed(b);
    const f64 error = fma(-b, inverse, 1.0);
    inverse = fma(inverse, fma(error, error, error), inverse);
    inverse = fma(inverse, fma(-b, inverse, 1.0), inverse);
    const f64 quotient = a * inverse;
    return fma(inverse, fma(-b, quotient, a), quotient);
}
#else
template <class T> GA_INLINE T plain_sqrt(T x) { return sqrt(x); }
GA_INLINE f64 plain_quotient(f64 a, f64 b) { return a / b; }
#endif

// In [0, 1).
GA_INLINE f32 uniform_from(u32 word) { return f32(i32(word >> 8)) * 0x1p-24f; }
GA_INLINE f64 uniform_from(u64 word) { return f64(i64(word >> 11)) * 0x1p-53; }

// -log(u), where u is (word + 1/2) / 2^32, scaled to stay below 1 when it is rounded.
// The mantissa 1 + f is taken between sqrt(1/2) and sqrt(2).
GA_INLINE f32 exponential_from(u32 word) {
    const i32 bits = bit_cast<i32>(fma(f32(word), 0x1.fffffep-33f, 0x1p-33f));
    const i32 scaled_exponent = (bits - 0x3f3504f3) & ~0x7fffff;
    const f32 f = bit_cast<f32>(bits - scaled_exponent) - 1;
    const f32 log_mantissa =
        f * polynomial(f, 1, -0.499999971, 0.333336706, -0.250011477, 0.199720497, -0.165884885,
                       0.148347868, -0.14159647, 0.0878726549);
    return fma(f32(scaled_exponent), -ln2<f32> * 0x1p-23f, -log_mantissa);
}

// The same for 64 bits, with the mantissa's logarithm as 2 atanh(s).
GA_INLINE f64 exponential_from(u64 word) {
    const i64 bits = bit_cast<i64>(fma(f64(word), 0x1.fffffffffffffp-65, 0x1p-65));
    const i32 exponent = (i32(bits >> 32) - 0x3fe6a09e) >> 20;
    const f64 mantissa = bit_cast<f64>(u64(bits) - (u64(exponent) << 52));
    const f64 s = plain_quotient(mantissa - 1, mantissa + 1);
    const f64 log_mantissa =
        s * polynomial(s * s, 2, 0.666666666666667, 0.39999999999899505, 0.28571428625975487,
                       0.2222221113479508, 0.18182889125261723, 0.15331721600556042,
                       0.14616449685043406);
    return fma(f64(exponent), -ln2<f64>, -log_mantissa);
}

// For |x| <= pi / 4.
GA_INLINE f32 small_sine(f32 x) {
    return x * polynomial(x * x, 1, -0.166666647, 0.00833274827, -0.000195878909);
}
GA_INLINE f32 small_cosine(f32 x) {
    return polynomial(x * x, 1, -0.5, 0.0416666506, -0.00138875892, 2.44637883e-05);
}
GA_INLINE f64 small_sine(f64 x) {
    return x * polynomial(x * x, 1, -0.16666666666666666, 0.008333333333330948,
                          -0.00019841269836758574, 2.755731610255244e-06, -2.5051131845003624e-08,
                          1.5918129294866608e-10);
}
GA_INLINE f64 small_cosine(f64 x) {
    return polynomial(x * x, 1, -0.5, 0.04166666666666664, -0.0013888888888880775,
                      2.480158729369346e-05, -2.7557315566341895e-07, 2.0875886738047052e-09,
                      -1.1367998654022494e-11);
}

// One of the two normals that Box and Muller's method makes of two words. `phase` is an angle
// within a quarter of the circle, and its lowest two bits choose the quarter.
template <class Word, class T>
GA_INLINE T normal_from(Word magnitude, Word phase, bool second, T scale) {
    constexpr T angle_step = pi<T> * T(sizeof(T) == 4 ? 0x1p-33 : 0x1p-65);
    const T angle = T(If<sizeof(T) == 4, i32, i64>(phase)) * angle_step;
    const T sine = small_sine(angle), cosine = small_cosine(angle);
    const T radius = plain_sqrt(exponential_from(magnitude)) * (T(1.4142135623730951) * scale);
    const T signed_radius = bit_cast<T>(bit_cast<Word>(radius) ^ phase << (8 * sizeof(T) - 1));
    return signed_radius * (bool(phase & 2) == second ? cosine : sine);
}

template <class T> GA_INLINE T op_random_uniform(u64 key, i64 position, T scale) {
    return uniform_from(word_at<Wrapping<T>>(key, position)) * scale;
}

template <class T> GA_INLINE T op_random_exponential(u64 key, i64 position, T scale) {
    return exponential_from(word_at<Wrapping<T>>(key, position)) * scale;
}

template <class T> GA_INLINE T op_random_normal(u64 key, i64 position, T scale) {
    using Word = Wrapping<T>;
    const Word magnitude = word_at<Word>(key, position & ~1ll),
               phase = word_at<Word>(key, position | 1);
    return normal_from(magnitude, phase, position & 1, scale);
}

template <class Word> GA_OUTLINE Word unbiased_word(u64 key, i64 position, Word word, Word count) {
    const Word surplus = (0 - count) % count;
    for (u32 attempt = 1; word * count < surplus; attempt++)
        word = word_at<Word>(key, position, attempt);
    return word;
}

// From 0 to `largest`, by Lemire's method: the few words that would favour some values are redrawn.
template <class T> GA_INLINE T integer_from(T word, u64 key, i64 position, T largest) {
    const T count = largest + 1;
    if (word * count < count) word = unbiased_word(key, position, word, count);
    return count == 0 ? word : high_product(word, count);
}

template <class T> GA_INLINE T op_random_integer(u64 key, i64 position, T largest) {
    return integer_from(word_at<T>(key, position), key, position, largest);
}

GA_OUTLINE u64 rare_integer_from(u64 word, u64 key, i64 position, u64 largest) {
    return integer_from(word, key, position, largest);
}

// The same values, for a `largest` below 2^32 - 1. A GPU multiplies by halves, and such a count
// needs two of the seven products, which nearly always show that the word stands.
GA_INLINE u64 op_random_short_integer(u64 key, i64 position, u64 largest) {
    const u64 word = word_at<u64>(key, position);
    const u32 count = u32(largest) + 1;
    const u64 upper = (word >> 32) * count + high_product(u32(word), count);
    return u32(upper) != 0 ? upper >> 32 : rare_integer_from(word, key, position, count - 1);
}

} // namespace ga
#endif
