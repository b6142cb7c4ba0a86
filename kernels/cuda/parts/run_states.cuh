// Runs the program on a thread's chunks, and makes a state of each result.
// The generated source defines Value, the op Combine, and GA_STATE.
#pragma once
#include "cuda/parts/run_program.cuh"
#include "cuda/parts/states.cuh"

namespace ga {

using State = GA_STATE;
using Output = GA_OUTPUTS(GA_TYPE_OF);

GA_INLINE State state_of(Value value, i64 extra = 0) { return State::of(value, extra); }

GA_INLINE void compute_states(const Args &args, const Inputs &inputs, State *states) {
    compute_chunk(args, inputs, [&](int j, auto... results) { states[j] = state_of(results...); });
}

// Fills `states` from chunk_at(0) to chunk_at(UNROLL - 1). The order of a sum fixes UNROLL whatever
// the program, so one that is long or has many inputs takes PART chunks at a time, in a loop.
template <class ChunkAt>
GA_INLINE void load_and_compute(const Args &args, ChunkAt chunk_at, State *states) {
    constexpr int PARTS = (UNROLL + PART - 1) / PART, EACH = PART * WIDTH;
    // Registers cannot be indexed, so each part enters at the end and moves down.
    State queue[PARTS * EACH] = {};
#pragma unroll 1
    for (int part = 0; part < PARTS; part++) {
        Inputs inputs[PART] = {};
#pragma unroll
        for (int i = 0; i < PART; i++) inputs[i].load_from(args, chunk_at(part * PART + i));
#pragma unroll
        for (int k = 0; k < (PARTS - 1) * EACH; k++) queue[k] = queue[k + EACH];
#pragma unroll
        for (int i = 0; i < PART; i++)
            compute_states(args, inputs[i], queue + (PARTS - 1) * EACH + i * WIDTH);
    }
#pragma unroll
    for (int k = 0; k < UNROLL * WIDTH; k++) states[k] = queue[k];
}

} // namespace ga
