// The fake driver's default stream. The queue's kernel runs once something must follow it, or when
// a test says so. It makes the copies, and only notes the tasks.
#include "cuda/interpreter/queue/abi.h"

// A letter for each thing that the stream has run: K for a kernel, and the record's for a task.
char stream_log[1 << 16];
// Work that was put behind a queue's kernel which was still taking records.
int logged, overtaken;

static ga_ring *ring;
static unsigned serving, position; // a serial number, or 0 if no kernel is running

static void log_work(char letter) { stream_log[logged++ % (sizeof stream_log - 1)] = letter; }

static void run_record(void) {
    char bytes[GA_LONGEST_RECORD] GA_ALIGNED(16);
    const ga_record_header *header = (void *)(ring->records + position % GA_RING_BYTES);
    for (int at = 0; at < header->bytes; at += 16)
        memcpy(bytes + at, ring->records + (position + at) % GA_RING_BYTES, 16);
    const ga_queued_transfer *copy = (void *)bytes;
    if (header->kind == GA_RECORD_COPY)
        memcpy(copy->target, copy->source ? copy->source : (char *)(copy + 1), header->size);
    log_work("msprrcyf"[header->kind]);
    ring->taken = position += header->bytes;
}

void take_records(void) {
    while (serving && position != (unsigned)ring->published &&
           ((ga_record_header *)(ring->records + position % GA_RING_BYTES))->serial <= serving)
        run_record();
}

// As an idle kernel does.
void leave_queue(void) {
    if (serving) ring->leaving = serving;
    take_records();
    serving = 0;
}

static void drain_stream(void) {
    overtaken += serving && ring->published >> 32 == serving;
    take_records();
    serving = 0;
}

int cuOccupancyMaxPotentialClusterSize(int *blocks) { return *blocks = 16, failure; }

int cuLaunchKernel(void) { return drain_stream(), log_work('K'), failure; }

// A configuration starts with the grid's three extents, and then the block's.
int cuLaunchKernelEx(const unsigned *config, void *kernel, void **parameters) {
    if (config[3] != GA_QUEUE_THREADS) return cuLaunchKernel();
    if (failure) return failure;
    drain_stream();
    if (ring != *(ga_ring **)parameters[0]) position = (*(ga_ring **)parameters[0])->taken;
    ring = *(ga_ring **)parameters[0];
    serving = *(unsigned long long *)parameters[1] >> 32;
    return 0;
}
