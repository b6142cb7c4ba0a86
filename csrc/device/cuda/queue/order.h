// A queued reduction merges its values in the order that its own kernel would.
#ifndef GA_DEVICE_CUDA_QUEUE_ORDER_H
#define GA_DEVICE_CUDA_QUEUE_ORDER_H
#include "device/cuda/queue/queue.h"

// False if the queue does not take it.
bool ga_describe_reduction(const ga_gpu *gpu, const ga_task *task, ga_queued_reduction *reduction);

#endif
