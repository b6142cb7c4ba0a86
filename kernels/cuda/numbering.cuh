// From a thread's place in the grid to indices, for prebuilt kernels.
#ifndef GA_CUDA_NUMBERING_CUH
#define GA_CUDA_NUMBERING_CUH
#include "cuda/prebuilt.cuh"

namespace ga {

GA_INLINE i64 thread_number() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }

// Divides `number` in place, and gives the remainder. A 32-bit division is several times quicker.
GA_INLINE i64 divide(i64 &number, i64 by) {
    const i64 quotient = (number | by) >> 32 ? number / by : i64(u32(number) / u32(by));
    const i64 remainder = number - quotient * by;
    number = quotient;
    return remainder;
}

} // namespace ga
#endif
