// These expect the context to be current.
#ifndef GA_DEVICE_CUDA_LAUNCH_H
#define GA_DEVICE_CUDA_LAUNCH_H
#include "device/cuda/runtime/driver.h"

// As `run`, in ga_device_methods.
int ga_gpu_run(ga_gpu *gpu, const ga_task *task);
// The same for a task that holds a window.
int ga_gpu_window(ga_gpu *gpu, const ga_task *task);

// Sets gpu->interpreter or gpu->lacks_interpreter. Releases the GIL.
int ga_gpu_load_interpreter(ga_gpu *gpu);

#endif
