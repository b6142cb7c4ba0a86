// Merges values into their elements in index order. The values for one element are neighbours, and
// the thread at the first of them takes them all. Operand 0 stands for the element's present
// value, and operand 1 is its byte offset.
#include "cuda/parts/launch_order.cuh"
#include "cuda/parts/run_program.cuh"

GA_INLINE Inputs inputs_at(const Args &args, Index index) {
    Chunk chunk;
    chunk.locate<KEPT_NDIM, NDIM - 1>(args, index, Index(args.header.reduced_chunks));
    Inputs inputs = {};
    inputs.load_from(args, chunk);
    return inputs;
}

extern "C" __global__
__launch_bounds__(GA_THREADS) void gpuarr_fold(const __grid_constant__ Args args) {
    follow_previous_kernel();
    const Index total = Index(args.header.reduced_chunks);
    Index index = Index(blockIdx.x) * GA_THREADS + threadIdx.x;
    if (index >= total) return;
    const i64 offset = inputs_at(args, index).operand_1.get(0);
    if (index > 0 && inputs_at(args, index - 1).operand_1.get(0) == offset) return;
    char *element = args.data[OPERANDS - 1] + offset;
    Value value = read_element<Value, GA_STRIDED>(element);
#pragma unroll 1
    for (bool more = true; more; index += UNROLL) {
        Inputs inputs[UNROLL];
#pragma unroll
        for (int i = 0; i < UNROLL; i++) inputs[i] = inputs_at(args, index + i);
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            more &= (index + i < total) & (inputs[i].operand_1.get(0) == offset);
            inputs[i].operand_0.set(0, value);
            if (more) compute(args, inputs[i], 0, [&](Value merged) { value = merged; });
        }
    }
    write_element<Value, GA_STRIDED>(element, value);
}
