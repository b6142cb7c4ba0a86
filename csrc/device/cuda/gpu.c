// Starts a GPU, and fills in the device seam for it.
#include "device/cuda/launch.h"

#include <pthread.h>

#include "base/hooks.h"
#include "device/cuda/queue/kernel.h"
#include "device/cuda/queue/queue.h"
#include "device/cuda/runtime/streams.h"

enum { OLDEST_ARCHITECTURE = 75 };

// The body of a method: `call` runs with the context current, and may use `gpu`.
#define IN_CONTEXT(call)                                                                           \
    ga_gpu *gpu = (ga_gpu *)device;                                                                \
    int entered = ga_gpu_enter(gpu);                                                               \
    return entered < 0 ? -1 : ga_gpu_leave(entered, call)

// The start of a method whose work the queue may take.
#define RETURN_IF_QUEUED(function, ...)                                                            \
    const int queued = function((ga_gpu *)device, __VA_ARGS__);                                    \
    if (queued != GA_NOT_QUEUED) return queued

static int gpu_allocate(ga_device *device, size_t nbytes, ga_memory memory, void **data) {
    const int cached = ga_take_cached_block((ga_gpu *)device, nbytes, memory, data);
    if (cached != 0) return cached < 0 ? -1 : 0;
    IN_CONTEXT(ga_gpu_allocate(gpu, nbytes, memory, data));
}

static int try_release(ga_device *device, void *data, size_t nbytes, ga_memory memory) {
    ga_gpu *gpu = (ga_gpu *)device;
    const int entered = ga_gpu_make_current(gpu);
    return entered < 0 ? -1 : ga_gpu_leave(entered, ga_gpu_release(gpu, data, nbytes, memory));
}

// A release fails only once the context is gone: at exit, after a fork, or after a fatal error,
// which the next call reports. The memory went with it.
static void gpu_release(ga_device *device, void *data, size_t nbytes, ga_memory memory) {
    if (ga_cache_block((ga_gpu *)device, data, nbytes, memory)) return;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (try_release(device, data, nbytes, memory) < 0) PyErr_Clear();
    PyErr_Restore(type, value, traceback);
}

static int try_run(ga_device *device, const ga_task *task) {
    RETURN_IF_QUEUED(ga_queue_task, task);
    IN_CONTEXT(ga_gpu_run(gpu, task));
}

// A launch needs memory too, for its kernel's code and its scratch. Caches must not deny it that.
static int gpu_run(ga_device *device, const ga_task *task) {
    bool *reclaimed = &((ga_gpu *)device)->reclaimed_for_launch;
    const int status = try_run(device, task);
    if (status < 0 && !*reclaimed && PyErr_ExceptionMatches(ga_OutOfMemoryError)) {
        PyErr_Clear();
        const int outcome = ga_device_out_of_room(device, 0, reclaimed);
        // Reclaiming may itself launch, which clears the flag.
        *reclaimed = outcome == GA_RETRY;
        return outcome;
    }
    if (status != GA_RETRY) *reclaimed = false;
    return status;
}

static bool gpu_takes_formulas(const ga_device *device) {
    return ((const ga_gpu *)device)->queue.is_open;
}

static int gpu_run_formula(ga_device *device, const ga_formula *formula) {
    RETURN_IF_QUEUED(ga_queue_formula, formula);
    return GA_DECLINED;
}

static int gpu_copy(ga_device *device, void *target, const void *source, size_t nbytes) {
    RETURN_IF_QUEUED(ga_queue_copy, target, source, nbytes);
    IN_CONTEXT(ga_gpu_queue_copy(gpu, target, source, nbytes));
}

static int gpu_record_access(ga_device *device, const ga_view *view, bool writes) {
    const int stream = ga_current_stream((ga_gpu *)device);
    if (stream <= GA_DEFAULT_STREAM) return stream;
    IN_CONTEXT(ga_record_view_access(gpu, stream, view, writes));
}

static int gpu_upload(ga_device *device, void *target, const void *host, size_t nbytes) {
    RETURN_IF_QUEUED(ga_queue_upload, target, host, nbytes);
    IN_CONTEXT(ga_gpu_copy(gpu, target, host, nbytes, true));
}

static int gpu_download(ga_device *device, void *host, const void *source, size_t nbytes) {
    ((ga_gpu *)device)->queue.hidden_launches = 0;
    RETURN_IF_QUEUED(ga_queue_download, host, source, nbytes);
    IN_CONTEXT(ga_gpu_copy(gpu, host, source, nbytes, false));
}

static int gpu_wait(ga_device *device) {
    ((ga_gpu *)device)->queue.hidden_launches = 0;
    IN_CONTEXT(ga_gpu_wait() < 0 ? -1 : ga_gpu_destroy_deferred(gpu));
}

static int gpu_wait_for(ga_device *device, const ga_view *view) {
    IN_CONTEXT(ga_gpu_wait_for(gpu, view));
}

static int gpu_free_cached(ga_device *device) { IN_CONTEXT(ga_gpu_free_cached(gpu)); }

static int read_memory_info(ga_gpu *gpu, size_t *available, size_t *total, size_t *reserved) {
    if (GA_CU(cuMemGetInfo, available, total) < 0) return -1;
    return GA_CU(cuMemPoolGetAttribute, gpu->pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, reserved);
}

static int gpu_memory_info(ga_device *device, size_t *available, size_t *total, size_t *reserved) {
    IN_CONTEXT(read_memory_info(gpu, available, total, reserved));
}

static int gpu_prepare_export(ga_device *device) { IN_CONTEXT(ga_gpu_open_pool_to_peers(gpu)); }

static void gpu_follow_default_stream(ga_device *device) {
    ga_gpu *gpu = (ga_gpu *)device;
    if (!ga_is_cuda_lost) ga_queue_close(&gpu->queue);
    gpu->queue.is_in_run = false;
    gpu->queue.run_lengths[0] = gpu->queue.run_lengths[1] = 0;
}

static void gpu_follow_consumers(ga_device *device) {
    ((ga_gpu *)device)->must_follow_consumers = true;
}

static void gpu_wait_in_destructor(ga_device *device, bool consumers) {
    if (!Py_IsInitialized()) return;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    const int entered = (consumers ? ga_gpu_enter : ga_gpu_make_current)((ga_gpu *)device);
    if (entered >= 0) {
        const CUstreamCaptureMode mode = ga_begin_ignoring_captures();
        (void)ga_gpu_leave(entered, ga_gpu_wait());
        ga_end_ignoring_captures(mode);
    }
    PyErr_Restore(type, value, traceback);
}

static const ga_device_methods methods = {
    .allocate = gpu_allocate,
    .release = gpu_release,
    .run = gpu_run,
    .takes_formulas = gpu_takes_formulas,
    .run_formula = gpu_run_formula,
    .copy = gpu_copy,
    .record_access = gpu_record_access,
    .upload = gpu_upload,
    .download = gpu_download,
    .wait = gpu_wait,
    .wait_for = gpu_wait_for,
    .free_cached = gpu_free_cached,
    .memory_info = gpu_memory_info,
    .prepare_export = gpu_prepare_export,
    .follow_default_stream = gpu_follow_default_stream,
    .follow_consumers = gpu_follow_consumers,
    .wait_in_destructor = gpu_wait_in_destructor,
};

ga_device *ga_started_gpu(int ordinal) {
    return ordinal >= 0 && ordinal < GA_MAX_GPUS ? (ga_device *)ga_gpus[ordinal] : NULL;
}

#define READ_ATTRIBUTE(answer, name, handle)                                                       \
    GA_CU(cuDeviceGetAttribute, answer, CU_DEVICE_ATTRIBUTE_##name, handle)

// Finds a GPU, and opens no context on it.
static int identify(int ordinal, CUdevice *handle, int *architecture) {
    const char *why_none;
    const int count = ga_gpu_count(&why_none);
    if (count < 0) return -1;
    if (count == 0)
        return ga_fail(ga_DeviceError,
                       "cannot use cuda:%d: %s. The device \"cpu\" works without one", ordinal,
                       why_none);
    if (ordinal < 0 || ordinal >= count)
        return ga_fail(ga_DeviceError, "cannot use cuda:%d: the last GPU is cuda:%d", ordinal,
                       count - 1);
    int major, minor;
    if (GA_CU(cuDeviceGet, handle, ordinal) < 0 ||
        READ_ATTRIBUTE(&major, COMPUTE_CAPABILITY_MAJOR, *handle) < 0 ||
        READ_ATTRIBUTE(&minor, COMPUTE_CAPABILITY_MINOR, *handle) < 0)
        return -1;
    *architecture = 10 * major + minor;
    return 0;
}

static int read_abilities(ga_gpu *gpu) {
    int has_pools, shares_unified_memory;
    if (READ_ATTRIBUTE(&gpu->multiprocessors, MULTIPROCESSOR_COUNT, gpu->handle) < 0 ||
        READ_ATTRIBUTE(&gpu->most_shared_bytes, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, gpu->handle) <
            0 ||
        READ_ATTRIBUTE(&has_pools, MEMORY_POOLS_SUPPORTED, gpu->handle) < 0 ||
        READ_ATTRIBUTE(&shares_unified_memory, CONCURRENT_MANAGED_ACCESS, gpu->handle) < 0)
        return -1;
    gpu->shares_unified_memory = shares_unified_memory;
    if (gpu->architecture < OLDEST_ARCHITECTURE)
        return ga_fail(ga_DeviceError,
                       "cannot use %s: it has compute capability %d.%d, and CUDA 13 needs 7.5 "
                       "(Turing) or later. Choose another GPU, or set GPUARR_DEVICE=cpu",
                       gpu->base.name, gpu->architecture / 10, gpu->architecture % 10);
    if (!has_pools)
        return ga_fail(
            ga_DeviceError,
            "cannot use %s: its driver offers no memory pools for it, as for a virtual GPU with "
            "unified memory turned off. Choose another GPU, or set GPUARR_DEVICE=cpu",
            gpu->base.name);
    return 0;
}

typedef struct {
    ga_gpu *gpu;
    CUresult result;
} context_request;

static void *retain_context(void *argument) {
    context_request *request = argument;
    request->result =
        ga_driver.cuDevicePrimaryCtxRetain(&request->gpu->context, request->gpu->handle);
    return NULL;
}

// The driver takes a third of a second over this. Meanwhile Python does the imports that would
// otherwise hold up the first loop or the first call of a library.
static int open_context(ga_gpu *gpu) {
    context_request request = {gpu};
    pthread_t thread;
    if (pthread_create(&thread, NULL, retain_context, &request) != 0) return ga_fail_host_memory();
    int status = ga_discard(ga_call_hook("prepare_compiler", "()"));
    if (status == 0) status = ga_discard(ga_call_hook("import_subpackages", "()"));
    (void)pthread_join(thread, NULL);
    if (status == 0) return ga_driver_check(request.result, "cuDevicePrimaryCtxRetain");
    if (request.result == CUDA_SUCCESS) (void)ga_driver.cuDevicePrimaryCtxRelease(gpu->handle);
    return -1;
}

// Does nothing if another thread starts the GPU meanwhile.
static int start(ga_gpu *gpu, int ordinal) {
    gpu->base.methods = &methods;
    gpu->base.number = GA_FIRST_GPU_NUMBER + ordinal;
    PyOS_snprintf(gpu->base.name, sizeof gpu->base.name, "cuda:%d", ordinal);
    if (identify(ordinal, &gpu->handle, &gpu->architecture) < 0 || read_abilities(gpu) < 0 ||
        open_context(gpu) < 0)
        return -1;
    if (ga_gpus[ordinal]) return GA_CU(cuDevicePrimaryCtxRelease, gpu->handle);
    if (GA_CU(cuCtxPushCurrent, gpu->context) == 0) {
        ga_context_users++;
        if (ga_gpu_leave(1, ga_gpu_create_pool(gpu)) == 0) return 0;
    }
    // A GPU that was too full must not be left fuller.
    (void)ga_driver.cuDevicePrimaryCtxRelease(gpu->handle);
    return -1;
}

static int load_interpreter(ga_device *device) {
    IN_CONTEXT(ga_gpu_load_interpreter(gpu) < 0 ? -1
               : gpu->lacks_interpreter         ? 0
                                                : ga_queue_load(gpu));
}

ga_device *ga_start_gpu(int ordinal) {
    ga_gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu) return (ga_device *)PyErr_NoMemory();
    const int status = start(gpu, ordinal);
    if (status < 0 || ga_gpus[ordinal]) {
        free(gpu);
        return status < 0 ? NULL : &ga_gpus[ordinal]->base;
    }
    ga_gpus[ordinal] = gpu;
    // Starting is slow anyway, and the first launch should not be.
    return load_interpreter(&gpu->base) < 0 ? NULL : &gpu->base;
}

PyObject *ga_describe_gpu(int ordinal) {
    CUdevice handle;
    char name[256];
    size_t total;
    int architecture, version;
    if (identify(ordinal, &handle, &architecture) < 0 ||
        GA_CU(cuDeviceGetName, name, sizeof name, handle) < 0 ||
        GA_CU(cuDeviceTotalMem, &total, handle) < 0 || GA_CU(cuDriverGetVersion, &version) < 0)
        return NULL;
    return Py_BuildValue("{sssisnsi}", "name", name, "architecture", architecture, "memory",
                         (Py_ssize_t)total, "driver", version);
}
