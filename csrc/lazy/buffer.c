#include "lazy/buffer.h"

ga_link *ga_orphans;
int64_t ga_orphan_bytes, ga_spared_orphan_bytes;
_Thread_local bool ga_releasing_orphans;

int ga_buffer_new(ga_buffer **buffer, ga_device *device, size_t nbytes, ga_memory memory,
                  bool *tried) {
    void *data;
    if (ga_device_allocate(device, nbytes, memory, &data) < 0) return -1;
    if (!data) {
        *tried |= ga_releasing_orphans;
        return ga_device_out_of_room(device, nbytes, tried);
    }
    *buffer = PyMem_Malloc(sizeof **buffer);
    if (!*buffer) {
        ga_device_release(device, data, nbytes, memory);
        return ga_fail_host_memory();
    }
    **buffer = (ga_buffer){.device = device,
                           .data = data,
                           .nbytes = nbytes,
                           .memory = memory,
                           .arrays = 1,
                           .maker = pthread_self()};
    return 0;
}

int ga_buffer_borrow(ga_buffer **buffer, ga_device *device, char *data, size_t nbytes,
                     ga_memory memory, void (*give_back)(void *loan), void *loan) {
    *buffer = PyMem_Malloc(sizeof **buffer);
    if (!*buffer) return ga_fail_host_memory();
    **buffer = (ga_buffer){.device = device,
                           .data = data,
                           .nbytes = nbytes,
                           .memory = memory,
                           .arrays = 1,
                           .exports = 1,
                           .give_back = give_back,
                           .loan = loan};
    return 0;
}

static void destroy(ga_buffer *buffer) {
    ga_device *device = buffer->device;
    if (buffer->address_exported) device->methods->follow_consumers(device);
    if (buffer->give_back) {
        // The owner may reuse the memory on any stream.
        if (ga_is_gpu(device))
            device->methods->wait_in_destructor(device, buffer->has_had_consumers);
        buffer->give_back(buffer->loan);
    } else {
        ga_device_release(device, buffer->data, buffer->nbytes, buffer->memory);
    }
    if (buffer->contents) PyMem_Free(buffer->contents);
    PyMem_Free(buffer);
}

void ga_buffer_drop_array(ga_buffer *buffer) {
    if (--buffer->arrays > 0) return;
    if (buffer->readers) {
        ga_list_push(&ga_orphans, &buffer->orphan);
        ga_orphan_bytes += (int64_t)buffer->nbytes;
    } else {
        destroy(buffer);
    }
}

void ga_buffer_adopt(ga_buffer *orphan) {
    ga_list_remove(&orphan->orphan);
    ga_orphan_bytes -= (int64_t)orphan->nbytes;
    ga_spared_orphan_bytes = ga_min(ga_spared_orphan_bytes, ga_orphan_bytes);
    orphan->arrays = 1;
}

void ga_buffer_drop_reader(ga_buffer *buffer, ga_link *reader) {
    ga_list_remove(reader);
    if (buffer->arrays > 0 || buffer->readers) return;
    ga_buffer_adopt(buffer);
    destroy(buffer);
}
