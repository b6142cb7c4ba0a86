// For the modules that nvcc builds ahead of time.
#ifndef GA_CUDA_PREBUILT_CUH
#define GA_CUDA_PREBUILT_CUH
#include "cuda/abi.h"
#include "scalar/types.h"

// Starts a kernel's definition, given its launch bounds. The host finds it by its plain name.
#define GA_KERNEL(...) extern "C" __global__ __launch_bounds__(__VA_ARGS__) void

#define GA_EACH_INEXACT(X) X(f32) X(f64) X(c64) X(c128)

namespace ga {
constexpr u32 WHOLE_WARP = 0xffffffffu;
}

#endif
