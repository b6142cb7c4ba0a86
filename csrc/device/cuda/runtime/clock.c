// Reads the GPU's own clock, in the order of its work.
#include "device/cuda/runtime/driver.h"

int ga_gpu_mark(ga_device *device, void **mark) {
    int entered = ga_gpu_enter((ga_gpu *)device);
    if (entered < 0) return -1;
    int status = GA_CU(cuEventCreate, (CUevent *)mark, CU_EVENT_DEFAULT);
    if (status == 0) status = GA_CU(cuEventRecord, *mark, CU_STREAM_LEGACY);
    return ga_gpu_leave(entered, status);
}

static int seconds_between(void *const marks[2], bool wait, double *seconds) {
    float milliseconds;
    if (wait && GA_CU(cuEventSynchronize, marks[1]) < 0) return -1;
    CUresult result = ga_driver.cuEventElapsedTime(&milliseconds, marks[0], marks[1]);
    if (result == CUDA_ERROR_NOT_READY) return GA_RETRY;
    if (result == CUDA_SUCCESS) *seconds = 1e-3 * milliseconds;
    return ga_driver_check(result, "timing work on the GPU");
}

int ga_gpu_seconds_between(ga_device *device, void *const marks[2], bool wait, double *seconds) {
    int entered = ga_gpu_enter((ga_gpu *)device);
    return entered < 0 ? -1 : ga_gpu_leave(entered, seconds_between(marks, wait, seconds));
}

// This fails only once the context is gone, and its events with it.
void ga_gpu_drop_marks(void *marks[2]) {
    for (int k = 0; k < 2; k++) {
        if (marks[k]) (void)ga_driver.cuEventDestroy(marks[k]);
        marks[k] = NULL;
    }
}
