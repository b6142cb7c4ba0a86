// The part of a GPU's state that is the queue's. queue.c explains it.
#ifndef GA_DEVICE_CUDA_QUEUE_STATE_H
#define GA_DEVICE_CUDA_QUEUE_STATE_H
#include <cuda.h>

#include "base/table.h"
#include "cuda/interpreter/queue/abi.h"

typedef struct {
    CUfunction kernel; // NULL if there is no queue
    int blocks, slots; // of its cluster, and in each block's shared memory
    ga_ring *ring;
    uint32_t serial, tail, taken, ticket;
    bool is_open;
    bool is_in_run;          // the last small task was queued
    int run_lengths[2];      // of its run of small tasks and of the one before, up to a cap
    int64_t formulas;        // at the end of the ring, in a row
    int64_t interruptions;   // by other work, since that task
    int64_t hidden_launches; // that the last large task leaves time for, until a wait
    ga_table steps;          // see steps.c
} ga_queue;

static inline void ga_queue_publish(const ga_queue *queue) {
    __atomic_store_n(&queue->ring->published, (uint64_t)queue->serial << 32 | queue->tail,
                     __ATOMIC_RELEASE);
}

// Later tasks will come after whatever is put in the default stream from now on.
static inline void ga_queue_close(ga_queue *queue) {
    queue->interruptions++;
    if (!queue->is_open) return;
    queue->is_open = false;
    queue->serial++;
    ga_queue_publish(queue);
}

#endif
