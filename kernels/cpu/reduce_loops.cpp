// The loops of the reductions: by an op that may be reordered, or with a state.
#include <algorithm>

#include "scalar/elementary.h"
#include "scalar/integer.h"
#include "scalar/reducers.h"

#include "cpu/row_loop.h"
#include "cpu/rows.h"

using namespace ga;

namespace {

// GCC leaves the choice of fmax and fmin as a branch in a fold, but vectorises a choice of bits.
template <class Row> struct Unbranched {
    template <class T> static GA_INLINE T call(T a, T b) {
        if constexpr (is_float<T> && (Row::op == GA_OP_fmax || Row::op == GA_OP_fmin)) {
            using Bits = Wrapping<T>;
            const Bits keeps_a = -Bits((Row::op == GA_OP_fmax ? b <= a : a <= b) | op_isnan(b));
            return bit_cast<T>((keeps_a & bit_cast<Bits>(a)) | (~keeps_a & bit_cast<Bits>(b)));
        } else {
            return Row::call(a, b);
        }
    }
};

template <class Combine> struct Total {
    template <class T>
    static GA_INLINE void call(Stored<T> &total, Elements<T> row, int length, i64) {
        total = fold<Unbranched<Combine>>(length, row);
        // Of 0.0 and -0.0 the first wins, so the answer does not depend on where blocks end.
        if constexpr (is_float<T> && (Combine::op == GA_OP_maximum || Combine::op == GA_OP_minimum))
            if (total == 0 && length >= LANES)
                total = *std::find(row.data, row.data + length, T(0));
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

// A sum, and beside it the sum of the values scaled down, which serves if the first overflows.
template <class T> struct ScaledSum {
    using Result = T;
    static constexpr RealOf<T> SCALE = 0x1p64;
    T plain, shrunk;

    static GA_INLINE ScaledSum of(T value, i64) { return {value, scaled(value, 1 / SCALE)}; }
    static GA_INLINE ScaledSum merge(ScaledSum a, ScaledSum b) {
        return {op_add(a.plain, b.plain), op_add(a.shrunk, b.shrunk)};
    }
    // Adding zero takes the sign off a sum of -0.
    static GA_INLINE RealOf<T> choose(RealOf<T> plain, RealOf<T> shrunk) {
        return op_isfinite(plain) ? plain + 0 : shrunk * SCALE;
    }
    GA_INLINE Result result() const {
        if constexpr (is_complex<T>)
            return {choose(plain.re, shrunk.re), choose(plain.im, shrunk.im)};
        else return choose(plain, shrunk);
    }
};

template <class T> struct RowScaledSum {
    struct Shrunk {
        Elements<T> row;
        GA_INLINE T operator()(int i) const { return ScaledSum<T>::of(row(i), 0).shrunk; }
    };

    static GA_INLINE void call(ScaledSum<T> &state, Elements<T> row, int length, i64) {
        state = {fold<Row_add>(length, row), fold<Row_add>(length, Shrunk{row})};
    }
};

// Lanes as in fold_in_lanes. Mantissas and exponents have an array each, so that both vectorise.
template <class T> struct RowProduct {
    static GA_INLINE void multiply(T &mantissa, int &exponent, T factor) {
        const auto product =
            Product<T>::merge(Product<T>::of(mantissa, 0), Product<T>::of(factor, 0));
        mantissa = product.mantissa;
        exponent += int(product.exponent_low);
    }

    static GA_INLINE void call(Product<T> &state, Elements<T> row, int length, i64) {
        T mantissa = row(0);
        int exponent = 0, i = 1;
        if (length >= 2 * LANES) {
            T mantissas[LANES];
            int exponents[LANES] = {};
            for (int k = 0; k < LANES; k++) mantissas[k] = row(k);
            for (i = LANES; i + LANES <= length; i += LANES)
                for (int k = 0; k < LANES; k++) multiply(mantissas[k], exponents[k], row(i + k));
#pragma GCC unroll 5
            for (int half = LANES / 2; half > 0; half /= 2)
                for (int k = 0; k < half; k++)
                    multiply(mantissas[k], exponents[k], mantissas[k + half]);
            mantissa = mantissas[0];
            for (int k = 0; k < LANES; k++) exponent += exponents[k];
        }
        for (; i < length; i++) multiply(mantissa, exponent, row(i));
        state = Product<T>::from_parts(mantissa, exponent);
    }
};

template <class State> struct Step {
    template <class T> static GA_INLINE State call(T value, i64 at) { return State::of(value, at); }
    static GA_INLINE State call(State a, State b) { return State::merge(a, b); }
    static GA_INLINE auto call(State state) { return state.result(); }
};

template <class State, class T> GA_INLINE State with_value(State state, T value) {
    return State::merge(state, State::of(value, 0));
}

// Welford's step, which is a merge of one value into a state that is not empty.
template <class T> GA_INLINE Variance<T> with_value(Variance<T> state, T value) {
    const T gap = op_subtract(op_subtract(value, state.pivot), state.offset);
    const T shift = over_count(gap, state.count + 1);
    return {state.count + 1, state.pivot, op_add(state.offset, shift),
            state.squares + inner_product(gap, op_subtract(gap, shift))};
}

// A ga_column_loop for a state that needs no positions.
template <class State, class T> struct ColumnLoop {
    static GA_INLINE State call(T value) { return State::of(value, 0); }
    static GA_INLINE State call(State state, T value) { return with_value(state, value); }

    static void run(void *states, const void *values, int count, int64_t, bool fresh) {
        const void *const operands[] = {states, values};
        if (fresh) Loop<ColumnLoop, State, T>::fastest()(states, &values, count);
        else Loop<ColumnLoop, State, State, T>::fastest()(states, operands, count);
    }
};

template <class State>
ga_reducer_loops state_loops(ga_row_loop rows, ga_loop start, ga_column_loop columns) {
    return {sizeof(State),
            rows,
            start,
            Loop<Step<State>, State, State, State>::fastest(),
            Loop<Step<State>, typename State::Result, State>::portable,
            columns};
}

template <template <class> class State, template <class> class Row>
ga_reducer_loops inexact_loops(ga_dtype dtype) {
    return with_type(dtype, [](auto tag) -> ga_reducer_loops {
        using T = typename decltype(tag)::type;
        if constexpr (is_float<T> || is_complex<T>)
            return state_loops<State<T>>(RowLoop<Row<T>, State<T>, T>::fastest(), nullptr,
                                         ColumnLoop<State<T>, T>::run);
        else return {};
    });
}

template <class T, bool Largest> ga_reducer_loops extremum_loops() {
    using State = Extremum<T, i64, Largest>;
    return state_loops<State>(RowLoop<RowExtremum<T, Largest>, State, T>::fastest(),
                              Loop<Step<State>, State, T, i64>::portable,
                              column_extrema<T, Largest>);
}

} // namespace

ga_reducer_loops ga_scaled_loops(ga_op combine, ga_dtype dtype) {
    return combine == GA_OP_add ? inexact_loops<ScaledSum, RowScaledSum>(dtype)
                                : inexact_loops<Product, RowProduct>(dtype);
}

ga_reducer_loops ga_reduce_loops(ga_reducer reducer, ga_op combine, ga_dtype dtype) {
    if (reducer == GA_REDUCE_OP || reducer == GA_REDUCE_ORDERED)
        return {ga_itemsize(dtype), op_total_loop(combine, dtype), nullptr,
                ga_op_loop(combine, dtype), nullptr};
    if (reducer == GA_REDUCE_VARIANCE) return inexact_loops<Variance, RowVariance>(dtype);
    return with_type(dtype, [reducer](auto tag) {
        using T = decltype(widen(typename decltype(tag)::type()));
        return reducer == GA_REDUCE_ARGMAX ? extremum_loops<T, true>() : extremum_loops<T, false>();
    });
}
