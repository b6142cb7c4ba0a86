// The CUDA driver, and the state that gpuarr keeps for each GPU.
#ifndef GA_DEVICE_CUDA_DRIVER_H
#define GA_DEVICE_CUDA_DRIVER_H
#include "device/cuda/cuda.h"

#include <cuda.h>

#include "base/table.h"
#include "device/cuda/library.h"

// clang-format off
#define GA_DRIVER_SYMBOLS(X)                                                                       \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString)                          \
    X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute)                  \
    X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain)                                                \
    X(cuCtxGetCurrent) X(cuCtxSetCurrent) X(cuCtxPushCurrent) X(cuCtxPopCurrent)                   \
    X(cuMemPoolCreate) X(cuMemPoolSetAttribute) X(cuMemPoolGetAttribute) X(cuMemPoolTrimTo)        \
    X(cuMemAllocFromPoolAsync) X(cuMemFreeAsync) X(cuMemAllocManaged) X(cuMemAlloc) X(cuMemFree)   \
    X(cuMemHostAlloc) X(cuMemFreeHost) X(cuMemGetInfo) X(cuMemsetD32) X(cuPointerGetAttributes)    \
    X(cuMemcpyAsync) X(cuMemsetD32Async) X(cuStreamCreate) X(cuStreamSynchronize)                          \
    X(cuStreamQuery) X(cuStreamWaitEvent) X(cuEventQuery) X(cuCtxSynchronize)                      \
    X(cuModuleGetGlobal) X(cuFuncGetParamInfo) X(cuFuncGetAttribute) X(cuFuncSetAttribute)         \
    X(cuLaunchCooperativeKernel)                                                                   \
    X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuLaunchKernel)                 \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventSynchronize)                      \
    X(cuEventElapsedTime)                                                                          \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor)
// clang-format on

typedef struct {
    GA_DRIVER_SYMBOLS(GA_SYMBOL_MEMBER)
} ga_driver_table;

extern ga_driver_table ga_driver;

enum { GA_SIZE_CLASSES = 12, GA_CACHED_PER_CLASS = 32, GA_ANSWERS = 64 };
#define GA_NO_ANSWER UINT64_MAX

// Work goes to the primary context, and by default to its legacy stream, as PyTorch's and CuPy's.
typedef struct {
    ga_device base;
    CUdevice handle;
    CUcontext context;
    int architecture, multiprocessors;
    CUmemoryPool pool;
    struct {
        int count;
        CUdeviceptr blocks[GA_CACHED_PER_CLASS];
    } small_blocks[GA_SIZE_CLASSES];
    CUdeviceptr tickets; // and then partials, shared by the default stream's reductions
    // Pinned, so that a kernel's answer needs no copy after it. A bit for each one in use.
    uint64_t *answers;
    uint64_t answers_taken;
    struct ga_streams *streams; // NULL until the first Stream is made
    struct ga_staging *staging;
    ga_table kernels;
    bool reclaimed_for_launch; // memory was freed for the launch that is being tried again
} ga_gpu;

static inline bool ga_is_answer(const ga_gpu *gpu, const void *data) {
    return (uintptr_t)data - (uintptr_t)gpu->answers < GA_ANSWERS * sizeof *gpu->answers;
}

int ga_driver_failure(CUresult result, const char *call);

// Calls the driver, and gives 0, or -1 with a DeviceError.
#define GA_CU(function, ...) ga_driver_check(ga_driver.function(__VA_ARGS__), #function)

static inline int ga_driver_check(CUresult result, const char *call) {
    return result == CUDA_SUCCESS ? 0 : ga_driver_failure(result, call);
}

// Makes the GPU's context current. The result, unless -1, goes to ga_gpu_leave, which gives
// another library's context back and passes `status` on.
int ga_gpu_enter(ga_gpu *gpu);
int ga_gpu_leave(int entered, int status);

// The functions below expect the context to be current.

// memory.c
int ga_gpu_create_pool(ga_gpu *gpu);
int ga_gpu_allocate(ga_gpu *gpu, size_t nbytes, ga_memory memory, void **data);
int ga_gpu_release(ga_gpu *gpu, void *data, size_t nbytes, ga_memory memory);
int ga_gpu_free_cached(ga_gpu *gpu);

// copy.c
int ga_gpu_wait(void);
int ga_gpu_copy(ga_gpu *gpu, void *target, const void *source, size_t nbytes, bool upload);
int ga_gpu_queue_copy(ga_gpu *gpu, void *target, const void *source, size_t nbytes);

// launch.c
int ga_gpu_run(ga_gpu *gpu, const ga_task *task);

#endif
