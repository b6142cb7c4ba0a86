#include "device/cuda/queue/kernel.h"

#include "device/cuda/compile/prebuilt.h"

enum {
    FIRST_ARCHITECTURE_WITH_CLUSTERS = 90,
    LARGEST_CLUSTER = 16,
    // Shared memory is taken from the cache, in which small arrays should stay.
    MOST_SLOTS = 40,
};

static int largest_cluster(const ga_gpu *gpu, CUfunction kernel, int *blocks) {
    *blocks = 1;
    if (gpu->architecture < FIRST_ARCHITECTURE_WITH_CLUSTERS) return 0;
    const CUlaunchConfig config = {
        LARGEST_CLUSTER, 1, 1, GA_QUEUE_THREADS, 1, 1, ga_queue_shared_bytes(&gpu->queue)};
    if (GA_CU(cuFuncSetAttribute, kernel, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1) <
            0 ||
        GA_CU(cuOccupancyMaxPotentialClusterSize, blocks, kernel, &config) < 0)
        return -1;
    *blocks = (int)ga_max(ga_min(*blocks, LARGEST_CLUSTER), 1);
    return 0;
}

int ga_queue_load(ga_gpu *gpu) {
    ga_queue *queue = &gpu->queue;
    ga_prebuilt_kernel *kernel;
    if (ga_find_prebuilt(gpu, "cuda/interpreter/interpreter", "serve_queue", &kernel) < 0)
        return -1;
    queue->slots =
        (int)ga_min((gpu->most_shared_bytes - GA_QUEUE_SLOTS) / GA_QUEUE_SLOT_BYTES, MOST_SLOTS);
    if (ga_allow_shared_bytes(kernel, ga_queue_shared_bytes(queue)) < 0 ||
        largest_cluster(gpu, kernel->function, &queue->blocks) < 0 ||
        GA_CU(cuMemHostAlloc, (void **)&queue->ring, sizeof *queue->ring,
              CU_MEMHOSTALLOC_DEVICEMAP) < 0)
        return -1;
    memset(queue->ring, 0, sizeof *queue->ring);
    queue->kernel = kernel->function;
    return 0;
}

int ga_queue_launch(ga_queue *queue) {
    CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                 .value.clusterDim = {queue->blocks, 1, 1}};
    const CUlaunchConfig config = {queue->blocks,
                                   1,
                                   1,
                                   GA_QUEUE_THREADS,
                                   1,
                                   1,
                                   ga_queue_shared_bytes(queue),
                                   CU_STREAM_LEGACY,
                                   &cluster,
                                   queue->blocks > 1};
    uint64_t published = queue->ring->published;
    return GA_CU(cuLaunchKernelEx, &config, queue->kernel,
                 (void *[]){(void *)&queue->ring, &published}, NULL);
}
