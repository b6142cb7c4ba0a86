// Evaluates a spline along one axis, for maps that keep the axes apart, such as a zoom.
#include "ndimage/splines.cuh"

using namespace ga;

// The input has the shape (outer, slab.length, inner), and the output (outer, output_length,
// inner).
struct Resampling {
    Spline spline;
    Slab slab;
    i64 outer, length, output_length, inner;
    i64 first, count; // the indices of the axis that the launch covers
    f64 offset, bias, scale;
};

constexpr int LINES_PER_THREAD = 16;

// A thread finds the taps for one index of the axis, and applies them to several lines: along the
// inner axes if those are wide, and otherwise along the outer ones.
template <class Real, int Order, bool IsWide>
GA_INLINE void resample(void *out, const Real *image, const Resampling &r) {
    constexpr int SPAN = 32 * LINES_PER_THREAD, BATCH = Order == 1 && sizeof(Real) == 4 ? 8 : 4;
    i64 outer = thread_number();
    i64 inner = divide(outer, IsWide ? (r.inner + SPAN - 1) / SPAN * 32 : r.inner);
    const i64 index = r.first + divide(outer, r.count);
    if (IsWide) inner = inner / 32 * SPAN + inner % 32;
    else outer *= LINES_PER_THREAD;
    if (outer >= r.outer) return;
    const i64 lines = IsWide ? (r.inner - inner + 31) / 32 : r.outer - outer;
    int left = int(min(lines, i64(LINES_PER_THREAD)));
    const i64 input_step = IsWide ? 32 : r.slab.length * r.inner;
    const i64 output_step = IsWide ? 32 : r.output_length * r.inner;
    const Real *source = image + outer * r.slab.length * r.inner + inner;
    i64 target = (outer * r.output_length + index) * r.inner + inner;

    SplineTaps<i64, Real, Order> taps;
    const f64 x = r.offset + (f64(index) + r.bias) * r.scale;
    if (r.slab.axis >= 0 && !owns(r.slab, x, r.length, r.spline)) return;
    const bool is_placed = taps.place(x, r.length, r.spline);
    i64 offsets[Order + 1], any_constant = is_placed ? 0 : -1;
#pragma unroll
    for (int k = 0; k <= Order; k++)
        any_constant |= offsets[k] = within(r.slab, taps.index[k], r.length) * r.inner;

#pragma unroll 1
    for (; any_constant >= 0 && left >= BATCH; left -= BATCH, source += BATCH * input_step) {
        Real totals[BATCH] = {};
#pragma unroll
        for (int k = 0; k <= Order; k++)
#pragma unroll
            for (int b = 0; b < BATCH; b++)
                totals[b] = fma(taps.weight[k], source[offsets[k] + b * input_step], totals[b]);
        store_samples(out, target, output_step, r.spline, totals);
        target += BATCH * output_step;
    }
#pragma unroll 1
    for (; left > 0; left--, source += input_step, target += output_step) {
        const Real constant = Real(r.spline.constant);
        Real total[1] = {is_placed ? 0 : constant};
#pragma unroll
        for (int k = 0; k <= Order; k++)
            if (is_placed)
                total[0] =
                    fma(taps.weight[k], offsets[k] < 0 ? constant : source[offsets[k]], total[0]);
        store_samples(out, target, 0, r.spline, total);
    }
}

#define KERNEL(Real, number)                                                                       \
    GA_KERNEL(THREADS) order##number##_##Real(void *out, const Real *image, const Resampling r) {  \
        if (r.inner >= 8 * LINES_PER_THREAD) resample<Real, number, true>(out, image, r);          \
        else resample<Real, number, false>(out, image, r);                                         \
    }
#define KERNELS(Real)                                                                              \
    KERNEL(Real, 1) KERNEL(Real, 2) KERNEL(Real, 3) KERNEL(Real, 4) KERNEL(Real, 5)

KERNELS(f32)
KERNELS(f64)
