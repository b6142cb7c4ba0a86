// A stand-in for libcuda.so.1, which tests the handling of its failures where there is no GPU.
// Memory is the host's, and kernels do nothing. Tests set the variables through ctypes, and supply
// the other functions, which only give `failure`.
#include <stdlib.h>
#include <string.h>

enum { OUT_OF_MEMORY = 2, NO_BINARY_FOR_GPU = 209, NOT_READY = 600, GPUS = 4 };
enum {
    MULTIPROCESSORS = 16,
    MOST_SHARED_BYTES = 97,
    MAJOR = 75,
    MINOR = 76,
    CONCURRENT_MANAGED_ACCESS = 89,
    MEMORY_POOLS = 115
};

int version = 13000, init_error, failure;
int gpus = 1, capability = 90, has_pools = 1, shares_unified_memory = 1;
// A bit for each GPU: those with no room for a pool, with a context, and that the pools are open
// to.
int full, opened, peers;
// NVRTC's kernels are cubins, and the build's are fatbins. While the GPU is busy, no event passes.
int refuses_cubins, refuses_fatbins, is_busy;
// Calls that wait for the GPU, and pinned or unified blocks.
int waits, host_blocks;
// Freed blocks stay in the pool until it is trimmed. Until then they deny others their room.
long capacity = 1 << 30, in_use, pooled;

// In fake_queue.c, which follows this file.
static void drain_stream(void);

int cuDriverGetVersion(int *answer) { return *answer = version, 0; }
int cuInit(unsigned flags) { return init_error; }
int cuGetErrorName(int code, const char **name) { return *name = "AN_ERROR", 0; }
int cuGetErrorString(int code, const char **text) { return *text = "an error", 0; }
int cuDeviceGetCount(int *count) { return *count = gpus, 0; }
int cuDeviceGet(int *gpu, int ordinal) { return *gpu = ordinal, 0; }
int cuDeviceGetName(char *name) { return *name = 0, 0; }
int cuDeviceCanAccessPeer(int *can, int gpu, int peer) { return *can = gpu < GPUS - 1, 0; }
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks) { return *blocks = 4, failure; }
int cuMemPoolGetAttribute(void *pool, int which, long *n) { return *n = in_use + pooled, failure; }
int cuMemPoolTrimTo(void *pool, size_t kept) { return pooled = 0, failure; }

int cuDeviceGetAttribute(int *value, int which) {
    switch (which) {
    case MAJOR: return *value = capability / 10, 0;
    case MINOR: return *value = capability % 10, 0;
    case CONCURRENT_MANAGED_ACCESS: return *value = shares_unified_memory, 0;
    case MEMORY_POOLS: return *value = has_pools, 0;
    case MULTIPROCESSORS: return *value = 132, 0;
    case MOST_SHARED_BYTES: return *value = 64 << 10, 0;
    default: return *value = 9, 0;
    }
}

// A context is its GPU's ordinal plus one.
static _Thread_local long contexts[8], depth;

int current_gpu(void) { return (int)contexts[depth] - 1; }
int cuCtxGetCurrent(long *context) { return *context = contexts[depth], 0; }
int cuCtxSetCurrent(long context) { return contexts[depth] = context, 0; }
int cuCtxPushCurrent_v2(long context) { return contexts[++depth] = context, 0; }
int cuCtxPopCurrent_v2(long *context) { return *context = contexts[depth--], 0; }
int cuDevicePrimaryCtxRetain(long *context, int gpu) {
    return *context = gpu + 1, opened |= 1 << gpu, 0;
}
int cuDevicePrimaryCtxRelease_v2(int gpu) { return opened &= ~(1 << gpu), 0; }
int cuMemPoolCreate(void) { return full >> current_gpu() & 1 ? OUT_OF_MEMORY : failure; }
int cuMemPoolSetAccess(void *pool, const int *location) {
    return peers |= 1 << location[1], failure;
}
int cuStreamSynchronize(void) { return drain_stream(), waits++, failure; }
int cuCtxSynchronize(void) { return drain_stream(), waits++, failure; }

int cuMemGetInfo_v2(long *available, long *total) {
    *available = capacity - in_use - pooled;
    *total = capacity;
    return failure;
}

int cuModuleLoadData(void **module, const void *image) {
    if (failure) return failure;
    const int is_cubin = memcmp(image, "\177ELF", 4) == 0;
    if (is_cubin ? refuses_cubins : refuses_fatbins) return NO_BINARY_FOR_GPU;
    return in_use + pooled + 4096 > capacity ? OUT_OF_MEMORY : 0;
}

int cuModuleGetFunction(void **function) { return *function = function, failure; }
int cuFuncGetAttribute(int *value) { return *value = 0, failure; }
int cuEventQuery(void) { return is_busy ? NOT_READY : failure; }

int cuMemAllocFromPoolAsync(long **block, long nbytes) {
    if (failure) return failure;
    drain_stream();
    // The pool gathers all that it can before it gives up.
    if (in_use + pooled + nbytes > capacity) return pooled = capacity - in_use, OUT_OF_MEMORY;
    long *header = calloc(nbytes + 16, 1);
    if (!header) return OUT_OF_MEMORY;
    in_use += *header = nbytes;
    *block = header + 2;
    return 0;
}

int cuMemFreeAsync(long *block) {
    drain_stream();
    in_use -= block[-2];
    pooled += block[-2];
    free(block - 2);
    return failure;
}

int cuMemHostAlloc(void **block, size_t nbytes) {
    return host_blocks++, *block = calloc(nbytes, 1), failure;
}
int cuMemAllocManaged(void **block, size_t nbytes) { return cuMemHostAlloc(block, nbytes); }
int cuMemFreeHost(void *block) { return waits++, host_blocks--, free(block), failure; }
int cuMemFree_v2(void *block) { return cuMemFreeHost(block); }
int cuMemcpyAsync(void *to, const void *from, size_t n) {
    return drain_stream(), memcpy(to, from, n), failure;
}
