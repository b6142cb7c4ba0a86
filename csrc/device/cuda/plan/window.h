// Plans a sliding window. None of it needs a driver.
#ifndef GA_DEVICE_CUDA_PLAN_WINDOW_H
#define GA_DEVICE_CUDA_PLAN_WINDOW_H
#include "device/window.h"

#include "device/cuda/plan/plan.h"

typedef struct {
    unsigned blocks, threads, shared_bytes;
    ga_window_job job;
} ga_window_plan;

// What limits the blocks that run at once.
typedef struct {
    int multiprocessors, shared_bytes, threads; // the last two for each of them
} ga_window_limits;

// Chooses its tiles. A ValueError if it would take more tiles or stages than one launch has.
int ga_plan_window(const ga_window *window, const ga_window_limits *limits, ga_window_plan *plan);

// window_kernel.c

// The classes of kernels/window/reducers.cuh.
extern const char *const ga_window_reducer_names[];
int ga_window_reducer_for(const ga_window_rules *rules);

// These are for a window with steps before or after it.
ga_kernel_class ga_window_kernel_class(const ga_task *task, const ga_window *window);
// Gives the window an input and an output whose offsets are packed indices, and fills in all of
// the header but its job. False if an index takes too many bits.
bool ga_pack_window_indices(const ga_task *task, ga_window *window, ga_fused_window *header);
// The parameter is Args, in kernels/cuda/skeletons/window.cuh.
void ga_pack_window_parameter(const ga_task *task, const ga_window *window,
                              const ga_fused_window *header, uint64_t *words);

#endif
