// Encodes a task for the interpreter, which kernels/cuda/interpreter/abi.h describes. None of this
// needs a driver.
#ifndef GA_DEVICE_CUDA_INTERPRETER_IMAGE_H
#define GA_DEVICE_CUDA_INTERPRETER_IMAGE_H
#include "device/cuda/plan/plan.h"

#include "cuda/interpreter/abi.h"

enum {
    // At most three steps move an instruction's values, and it makes at most two calls.
    GA_MAX_STEP_BYTES = (GA_MAX_INSTRUCTIONS + GA_MAX_RESULTS + 1) *
        (5 * sizeof(ga_step) + 2 * sizeof(ga_call)),
    GA_MAX_IMAGE_BYTES = 80 << 10,
};

typedef struct {
    _Alignas(16) union {
        ga_interpreter_header header;
        char bytes[GA_MAX_IMAGE_BYTES];
    };
    unsigned size;
    ga_interpreter_kernel kernel;
    int64_t grid[2];
    unsigned shared_bytes;
    size_t look_back_bytes; // of zeros, that the kernel finds at header.launch.partials
    int work;               // for each element, in inline steps
} ga_image;

// `plan` is that of the task's own kernel. A block may have up to `shared_limit` bytes of shared
// memory. The caller fills in the header's pointers.
void ga_encode_task(const ga_task *task, const ga_plan *plan, int shared_limit, ga_image *image);

static inline void *ga_image_at(ga_image *image, unsigned offset) { return image->bytes + offset; }

// Makes room at the image's end, and gives its offset. That is a multiple of 16.
static inline unsigned ga_image_extend(ga_image *image, size_t nbytes) {
    const unsigned offset = image->size;
    image->size += (nbytes + 15) & ~(size_t)15;
    return offset;
}

#endif
