// The window skeleton. job.h describes its tiles and stages.
#pragma once
#include "window/copies.cuh"
#include "window/reducers.cuh"

namespace ga {

template <class T, class Reducer>
GA_INLINE void load_weights(T *weights, const Job &job, Reducer &reducer) {
    reducer.unusual = false;
    if (job.has_weights)
        for_each_weight<T>(job, [&](T weight, int i) { weights[i] = reducer.stage(weight); });
    else if (threadIdx.x < RUN<T>) weights[threadIdx.x] = reducer.unit();
}

// The first output of this thread's run.
template <class T> GA_INLINE Place own_run(const Job &job) {
    const Place run = place_in_tile(job, job.runs, threadIdx.x);
    return {run.slide * RUN<T>, run.near, run.far};
}

template <class T, class Reducer>
GA_INLINE void add_stage(T *totals, const T *weights, const Job &job, const Reducer &reducer) {
    const Span *spans = current_stage().spans;
    const int taps = spans[GA_SLIDE].taps, near_taps = spans[GA_NEAR].taps;
    const Place run = own_run<T>(job);
#pragma unroll 1
    for (int far = 0; far < spans[GA_FAR].taps; far++) {
        Place start = {run.slide, run.near, run.far + far};
        const T *line = shared_elements<T>() + shared_index<T>(job, start);
#pragma unroll 1
        for (int near = 0; near < near_taps; near++, start.near++) {
            reducer.add(totals, {line, weights, taps, start});
            line += job.pitch;
            weights += job.weight_pitch;
        }
    }
}

template <class T, class Reducer, class Source, class Sink>
GA_INLINE void slide_window(const Job &job, Reducer reducer, const Source &source,
                            const Sink &sink) {
    T *weights = shared_elements<T>() + job.weights_start;
    const bool has_run = threadIdx.x < job.runs.items;
    T totals[RUN<T>];
    GA_EACH_OF_RUN(r) totals[r] = reducer.neutral();
#pragma unroll 1
    for (u32 stage = 0; stage < job.stages; stage++) {
        begin_stage(job, stage);
        __syncthreads();
        if (current_stage().has_taps) {
            load_stage<T>(job, source);
            load_weights(weights, job, reducer);
            finish_copies();
            reducer.survey(weights);
            if (has_run) add_stage(totals, weights, job, reducer);
        }
        __syncthreads();
    }

    // The results return through shared memory, so that neighbouring threads store neighbours.
    if (has_run) {
        T *line = shared_elements<T>() + shared_index<T>(job, own_run<T>(job));
        GA_EACH_OF_RUN(r) totals[r] = reducer.result(totals[r]);
        if (job.rules.divisor != 1)
            GA_EACH_OF_RUN(r) totals[r] = divided(totals[r], RealOf<T>(job.rules.divisor));
        GA_EACH_OF_RUN(r) line[r] = totals[r];
    }
    __syncthreads();
    store_tile<T>(job, sink);
}

} // namespace ga
