// Upsamples, filters and downsamples at once: a thread sums only the taps that meet a sample.
#include "signal/signals.cuh"

namespace ga {

struct Resampling {
    i64 outer, length, inner; // of the input
    i64 outputs;              // of each signal
    i64 up, down, tap_count;
    i64 first; // the first output's time at the raised rate
    SignalStrides x;
};

// The output is dense, and the signal is zero beyond its ends.
template <class T>
GA_INLINE void resample(T *y, const T *__restrict__ x, const T *__restrict__ taps,
                        const Resampling &job) {
    const i64 index = thread_number(), row = index / job.inner, outer = row / job.outputs;
    if (outer >= job.outer) return;
    const i64 time = job.first + (row - outer * job.outputs) * job.down;
    const i64 newest = min(time / job.up, job.length - 1);
    const i64 oldest = time < job.tap_count ? 0 : (time - job.tap_count) / job.up + 1;
    const T *sample = x + job.x.offset(outer, oldest, index - row * job.inner);
    const T *tap = taps + (time - oldest * job.up);
    const int count = int(newest - oldest + 1), up = int(job.up);
    T sum = {};
#pragma unroll 4
    for (int i = 0; i < count; i++) sum = sum + sample[i * job.x.time] * tap[-i * up];
    y[index] = sum;
}

#define GA_RESAMPLE_KERNEL(T)                                                                      \
    GA_KERNEL(256) resample_##T(T *y, const T *x, const T *taps, Resampling job) {                 \
        resample(y, x, taps, job);                                                                 \
    }
GA_EACH_INEXACT(GA_RESAMPLE_KERNEL)

} // namespace ga
