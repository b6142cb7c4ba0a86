// For the modules that nvcc builds ahead of time.
#ifndef GA_CUDA_PREBUILT_CUH
#define GA_CUDA_PREBUILT_CUH
#include "cuda/abi.h"
#include "scalar/types.h"

// Starts a kernel's definition. The host finds it by its name, so that must not be mangled.
#define GA_KERNEL(most_threads) extern "C" __global__ __launch_bounds__(most_threads) void

#define GA_EACH_INEXACT(X) X(f32) X(f64) X(c64) X(c128)

#endif
