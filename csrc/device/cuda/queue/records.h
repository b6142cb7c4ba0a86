// Which tasks the queue takes, and how it writes them down.
#ifndef GA_DEVICE_CUDA_QUEUE_RECORDS_H
#define GA_DEVICE_CUDA_QUEUE_RECORDS_H
#include "device/cuda/queue/queue.h"

// False for most tasks that the queue does not take, at little cost.
bool ga_may_be_queued(const ga_task *task);
// Fills in all but the serial number. Gives 0, GA_NOT_QUEUED or -1.
int ga_write_record(ga_gpu *gpu, const ga_task *task, ga_record_header *record);
// The same, but it cannot fail.
int ga_write_formula(const ga_formula *formula, ga_queued_formula *record);

static inline size_t ga_round_to_record(size_t nbytes) { return (nbytes + 15) & ~(size_t)15; }

#endif
