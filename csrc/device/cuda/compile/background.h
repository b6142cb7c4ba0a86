// Decides which interpreted programs get kernels of their own. The threads that compile them are in
// gpuarr/_runtime/_compiler.py, and make no CUDA call: the next launch loads what they leave.
#ifndef GA_DEVICE_CUDA_COMPILE_BACKGROUND_H
#define GA_DEVICE_CUDA_COMPILE_BACKGROUND_H
#include "device/cuda/runtime/driver.h"

// Comes before an interpreted launch that should take about so long, with the context current.
// Gives 0 to go ahead with it, or GA_RETRY, after which the program may have its kernel.
int ga_note_interpreted(ga_gpu *gpu, const ga_key *key, double seconds, CUstream stream);

#endif
