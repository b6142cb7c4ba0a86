// The commonest reductions: typed ones along one axis, with a 32-bit index. The order is that of
// reduce.cuh. The program leaves its value in the accumulator.
#pragma once
#include "cuda/interpreter/reduce.cuh"

namespace ga {

// Calls use(the empty state of the launch's kind).
template <class Use> GA_INLINE void with_typed_state(const ga_interpreter_header &task, Use use) {
    const auto use_empty = [&](auto like) __attribute__((always_inline)) {
        use(like.empty(read_words<decltype(like.value)>(task.launch.start)));
    };
    switch (task.state) {
    case GA_STATE_ARGMAX_F64: return use_empty(Extremum<f64, i32, true>());
    case GA_STATE_ARGMIN_F64: return use_empty(Extremum<f64, i32, false>());
#define GA_TYPED_CASE(name, dtype, type, op)                                                       \
    case GA_STATE_##name: return use_empty(Combined<type, Row_##op>());
        GA_TYPED_REDUCTIONS(GA_TYPED_CASE)
#undef GA_TYPED_CASE
    default: __builtin_unreachable();
    }
}

// Whichever typed state the launch has.
struct TypedState {
    u32 words[3] = {};

    template <class State> GA_INLINE void hold(State state) {
        memcpy(words, &state, min(sizeof state, sizeof words));
    }
    template <class State> GA_INLINE State as(State state) const {
        memcpy(&state, words, min(sizeof state, sizeof words));
        return state;
    }
};

// Merging an empty state changes no bit of a typed one.
template <class State>
GA_INLINE State merge_present(State empty, const Accumulator &values, const i64 *positions,
                              int present) {
    State states[GA_ELEMENTS];
    GA_EACH(i, GA_ELEMENTS)
    states[i] = State::of(values.get<decltype(empty.value)>(i), positions[i]);
    if (present < GA_ELEMENTS) {
        // A branch, which few passes take.
        asm volatile("");
        GA_EACH(i, GA_ELEMENTS) states[i] = i < present ? states[i] : empty;
    }
    return merge_all<GA_ELEMENTS>(states);
}

// Merges a batch's passes in the tree of merge_all, and then the batch into the running state. The
// totals of earlier passes wait at the address `kept`.
template <class State>
GA_INLINE State merge_pass(State running, State total, int pass, int passes, u32 kept) {
    // A search gives the same in any order.
    if constexpr (sizeof(State) > 8) return State::merge(running, total);
    State *earlier = at_address<State>(kept);
    const bool ends_batch = pass == passes - 1;
    if (pass % 2 != 0) total = State::merge(earlier[pass / 2], total);
    if (ends_batch && pass >= 2) total = State::merge(earlier[0], total);
    earlier[pass / 2] = total;
    return ends_batch ? State::merge(running, total) : running;
}

GA_INLINE void reduce_lines(const ga_interpreter_header &task) {
    const Bases own = bases();
    const Position position(task.launch.block, task.shared);
    const i32 output = blockIdx.x * position.columns + position.column;
    const bool has_output = !position.is_idle() && output < i32(task.kept_size);
    const i32 line_start = output * i32(task.launch.reduced_size);
    const i32 stride = gridDim.y * position.lanes;
    TypedState running;
    with_typed_state(task, [&](auto empty) { running.hold(empty); });
    Accumulator values;
    values.clear();
#pragma unroll 1
    for (i32 number = blockIdx.y * position.lanes + position.lane, pass = 0;
         has_output && number < i32(task.launch.reduced_chunks);) {
        const i32 along = (number + (number & ~task.launch.walk_mask) * (task.unroll - 1)) *
                          (task.chunk_axis == 0 ? task.width : 1);
        const int present = with_run(task.run_log2, [&](auto run) {
            const auto runs = at_address<RunNumbers<run.value>>(own.image + task.batch_runs)[pass];
            return number_runs<run.value, u32>(
                own.frame,
                [&](int k) { return runs.items[k] < u32(task.launch.reduced_size) - along; },
                [&](int k) { return line_start + along + runs.items[k]; });
        });
        run_steps(values, own, own.image + task.steps, present);
        with_typed_state(task, [&](auto empty) __attribute__((always_inline)) {
            const i64 *positions = at_address<i64>(own.of(task.results[1]));
            running.hold(merge_pass(running.as(empty),
                                    merge_present(empty, values, positions, present), pass,
                                    task.passes, own.frame + task.frame_bytes - 16));
        });
        if (++pass == task.passes) pass = 0, number += stride;
    }
    with_typed_state(task, [&](auto empty) __attribute__((always_inline)) {
        decltype(empty) states[] = {running.as(empty)};
        finish_reduction(task, empty, states);
    });
}

} // namespace ga
