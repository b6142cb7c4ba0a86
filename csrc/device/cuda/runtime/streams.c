#include "device/cuda/runtime/streams.h"

#include "base/overlap.h"
#include "cuda/abi.h"

// The host waits through a stream of its own, which has no work and so waits for no more than it
// must.
enum { HOST_STREAM = GA_SIDE_STREAMS + 1, MAX_ACCESSES = 2 * GA_MAX_ACCESSES };

typedef struct {
    uintptr_t low, high;
    int stream;
    bool writes;
    uint32_t followers; // a bit for each stream whose next work comes after this
} memory_access;

struct ga_streams {
    struct {
        CUstream handle;
        CUevent event;
        CUdeviceptr tickets;
    } all[HOST_STREAM + 1];
    int count;
    memory_access accesses[MAX_ACCESSES]; // the oldest first
};

static uint32_t bit(int stream) { return (uint32_t)1 << stream; }

static int open_one(struct ga_streams *streams, int stream) {
    if (!streams->all[stream].event &&
        GA_CU(cuEventCreate, &streams->all[stream].event, CU_EVENT_DISABLE_TIMING) < 0)
        return -1;
    return streams->all[stream].handle
               ? 0
               : GA_CU(cuStreamCreate, &streams->all[stream].handle, CU_STREAM_DEFAULT);
}

int ga_stream_open(ga_gpu *gpu, int stream) {
    if (!gpu->streams) {
        struct ga_streams *streams = calloc(1, sizeof *streams);
        if (!streams) return ga_fail_host_memory();
        if (open_one(streams, HOST_STREAM) < 0) {
            free(streams);
            return -1;
        }
        gpu->streams = streams;
        gpu->base.has_streams = true;
    }
    return open_one(gpu->streams, stream);
}

CUstream ga_side_stream_handle(const ga_gpu *gpu, int stream) {
    return gpu->streams->all[stream].handle;
}

static int follow(struct ga_streams *streams, int later, int earlier) {
    CUevent event = streams->all[earlier].event;
    if (GA_CU(cuEventRecord, event, streams->all[earlier].handle) < 0 ||
        GA_CU(cuStreamWaitEvent, streams->all[later].handle, event, 0) < 0)
        return -1;
    for (int i = 0; i < streams->count; i++)
        if (streams->accesses[i].stream == earlier) streams->accesses[i].followers |= bit(later);
    return 0;
}

static bool overlap(const memory_access *a, const memory_access *b) {
    return a->low < b->high && b->low < a->high;
}

static int follow_conflicts(struct ga_streams *streams, const memory_access *next) {
    for (int i = 0; i < streams->count; i++) {
        const memory_access *past = &streams->accesses[i];
        if (overlap(past, next) && (past->writes || next->writes) &&
            !(past->followers & bit(next->stream)) &&
            follow(streams, next->stream, past->stream) < 0)
            return -1;
    }
    return 0;
}

// Drops the accesses that whatever conflicts with them would also conflict with `next`, which
// follows them.
static void drop_superseded(struct ga_streams *streams, const memory_access *next) {
    int kept = 0;
    for (int i = 0; i < streams->count; i++) {
        const memory_access past = streams->accesses[i];
        const bool covered = next->low <= past.low && past.high <= next->high;
        if (!covered || !(next->writes || (past.stream == next->stream && !past.writes)))
            streams->accesses[kept++] = past;
    }
    streams->count = kept;
}

// Any work on the default stream puts all that came before it ahead of all that comes after. The
// newer half stays, since it may belong to a launch that is not yet queued.
static int forget_older_half(ga_gpu *gpu) {
    struct ga_streams *streams = gpu->streams;
    if (GA_CU(cuMemsetD32Async, gpu->tickets, 0, 1, CU_STREAM_LEGACY) < 0) return -1;
    streams->count = GA_MAX_ACCESSES;
    memcpy(streams->accesses, streams->accesses + GA_MAX_ACCESSES,
           GA_MAX_ACCESSES * sizeof(memory_access));
    return 0;
}

static memory_access access_to(const void *data, size_t nbytes, int stream, bool writes) {
    return (memory_access){(uintptr_t)data, (uintptr_t)data + ga_max((int64_t)nbytes, 1), stream,
                           writes, bit(stream)};
}

int ga_record_bytes_access(ga_gpu *gpu, int stream, const void *data, size_t nbytes, bool writes) {
    if (stream == GA_DEFAULT_STREAM) return 0;
    struct ga_streams *streams = gpu->streams;
    const memory_access next = access_to(data, nbytes, stream, writes);
    if (follow_conflicts(streams, &next) < 0) return -1;
    drop_superseded(streams, &next);
    if (streams->count == MAX_ACCESSES && forget_older_half(gpu) < 0) return -1;
    streams->accesses[streams->count++] = next;
    return 0;
}

int ga_record_view_access(ga_gpu *gpu, int stream, const ga_view *view, bool writes) {
    if (stream == GA_DEFAULT_STREAM || ga_size(view) == 0) return 0;
    const ga_extent extent = ga_extent_of(view);
    return ga_record_bytes_access(gpu, stream, view->data + extent.low, extent.high - extent.low,
                                  writes);
}

int ga_record_task_access(ga_gpu *gpu, int stream, const ga_task *task) {
    for (int k = 0; k < task->input_count + task->output_count; k++)
        if (!(task->positions >> k & 1) &&
            ga_record_view_access(gpu, stream, task->operands[k], k >= task->input_count) < 0)
            return -1;
    if (task->skeleton != GA_SKELETON_SELECT) return 0;
    const ga_view *first = task->operands[task->input_count];
    return ga_record_bytes_access(gpu, stream, first->data,
                                  task->capacity * ga_itemsize(first->dtype), true);
}

bool ga_has_recorded_access(const ga_gpu *gpu, const void *data, size_t nbytes) {
    const memory_access block = access_to(data, nbytes, GA_DEFAULT_STREAM, true);
    for (int i = 0; i < gpu->streams->count; i++)
        if (overlap(&gpu->streams->accesses[i], &block)) return true;
    return false;
}

int ga_record_release(ga_gpu *gpu, const void *data, size_t nbytes) {
    struct ga_streams *streams = gpu->streams;
    memory_access last = access_to(data, nbytes, GA_DEFAULT_STREAM, true);
    // The block's last user is the likeliest to follow the others already.
    for (int i = 0; i < streams->count; i++)
        if (overlap(&streams->accesses[i], &last)) last.stream = streams->accesses[i].stream;
    if (last.stream == GA_DEFAULT_STREAM) return GA_DEFAULT_STREAM;
    if (follow_conflicts(streams, &last) < 0) return -1;
    drop_superseded(streams, &last);
    return last.stream;
}

int ga_stream_scratch(ga_gpu *gpu, int stream, CUdeviceptr *tickets) {
    CUdeviceptr *kept = &gpu->streams->all[stream].tickets;
    if (!*kept) {
        CUstream handle = ga_stream_handle(gpu, stream);
        CUdeviceptr block;
        if (GA_CU(cuMemAllocFromPoolAsync, &block,
                  GA_MAX_TICKETS * sizeof(unsigned) + GA_PARTIALS_BYTES, gpu->pool, handle) < 0 ||
            GA_CU(cuMemsetD32Async, block, 0, GA_MAX_TICKETS, handle) < 0)
            return -1;
        *kept = block;
    }
    *tickets = *kept;
    return 0;
}

CUresult ga_stream_drain(const ga_gpu *gpu, int stream) {
    if (stream == GA_DEFAULT_STREAM) return ga_driver.cuStreamSynchronize(CU_STREAM_LEGACY);
    CUevent event = gpu->streams->all[stream].event;
    CUresult result = ga_driver.cuEventRecord(event, ga_stream_handle(gpu, stream));
    return result != CUDA_SUCCESS ? result : ga_driver.cuEventSynchronize(event);
}

int ga_gpu_wait_for(ga_gpu *gpu, const ga_view *view) {
    if (!gpu->streams) return ga_gpu_wait();
    const ga_extent extent = ga_extent_of(view);
    const memory_access by_host =
        access_to(view->data + extent.low, extent.high - extent.low, HOST_STREAM, true);
    if (follow_conflicts(gpu->streams, &by_host) < 0) return -1;
    PyThreadState *thread = PyEval_SaveThread();
    CUresult result = ga_stream_drain(gpu, HOST_STREAM);
    PyEval_RestoreThread(thread);
    return ga_driver_check(result, "waiting for the GPU");
}
