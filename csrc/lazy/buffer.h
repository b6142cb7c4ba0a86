// A block of a device's memory, shared by arrays and by the pending nodes that read it.
#ifndef GA_LAZY_BUFFER_H
#define GA_LAZY_BUFFER_H
#include <pthread.h>

#include "base/list.h"
#include "device/device.h"

// A reader is a node that loads from the buffer. It is freed when it has neither arrays nor
// readers. One that only readers keep alive is an orphan.
typedef struct {
    ga_device *device;
    char *data;
    size_t nbytes;
    ga_memory memory;
    int64_t arrays;
    int64_t exports;        // while positive, outside code may read or write it at any time
    bool address_exported;  // a raw address was handed out: an export that never ends
    bool has_had_consumers; // other libraries have used it, on streams that gpuarr does not track
    // The thread that made it. Any other that has asked for its address may still be using that.
    pthread_t maker;
    bool is_shared;
    uint64_t writes;
    int64_t position_bound; // see ranges.h
    bool positions_differ;
    struct ga_contents *contents; // its own, or NULL; see contents.h
    ga_link *readers;
    ga_link orphan;
    // For another library's memory: what gives it back, and that function's argument.
    void (*give_back)(void *loan);
    void *loan;
} ga_buffer;

extern ga_link *ga_orphans;
// The bytes of all orphans, and of those that the last attempt to release them left.
extern int64_t ga_orphan_bytes, ga_spared_orphan_bytes;
// While this thread is releasing orphans, a failed allocation has nothing more to reclaim.
extern _Thread_local bool ga_releasing_orphans;

// The caller counts as one array. If memory is short, it reclaims some, sets *tried and returns
// GA_RETRY. If *tried was set already, it raises.
int ga_buffer_new(ga_buffer **buffer, ga_device *device, size_t nbytes, ga_memory memory,
                  bool *tried);
// Another library's memory, which counts as exported for all its life. No pending node outlives the
// call that reads it, so `give_back` runs when its last array goes, and may run any code.
int ga_buffer_borrow(ga_buffer **buffer, ga_device *device, char *data, size_t nbytes,
                     ga_memory memory, void (*give_back)(void *loan), void *loan);
void ga_buffer_drop_array(ga_buffer *buffer);
// Takes the buffer off the list of orphans. The caller counts as one array.
void ga_buffer_adopt(ga_buffer *orphan);
void ga_buffer_drop_reader(ga_buffer *buffer, ga_link *reader);

// Whether it is ordinary memory, whose address no other library or thread has had.
static inline bool ga_buffer_is_private(const ga_buffer *buffer) {
    return buffer->exports == 0 && !buffer->has_had_consumers &&
           buffer->memory == GA_MEMORY_DEVICE && !buffer->is_shared &&
           pthread_equal(buffer->maker, pthread_self());
}

// Two buffers can hold the same bytes only if exported memory was imported again, or the same
// memory was imported twice.
static inline bool ga_buffers_may_alias(const ga_buffer *a, const ga_buffer *b) {
    return a && b && (a == b || (a->exports > 0 && b->exports > 0));
}

#endif
