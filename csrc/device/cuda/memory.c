// Device memory comes from a private pool that keeps what is freed. The pool's two calls cost as
// much as the rest of a small op, so small blocks stop in a cache before it. The default stream
// is ordered against all, so a block that only it has used may be reused while its kernels are
// still queued. Any other goes back to the pool, on a stream that follows all its users.
#include "device/cuda/streams.h"

#include "device/cuda/plan.h"

enum { SMALLEST_BLOCK_LOG2 = 9 };

int ga_gpu_create_pool(ga_gpu *gpu) {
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
    return GA_CU(cuMemsetD32, gpu->tickets, 0, GA_MAX_TICKETS);
}

static int size_class(size_t nbytes) {
    size_t rounded_down = (ga_max((int64_t)nbytes, 1) - 1) | ((1 << SMALLEST_BLOCK_LOG2) - 1);
    return 64 - __builtin_clzll(rounded_down) - SMALLEST_BLOCK_LOG2;
}

static CUresult allocate_on_device(ga_gpu *gpu, int stream, size_t nbytes, CUdeviceptr *block) {
    int class = size_class(nbytes);
    if (class < GA_SIZE_CLASSES) {
        if (gpu->small_blocks[class].count > 0) {
            *block = gpu->small_blocks[class].blocks[--gpu->small_blocks[class].count];
            return CUDA_SUCCESS;
        }
        nbytes = (size_t)1 << (class + SMALLEST_BLOCK_LOG2);
    }
    return ga_driver.cuMemAllocFromPoolAsync(block, nbytes, gpu->pool,
                                             ga_stream_handle(gpu, stream));
}

int ga_gpu_allocate(ga_gpu *gpu, size_t nbytes, ga_memory memory, void **data) {
    if (memory == GA_MEMORY_ANSWER && nbytes <= sizeof *gpu->answers && ~gpu->answers_taken) {
        const int vacant = __builtin_ctzll(~gpu->answers_taken);
        gpu->answers_taken |= (uint64_t)1 << vacant;
        gpu->answers[vacant] = GA_NO_ANSWER;
        *data = gpu->answers + vacant;
        return 0;
    }
    if (memory == GA_MEMORY_ANSWER) memory = GA_MEMORY_DEVICE;
    const int stream = ga_current_stream(gpu);
    if (stream < 0) return -1;
    CUdeviceptr block = 0;
    nbytes = nbytes ? nbytes : 1;
    // Kernels read whole vectors.
    const size_t padded = (nbytes + 15) & ~(size_t)15;
    CUresult result =
        memory == GA_MEMORY_DEVICE ? allocate_on_device(gpu, stream, padded, &block)
        : memory == GA_MEMORY_UNIFIED
            ? ga_driver.cuMemAllocManaged(&block, padded, CU_MEM_ATTACH_GLOBAL)
            : ga_driver.cuMemHostAlloc((void **)&block, padded,
                                       CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    *data = result == CUDA_SUCCESS ? (void *)block : NULL;
    if (*data && stream != GA_DEFAULT_STREAM && memory == GA_MEMORY_DEVICE)
        return ga_announce_bytes(gpu, stream, *data, nbytes, true);
    return result == CUDA_ERROR_OUT_OF_MEMORY ? 0 : ga_driver_check(result, "allocating memory");
}

int ga_gpu_release(ga_gpu *gpu, void *data, size_t nbytes, ga_memory memory) {
    CUdeviceptr block = (CUdeviceptr)data;
    if (ga_is_answer(gpu, data)) {
        gpu->answers_taken &= ~((uint64_t)1 << ((uint64_t *)data - gpu->answers));
        return 0;
    }
    if (memory == GA_MEMORY_PINNED || memory == GA_MEMORY_UNIFIED) {
        if (GA_CU(cuStreamSynchronize, CU_STREAM_LEGACY) < 0) return -1;
        return memory == GA_MEMORY_PINNED ? GA_CU(cuMemFreeHost, data) : GA_CU(cuMemFree, block);
    }
    const int stream = gpu->streams ? ga_announce_release(gpu, data, nbytes) : GA_DEFAULT_STREAM;
    if (stream < 0) return -1;
    int class = size_class(nbytes);
    if (stream != GA_DEFAULT_STREAM || class >= GA_SIZE_CLASSES ||
        gpu->small_blocks[class].count == GA_CACHED_PER_CLASS)
        return GA_CU(cuMemFreeAsync, block, ga_stream_handle(gpu, stream));
    gpu->small_blocks[class].blocks[gpu->small_blocks[class].count++] = block;
    return 0;
}

int ga_gpu_free_cached(ga_gpu *gpu) {
    for (int class = 0; class < GA_SIZE_CLASSES; class++) {
        while (gpu->small_blocks[class].count > 0) {
            CUdeviceptr block = gpu->small_blocks[class].blocks[--gpu->small_blocks[class].count];
            if (GA_CU(cuMemFreeAsync, block, CU_STREAM_LEGACY) < 0) return -1;
        }
    }
    return ga_gpu_wait() < 0 ? -1 : GA_CU(cuMemPoolTrimTo, gpu->pool, 0);
}
