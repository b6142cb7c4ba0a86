// Small tasks reach the GPU with no call of the driver.
//
// A launch costs the host more than NumPy takes for a whole small statement. So the host writes
// such tasks as records into a ring of pinned memory, and one kernel in the default stream takes
// them as they come. Nothing waits to be sent, and there is nothing to flush.
//
// That kernel holds its place in the stream, so it must take no task that should follow later work.
// Whatever else uses the context therefore closes the queue first, and it stays closed meanwhile
// (ga_gpu_make_current). Each opening and closing advances a serial number. A record bears the
// number of its time, and a kernel stops at the first record that is later than itself.
//
// A kernel also leaves when it is idle or old, since other libraries may be waiting behind it. It
// says so, and then looks once more for records. The host appends, and then looks whether the
// kernel is leaving. One of the two must see the other. If both do, a spare kernel finds no work.
#include "device/cuda/queue/queue.h"

#include <time.h>

#include "base/counters.h"
#include "base/settings.h"
#include "device/cuda/queue/kernel.h"
#include "device/cuda/queue/records.h"
#include "device/cuda/runtime/streams.h"

enum {
    LONGEST_COPY = 32 << 10,
    LONGEST_UPLOAD = GA_LONGEST_RECORD - sizeof(ga_queued_transfer),
    // After this, a wait for a reply or for room takes the ordinary way, which lets other threads
    // run.
    LONGEST_WAIT_NANOSECONDS = 200000,
    // A task of so many elements takes the GPU about as long as a launch takes the host.
    ELEMENTS_A_LAUNCH = 1 << 19,
    MOST_HIDDEN_LAUNCHES = 16,
    LONGEST_LAUNCHED_RUN = 2,
    // In a row. A rotation of warps takes longer to start than it would save on so few.
    MOST_BRIEF_FORMULAS = 4,
    CACHE_LINE = 64,
    USUAL_RECORD_LINES = 6,
};

// 1 if this thread's work may join the queue now, 0 if not, or -1.
static int is_usable(const ga_gpu *gpu) {
    if (!gpu->queue.kernel || ga_context_users > 0 || !ga_gpu_is_ready(gpu)) return 0;
    const int mode = ga_setting_get(GA_SETTING_KERNELS), stream = ga_current_stream(gpu);
    return mode < 0 || stream < 0 ? -1 : mode == GA_KERNELS_AUTO && stream == GA_DEFAULT_STREAM;
}

static int64_t nanoseconds(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static bool has_room(ga_queue *queue, uint32_t most) {
    if (queue->tail - queue->taken > most)
        queue->taken = __atomic_load_n(&queue->ring->taken, __ATOMIC_ACQUIRE);
    return queue->tail - queue->taken <= most;
}

// A kernel that is at work soon makes room, and is quicker than launches would be.
static bool await_room(ga_queue *queue, uint32_t most) {
    const int64_t deadline = nanoseconds() + LONGEST_WAIT_NANOSECONDS;
    while (!has_room(queue, most))
        if (nanoseconds() > deadline) return false;
    return true;
}

// Room for any record, or NULL if the GPU is too far behind. The driver then holds the host back.
static void *next_record(ga_queue *queue) {
    // Opening for a few records at a time would cost a launch for each few.
    const uint32_t most = queue->is_open ? GA_RING_BYTES - GA_LONGEST_RECORD : GA_RING_BYTES / 2;
    return has_room(queue, most) || (queue->is_open && await_room(queue, most))
               ? queue->ring->records + queue->tail % GA_RING_BYTES
               : NULL;
}

static bool is_leaving(const ga_queue *queue) {
    return __atomic_load_n(&queue->ring->leaving, __ATOMIC_RELAXED) == queue->serial;
}

// The records are published already.
static int start_kernel(ga_gpu *gpu) {
    const int entered = ga_gpu_make_current(gpu);
    if (entered < 0) return -1;
    ga_queue *queue = &gpu->queue;
    queue->serial++;
    ga_queue_publish(queue);
    const int status = ga_gpu_leave(entered, ga_queue_launch(queue));
    queue->is_open = status == 0;
    queue->interruptions = 0;
    ga_counters.submissions++;
    return status;
}

// Without this, a prefetch for writing only reads the line. Processors that lack it do nothing.
#ifdef __x86_64__
#define PREFETCHES_FOR_WRITING __attribute__((target("prfchw")))
#else
#define PREFETCHES_FOR_WRITING
#endif

PREFETCHES_FOR_WRITING static int append(ga_gpu *gpu, ga_record_header *record) {
    ga_queue *queue = &gpu->queue;
    char *records = queue->ring->records;
    if (queue->is_open && is_leaving(queue)) ga_queue_close(queue);
    record->serial = queue->serial;
    queue->formulas = record->kind == GA_RECORD_FORMULA ? queue->formulas + 1 : 0;
    const int64_t beyond = (char *)record + record->bytes - (records + GA_RING_BYTES);
    if (beyond > 0) memcpy(records, records + GA_RING_BYTES, beyond);
    queue->tail += record->bytes;
    if (!queue->is_open) {
        const int status = start_kernel(gpu);
        if (status < 0) queue->tail -= record->bytes;
        return status;
    }
    ga_queue_publish(queue);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    // The next fence would otherwise wait for these lines.
    for (size_t line = 1; line <= USUAL_RECORD_LINES; line++)
        __builtin_prefetch(records + (queue->tail + line * CACHE_LINE) % GA_RING_BYTES, 1);
    return is_leaving(queue) ? start_kernel(gpu) : 0;
}

static void lengthen_run(ga_queue *queue) {
    queue->run_lengths[0] += queue->run_lengths[0] <= 2 * LONGEST_LAUNCHED_RUN;
}

// One or two small tasks between other work are quicker by launches of their own. So the queue
// opens at the third in a row, or at once if the last two runs were longer than that.
static bool joins_a_run(ga_queue *queue) {
    int *lengths = queue->run_lengths;
    if (queue->interruptions != 0) {
        queue->is_in_run = lengths[0] + lengths[1] > 2 * LONGEST_LAUNCHED_RUN;
        lengths[1] = lengths[0];
        lengths[0] = 0;
    }
    lengthen_run(queue);
    queue->is_in_run |= lengths[0] > LONGEST_LAUNCHED_RUN;
    // The task's own launch will not count.
    if (!queue->is_in_run) queue->interruptions = -1;
    return queue->is_in_run;
}

// While the GPU works on a large task, launches cost the host nothing that shows. The queue's
// kernel would cost the GPU more than a few of them, since that task drives its code from the
// caches.
static bool hides_behind_large_work(ga_queue *queue, const ga_task *task) {
    const int64_t hidden = ga_min(ga_size(task->space) / ELEMENTS_A_LAUNCH, MOST_HIDDEN_LAUNCHES);
    const bool hides = queue->hidden_launches > 0;
    queue->hidden_launches = ga_max(queue->hidden_launches - hides, hidden);
    return hides;
}

int ga_queue_task(ga_gpu *gpu, const ga_task *task) {
    ga_queue *queue = &gpu->queue;
    if (hides_behind_large_work(queue, task)) return GA_NOT_QUEUED;
    const int usable = ga_may_be_queued(task) ? is_usable(gpu) : 0;
    ga_record_header *record = usable > 0 ? next_record(queue) : NULL;
    if (!record) return usable < 0 ? -1 : GA_NOT_QUEUED;
    const int status = ga_write_record(gpu, task, record);
    if (status != 0) return status;
    if (!joins_a_run(queue)) return GA_NOT_QUEUED;
    if (append(gpu, record) < 0) return -1;
    ga_counters.queued++;
    return 0;
}

// A formula joins a run, but starts none.
int ga_queue_formula(ga_gpu *gpu, const ga_formula *formula) {
    const int usable = gpu->queue.is_open ? is_usable(gpu) : 0;
    ga_queued_formula *record = usable > 0 ? next_record(&gpu->queue) : NULL;
    if (!record) return usable < 0 ? -1 : GA_NOT_QUEUED;
    if (ga_write_formula(formula, record) != 0) return GA_NOT_QUEUED;
    if (gpu->queue.formulas >= MOST_BRIEF_FORMULAS) record->header.mode = GA_RUNS_ROTATED;
    lengthen_run(&gpu->queue);
    if (append(gpu, &record->header) < 0) return -1;
    ga_counters.queued++;
    return 0;
}

// So does a transfer. `inline_bytes` of the source go in the record.
static int queue_transfer(ga_gpu *gpu, ga_queued_transfer transfer, size_t inline_bytes) {
    const int usable = gpu->queue.is_open ? is_usable(gpu) : 0;
    ga_queued_transfer *record = usable > 0 ? next_record(&gpu->queue) : NULL;
    if (!record) return usable < 0 ? -1 : GA_NOT_QUEUED;
    *record = transfer;
    record->header.bytes = sizeof transfer + ga_round_to_record(inline_bytes);
    if (inline_bytes) {
        memcpy(record + 1, transfer.source, inline_bytes);
        record->source = NULL;
    }
    lengthen_run(&gpu->queue);
    return append(gpu, &record->header);
}

static ga_queued_transfer copy_of(void *target, const void *source, size_t nbytes) {
    return (ga_queued_transfer){{.kind = GA_RECORD_COPY, .size = (int)nbytes}, target, source};
}

int ga_queue_copy(ga_gpu *gpu, void *target, const void *source, size_t nbytes) {
    if (nbytes == 0 || nbytes > LONGEST_COPY) return GA_NOT_QUEUED;
    const int status = queue_transfer(gpu, copy_of(target, source, nbytes), 0);
    ga_counters.queued += status == 0;
    return status;
}

int ga_queue_upload(ga_gpu *gpu, void *target, const void *host, size_t nbytes) {
    if (nbytes == 0 || nbytes > LONGEST_UPLOAD) return GA_NOT_QUEUED;
    return queue_transfer(gpu, copy_of(target, host, nbytes), nbytes);
}

int ga_queue_download(ga_gpu *gpu, void *host, const void *source, size_t nbytes) {
    // A reply is quicker than a wait, so it speaks for queueing the next such run.
    if (!gpu->queue.is_open && gpu->queue.interruptions == 0) lengthen_run(&gpu->queue);
    // A download that waits for the whole GPU is when deferred resources are freed.
    if (nbytes > GA_LONGEST_REPLY || gpu->deferred || ga_is_answer(gpu, source) ||
        !gpu->queue.is_open)
        return GA_NOT_QUEUED;
    ga_queue *queue = &gpu->queue;
    ga_queued_transfer request = copy_of(queue->ring->reply, source, nbytes);
    request.header.kind = GA_RECORD_REPLY;
    request.header.ticket = ++queue->ticket;
    // A word that no reply has written since the tickets wrapped round must not pass for new.
    if (request.header.ticket == 0) {
        memset(queue->ring->reply, 0, sizeof queue->ring->reply);
        return GA_NOT_QUEUED;
    }
    const int status = queue_transfer(gpu, request, 0);
    if (status != 0) return status;
    const int64_t deadline = nanoseconds() + LONGEST_WAIT_NANOSECONDS;
    for (size_t at = 0; at < nbytes;) {
        const uint64_t word = __atomic_load_n(&queue->ring->reply[at / 4], __ATOMIC_RELAXED);
        if (word >> 32 == request.header.ticket) {
            memcpy((char *)host + at, &word, ga_min((int64_t)(nbytes - at), 4));
            at += 4;
        } else if (nanoseconds() > deadline) {
            return GA_NOT_QUEUED;
        }
    }
    return 0;
}
