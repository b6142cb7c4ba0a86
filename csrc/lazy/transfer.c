#include "lazy/transfer.h"

#include "base/counters.h"
#include "base/overlap.h"
#include "device/profile.h"
#include "lazy/evaluate.h"
#include "lazy/ranges.h"
#include "lazy/record.h"

enum { SHORT_INDEX = 512 };

// The least length above all the values, or 0 if one is negative.
static int64_t bound_of(const int64_t *values, int64_t count) {
    uint64_t largest = 0;
    for (int64_t i = 0; i < count; i++)
        if ((uint64_t)values[i] > largest) largest = values[i];
    return largest < INT64_MAX ? (int64_t)largest + 1 : 0;
}

int ga_upload(ga_array *array, ga_device *device, const ga_view *host, ga_memory memory) {
    if (ga_array_new(array, device, host, memory) < 0) return -1;
    ga_counters.uploads++;
    if (memory != GA_MEMORY_DEVICE) ga_device_follow_default_stream(device);
    size_t nbytes = ga_nbytes(host);
    // A few integers are likely to be indices. No other thread can change this copy of them.
    int64_t indices[SHORT_INDEX];
    const bool is_index = host->dtype == GA_I64 && nbytes > 0 && nbytes <= sizeof indices &&
                          memory == GA_MEMORY_DEVICE;
    const void *source = is_index ? memcpy(indices, host->data, nbytes) : host->data;
    if (is_index) ga_note_positions(array->buffer, bound_of(indices, ga_size(host)), false);
    const ga_span span = GA_SPAN(device, "upload", "from the host", host);
    return ga_span_end(
        span, nbytes ? device->methods->upload(device, array->view.data, source, nbytes) : 0);
}

int ga_download(ga_array *array, const ga_view *host) {
    ga_counters.downloads++;
    ga_counters.waits++;
    size_t nbytes = ga_nbytes(host);
    if (nbytes == 0) return 0;
    if (ga_evaluate(array) < 0) return -1;
    ga_view packed = *host;
    packed.data = array->view.data;
    ga_array copy = {.flags = GA_TRANSIENT};
    const bool is_packed = ga_same_addresses(&array->view, &packed);
    const ga_array *source = is_packed ? array : &copy;
    int status = is_packed ? 0 : ga_array_copy(&copy, array, host);
    if (status == 0) {
        ga_device *device = array->device;
        if (source->buffer->exports > 0) ga_device_follow_default_stream(device);
        const ga_span span = GA_SPAN(device, "download", "to the host", host);
        status = ga_span_end(
            span, device->methods->download(device, host->data, source->view.data, nbytes));
    }
    ga_array_clear(&copy);
    return status;
}

int ga_download_scalar(ga_array *array, ga_scalar *scalar) {
    *scalar = (ga_scalar){{0, 0}};
    ga_view host = array->view;
    host.data = (char *)scalar;
    return ga_download(array, &host);
}
