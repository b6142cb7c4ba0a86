#ifndef GA_DEVICE_CUDA_COMPILE_SOURCE_H
#define GA_DEVICE_CUDA_COMPILE_SOURCE_H
#include "device/cuda/plan/plan.h"

// The CUDA source of the program's own kernel, as a str.
PyObject *ga_kernel_source(const ga_program *program, const ga_kernel_class *kernel);

#endif
