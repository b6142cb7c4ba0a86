// The commonest reductions: typed ones along one axis, with a 32-bit index. The order is that of
// reduce.cuh. The program leaves its value in the accumulator.
#pragma once
#include "cuda/interpreter/reduce.cuh"

namespace ga {

// Whichever typed state the launch has.
struct TypedState {
    u32 words[3];

    template <class State> static GA_INLINE TypedState holding(State state) {
        TypedState typed = {};
        memcpy(typed.words, &state, min(sizeof state, sizeof words));
        return typed;
    }
    template <class State> GA_INLINE State as(State state) const {
        memcpy(&state, words, min(sizeof state, sizeof words));
        return state;
    }

    // Gives use(a state of the launch's kind).
    template <class Use> static GA_INLINE TypedState with_state(Use use) {
        switch (header().state) {
        case GA_STATE_ARGMAX_F64: return holding(use(Extremum<f64, i32, true>()));
        case GA_STATE_ARGMIN_F64: return holding(use(Extremum<f64, i32, false>()));
#define GA_TYPED_CASE(name, dtype, type, op)                                                       \
    case GA_STATE_##name: return holding(use(Combined<type, Row_##op>()));
            GA_TYPED_REDUCTIONS(GA_TYPED_CASE)
#undef GA_TYPED_CASE
        default: __builtin_unreachable();
        }
    }

    template <class State> static GA_INLINE State empty_like(State state) {
        return state.empty(read_words<decltype(state.value)>(header().launch.start));
    }
    static GA_INLINE TypedState empty() {
        return with_state([](auto state) { return empty_like(state); });
    }
    static GA_INLINE TypedState merge(TypedState a, TypedState b) {
        return with_state([&](auto state) { return state.merge(a.as(state), b.as(state)); });
    }
    GA_INLINE Cell result() const {
        return {header().state <= GA_STATE_ARGMIN_F64 ? words[2] : u64(words[1]) << 32 | words[0]};
    }
};

// Merging an empty state changes no bit of a typed one.
template <class State>
GA_INLINE State merge_present(State like, const Accumulator &values, Bases bases, int present) {
    const i64 *positions = at_address<i64>(bases.of(header().results[1]));
    State states[GA_ELEMENTS];
    GA_EACH(i, GA_ELEMENTS) {
        const State own = State::of(values.get<decltype(like.value)>(i), positions[i]);
        states[i] = i < present ? own : TypedState::empty_like(like);
    }
    return merge_all<GA_ELEMENTS>(states);
}

GA_INLINE void reduce_lines() {
    using State = TypedState;
    const ga_interpreter_header &task = header();
    const Bases own = bases();
    const Position position(task.launch.block, task.shared);
    const i32 output = blockIdx.x * position.columns + position.column;
    const bool has_output = !position.is_idle() && output < i32(task.kept_size);
    const i32 line_start = has_output ? output * i32(task.launch.reduced_size) : -1;
    const i32 stride = gridDim.y * position.lanes;
    State running[] = {State::empty()}, earlier, pair;
    // `first` counts through a batch's elements, whose passes are merged in the tree of merge_all.
    i32 number = blockIdx.y * position.lanes + position.lane;
#pragma unroll 1
    for (int first = 0, left = i32(task.launch.reduced_chunks) - blockIdx.y * position.lanes;
         left > 0;) {
        const int group_log2 = task.chunk_axis == 0 ? __ffs(task.width) - 1 : 0,
                  count = task.unroll << group_log2;
        const i32 along = number + (number & ~task.launch.walk_mask) * (task.unroll - 1)
                          << group_log2;
        const bool exists = line_start >= 0 & number < i32(task.launch.reduced_chunks);
        const Line<i32> line = {line_start + along,
                                exists ? i32(task.launch.reduced_size) - along : 0,
                                i32(task.launch.walk_gap), 1, group_log2};
        const int present = number_elements(line, first, count, own.frame);
        const Accumulator values = run_steps(own, present);
        first += GA_ELEMENTS;
        const bool ends_batch = first >= task.unroll
                                             << (task.chunk_axis == 0 ? __ffs(task.width) - 1 : 0);
        pair = State::with_state([&](auto like) __attribute__((always_inline)) {
            auto total = merge_present(like, values, own, present);
            if (first % (2 * GA_ELEMENTS) == 0) total = like.merge(pair.as(like), total);
            if (ends_batch && first > 2 * GA_ELEMENTS) total = like.merge(earlier.as(like), total);
            return ends_batch ? like.merge(running[0].as(like), total) : total;
        });
        if (first == 2 * GA_ELEMENTS) earlier = pair;
        if (!ends_batch) continue;
        running[0] = pair;
        first = 0;
        number += stride;
        left -= stride;
    }
    finish_reduction(State::empty(), running);
}

} // namespace ga
