// The queue's calls of the driver. These expect the context to be current.
#ifndef GA_DEVICE_CUDA_QUEUE_KERNEL_H
#define GA_DEVICE_CUDA_QUEUE_KERNEL_H
#include "device/cuda/runtime/driver.h"

static inline int ga_queue_shared_bytes(const ga_queue *queue) {
    return GA_QUEUE_SLOTS + queue->slots * GA_QUEUE_SLOT_BYTES;
}

// May release the GIL.
int ga_queue_load(ga_gpu *gpu);
int ga_queue_launch(ga_queue *queue);

#endif
