// The loops of the reductions: by an op that may be reordered, or with a state.
#include "scalar/elementary.h"
#include "scalar/integer.h"
#include "scalar/reducers.h"

#include "cpu/row_loop.h"
#include "cpu/rows.h"

using namespace ga;

namespace {

template <class Combine> struct Total {
    template <class T>
    static GA_INLINE void call(Stored<T> &total, Elements<T> row, int length, i64) {
        total = fold<Combine>(length, row);
    }
};

template <class Row> ga_row_loop total_loop(ga_dtype dtype) {
    return with_type(dtype, [](auto tag) -> ga_row_loop {
        using T = typename decltype(tag)::type;
        // float16 is reduced as float32.
        if constexpr ((Row::dtypes >> tag.dtype & 1) == 0 || is_same<T, f16> ||
                      !is_same<Lettered<Row::letters[3], T>, T>)
            return nullptr;
        else if constexpr ((Row::traits & GA_COSTLY) != 0)
            return RowLoop<Total<Row>, T, T>::portable;
        else return RowLoop<Total<Row>, T, T>::fastest();
    });
}

template <class Row, ga_neutral Neutral> ga_row_loop total_loop_if_any(ga_dtype dtype) {
    if constexpr (Neutral == GA_NEUTRAL_ORDERED) return nullptr;
    else return total_loop<Row>(dtype);
}

ga_row_loop op_total_loop(ga_op op, ga_dtype dtype) {
    switch (op) {
#define GA_OP(name, signature, types, file, neutral, flags)                                        \
    case GA_OP_##name: return total_loop_if_any<Row_##name, GA_NEUTRAL_##neutral>(dtype);
#include "program/ops.def"
#undef GA_OP
    default: return nullptr;
    }
}

template <class T, bool Largest> struct RowExtremum {
    using State = Extremum<T, i64, Largest>;
    static constexpr int CHUNK = 64;

    static GA_INLINE bool matches(T value, T best) {
        return op_equal(value, best) | op_isnan(value);
    }

    // The best value, which is a NaN if there is one, and then where it first stands.
    static GA_INLINE void call(State &state, Elements<T> row, int length, i64 first) {
        const T best = fold<If<Largest, Row_maximum, Row_minimum>>(length, row);
        if (first > 0 && State::merge(state, State::of(best, first)).position < first) return;
        for (int start = 0, at = length; at == length; start += CHUNK) {
            const int end = start + CHUNK < length ? start + CHUNK : length;
            for (int i = start; i < end; i++)
                at = op_minimum(at, matches(row(i), best) ? i : length);
            if (at < length) state = State::of(row(at), first + at);
        }
    }
};

// A new best value is rare, so a branch is quicker than a merge.
template <class T, bool Largest>
void column_extrema(void *memory, const void *values, int count, int64_t first, bool fresh) {
    auto *states = static_cast<Extremum<T, i64, Largest> *>(memory);
    const Elements<T> row{static_cast<const Stored<T> *>(values)};
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        const T value = row(i), &best = states[i].value;
        if (fresh || (!(Largest ? op_less_equal(value, best) : op_less_equal(best, value)) &&
                      !op_isnan(best)))
            states[i] = {value, first + i};
    }
}

// Two passes. Measuring from the first value keeps the mean of equal values exact.
template <class T> struct RowVariance {
    struct Distances {
        Elements<T> row;
        T origin;
        GA_INLINE T operator()(int i) const { return op_subtract(row(i), origin); }
    };
    struct Squares {
        Distances distances;
        T mean;
        GA_INLINE RealOf<T> operator()(int i) const {
            const T gap = op_subtract(distances(i), mean);
            return inner_product(gap, gap);
        }
    };

    static GA_INLINE void call(Variance<T> &state, Elements<T> row, int length, i64) {
        const Distances distances{row, row(0)};
        const RealOf<T> count = length;
        const T mean = over_count(fold<Row_add>(length, distances), count);
        state = {count, row(0), mean, fold<Row_add>(length, Squares{distances, mean})};
    }
};

template <class State> struct Step {
    template <class T> static GA_INLINE State call(T value, i64 at) { return State::of(value, at); }
    static GA_INLINE State call(State a, State b) { return State::merge(a, b); }
    static GA_INLINE auto call(State state) { return state.result(); }
};

template <class T> struct StartVariance {
    static GA_INLINE Variance<T> call(T value) { return Variance<T>::of(value, 0); }
};

template <class State>
ga_reducer_loops state_loops(ga_row_loop rows, ga_loop start, ga_column_loop columns = nullptr) {
    return {sizeof(State),
            rows,
            start,
            Loop<Step<State>, State, State, State>::fastest(),
            Loop<Step<State>, typename State::Result, State>::portable,
            columns};
}

template <class T> ga_reducer_loops variance_loops() {
    return state_loops<Variance<T>>(RowLoop<RowVariance<T>, Variance<T>, T>::fastest(),
                                    Loop<StartVariance<T>, Variance<T>, T>::fastest());
}

template <class T, bool Largest> ga_reducer_loops extremum_loops() {
    using State = Extremum<T, i64, Largest>;
    return state_loops<State>(RowLoop<RowExtremum<T, Largest>, State, T>::fastest(),
                              Loop<Step<State>, State, T, i64>::portable,
                              column_extrema<T, Largest>);
}

} // namespace

ga_reducer_loops ga_reduce_loops(ga_reducer reducer, ga_op combine, ga_dtype dtype) {
    if (reducer == GA_REDUCE_OP || reducer == GA_REDUCE_ORDERED)
        return {ga_itemsize(dtype), op_total_loop(combine, dtype), nullptr,
                ga_op_loop(combine, dtype), nullptr};
    if (reducer == GA_REDUCE_VARIANCE && ga_dtype_in(dtype, GA_COMPLEXES))
        return dtype == GA_C64 ? variance_loops<c64>() : variance_loops<c128>();
    if (reducer == GA_REDUCE_VARIANCE)
        return dtype == GA_F32 ? variance_loops<f32>() : variance_loops<f64>();
    return with_type(dtype, [reducer](auto tag) {
        using T = decltype(widen(typename decltype(tag)::type()));
        return reducer == GA_REDUCE_ARGMAX ? extremum_loops<T, true>() : extremum_loops<T, false>();
    });
}
