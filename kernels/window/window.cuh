// The window skeleton. job.h describes its tiles and stages.
#pragma once
#include "window/copies.cuh"
#include "window/reducers.cuh"

namespace ga {

template <class T, class Reducer>
GA_INLINE void load_weights(T *weights, const Job &job, const Stage &stage, Reducer &reducer) {
    reducer.unusual = false;
    if (!job.has_weights) {
        if (threadIdx.x < RUN<T>) weights[threadIdx.x] = reducer.unit();
    } else if (job.stages == 1 || stage.has_taps()) {
        for_each_weight<T>(job, stage, [&](T w, int i) { weights[i] = reducer.stage(w); });
    }
}

// The first output of this thread's run.
template <class T> GA_INLINE Place own_run(const Job &job) {
    const Place run = place_in_tile(job, job.runs, threadIdx.x);
    return {run.slide * RUN<T>, run.near, run.far};
}

// The results go through shared memory, so that neighbouring threads store neighbours.
template <class T, class Reducer>
GA_INLINE void share_results(T *line, T *totals, const Job &job, const Reducer &reducer) {
    GA_EACH_OF_RUN(r) totals[r] = reducer.result(totals[r]);
    if (job.rules.divisor != 1)
        GA_EACH_OF_RUN(r) totals[r] = divided(totals[r], RealOf<T>(job.rules.divisor));
    GA_EACH_OF_RUN(r) line[r] = totals[r];
}

template <class T, class Reducer, class Source, class Sink>
GA_INLINE void slide_window(const Job &job, Reducer reducer, const Source &source,
                            const Sink &sink) {
    T *weights = shared_elements<T>() + job.weights_start;
    const bool has_run = threadIdx.x < job.runs.items;
    const u32 count = stages_of_block(job);
    const auto buffer_of = [&](u32 number) { return int(number & job.lead) * job.buffer_length; };
    T totals[RUN<T>];
    GA_EACH_OF_RUN(r) totals[r] = reducer.neutral();
#pragma unroll 1
    for (u32 next = 0; next < count + job.lead; next++) {
        if (next % PREPARED_STAGES == 0) prepare_stages(job, next, count);
        finish_copies();
        __syncthreads();
        if (next < count && stage_at(next).has_taps())
            load_stage<T>(job, stage_at(next), buffer_of(next), source);
        if (next == 0 || job.stages > 1) {
            load_weights(weights, job, stage_at(next), reducer);
            finish_copies();
            reducer.survey(weights);
        } else if (!job.lead) {
            finish_copies();
            __syncthreads();
        }
        if (next < job.lead) continue;

        const Stage &stage = stage_at(next - job.lead);
        const int buffer = buffer_of(next - job.lead);
        T *lines = shared_elements<T>() + buffer;
        if (has_run && stage.has_taps())
            reducer.add(totals,
                        {job, stage, lines, weights, own_run<T>(job), stage.spans[GA_SLIDE].taps});
        if (next + 1 < job.stages) continue;
        __syncthreads();
        if (has_run)
            share_results(lines + shared_index<T>(job, own_run<T>(job)), totals, job, reducer);
        __syncthreads();
        store_tile<T>(job, stage, buffer, sink);
        GA_EACH_OF_RUN(r) totals[r] = reducer.neutral();
    }
}

} // namespace ga
