// What the two scans share: a chunk's values as states, and the way back to memory.
#pragma once
#include "cuda/states.cuh"

namespace ga {

GA_INLINE void compute_states(const Args &args, const Inputs &inputs, State (&states)[WIDTH]) {
#pragma unroll
    for (int j = 0; j < WIDTH; j++)
        compute(args, inputs, j, [&](auto... results) { states[j] = state_of(results...); });
}

using Output = GA_OUTPUTS(GA_TYPE_OF);

GA_INLINE auto pack_states(const State (&states)[WIDTH]) {
    Pack<Output, GA_OUTPUTS(GA_ACCESS_OF)> pack = {};
#pragma unroll
    for (int j = 0; j < WIDTH; j++) pack.set(j, convert<Output>(states[j].value));
    return pack;
}

} // namespace ga
