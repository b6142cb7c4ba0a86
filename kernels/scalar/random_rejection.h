// Samplers that may need several tries. An element takes as many blocks as it needs from its own
// position, so its value does not depend on its neighbours. The call has checked the parameters;
// a NaN, which NumPy lets through, ends every loop at once.
#ifndef GA_SCALAR_RANDOM_REJECTION_H
#define GA_SCALAR_RANDOM_REJECTION_H
#include "scalar/random.h"
#include "scalar/stirling.h"

namespace ga {

struct Attempts {
    u64 key;
    i64 position;
    u32 made;
    GA_INLINE PhiloxBlock next() { return block_at<1>(key, position, made++); }
};

// A gamma variate as value * exp(-decay / shape), which a tiny shape cannot underflow.
struct GammaParts {
    f64 value, decay;
};

// Its error is under 1e-6 of 1 plus the result's size.
GA_INLINE f32 rough_log(f32 x) {
#ifdef __CUDA_ARCH__
    return __logf(x);
#else
    return logf(x);
#endif
}

// Within two units in the last place, for a divisor under 2^126.
GA_INLINE f32 rough_quotient(f32 a, f32 b) {
#ifdef __CUDA_ARCH__
    return __fdividef(a, b);
#else
    return a / b;
#endif
}

// Whether log(1 - uniform) < x^2 / 2 + d (3 log(1 + step) - growth), where x^2 = 9 d step^2. A
// bound from the logarithms' series nearly always says so if d is large, and an estimate if it is
// small.
GA_INLINE bool is_gamma_accepted(f64 uniform, f64 x, f64 step, f64 d) {
    const f32 s = f32(step), root = f32(1 + step), half_square = f32(x) * f32(x) / 2;
    if (f32(uniform) * fminf(root, 1) > 0.167f * half_square * (s * s)) return true;
    const f32 log_u = rough_log(f32(1 - uniform)), log_cube = 3 * rough_log(root);
    const f32 rough_growth = s * (3 + s * (3 + s));
    const f32 lead = half_square + f32(d) * (log_cube - rough_growth) - log_u;
    const f32 sizes = half_square + f32(d) * (4 + fabsf(log_cube) + fabsf(rough_growth)) - log_u;
    if (fabsf(lead) > 2e-6f * sizes) return lead > 0;
    const f64 growth = step * (3 + step * (3 + step));
    return !(log(1 - uniform) >= x * x / 2 + d * (3 * log1p(step) - growth));
}

GA_OUTLINE GammaParts accepted_gamma(Attempts attempts, f64 d, f64 c, bool decays) {
    for (;;) {
        const PhiloxBlock first = attempts.next(), second = attempts.next();
        const f64 x = normal_from(first.low(), first.high(), false, 1.0), step = c * x;
        if (step <= -1 || !is_gamma_accepted(uniform_from(second.low()), x, step, d)) continue;
        const f64 root = 1 + step;
        return {d * (root * root * root), decays ? exponential_from(second.high()) : 0};
    }
}

// Marsaglia and Tsang (2000). A shape below 1 is drawn as shape + 1, then scaled down. This part is
// inline, so that elements with one shape share it.
GA_INLINE GammaParts gamma_parts(Attempts attempts, f64 shape) {
    const f64 d = (shape < 1 ? shape + 1 : shape) - 1. / 3;
    // The cap keeps it finite, and is far past where a step is lost in rounding.
    return accepted_gamma(attempts, d, plain_quotient(1, plain_sqrt(fmin(9 * d, 1e100))),
                          shape < 1);
}

template <class T> GA_INLINE T op_random_gamma(u64 key, i64 position, T shape) {
    const GammaParts parts = gamma_parts({key, position, 0}, shape);
    return T(shape == 0 ? 0 : shape < 1 ? parts.value * exp(-parts.decay / shape) : parts.value);
}

// The logarithm of a gamma variate, times `unit`, which keeps it finite if it is near the shape.
GA_INLINE f64 op_random_log_gamma(u64 key, i64 position, f64 shape, f64 unit) {
    const GammaParts parts = gamma_parts({key, position, 0}, shape);
    return shape == 0 ? -infinity<f64>() : log(parts.value) * unit - parts.decay * (unit / shape);
}

GA_INLINE f64 op_random_beta(u64 key, i64 position, f64 a, f64 b) {
    const GammaParts x = gamma_parts({key, position, 0}, a),
                     y = gamma_parts({key, position, 1u << 31}, b);
    if (a >= 1 && b >= 1) return x.value / (x.value + y.value);
    const f64 unit = fmin(a, b), lead = (x.decay * (unit / a) - y.decay * (unit / b)) / unit;
    const f64 ratio = exp(-fabs(lead));
    const f64 left = lead > 0 ? x.value * ratio : x.value,
              right = lead < 0 ? y.value * ratio : y.value;
    return left / (left + right);
}

// Best and Fisher's (1979) wrapped Cauchy envelope. The tangent of half a candidate is that of a
// uniform angle, scaled down. Unlike their cosine, it keeps its digits however sharp the peak is.
GA_OUTLINE f64 op_random_von_mises(u64 key, i64 position, f64 kappa) {
    if (!(kappa < infinity<f64>())) return kappa == kappa ? 0 : kappa;
    Attempts attempts = {key, position, 0};
    // With their r, these are kappa (r - 1) and (r - 1) / (r + 1).
    const f64 root = kappa > 1e100 ? kappa : sqrt(fma(kappa, kappa, 0.25));
    const f64 least = 0.5 + 0.25 / (root + kappa), half_span = least / 2 + kappa;
    const f64 squeeze = least / 2 / half_span;
    for (;;) {
        const PhiloxBlock block = attempts.next();
        const f64 angle = f64(i64(block.low())) * (pi<f64> * 0x1p-65);
        const bool steep = block.high() & 1;
        const f64 sine = small_sine(angle), cosine = small_cosine(angle);
        const f64 up = steep ? cosine : sine, along = steep ? sine : cosine;
        const f64 height = least / fma(squeeze * up, up, along * along);
        if (logf(f32(height)) + f32(1 - height) >= -exponential_from(u32(block.high() >> 32)))
            return 2 * atan(sqrt(squeeze) * up / along);
    }
}

// Counts with a smaller mean are found by walking up the distribution function.
constexpr f64 rejection_from = 10;

// Such a count is above this less than once in 10^60 draws.
constexpr f64 most_by_inversion = 100;

// `growth(k)` is k times the mass at k over that at k - 1. Both `left` and `mass` carry a factor
// of k!, which saves the divisions. A draw that rounding leaves over is made again.
template <class Growth>
GA_INLINE i64 count_by_inversion(PhiloxBlock block, Attempts later, f64 at_zero, Growth growth) {
    for (;; block = later.next()) {
        f64 left = uniform_from(block.low()), mass = at_zero, k = 0;
        while (left >= mass && k < most_by_inversion) {
            k += 1;
            left = (left - mass) * k;
            mass *= growth(k);
        }
        if (left < mass) return i64(k);
    }
}

// log_poisson_mass in single precision, and a bound on its error.
struct Estimate {
    f32 value, error;
    GA_INLINE Estimate operator+(Estimate other) const {
        return {value + other.value, error + other.error};
    }
    GA_INLINE Estimate operator-(Estimate other) const {
        return {value - other.value, error + other.error};
    }
};

GA_INLINE Estimate rough_log_poisson_mass(f64 count, f64 mean) {
    const f32 k = f32(count), gap = f32(mean - count), inverse = rough_quotient(1, k);
    const f32 value =
        k * log1pf(gap * inverse) - gap - rough_log(2 * pi<f32> * k) / 2 - inverse * (1.f / 12);
    // The last term is what Stirling's series has after 1 / 12k.
    const f32 error =
        rough_quotient(4e-6f * k * fabsf(gap), f32(mean)) + 0.003f * inverse * inverse * inverse;
    return {k == 0 ? -gap : value, 2e-4f + 4e-6f * fabsf(gap) + (k == 0 ? 0 : error)};
}

// Hoermann's transformed rejection (1993). A candidate is mean + (2 a / edge + b) u, rounded.
struct Hat {
    f64 a, b, shift, squeeze, height;
};

// Nearly always, an estimate of the logarithm of the mass settles a candidate's fate.
template <class Rough, class Exact>
GA_INLINE i64 count_by_rejection(PhiloxBlock block, Attempts later, f64 mean, i64 most, Hat hat,
                                 Rough rough_log_mass, Exact log_mass) {
    // The whole part stays an integer, so that counts past 2^53 keep their last bits.
    const i64 whole = i64(mean);
    for (;; block = later.next()) {
        const f64 u = uniform_from(block.low()) - 0.5, v = 1 - uniform_from(block.high());
        const f64 edge = 0.5 - fabs(u);
        const f64 step =
            floor((plain_quotient(2 * hat.a, edge) + hat.b) * u + (mean - f64(whole)) + hat.shift);
        if (!(fabs(step) < 0x1p62) || i64(step) < -whole || i64(step) > most - whole) continue;
        const i64 k = whole + i64(step);
        if (edge >= 0.07 && v <= hat.squeeze) return k;
        const Estimate estimate = rough_log_mass(k);
        const f32 lead =
            estimate.value - rough_log(rough_quotient(f32(v * hat.height * (edge * edge)),
                                                      f32(hat.a + hat.b * (edge * edge))));
        if (lead > estimate.error) return k;
        if (lead < -estimate.error) continue;
        if (log(v * hat.height / (hat.a / (edge * edge) + hat.b)) <= log_mass(k)) return k;
    }
}

GA_OUTLINE i64 op_random_poisson(u64 key, i64 position, f64 mean) {
    Attempts attempts = {key, position, 0};
    // A warp may go both ways, and then computes this once.
    const PhiloxBlock first = attempts.next();
    if (!(mean > 0)) return 0;
    // A mixture's mean is not checked. No candidate for so large a one would ever be taken.
    if (mean >= 0x1p63) return i64(~0ull >> 1);
    if (mean < rejection_from)
        return count_by_inversion(first, attempts, exp(-mean), [=](f64) { return mean; });
    const f64 b = 0.931 + 2.53 * plain_sqrt(mean);
    const Hat hat = {-0.059 + 0.02483 * b, b, 0.43, 0.9277 - plain_quotient(3.6224, b - 2),
                     1.1239 + plain_quotient(1.1328, b - 3.4)};
    return count_by_rejection(
        first, attempts, mean, i64(~0ull >> 1), hat,
        [=](i64 k) { return rough_log_poisson_mass(f64(k), mean); },
        [=](i64 k) { return log_poisson_mass(f64(k), mean); });
}

// For p <= 1/2.
GA_OUTLINE i64 rare_successes(Attempts attempts, i64 trials, f64 p) {
    const f64 n = f64(trials), mean = n * p, q = 1 - p;
    const PhiloxBlock first = attempts.next();
    if (!(mean > 0)) return 0;
    if (mean < rejection_from)
        return count_by_inversion(first, attempts, exp(n * log1p(-p)),
                                  [=, odds = p / q](f64 k) { return (n - k + 1) * odds; });
    // Up to a constant, the mass is that of k successes and n - k failures as Poisson counts.
    const auto log_weight = [=](i64 k) {
        return log_poisson_mass(f64(k), mean) + log_poisson_mass(f64(trials - k), n * q);
    };
    const auto rough_log_weight = [=](i64 k) {
        return rough_log_poisson_mass(f64(k), mean) +
               rough_log_poisson_mass(f64(trials - k), n * q);
    };
    const i64 mode = i64(mean + p);
    const auto rough_log_mass = [=](i64 k) { return rough_log_weight(k) - rough_log_weight(mode); };
    const f64 spread = sqrt(mean * q), b = 1.15 + 2.53 * spread;
    const Hat hat = {-0.0873 + 0.0248 * b + 0.01 * p, b, 0.5, 0.92 - 4.2 / b,
                     (2.83 + 5.1 / b) * spread};
    return count_by_rejection(first, attempts, mean, trials, hat, rough_log_mass,
                              [=](i64 k) { return log_weight(k) - log_weight(mode); });
}

GA_INLINE i64 op_random_binomial(u64 key, i64 position, i64 trials, f64 p) {
    const i64 rare = rare_successes({key, position, 0}, trials, fmin(p, 1 - p));
    return p > 0.5 ? trials - rare : rare;
}

// The marked items in a sample, where each of those two is at most half of the population. This is
// Stadlober's ratio of uniforms (1989).
GA_OUTLINE f64 marked_in_sample(Attempts attempts, f64 population, f64 marked, f64 sample) {
    const f64 most = fmin(marked, sample), p = marked / population, mean = sample * p;
    if (!(most > 0)) return 0;
    const f64 variance = mean * (1 - p) * (population - sample) / (population - 1);
    const f64 width = 1.7155277699214135 * sqrt(variance + 0.5) + 0.8989161620588988;
    // Up to a constant, the mass is that of the four cells of the table as Poisson counts.
    const auto log_weight = [=](f64 k, auto log_mass) {
        const f64 neither = population - marked - sample;
        return log_mass(k, mean) + log_mass(marked - k, marked - mean) +
               log_mass(sample - k, sample - mean) + log_mass(neither + k, neither + mean);
    };
    const auto rough = [](f64 count, f64 mean) { return rough_log_poisson_mass(count, mean); };
    const auto exact = [](f64 count, f64 mean) { return log_poisson_mass(count, mean); };
    const f64 mode = floor((sample + 1) * (marked + 1) / (population + 2));
    const Estimate peak = log_weight(mode, rough);
    for (;;) {
        const PhiloxBlock block = attempts.next();
        const f64 u = 1 - uniform_from(block.low()), v = uniform_from(block.high()) - 0.5;
        const f64 k = floor(mean + 0.5 + width * v / u);
        if (!(k >= 0 && k <= most)) continue;
        const Estimate lead = log_weight(k, rough) - peak - Estimate{2 * rough_log(f32(u)), 1e-4f};
        if (lead.value < -lead.error) continue;
        if (lead.value > lead.error || 2 * log(u) <= log_weight(k, exact) - log_weight(mode, exact))
            return k;
    }
}

// An op has at most four operands, so `kinds` has the good items in its high half, and the bad ones
// in its low half.
GA_INLINE i64 op_random_hypergeometric(u64 key, i64 position, i64 kinds, f64 sample) {
    const f64 good = f64(kinds >> 32), bad = f64(u32(kinds)), population = good + bad;
    const f64 rare = fmin(good, bad), smaller_part = fmin(sample, population - sample);
    const f64 found = marked_in_sample({key, position, 0}, population, rare, smaller_part);
    const f64 rare_drawn = smaller_part < sample ? rare - found : found;
    return i64(good > bad ? sample - rare_drawn : rare_drawn);
}

} // namespace ga
#endif
