// What every skeleton shares: loading a chunk's inputs, and running the program on them.
//
// The generated source defines the constants in capitals, the type Index, and four macros.
// GA_INPUTS(X) and GA_OUTPUTS(X) list X(operand, type, access), GA_NESTED_INPUTS(X) adds a length
// to that, and GA_PROGRAM is the instructions.
#pragma once
#include "cuda/parts/nested.cuh"
#include "scalar/fast_path.h"

namespace ga {

#define GA_TYPE_OF(operand, type, access) type
#define GA_ACCESS_OF(operand, type, access) access
#define GA_MEMBER(operand, type, access) Fragment<type, access> operand_##operand;
#define GA_NESTED_MEMBER(operand, ...) NestedFragment<__VA_ARGS__> operand_##operand;

struct Inputs {
    GA_INPUTS(GA_MEMBER)
    GA_NESTED_INPUTS(GA_NESTED_MEMBER)
    int present;

    GA_INLINE void load_from(const Args &args, const Chunk &chunk) {
#define GA_LOAD_ONE(operand, type, access) load<operand>(args, chunk, operand_##operand);
#define GA_LOAD_NESTED(operand, ...) operand_##operand.load<operand>(args, chunk);
        GA_INPUTS(GA_LOAD_ONE)
        GA_NESTED_INPUTS(GA_LOAD_NESTED)
        present = chunk.present;
    }
};

// Runs the program on element j, and hands its results to `use`.
template <class Use>
GA_INLINE void compute(const Args &args, const Inputs &inputs, int j, Use use) {
#define GA_LOAD(operand) element_of(inputs.operand_##operand, j, inputs.present)
#define GA_LOAD_BYTE(operand) byte_of(inputs.operand_##operand, j)
#define GA_LOAD_NESTED_AT(operand) inputs.operand_##operand.get(j, iteration)
#define GA_NESTED_LOOP(count)                                                                      \
    _Pragma("unroll") for (int iteration = 0; iteration < count; iteration++)
#define GA_SCALAR(type, word) read_words<type>(args.scalars + word)
#define GA_RETURN(...) use(__VA_ARGS__);
    GA_PROGRAM
}

// Runs it on the whole chunk, and hands `use` each element's number and results.
//
// Division and most functions branch for rare arguments, and the compiler sets up its constants
// again after each branch. So a program that has them is a GA_CHUNK_PROGRAM, which takes each step
// for all the elements in turn.
template <class Use> GA_INLINE void compute_chunk(const Args &args, const Inputs &inputs, Use use) {
#define GA_EACH _Pragma("unroll") for (int j = 0; j < WIDTH; j++)
#ifdef GA_CHUNK_PROGRAM
    GA_CHUNK_PROGRAM
#else
    GA_EACH compute(args, inputs, j, [&](auto... results) { use(j, results...); });
#endif
}

} // namespace ga
