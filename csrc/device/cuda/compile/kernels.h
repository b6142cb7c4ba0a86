// The kernels that NVRTC has compiled for programs, and that a GPU has loaded.
// These expect the context to be current.
#ifndef GA_DEVICE_CUDA_COMPILE_KERNELS_H
#define GA_DEVICE_CUDA_COMPILE_KERNELS_H
#include "device/cuda/runtime/driver.h"

#include "device/cuda/plan/plan.h"

static inline ga_key ga_kernel_key(const ga_kernel_class *kernel, const ga_program *program) {
    return (ga_key){kernel, program, sizeof *kernel, ga_program_bytes(program)};
}

// NULL, with no exception, if it is not loaded.
CUfunction ga_find_kernel(ga_gpu *gpu, const ga_key *key);

// These release the GIL, and give GA_RETRY once the kernel is loaded.
int ga_load_kernel(ga_gpu *gpu, const ga_key *key, PyObject *cubin);
int ga_compile_and_load(ga_gpu *gpu, const ga_key *key);

#endif
