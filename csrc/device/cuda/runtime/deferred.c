// What destructors leave for later. A destructor can run anywhere, so it must not wait for the GPU
// with the GIL held: a queued host callback may need the GIL. Nor may it touch the whole context,
// which would spoil a graph that another library is capturing. So it only makes a note here.
#include "device/cuda/runtime/driver.h"

struct ga_deferred {
    struct ga_deferred *next;
    union {
        ga_destructor destroy;
        ga_block_releaser release;
    };
    void *resource;
    size_t nbytes;
};

// With no host memory for the note, the resource stays until the process ends.
static void push(struct ga_deferred **list, struct ga_deferred item) {
    struct ga_deferred *added = malloc(sizeof *added);
    if (!added) return;
    *added = item;
    added->next = *list;
    *list = added;
}

void ga_gpu_defer_block(ga_gpu *gpu, ga_block_releaser release, void *data, size_t nbytes) {
    push(&gpu->deferred_blocks,
         (struct ga_deferred){.release = release, .resource = data, .nbytes = nbytes});
}

void ga_gpu_defer(ga_gpu *gpu, ga_destructor destroy, void *resource) {
    push(&gpu->deferred, (struct ga_deferred){.destroy = destroy, .resource = resource});
}

int ga_gpu_follow_consumers(ga_gpu *gpu) {
    // Any work on the default stream also holds back gpuarr's other streams.
    if ((!gpu->consumers_done &&
         GA_CU(cuEventCreate, &gpu->consumers_done, CU_EVENT_DISABLE_TIMING) < 0) ||
        GA_CU(cuCtxRecordEvent, gpu->context, gpu->consumers_done) < 0 ||
        GA_CU(cuStreamWaitEvent, CU_STREAM_LEGACY, gpu->consumers_done, 0) < 0 ||
        GA_CU(cuMemsetD32Async, gpu->tickets, 0, 1, CU_STREAM_LEGACY) < 0)
        return -1;
    gpu->must_follow_consumers = false;
    while (gpu->deferred_blocks) {
        const struct ga_deferred block = *gpu->deferred_blocks;
        free(gpu->deferred_blocks);
        gpu->deferred_blocks = block.next;
        if (block.release(gpu, block.resource, block.nbytes) < 0) return -1;
    }
    return 0;
}

int ga_gpu_destroy_deferred(ga_gpu *gpu) {
    if (!gpu->deferred) return 0;
    // Another thread may have left a note since this one entered the context.
    if (gpu->must_follow_consumers && ga_gpu_follow_consumers(gpu) < 0) return -1;
    struct ga_deferred *item = gpu->deferred;
    gpu->deferred = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    CUresult result = ga_driver.cuStreamSynchronize(CU_STREAM_LEGACY);
    while (item) {
        struct ga_deferred *next = item->next;
        if (result == CUDA_SUCCESS) result = item->destroy(item->resource);
        free(item);
        item = next;
    }
    PyEval_RestoreThread(thread);
    return ga_driver_check(result, "freeing memory");
}
