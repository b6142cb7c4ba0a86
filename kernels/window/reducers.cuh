// The reducers of a window, each of which chooses a way through a row of taps.
//
// `stage` prepares a weight for shared memory. `survey` is the barrier after which a stage is read,
// and learns there what is unusual about its weights.
#pragma once
#include "window/rows.cuh"

namespace ga {

// What a thread knows of the row that it is to add.
template <class T> struct TapRow {
    const T *line, *weights;
    int taps;
    Place start; // of `line`

    // Whether input i of the line lies in the array.
    GA_INLINE bool is_inside(int i) const {
        const Span *spans = current_stage().spans;
        return spans[GA_SLIDE].is_inside(start.slide + i) & spans[GA_NEAR].is_inside(start.near) &
               spans[GA_FAR].is_inside(start.far);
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

    GA_INLINE void add(T *totals, const TapRow<T> &row) const {
        const Job &job = this->job;
        if (!job.has_weights && row.taps >= RUN<T>)
            return add_box(totals, row.line, row.taps, *this);
        if (!(is_float<RealOf<T>> && this->unusual && job.rules.edge == GA_EDGE_OMIT))
            return add_weighted(totals, row.line, row.weights, row.taps, this->unusual, *this);
        add_singly(totals, row.line, row.weights, 0, row.taps, [&](T total, T x, T w, int i) {
            return row.is_inside(i) && !this->is_absent(w) ? this->tap(total, x, w) : total;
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

    GA_INLINE void add(T *totals, const TapRow<T> &row) const {
        const int taps = this->job.axes[GA_SLIDE].chunk, leading = symmetry ? taps / 2 : taps - 1;
        if (folds())
            add_singly(totals, row.line, row.weights, leading, leading + 1,
                       [](T total, T x, T w, int i) { return total + x * w; });
        if (symmetry) add_pairs(totals, row.line, row.weights, taps, T(symmetry), *this);
        else add_weighted(totals, row.line, row.weights, row.taps - folds(), this->unusual, *this);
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

    GA_INLINE void add(T *totals, const TapRow<T> &row) const {
        if (!job.has_weights && row.taps >= RUN<T>)
            return add_box(totals, row.line, row.taps, *this);
        if (!job.has_weights || job.rules.wrap_span == 0)
            return add_weighted(totals, row.line, row.weights, row.taps, unusual, *this);
        add_singly(totals, row.line, row.weights, 0, row.taps, [&](T total, T x, T w, int i) {
            return is_absent(w) ? total : merge(total, sign * wrapped(x + sign * w, job.rules));
        });
    }
};

} // namespace ga
