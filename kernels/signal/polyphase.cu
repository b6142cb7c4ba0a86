// Upsamples, filters and downsamples at once, and sums only the taps that meet a sample.
//
// Outputs that lie a multiple of `up` apart have the same taps. A thread takes several of those.
#include "signal/signals.cuh"

namespace ga {

constexpr int OUTPUTS_PER_THREAD = 8;

struct Resampling {
    i64 outer, length, inner; // of the input
    i64 outputs;              // of each signal
    i64 up, down, tap_count;
    i64 first;          // the first output's time at the raised rate
    i64 spacing, tiles; // of a thread's outputs; and the groups of so many threads for each signal
    i64 sample_spacing; // spacing * down / up
    SignalStrides x;
};

template <class T> GA_INLINE T plus_product(T sum, T a, T b) {
    if constexpr (is_complex<T>) return sum + a * b;
    else return fma(a, b, sum);
}

// The output is dense, and the signal is zero beyond its ends.
template <class T>
GA_INLINE void resample(T *y, const T *__restrict__ x, const T *__restrict__ taps,
                        const Resampling &job) {
    i64 outer = thread_number();
    const i64 inner = divide(outer, job.inner), lane = divide(outer, job.spacing);
    const i64 output = divide(outer, job.tiles) * job.spacing * OUTPUTS_PER_THREAD + lane;
    if (outer >= job.outer) return;
    x += job.x.offset(outer, 0, inner);
    y += (outer * job.outputs + output) * job.inner + inner;

    i64 newest = job.first + output * job.down;
    const int up = int(job.up), phase = int(divide(newest, job.up));
    const int count = phase < job.tap_count ? int(job.tap_count - 1 - phase) / up + 1 : 0;
    const i64 oldest = newest + 1 - count;
    const T *oldest_tap = taps + phase + i64(count - 1) * up;
    constexpr int LAST = OUTPUTS_PER_THREAD - 1;
    if (oldest >= 0 && newest + LAST * job.sample_spacing < job.length &&
        output + LAST * job.spacing < job.outputs) {
        T sums[OUTPUTS_PER_THREAD] = {};
        const auto sum_all = [&](i64 stride) {
            const T *sample = x + oldest * stride;
#pragma unroll 4
            for (int i = 0; i < count; i++, sample += stride) {
                const T tap = oldest_tap[-i * up];
#pragma unroll
                for (int k = 0; k <= LAST; k++)
                    sums[k] = plus_product(sums[k], sample[k * job.sample_spacing * stride], tap);
            }
        };
        if (job.x.time == 1) sum_all(1);
        else sum_all(job.x.time);
#pragma unroll
        for (int k = 0; k <= LAST; k++) y[k * job.spacing * job.inner] = sums[k];
        return;
    }
#pragma unroll 1
    for (int k = 0; k <= LAST && output + k * job.spacing < job.outputs; k++) {
        const i64 start = oldest + k * job.sample_spacing;
        const int end = int(min(i64(count), max(job.length - start, 0ll)));
        T sum = {};
#pragma unroll 4
        for (int i = int(min(i64(count), max(-start, 0ll))); i < end; i++)
            sum = plus_product(sum, x[(start + i) * job.x.time], oldest_tap[-i * up]);
        y[k * job.spacing * job.inner] = sum;
    }
}

#define GA_RESAMPLE_KERNEL(T)                                                                      \
    GA_KERNEL(256) resample_##T(T *y, const T *x, const T *taps, Resampling job) {                 \
        resample(y, x, taps, job);                                                                 \
    }
GA_EACH_INEXACT(GA_RESAMPLE_KERNEL)

} // namespace ga
