// Keeps work on several streams in the order in which it was asked for, wherever that matters.
//
// Stream 0 is CUDA's legacy stream, and the others are blocking streams. The driver itself orders
// the legacy stream against all of them, so work there needs no bookkeeping, and a library call
// that stays there is always right. Work on another stream first records the bytes that it will
// read and write. If that conflicts with what a third stream has recorded, it waits for that one.
//
// All of these expect the context to be current. The GIL must be kept from recording an access
// until its work is queued, unless the caller goes on to wait for that work.
#ifndef GA_DEVICE_CUDA_STREAMS_H
#define GA_DEVICE_CUDA_STREAMS_H
#include "base/settings.h"
#include "device/cuda/runtime/driver.h"

// A GPU has the streams 1 to GA_SIDE_STREAMS. One launch records at most this many accesses.
enum { GA_DEFAULT_STREAM = 0, GA_SIDE_STREAMS = 16, GA_MAX_ACCESSES = 256 };

int ga_stream_open(ga_gpu *gpu, int stream);
CUstream ga_side_stream_handle(const ga_gpu *gpu, int stream);

// The stream of this thread or task, or -1.
static inline int ga_current_stream(const ga_gpu *gpu) {
    return gpu->streams ? ga_stream_for(gpu->base.number) : GA_DEFAULT_STREAM;
}

static inline CUstream ga_stream_handle(const ga_gpu *gpu, int stream) {
    return stream == GA_DEFAULT_STREAM ? CU_STREAM_LEGACY : ga_side_stream_handle(gpu, stream);
}

int ga_record_bytes_access(ga_gpu *gpu, int stream, const void *data, size_t nbytes, bool writes);
int ga_record_view_access(ga_gpu *gpu, int stream, const ga_view *view, bool writes);
int ga_record_task_access(ga_gpu *gpu, int stream, const ga_task *task);
// Needs no context.
bool ga_has_recorded_access(const ga_gpu *gpu, const void *data, size_t nbytes);
// Forgets a block, and gives a stream that is after all work on it, or -1.
int ga_record_release(ga_gpu *gpu, const void *data, size_t nbytes);

// The stream's own copy of gpu->tickets, with the partials after it.
int ga_stream_scratch(ga_gpu *gpu, int stream, CUdeviceptr *tickets);

// Waits for the stream, and for the default stream's work before it. Needs no GIL.
CUresult ga_stream_drain(const ga_gpu *gpu, int stream);
// Waits for the work on the view's memory. Releases the GIL.
int ga_gpu_wait_for(ga_gpu *gpu, const ga_view *view);

#endif
