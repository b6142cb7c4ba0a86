// Runs a program that holds reductions, a stage at a time. See csrc/program/stages.h.
//
// The generated source defines LAST_STAGE and three macros:
// GA_STEPS(X) lists X(register, type, stage, varies along a row, expression), operands first.
// GA_TOTALS(X) lists X(register, type, stage, State, value, start, divides, divisor).
// GA_RESULTS(X) lists X(operand, type, access, has one element for a row, register).
#pragma once
#include "cuda/parts/batches.cuh"
#include "cuda/parts/warp_stores.cuh"

namespace ga {

constexpr int BATCH = UNROLL * WIDTH;

template <int Register, bool Present, class State> struct Slot {};
template <int Register, class State> struct Slot<Register, true, State> {
    State state;
};
template <int Register, class State> GA_INLINE State &state_in(Slot<Register, true, State> &slot) {
    return slot.state;
}

// The states of a stage's totals, which merge as one.
#define GA_SLOT(total, type, stage, State, ...) , Slot<total, stage == Stage, State>
template <int Stage> struct States : Slot<-1, false, void> GA_TOTALS(GA_SLOT) {
    static GA_INLINE States merge(States a, States b) {
#define GA_MERGE(total, type, stage, State, ...)                                                   \
    if constexpr (stage == Stage)                                                                  \
        state_in<total>(a) = State::merge(state_in<total>(a), state_in<total>(b));
        GA_TOTALS(GA_MERGE)
        return a;
    }
};

// The program's registers, for a row or for one of its elements. The compiler keeps those in use.
struct Registers {
#define GA_DECLARE(step, type, ...) type r##step;
    GA_STEPS(GA_DECLARE)
    GA_TOTALS(GA_DECLARE)

    template <int Stage, bool Varies>
    GA_INLINE void run(const Args &args, const Inputs &inputs, int j) {
#define GA_RUN(step, type, stage, varies, ...)                                                     \
    if constexpr (stage == Stage && varies == Varies) r##step = __VA_ARGS__;
        GA_STEPS(GA_RUN)
    }

    template <int Stage> GA_INLINE void take_from_row(const Registers &row) {
#define GA_TAKE_STEP(step, type, stage, varies, ...)                                               \
    if constexpr (stage == Stage && !varies) r##step = row.r##step;
#define GA_TAKE_TOTAL(total, type, stage, ...)                                                     \
    if constexpr (stage + 1 == Stage) r##total = row.r##total;
        GA_STEPS(GA_TAKE_STEP)
        GA_TOTALS(GA_TAKE_TOTAL)
    }

    template <int Stage> GA_INLINE States<Stage> empty_states() const {
        States<Stage> states = {};
#define GA_EMPTY(total, type, stage, State, value, start, ...)                                     \
    if constexpr (stage == Stage) state_in<total>(states) = State::empty(r##start);
        GA_TOTALS(GA_EMPTY)
        return states;
    }

    template <int Stage> GA_INLINE States<Stage> states_of_element() const {
        States<Stage> states = {};
#define GA_STATE_OF(total, type, stage, State, value, ...)                                         \
    if constexpr (stage == Stage) state_in<total>(states) = State::of(r##value, 0);
        GA_TOTALS(GA_STATE_OF)
        return states;
    }

    template <int Stage> GA_INLINE void take_totals(States<Stage> states) {
#define GA_FINISH(total, type, stage, State, value, start, divides, divisor)                       \
    if constexpr (stage == Stage)                                                                  \
        r##total = finished<type, divides>(state_in<total>(states).result(), r##divisor);
        GA_TOTALS(GA_FINISH)
    }
};

GA_INLINE void load_batch(const Args &args, const Chunk &first, Inputs (&inputs)[UNROLL]) {
#pragma unroll
    for (int i = 0; i < UNROLL; i++) inputs[i].load_from(args, chunk_of_batch(args, first, i));
}

// The stage's steps that have one value for each of a chunk of rows.
template <int Stage>
GA_INLINE void run_rows(const Args &args, const Chunk &outputs, Registers (&rows)[STATES]) {
    Inputs inputs = {};
    inputs.load_from(args, outputs);
#pragma unroll
    for (int j = 0; j < STATES; j++) rows[j].template run<Stage, false>(args, inputs, j);
}

template <int Stage>
GA_INLINE void run_chunk(const Args &args, const Inputs &inputs, const Registers (&rows)[STATES],
                         Registers *elements) {
#pragma unroll
    for (int j = 0; j < WIDTH; j++) {
        elements[j].template take_from_row<Stage>(rows[j % STATES]);
        elements[j].template run<Stage, true>(args, inputs, j);
    }
}

template <int Register, int Stage, class Value>
GA_INLINE void absorb_total(const Args &args, const Chunk &first, Value value, States<Stage> empty,
                            States<Stage> (&running)[STATES]) {
    auto none = state_in<Register>(empty);
    decltype(none) batch[BATCH], states[STATES];
#pragma unroll
    for (int k = 0; k < BATCH; k++) batch[k] = none.of(value(k), 0);
#pragma unroll
    for (int j = 0; j < STATES; j++) states[j] = state_in<Register>(running[j]);
    absorb(args, first, batch, none, states);
#pragma unroll
    for (int j = 0; j < STATES; j++) state_in<Register>(running[j]) = states[j];
}

// Runs the stage on a batch, and merges its values into the running states if it `exists`.
template <int Stage>
GA_INLINE void reduce_batch(const Args &args, const Chunk &first, bool exists,
                            const Inputs (&inputs)[UNROLL], const Registers (&rows)[STATES],
                            Registers (&elements)[BATCH], States<Stage> (&running)[STATES]) {
#pragma unroll
    for (int i = 0; i < UNROLL; i++) run_chunk<Stage>(args, inputs[i], rows, elements + i * WIDTH);
    if (!exists) return;
    __builtin_assume(first.ahead > 0);
#define GA_ABSORB(total, type, stage, State, value, ...)                                           \
    if constexpr (stage == Stage)                                                                  \
        absorb_total<total>(                                                                       \
            args, first, [&](int k) { return elements[k].r##value; },                              \
            rows[0].template empty_states<Stage>(), running);
    GA_TOTALS(GA_ABSORB)
}

// Stores the results that have one element for a row, or else the others, which takes a whole warp.
template <bool PerRow>
GA_INLINE void store_results(const Args &args, Chunk chunk, const Registers *registers) {
    constexpr int COUNT = PerRow ? STATES : WIDTH;
    if (COUNT == 1) chunk.count = min(chunk.count, 1);
#define GA_STORE_RESULT(operand, type, access, per_row, result)                                    \
    if constexpr (per_row == PerRow) {                                                             \
        Fragment<type, access> fragment = {};                                                      \
        _Pragma("unroll") for (int j = 0; j < COUNT; j++) fragment.set(j, registers[j].r##result); \
        if constexpr (PerRow) store<operand>(args, chunk, fragment);                               \
        else store_by_warp<operand>(args, chunk, fragment);                                        \
    }
    GA_RESULTS(GA_STORE_RESULT)
}

} // namespace ga
