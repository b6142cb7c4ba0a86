// What every skeleton shares: loading a chunk's inputs, and running the program on them.
//
// The generated source defines the constants in capitals, the type Index, and three macros:
// GA_INPUTS(X) and GA_OUTPUTS(X), which list X(operand, type, access), and GA_PROGRAM.
#pragma once
#include "cuda/packs.cuh"

namespace ga {

#define GA_TYPE_OF(operand, type, access) type
#define GA_ACCESS_OF(operand, type, access) access
#define GA_MEMBER(operand, type, access) Pack<type, access> operand_##operand;

struct Inputs {
    GA_INPUTS(GA_MEMBER)
    int present;

    GA_INLINE void load_from(const Args &args, const Chunk &chunk) {
#define GA_LOAD_ONE(operand, type, access) load<operand>(args, chunk, operand_##operand);
        GA_INPUTS(GA_LOAD_ONE)
        present = chunk.present;
    }
};

// Runs the program on element j, and hands its results to `use`.
template <class Use>
GA_INLINE void compute(const Args &args, const Inputs &inputs, int j, Use use) {
#define GA_LOAD(operand) element_of(inputs.operand_##operand, j, inputs.present)
#define GA_SCALAR(type, word) read_words<type>(args.scalars + word)
#define GA_RETURN(...) use(__VA_ARGS__);
    GA_PROGRAM
}

} // namespace ga
