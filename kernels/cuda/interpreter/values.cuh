// Makes states of the program's results, and merges them as the compiled skeletons do.
#pragma once
#include "cuda/interpreter/machine.cuh"
#include "cuda/parts/states.cuh"

namespace ga {

constexpr unsigned WIDE_INEXACT = GA_WIDE_FLOATS | GA_COMPLEXES;

// Calls use(a state of the launch's kind, a value of the type that it is made of).
template <bool Variances, class Use> GA_INLINE void with_state(Use use) {
    const int kind = header().state, dtype = header().dtype;
    if constexpr (Variances) {
        with_type<WIDE_INEXACT>(dtype,
                                [&](auto tag) { use(Variance<decltype(tag.value)>(), tag.value); });
    } else if (kind == GA_STATE_COMBINED) {
        use(Combined<Cell, LaunchOp>(), Cell());
    } else if (kind == GA_STATE_MOMENTS) {
        use(Moments(), f64());
    } else if (kind == GA_STATE_PRODUCT) {
        with_type<WIDE_INEXACT>(dtype,
                                [&](auto tag) { use(Product<decltype(tag.value)>(), tag.value); });
    } else {
        with_type<GA_ONLY(GA_I64) | GA_ONLY(GA_U64) | GA_DOUBLES>(dtype, [&](auto tag) {
            using T = decltype(tag.value);
            if (kind == GA_STATE_ARGMAX) use(Extremum<T, i64, true>(), T());
            else use(Extremum<T, i64, false>(), T());
        });
    }
}

// Any kind of state, so that one copy of a skeleton serves them all. Variances are apart for their
// size: a thread's stack must stay within the driver's default, or each launch could enlarge it.
template <bool Variances> struct AnyState {
    u64 words[(Variances ? GA_LARGEST_STATE : GA_LARGEST_SCAN_STATE - 8) / 8];

    template <class State> static GA_INLINE AnyState holding(State state) {
        static_assert(sizeof state <= sizeof words);
        AnyState any = {};
        memcpy(any.words, &state, sizeof state);
        return any;
    }

    static GA_OUTLINE AnyState empty(Cell neutral) {
        AnyState any;
        with_state<Variances>([&](auto state, auto value) {
            any = holding(state.empty(neutral.as<decltype(value)>()));
        });
        return any;
    }
    static GA_OUTLINE AnyState of(Cell cell, i64 extra) {
        AnyState any;
        with_state<Variances>([&](auto state, auto value) {
            any = holding(state.of(cell.as<decltype(value)>(), extra));
        });
        return any;
    }
    static GA_OUTLINE AnyState merge(AnyState a, AnyState b) {
        with_state<Variances>([&](auto state, auto) {
            using State = decltype(state);
            a = holding(State::merge(read_words<State>(a.words), read_words<State>(b.words)));
        });
        return a;
    }
    static GA_OUTLINE Cell total(AnyState any) {
        Cell cell;
        with_state<Variances>([&](auto state, auto) {
            cell = Cell::of(
                total_of(read_words<decltype(state)>(any.words), header().launch.reduced_size));
        });
        return cell;
    }
    GA_INLINE Cell result() const { return total(*this); }
};

// The second result is a position, or else a bool.
template <class State> GA_INLINE State state_at(int element) {
    const Cell extra = result_at(1, element);
    const bool positions = (header().results[1] & GA_SLOT_SIZE) == GA_SLOT_TWO_WORDS;
    return State::of(result_at(0, element).as<decltype(State().result())>(),
                     positions ? extra.as<i64>() : extra.as<bool>());
}

// Merges state(0) to state(count - 1) in the tree of merge_all. `count` is at most 2^Levels.
template <int Levels, class Make> GA_INLINE auto merge_pairwise(int count, Make state) {
    using State = decltype(state(0));
    State stack[Levels];
#pragma unroll 1
    for (int done = 0, top = 0;;) {
        State merged = state(done++);
#pragma unroll 1
        for (int pairs = done; top > 0 && (pairs % 2 == 0 || done == count); pairs /= 2)
            merged = State::merge(stack[--top], merged);
        if (done == count) return merged;
        stack[top++] = merged;
    }
}

// Interprets up to 32 elements as they are asked for, in order.
struct Reader {
    Elements elements;
    int count;
    int present = 0;

    GA_INLINE bool reach(int k) {
        if (k % GA_ELEMENTS == 0) present = interpret(elements, k, count);
        return k % GA_ELEMENTS < present;
    }
};

// The merge of `count` elements, with `empty` for those that do not exist.
template <class State> GA_INLINE State merge_values(Elements elements, int count, State empty) {
    Reader reader = {elements, count};
    return merge_pairwise<5>(
        count, [&](int k) { return reader.reach(k) ? state_at<State>(k % GA_ELEMENTS) : empty; });
}

// A variance takes two passes over its values, and interprets them for each.
GA_INLINE AnyState<true> merge_values(Elements elements, int count, AnyState<true>) {
    while (!elements.exists(count - 1)) count--;
    Reader reader = {elements, count};
    AnyState<true> found;
    with_type<WIDE_INEXACT>(header().dtype, [&](auto tag) {
        const auto value = [&](int k) {
            reader.reach(k);
            return result_at(0, k % GA_ELEMENTS).as<decltype(tag.value)>();
        };
        found = found.holding(
            variance_of<decltype(tag.value), 1>(count, value, [](int) { return true; }, count));
    });
    return found;
}

// Calls use(k, the state of element k) in order, for those of `count` elements that exist.
template <class State, class Use>
GA_INLINE void for_each_value(Elements elements, int count, Use use) {
    Reader reader = {elements, count};
#pragma unroll 1
    for (int k = 0; k < count && reader.reach(k); k++) use(k, state_at<State>(k % GA_ELEMENTS));
}

} // namespace ga
