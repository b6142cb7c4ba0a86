// The queue of small tasks. Where one of these gives GA_NOT_QUEUED, the caller does the work in the
// ordinary way. None needs the context to be current, and all keep the GIL.
#ifndef GA_DEVICE_CUDA_QUEUE_QUEUE_H
#define GA_DEVICE_CUDA_QUEUE_QUEUE_H
#include "device/cuda/runtime/driver.h"

enum { GA_NOT_QUEUED = GA_RETRY + 1 };

int ga_queue_task(ga_gpu *gpu, const ga_task *task);
int ga_queue_formula(ga_gpu *gpu, const ga_formula *formula);
int ga_queue_copy(ga_gpu *gpu, void *target, const void *source, size_t nbytes);
int ga_queue_upload(ga_gpu *gpu, void *target, const void *host, size_t nbytes);
// Waits for the bytes, but only briefly.
int ga_queue_download(ga_gpu *gpu, void *host, const void *source, size_t nbytes);

#endif
