// The reducers of a window, each of which chooses a way through a row of taps.
//
// `stage` prepares a weight for shared memory. `survey` is the barrier after which a stage is read,
// and learns there what is unusual about its weights.
#pragma once
#include "window/rows.cuh"

namespace ga {

// The rows of a stage's taps, as one thread sees them.
template <class T> struct TapRows {
    const Job &job;
    const Stage &stage;
    const T *buffer, *weights;
    Place run; // its first output
    int taps;  // in a row

    // Calls add(line, weights, the line's first place) for each, in C order.
    template <class Add> GA_INLINE void each(Add add) const {
        const int near_taps = stage.spans[GA_NEAR].taps, far_taps = stage.spans[GA_FAR].taps;
        const T *own = weights;
#pragma unroll 1
        for (Place start = run; start.far < run.far + far_taps; start.far++) {
            const T *line = buffer + shared_index<T>(job, start);
#pragma unroll 1
            for (int near = 0; near < near_taps; near++, line += job.pitch, own += job.weight_pitch)
                add(line, own, Place{start.slide, start.near + near, start.far});
        }
    }

    GA_INLINE bool is_inside(const Place &start, int i) const {
        return stage.spans[GA_SLIDE].is_inside(start.slide + i) &
               stage.spans[GA_NEAR].is_inside(start.near) &
               stage.spans[GA_FAR].is_inside(start.far);
    }

    // The quickest way that serves for the first `count` taps of each row.
    template <bool MAY_BE_BOX, class Reducer>
    GA_INLINE void add_to(T *totals, int count, const Reducer &reducer) const {
        if (MAY_BE_BOX && !job.has_weights && count >= RUN<T>)
            each([&](const T *line, const T *, Place) { add_box(totals, line, count, reducer); });
        else if (is_float<T> && reducer.unusual)
            each([&](const T *line, const T *own, Place) {
                add_weighted<true>(totals, line, own, count, reducer);
            });
        else
            each([&](const T *line, const T *own, Place) {
                add_weighted<false>(totals, line, own, count, reducer);
            });
    }
};

template <class T, bool FUSED> struct Products {
    const Job &job;
    bool unusual; // some weight is absent, or must not meet the zeros that stand for omitted taps

    GA_INLINE T neutral() const { return T{}; }
    GA_INLINE T unit() const { return convert<T>(1); }
    GA_INLINE T plain(T x) const { return x; }
    GA_INLINE T merge(T a, T b) const { return op_add(a, b); }
    GA_INLINE T result(T total) const { return total; }
    GA_INLINE bool is_absent(T weight) const { return is_negligible(weight, job.rules.negligible); }

    GA_INLINE T tap(T total, T x, T w) const {
        if constexpr (is_complex<T>)
            return {fma(-x.im, w.im, fma(x.re, w.re, total.re)),
                    fma(x.im, w.re, fma(x.re, w.im, total.im))};
        else if constexpr (is_float<T> && FUSED) return fma(x, w, total);
        else return op_add(total, op_multiply(x, w));
    }

    GA_INLINE T stage(T weight) {
        unusual |= is_absent(weight) || (job.rules.edge == GA_EDGE_OMIT && !op_isfinite(weight));
        return weight;
    }
};

template <class T> struct Sum : Products<T, true> {
    GA_INLINE void survey(const T *weights) { this->unusual = __syncthreads_or(this->unusual); }

    GA_INLINE void add(T *totals, const TapRows<T> &rows) const {
        if (!(is_float<RealOf<T>> && this->unusual && this->job.rules.edge == GA_EDGE_OMIT))
            return rows.template add_to<true>(totals, rows.taps, *this);
        rows.each([&](const T *line, const T *weights, Place start) {
            add_singly(totals, line, weights, 0, rows.taps, [&](T total, T x, T w, int i) {
                const bool counts = rows.is_inside(start, i) && !this->is_absent(w);
                return counts ? this->tap(total, x, w) : total;
            });
        });
    }
};

// GA_ORDER_EXACT and GA_ORDER_FOLDED. A row can be folded only if it is whole in one stage.
template <class T> struct OrderedSum : Products<T, is_same<T, f32>> {
    Symmetry symmetry;

    GA_INLINE bool folds() const {
        return this->job.rules.order == GA_ORDER_FOLDED && this->job.stages == 1;
    }

    GA_INLINE void survey(const T *weights) {
        this->unusual = __syncthreads_or(this->unusual);
        const int taps = this->job.axes[GA_SLIDE].chunk;
        symmetry = ASYMMETRIC;
        if (!folds() || taps % 2 == 0) return;
        bool even = true, odd = true;
#pragma unroll 1
        for (int k = threadIdx.x % GA_WARP; k < taps / 2; k += GA_WARP) {
            even &= mirrors(weights[k], weights[taps - 1 - k], SYMMETRIC);
            odd &= mirrors(weights[k], weights[taps - 1 - k], ANTISYMMETRIC);
        }
        symmetry = __all_sync(~0u, even)  ? SYMMETRIC
                   : __all_sync(~0u, odd) ? ANTISYMMETRIC
                                          : symmetry;
    }

    GA_INLINE void add(T *totals, const TapRows<T> &rows) const {
        const int taps = this->job.axes[GA_SLIDE].chunk, leading = symmetry ? taps / 2 : taps - 1;
        const T *line = rows.buffer + shared_index<T>(this->job, rows.run);
        if (folds())
            add_singly(totals, line, rows.weights, leading, leading + 1,
                       [](T total, T x, T w, int i) { return total + x * w; });
        if (symmetry) add_pairs(totals, line, rows.weights, taps, T(symmetry), *this);
        else rows.template add_to<false>(totals, rows.taps - folds(), *this);
    }
};

// A maximum is the negated minimum of the negated taps.
template <class T> struct Extreme {
    const Job &job;
    bool unusual; // some weight is absent
    T sign = job.rules.reducer == GA_WINDOW_MAX ? -1 : 1;

    GA_INLINE T neutral() const { return infinity<T>(); }
    GA_INLINE T unit() const { return -T(0); }
    GA_INLINE T plain(T x) const { return sign * x; }
    GA_INLINE T result(T total) const { return sign < 0 ? 0 - total : total; }
    GA_INLINE bool is_absent(T weight) const { return weight == infinity<T>(); }
    GA_INLINE T tap(T total, T x, T weight) const { return merge(total, fma(sign, x, weight)); }

    GA_INLINE T merge(T a, T b) const {
#if __CUDA_ARCH__ >= 800
        if constexpr (is_same<T, f32>) {
            asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
            return a;
        }
#endif
        return op_minimum(a, b);
    }

    GA_INLINE T stage(T weight) {
        unusual |= is_absent(sign * weight);
        return sign * weight;
    }

    GA_INLINE void survey(const T *weights) { unusual = __syncthreads_or(unusual); }

    GA_INLINE void add(T *totals, const TapRows<T> &rows) const {
        if (!job.has_weights || job.rules.wrap_span == 0)
            return rows.template add_to<true>(totals, rows.taps, *this);
        rows.each([&](const T *line, const T *weights, Place) {
            add_singly(totals, line, weights, 0, rows.taps, [&](T total, T x, T w, int i) {
                return is_absent(w) ? total : merge(total, sign * wrapped(x + sign * w, job.rules));
            });
        });
    }
};

} // namespace ga
