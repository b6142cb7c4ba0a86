// Chooses the tiles of a sliding window. Pure: it needs no driver.
#ifndef GA_DEVICE_CUDA_PLAN_WINDOW_H
#define GA_DEVICE_CUDA_PLAN_WINDOW_H
#include "device/window.h"

typedef struct {
    unsigned blocks, threads, shared_bytes;
    ga_window_job job;
} ga_window_plan;

// A ValueError if it would take more tiles or stages than one launch has.
int ga_plan_window(const ga_window *window, int multiprocessors, ga_window_plan *plan);

#endif
