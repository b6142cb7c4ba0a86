// Device memory comes from a private pool that keeps what is freed. A block that only the default
// stream has used may stop in block_cache.h. Any other goes back to the pool, on a stream that
// follows all its users.
#include "device/cuda/runtime/streams.h"

#include "cuda/abi.h"

enum { STOCKED_BYTES = 64 << 10 };

static int create_pool(ga_gpu *gpu) {
    CUmemPoolProps properties = {
        .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = gpu->handle}};
    cuuint64_t keep_everything = UINT64_MAX;
    if (GA_CU(cuMemPoolCreate, &gpu->pool, &properties) < 0 ||
        GA_CU(cuMemPoolSetAttribute, gpu->pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
              &keep_everything) < 0 ||
        GA_CU(cuMemAlloc, &gpu->tickets, GA_MAX_TICKETS * sizeof(unsigned) + GA_PARTIALS_BYTES) <
            0 ||
        GA_CU(cuMemHostAlloc, (void **)&gpu->answers, GA_ANSWERS * sizeof *gpu->answers,
              CU_MEMHOSTALLOC_DEVICEMAP) < 0)
        return -1;
    memset(gpu->answers, 0, GA_ANSWERS * sizeof *gpu->answers);
    return GA_CU(cuMemsetD32, gpu->tickets, 0, GA_MAX_TICKETS);
}

int ga_gpu_create_pool(ga_gpu *gpu) {
    if (create_pool(gpu) == 0) return 0;
    // The first error is the one to report.
    if (gpu->answers) (void)ga_driver.cuMemFreeHost(gpu->answers);
    if (gpu->tickets) (void)ga_driver.cuMemFree(gpu->tickets);
    if (gpu->pool) (void)ga_driver.cuMemPoolDestroy(gpu->pool);
    return -1;
}

// Enabling peer access between contexts, as other libraries do, does not cover a pool's memory.
int ga_gpu_open_pool_to_peers(ga_gpu *gpu) {
    if (gpu->open_to_peers) return 0;
    int count;
    if (GA_CU(cuDeviceGetCount, &count) < 0) return -1;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        CUdevice peer;
        int reaches = 0;
        if (GA_CU(cuDeviceGet, &peer, ordinal) < 0 ||
            (peer != gpu->handle && GA_CU(cuDeviceCanAccessPeer, &reaches, peer, gpu->handle) < 0))
            return -1;
        const CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, peer},
                                        CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        // A peer may be full, or one too many. That must not stop sharing on this GPU.
        if (reaches) (void)ga_driver.cuMemPoolSetAccess(gpu->pool, &access, 1);
    }
    gpu->open_to_peers = true;
    return 0;
}

int ga_take_cached_block(ga_gpu *gpu, size_t nbytes, ga_memory memory, void **data) {
    // An open queue replies sooner than an answer could be read.
    if (memory == GA_MEMORY_ANSWER && gpu->queue.is_open) memory = GA_MEMORY_DEVICE;
    if (memory != GA_MEMORY_DEVICE || !ga_gpu_is_ready(gpu)) return 0;
    const int stream = ga_current_stream(gpu);
    if (stream != GA_DEFAULT_STREAM) return stream < 0 ? -1 : 0;
    *data = (void *)ga_take_block(&gpu->cached, nbytes);
    return *data != NULL;
}

bool ga_cache_block(ga_gpu *gpu, void *data, size_t nbytes, ga_memory memory) {
    return (memory == GA_MEMORY_DEVICE || memory == GA_MEMORY_ANSWER) && !ga_is_answer(gpu, data) &&
           ga_gpu_is_ready(gpu) && !(gpu->streams && ga_has_recorded_access(gpu, data, nbytes)) &&
           ga_keep_block(&gpu->cached, (CUdeviceptr)data, nbytes);
}

// A call of the pool closes the queue, so a loop that keeps its results gets several blocks at
// once. The allocation that follows reports any failure.
static void stock_up(ga_gpu *gpu, size_t nbytes) {
    const int64_t count = ga_min(STOCKED_BYTES / (int64_t)nbytes, GA_FEWEST_CACHED);
    CUdeviceptr block;
    for (int i = 0; i < count; i++) {
        if (ga_driver.cuMemAllocFromPoolAsync(&block, nbytes, gpu->pool, CU_STREAM_LEGACY) !=
            CUDA_SUCCESS)
            return;
        ga_keep_block(&gpu->cached, block, nbytes);
    }
}

static CUresult allocate_on_device(ga_gpu *gpu, int stream, size_t nbytes, CUdeviceptr *block) {
    *block = ga_take_block(&gpu->cached, nbytes);
    if (*block) return CUDA_SUCCESS;
    nbytes = ga_block_size(nbytes);
    if (stream == GA_DEFAULT_STREAM && gpu->queue.is_in_run) stock_up(gpu, nbytes);
    return ga_driver.cuMemAllocFromPoolAsync(block, nbytes, gpu->pool,
                                             ga_stream_handle(gpu, stream));
}

// These allocations may wait for the GPU.
static int allocate_for_host(ga_gpu *gpu, size_t nbytes, ga_memory memory, void **data) {
    if (memory == GA_MEMORY_UNIFIED && !gpu->shares_unified_memory)
        return ga_fail(ga_DeviceError,
                       "%s has no concurrent managed access, as under WSL2, so the host would "
                       "crash on unified memory while any kernel runs. Use memory=\"pinned\"",
                       gpu->base.name);
    if (ga_gpu_destroy_deferred(gpu) < 0) return -1;
    CUdeviceptr block = 0;
    PyThreadState *thread = PyEval_SaveThread();
    const CUresult result =
        memory == GA_MEMORY_UNIFIED
            ? ga_driver.cuMemAllocManaged(&block, nbytes, CU_MEM_ATTACH_GLOBAL)
            : ga_driver.cuMemHostAlloc((void **)&block, nbytes,
                                       CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    PyEval_RestoreThread(thread);
    *data = result == CUDA_SUCCESS ? (void *)block : NULL;
    return result == CUDA_ERROR_OUT_OF_MEMORY ? 0 : ga_driver_check(result, "allocating memory");
}

static CUresult free_pinned(void *data) { return ga_driver.cuMemFreeHost(data); }
static CUresult free_unified(void *data) { return ga_driver.cuMemFree((CUdeviceptr)data); }

static int return_to_pool(CUdeviceptr block, CUstream stream) {
    const CUstreamCaptureMode mode = ga_begin_ignoring_captures();
    const int status = GA_CU(cuMemFreeAsync, block, stream);
    ga_end_ignoring_captures(mode);
    return status;
}

// A call that fails may give up an answer before it has come. Its kernel is still to write there.
static uint64_t *take_answer(ga_gpu *gpu) {
    for (uint64_t vacant = ~gpu->answers_taken; vacant; vacant &= vacant - 1) {
        const int slot = __builtin_ctzll(vacant);
        if (((volatile uint64_t *)gpu->answers)[slot] == GA_NO_ANSWER) continue;
        gpu->answers_taken |= (uint64_t)1 << slot;
        gpu->answers[slot] = GA_NO_ANSWER;
        return gpu->answers + slot;
    }
    return NULL;
}

int ga_gpu_allocate(ga_gpu *gpu, size_t nbytes, ga_memory memory, void **data) {
    *data = memory == GA_MEMORY_ANSWER && nbytes <= sizeof *gpu->answers ? take_answer(gpu) : NULL;
    if (*data) return 0;
    if (memory == GA_MEMORY_ANSWER) memory = GA_MEMORY_DEVICE;
    const int stream = ga_current_stream(gpu);
    if (stream < 0) return -1;
    CUdeviceptr block = 0;
    nbytes = nbytes ? nbytes : 1;
    // Kernels read whole vectors.
    if (memory != GA_MEMORY_DEVICE)
        return allocate_for_host(gpu, (nbytes + 15) & ~(size_t)15, memory, data);
    const CUresult result = allocate_on_device(gpu, stream, nbytes, &block);
    *data = result == CUDA_SUCCESS ? (void *)block : NULL;
    if (*data && stream != GA_DEFAULT_STREAM)
        return ga_record_bytes_access(gpu, stream, *data, nbytes, true);
    return result == CUDA_ERROR_OUT_OF_MEMORY ? 0 : ga_driver_check(result, "allocating memory");
}

static int release_block(ga_gpu *gpu, void *data, size_t nbytes) {
    const CUdeviceptr block = (CUdeviceptr)data;
    const int stream = gpu->streams ? ga_record_release(gpu, data, nbytes) : GA_DEFAULT_STREAM;
    if (stream < 0) return -1;
    if (stream != GA_DEFAULT_STREAM) return return_to_pool(block, ga_stream_handle(gpu, stream));
    for (CUdeviceptr older; (older = ga_evict_for(&gpu->cached, nbytes));)
        if (return_to_pool(older, CU_STREAM_LEGACY) < 0) return -1;
    return ga_keep_block(&gpu->cached, block, nbytes) ? 0 : return_to_pool(block, CU_STREAM_LEGACY);
}

int ga_gpu_release(ga_gpu *gpu, void *data, size_t nbytes, ga_memory memory) {
    if (ga_is_answer(gpu, data)) {
        gpu->answers_taken &= ~((uint64_t)1 << ((uint64_t *)data - gpu->answers));
        return 0;
    }
    if (memory == GA_MEMORY_PINNED || memory == GA_MEMORY_UNIFIED) {
        ga_gpu_defer(gpu, memory == GA_MEMORY_PINNED ? free_pinned : free_unified, data);
        return 0;
    }
    if (!gpu->must_follow_consumers) return release_block(gpu, data, nbytes);
    ga_gpu_defer_block(gpu, release_block, data, nbytes);
    return 0;
}

int ga_gpu_free_cached(ga_gpu *gpu) {
    if (ga_gpu_destroy_deferred(gpu) < 0) return -1;
    for (CUdeviceptr block; (block = ga_evict_any(&gpu->cached));)
        if (GA_CU(cuMemFreeAsync, block, CU_STREAM_LEGACY) < 0) return -1;
    if (ga_gpu_wait() < 0) return -1;
    return GA_CU(cuMemPoolTrimTo, gpu->pool, 0);
}
