// The CUDA driver, and the state that gpuarr keeps for each GPU.
#ifndef GA_DEVICE_CUDA_DRIVER_H
#define GA_DEVICE_CUDA_DRIVER_H
#include "device/cuda/cuda.h"

#include <cuda.h>

#include "base/table.h"
#include "cuda/interpreter/abi.h"
#include "device/cuda/queue/state.h"
#include "device/cuda/runtime/block_cache.h"
#include "device/cuda/runtime/library.h"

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
    X(cuLaunchCooperativeKernel) X(cuLaunchKernelEx) X(cuOccupancyMaxPotentialClusterSize)         \
    X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuLaunchKernel)                 \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventSynchronize)                      \
    X(cuEventElapsedTime) X(cuCtxRecordEvent) X(cuThreadExchangeStreamCaptureMode)                 \
    X(cuDeviceCanAccessPeer) X(cuMemPoolSetAccess) X(cuMemPoolDestroy)                             \
    X(cuDevicePrimaryCtxRelease)                                                                   \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor)
// clang-format on

typedef struct {
    GA_DRIVER_SYMBOLS(GA_SYMBOL_MEMBER)
} ga_driver_table;

extern ga_driver_table ga_driver;

enum { GA_ANSWERS = 64 };
#define GA_NO_ANSWER UINT64_MAX

// Work goes to the primary context, and by default to its legacy stream, as PyTorch's and CuPy's.
typedef struct {
    ga_device base;
    CUdevice handle;
    CUcontext context;
    int architecture, multiprocessors, most_shared_bytes;
    bool shares_unified_memory; // the host may touch it while a kernel runs
    CUmemoryPool pool;
    bool open_to_peers;
    ga_block_cache cached;
    CUdeviceptr tickets; // and then partials, shared by the default stream's reductions
    // Pinned, so that a kernel's answer needs no copy after it. A bit for each one in use.
    uint64_t *answers;
    uint64_t answers_taken;
    struct ga_streams *streams; // NULL until the first Stream is made
    struct ga_staging *staging;
    CUfunction interpreter[GA_INTERPRETER_KERNELS];
    bool lacks_interpreter;
    ga_queue queue;
    ga_table kernels;
    // See compile/background.c.
    ga_table candidates;
    double backlog_seconds;
    CUevent backlog_mark;
    bool reclaimed_for_launch; // memory was freed for the launch that is being tried again
    // See deferred.c.
    bool must_follow_consumers;
    CUevent consumers_done;
    struct ga_deferred *deferred, *deferred_blocks;
} ga_gpu;

// By ordinal. NULL until a GPU has been started.
extern ga_gpu *ga_gpus[GA_MAX_GPUS];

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
// another library's context back and passes `status` on. All but destructors use ga_gpu_enter.
// The queue is closed in between.
int ga_gpu_make_current(ga_gpu *gpu);
int ga_gpu_leave(int entered, int status);
// The calls that are between the two, in any thread and on any GPU.
extern int ga_context_users;

// CUDA can no longer be used: after a fork, or a fatal error.
extern bool ga_is_cuda_lost;
// Whether the GPU may be given work without ga_gpu_enter, which would have nothing to do or report.
static inline bool ga_gpu_is_ready(const ga_gpu *gpu) {
    return !ga_is_cuda_lost && !gpu->must_follow_consumers;
}

// While another library captures a graph, CUDA forbids frees and waits even on unrelated streams,
// and spoils the graph if one is tried. Between these two calls, this thread is exempt.
CUstreamCaptureMode ga_begin_ignoring_captures(void);
void ga_end_ignoring_captures(CUstreamCaptureMode before);

// deferred.c. These two make no CUDA call.
typedef CUresult (*ga_destructor)(void *resource);
typedef int (*ga_block_releaser)(ga_gpu *gpu, void *data, size_t nbytes);
// `destroy` will run with the context current, without the GIL, after the work queued so far.
void ga_gpu_defer(ga_gpu *gpu, ga_destructor destroy, void *resource);
// A block of the pool, to be released once gpuarr's streams follow the consumers.
void ga_gpu_defer_block(ga_gpu *gpu, ga_block_releaser release, void *data, size_t nbytes);

// The functions below expect the context to be current.

// Has gpuarr's streams wait for all work now queued in the context. The host does not wait.
int ga_gpu_follow_consumers(ga_gpu *gpu);
// If anything is deferred, waits for the GPU without the GIL. Calls that wait anyway do this, and
// so do those that make such resources, so that they cannot pile up.
int ga_gpu_destroy_deferred(ga_gpu *gpu);

static inline int ga_gpu_enter(ga_gpu *gpu) {
    const int entered = ga_gpu_make_current(gpu);
    if (entered < 0 || !gpu->must_follow_consumers || ga_gpu_follow_consumers(gpu) == 0)
        return entered;
    return ga_gpu_leave(entered, -1);
}

// driver.c: waits for gpuarr's streams, without the GIL.
int ga_gpu_wait(void);

// memory.c
int ga_gpu_create_pool(ga_gpu *gpu);
int ga_gpu_open_pool_to_peers(ga_gpu *gpu);
int ga_gpu_allocate(ga_gpu *gpu, size_t nbytes, ga_memory memory, void **data);
int ga_gpu_release(ga_gpu *gpu, void *data, size_t nbytes, ga_memory memory);
int ga_gpu_free_cached(ga_gpu *gpu);
// These two need no context, and leave the queue open. They say whether the cache of small blocks
// served. The first may also give -1.
int ga_take_cached_block(ga_gpu *gpu, size_t nbytes, ga_memory memory, void **data);
bool ga_cache_block(ga_gpu *gpu, void *data, size_t nbytes, ga_memory memory);

// copy.c
int ga_gpu_copy(ga_gpu *gpu, void *target, const void *source, size_t nbytes, bool upload);
int ga_gpu_queue_copy(ga_gpu *gpu, void *target, const void *source, size_t nbytes);

#endif
