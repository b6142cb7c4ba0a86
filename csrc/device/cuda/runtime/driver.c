#include "device/cuda/runtime/driver.h"

#include <dlfcn.h>
#include <pthread.h>

enum { OLDEST_DRIVER = 13000 };

ga_driver_table ga_driver;
ga_gpu *ga_gpus[GA_MAX_GPUS];

static ga_library library = {"CUDA driver",
                             (const char *const[]){GA_DRIVER_SYMBOLS(GA_SYMBOL_NAME) NULL},
                             &ga_driver, false};
static bool forked;
// The error that ended a context. CUDA then refuses all work, though not every call says so.
static CUresult fatal_error;

bool ga_is_cuda_lost;
int ga_context_users;

static void note_fork(void) { forked = ga_is_cuda_lost = true; }

static int fail_forked(void) {
    return ga_fail(ga_DeviceError,
                   "CUDA was started before this process was forked, and cannot be used in the "
                   "child. Start workers with multiprocessing.get_context(\"spawn\")");
}

static bool is_fatal(CUresult result) {
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
           result == CUDA_ERROR_ASSERT || result == CUDA_ERROR_ECC_UNCORRECTABLE ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

static const char *remedy_for(CUresult result) {
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return ". Delete arrays, or stop other programs that hold the GPU's memory";
    case CUDA_ERROR_NOT_INITIALIZED:
        return ". If another library started CUDA before this process was forked, start workers "
               "with multiprocessing.get_context(\"spawn\")";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
        return ". The driver's library and its kernel module differ: reboot after an update, or "
               "install the driver again";
    default: return is_fatal(result) ? ". The GPU's context is lost: restart the process" : "";
    }
}

int ga_driver_failure(CUresult result, const char *call) {
    if (is_fatal(result)) fatal_error = result;
    ga_is_cuda_lost |= is_fatal(result);
    const char *name, *text;
    if (ga_driver.cuGetErrorName(result, &name) != CUDA_SUCCESS) name = "an unknown error";
    if (ga_driver.cuGetErrorString(result, &text) != CUDA_SUCCESS) text = "no description";
    return ga_fail(result == CUDA_ERROR_OUT_OF_MEMORY ? ga_OutOfMemoryError : ga_DeviceError,
                   "%s failed with %s (%s)%s", call, name, text, remedy_for(result));
}

// Comes before the other symbols are bound, since an old driver lacks some of them.
static int check_version(void *handle) {
    CUresult (*get_version)(int *) = dlsym(handle, "cuDriverGetVersion");
    int version;
    // The toolkit's stub gives no version, and cuInit says what it is.
    if (!get_version || get_version(&version) != CUDA_SUCCESS || version >= OLDEST_DRIVER) return 0;
    return ga_fail(ga_DeviceError,
                   "the NVIDIA driver supports CUDA %d.%d, and gpuarr needs CUDA 13: install "
                   "driver 580 or later, or set GPUARR_DEVICE=cpu",
                   version / 1000, version % 1000 / 10);
}

int ga_gpu_count(const char **why_none) {
    static bool watching_forks;
    if (forked) return fail_forked();
    *why_none = "no NVIDIA driver is installed";
    if (!library.loaded) {
        void *handle = dlopen("libcuda.so.1", RTLD_NOW);
        if (!handle) return 0;
        if (check_version(handle) < 0 || ga_library_bind(&library, handle) < 0) return -1;
    }
    CUresult result = ga_driver.cuInit(0);
    if (result == CUDA_ERROR_STUB_LIBRARY) return 0;
    *why_none = "the NVIDIA driver sees no GPU";
    if (result == CUDA_ERROR_NO_DEVICE) return 0;
    int count;
    if (ga_driver_check(result, "cuInit") < 0 || GA_CU(cuDeviceGetCount, &count) < 0) return -1;
    if (!watching_forks && pthread_atfork(NULL, NULL, note_fork) != 0) return ga_fail_host_memory();
    watching_forks = true;
    return (int)ga_min(count, GA_MAX_GPUS);
}

static int switch_context(const ga_gpu *gpu) {
    if (forked) return fail_forked();
    if (fatal_error) return ga_driver_failure(fatal_error, "earlier work");
    CUcontext current;
    if (GA_CU(cuCtxGetCurrent, &current) < 0) return -1;
    if (current == gpu->context) return 0;
    // Other libraries take the current context for their device, and none for the first GPU. So
    // that one alone may stay current, which saves later calls the push and the pop.
    if (!current && gpu->base.number == GA_FIRST_GPU_NUMBER)
        return GA_CU(cuCtxSetCurrent, gpu->context);
    return GA_CU(cuCtxPushCurrent, gpu->context) < 0 ? -1 : 1;
}

int ga_gpu_make_current(ga_gpu *gpu) {
    const int entered = switch_context(gpu);
    if (entered < 0) return -1;
    ga_queue_close(&gpu->queue);
    ga_context_users++;
    return entered;
}

int ga_gpu_leave(int entered, int status) {
    ga_context_users--;
    // A library reports a lost context as a failure of its own.
    if (status < 0 && !fatal_error) {
        CUresult state = ga_driver.cuStreamQuery(CU_STREAM_LEGACY);
        if (is_fatal(state)) ga_driver_failure(state, "earlier work");
    }
    CUcontext popped;
    return entered == 1 && GA_CU(cuCtxPopCurrent, &popped) < 0 ? -1 : status;
}

int ga_gpu_wait(void) {
    PyThreadState *thread = PyEval_SaveThread();
    CUresult result = ga_driver.cuStreamSynchronize(CU_STREAM_LEGACY);
    PyEval_RestoreThread(thread);
    return ga_driver_check(result, "waiting for the GPU");
}

// The exchange fails only once the driver is gone, which the call between the two reports.
CUstreamCaptureMode ga_begin_ignoring_captures(void) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    (void)ga_driver.cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

void ga_end_ignoring_captures(CUstreamCaptureMode before) {
    (void)ga_driver.cuThreadExchangeStreamCaptureMode(&before);
}
