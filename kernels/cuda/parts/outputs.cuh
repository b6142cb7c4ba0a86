// Stores each of a program's results in its own output.
#pragma once
#include "cuda/parts/run_program.cuh"

namespace ga {

struct Outputs {
    GA_OUTPUTS(GA_MEMBER)

    GA_INLINE void compute_from(const Args &args, const Inputs &inputs) {
#define GA_PARAMETER(operand, type, access) , type result_##operand
#define GA_KEEP(operand, type, access) operand_##operand.set(j, result_##operand);
        compute_chunk(args, inputs, [this](int j GA_OUTPUTS(GA_PARAMETER)) { GA_OUTPUTS(GA_KEEP) });
    }

    GA_INLINE void store_to(const Args &args, const Chunk &chunk) const {
#define GA_STORE_ONE(operand, type, access) store<operand>(args, chunk, operand_##operand);
        GA_OUTPUTS(GA_STORE_ONE)
    }
};

GA_INLINE void compute_and_store(const Args &args, const Chunk &chunk, const Inputs &inputs) {
    Outputs outputs = {};
    outputs.compute_from(args, inputs);
    outputs.store_to(args, chunk);
}

} // namespace ga
