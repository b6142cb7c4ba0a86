// A program as the queue's kernel runs it.
#ifndef GA_DEVICE_CUDA_QUEUE_STEPS_H
#define GA_DEVICE_CUDA_QUEUE_STEPS_H
#include "device/device.h"

#include "base/table.h"
#include "cuda/interpreter/queue/abi.h"

// The scalars are to follow the steps in the record.
typedef struct {
    int slots; // that an element takes, or INT_MAX if the kernel cannot run the program
    int work;  // for each element, roughly in light steps
    int count; // of the steps, with the one that ends them
    int load_count;
    bool reads_words;        // all its inputs have items of 4 or 8 bytes
    bool is_load_or_product; // its result is its one input, that squared, or the product of its two
    ga_place inputs[GA_MAX_INPUTS], results[GA_MAX_RESULTS];
    ga_queued_step steps[];
} ga_queued_program;

static inline unsigned ga_queued_access(ga_dtype dtype) {
    return dtype == GA_BOOL ? GA_QUEUED_BOOL : ga_itemsize(dtype);
}

int ga_queued_code(const ga_instruction *step);

// Valid until the next call. NULL if there is no memory.
const ga_queued_program *ga_queued_program_of(ga_table *cache, const ga_program *program);

#endif
