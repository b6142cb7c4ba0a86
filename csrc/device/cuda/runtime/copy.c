// Copies between host and GPU. The driver moves pageable memory through one pinned buffer with one
// thread, which the host's memcpy and page faults limit. A large copy is therefore cut into pieces
// that several threads move, each through a pinned buffer and a stream of its own.
#include "device/cuda/runtime/streams.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { MAX_MOVERS = 16, PIECE = 2 << 20, SMALLEST_STAGED = 8 * PIECE, LOOKS_PER_QUERY = 1 << 15 };
// The driver takes a copy of so much pageable memory at the call, so an upload need not wait.
enum { LONGEST_POSTED = 64 << 10 };

typedef struct {
    ga_gpu *gpu;
    char *target;
    const char *source;
    size_t nbytes;
    bool upload;
    atomic_size_t next;
} transfer;

typedef struct {
    CUstream stream;
    char *buffer;
    transfer *job;
    CUresult result;
} mover;

struct ga_staging {
    pthread_mutex_t lock;
    int count;
    mover movers[MAX_MOVERS];
};

static CUresult start_copy(CUstream stream, void *target, const void *source, size_t nbytes) {
    return ga_driver.cuMemcpyAsync((CUdeviceptr)target, (CUdeviceptr)source, nbytes, stream);
}

static CUresult copy_on(CUstream stream, void *target, const void *source, size_t nbytes) {
    const CUresult result = start_copy(stream, target, source, nbytes);
    return result != CUDA_SUCCESS ? result : ga_driver.cuStreamSynchronize(stream);
}

static void *move_pieces(void *argument) {
    mover *self = argument;
    transfer *job = self->job;
    self->result = ga_driver.cuCtxSetCurrent(job->gpu->context);
    while (self->result == CUDA_SUCCESS) {
        size_t at = atomic_fetch_add(&job->next, PIECE);
        if (at >= job->nbytes) break;
        size_t size = ga_min(PIECE, (int64_t)(job->nbytes - at));
        if (job->upload) {
            memcpy(self->buffer, job->source + at, size);
            self->result = copy_on(self->stream, job->target + at, self->buffer, size);
        } else {
            self->result = copy_on(self->stream, self->buffer, job->source + at, size);
            memcpy(job->target + at, self->buffer, size);
        }
    }
    return NULL;
}

static CUresult copy_staged(struct ga_staging *staging, int stream, transfer *job) {
    CUresult result = ga_stream_drain(job->gpu, stream);
    if (result != CUDA_SUCCESS) return result;
    if (pthread_mutex_lock(&staging->lock) != 0) return CUDA_ERROR_OPERATING_SYSTEM;
    for (int i = 0; i < staging->count; i++) staging->movers[i].job = job;
    // The pieces go to whichever threads start.
    pthread_t threads[MAX_MOVERS];
    int started = 1;
    while (started < staging->count &&
           pthread_create(&threads[started], NULL, move_pieces, &staging->movers[started]) == 0)
        started++;
    move_pieces(&staging->movers[0]);
    for (int i = 0; i < started; i++) {
        if (i > 0 && pthread_join(threads[i], NULL) != 0) result = CUDA_ERROR_OPERATING_SYSTEM;
        if (result == CUDA_SUCCESS) result = staging->movers[i].result;
    }
    return pthread_mutex_unlock(&staging->lock) != 0 ? CUDA_ERROR_OPERATING_SYSTEM : result;
}

static int prepare_staging(ga_gpu *gpu) {
    if (!gpu->staging) {
        gpu->staging = malloc(sizeof *gpu->staging);
        if (!gpu->staging) return ga_fail_host_memory();
        *gpu->staging = (struct ga_staging){.lock = PTHREAD_MUTEX_INITIALIZER};
    }
    cpu_set_t cores;
    int wanted = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : MAX_MOVERS;
    while (gpu->staging->count < ga_min(wanted, MAX_MOVERS)) {
        mover *added = &gpu->staging->movers[gpu->staging->count];
        if ((!added->buffer && GA_CU(cuMemHostAlloc, (void **)&added->buffer, PIECE, 0) < 0) ||
            GA_CU(cuStreamCreate, &added->stream, CU_STREAM_NON_BLOCKING) < 0)
            return -1;
        gpu->staging->count++;
    }
    return 0;
}

static int is_pageable(const void *host) {
    CUpointer_attribute question = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void *answer = &type;
    return GA_CU(cuPointerGetAttributes, 1, &question, &answer, (CUdeviceptr)host) < 0 ? -1
                                                                                       : type == 0;
}

// An answer arrives some microseconds before the driver knows that its kernel has ended.
static CUresult read_answer(CUstream stream, const transfer *job) {
    const volatile uint64_t *answer = (const uint64_t *)job->source;
    CUresult result = CUDA_ERROR_NOT_READY;
    for (unsigned looks = 1; *answer == GA_NO_ANSWER && result == CUDA_ERROR_NOT_READY; looks++)
        if (looks % LOOKS_PER_QUERY == 0) result = ga_driver.cuStreamQuery(stream);
    memcpy(job->target, &(uint64_t){*answer}, job->nbytes);
    return result == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : result;
}

int ga_gpu_copy(ga_gpu *gpu, void *target, const void *source, size_t nbytes, bool upload) {
    // A copy that waits is when deferred resources are freed.
    const bool may_post = upload && nbytes <= LONGEST_POSTED && !gpu->deferred;
    const int pageable =
        may_post || nbytes >= SMALLEST_STAGED ? is_pageable(upload ? source : target) : 0;
    const bool posted = pageable && may_post, staged = pageable && !may_post;
    if (pageable < 0 || (staged && prepare_staging(gpu) < 0)) return -1;
    const int stream = ga_current_stream(gpu);
    if (stream < 0 ||
        ga_record_bytes_access(gpu, stream, upload ? target : source, nbytes, upload) < 0)
        return -1;
    transfer job = {gpu, target, source, nbytes, upload, 0};
    CUstream handle = ga_stream_handle(gpu, stream);
    PyThreadState *thread = PyEval_SaveThread();
    CUresult result;
    if (staged) result = copy_staged(gpu->staging, stream, &job);
    else if (posted) result = start_copy(handle, target, source, nbytes);
    else if (ga_is_answer(gpu, source)) result = read_answer(handle, &job);
    else result = copy_on(handle, target, source, nbytes);
    PyEval_RestoreThread(thread);
    if (ga_driver_check(result, upload ? "copying to the GPU" : "copying from the GPU") < 0)
        return -1;
    // A copy on another stream must not wait for all the rest.
    const bool is_idle =
        gpu->deferred && !posted &&
        (stream == GA_DEFAULT_STREAM || ga_driver.cuStreamQuery(CU_STREAM_LEGACY) == CUDA_SUCCESS);
    return is_idle ? ga_gpu_destroy_deferred(gpu) : 0;
}

int ga_gpu_queue_copy(ga_gpu *gpu, void *target, const void *source, size_t nbytes) {
    const int stream = ga_current_stream(gpu);
    if (stream < 0 || ga_record_bytes_access(gpu, stream, source, nbytes, false) < 0 ||
        ga_record_bytes_access(gpu, stream, target, nbytes, true) < 0)
        return -1;
    return GA_CU(cuMemcpyAsync, (CUdeviceptr)target, (CUdeviceptr)source, nbytes,
                 ga_stream_handle(gpu, stream));
}
