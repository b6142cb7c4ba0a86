#include "lazy/contents.h"

#include "lazy/join.h"
#include "lazy/node.h"
#include "lazy/reduce.h"
#include "lazy/transfer.h"

enum {
    BLOCK_BYTES = 1024,
    // A GPU reads about this much in the time that a wait takes.
    BYTES_A_WAIT = 4 << 20,
};

struct ga_contents {
    uint64_t writes; // the buffer's count, while the rest holds
    int64_t block;   // the offset of the one that was last read from, or -1
    bool has_bytes;  // of that block
    ga_dtype index_dtype;
    int64_t spent_on_checks; // in bytes read
    bool has_extent;
    ga_value_extent extent;
    char bytes[BLOCK_BYTES];
};

// NULL, with no exception, if nothing can be remembered.
static struct ga_contents *contents_of(ga_buffer *buffer) {
    // Another thread may be between its barrier and its write, and outside code passes no barrier.
    if (!ga_buffer_is_private(buffer)) return NULL;
    if (buffer->contents && buffer->contents->writes == buffer->writes) return buffer->contents;
    if (!buffer->contents) buffer->contents = PyMem_Malloc(sizeof *buffer->contents);
    struct ga_contents *known = buffer->contents;
    if (!known) return NULL;
    known->writes = buffer->writes;
    known->block = -1;
    known->has_bytes = false;
    known->index_dtype = GA_BOOL;
    return known;
}

// A vector over part of the buffer, which keeps that alive while other threads run.
static int view_of(ga_array *vector, ga_buffer *buffer, int64_t start, ga_dtype dtype,
                   int64_t length) {
    int64_t stride = ga_itemsize(dtype);
    return ga_array_view(vector, &(ga_array){.device = buffer->device, .buffer = buffer},
                         &(ga_view){buffer->data + start, dtype, 1, &length, &stride});
}

static int read_bytes(ga_buffer *buffer, struct ga_contents *known, int64_t at, int nbytes,
                      ga_scalar *value) {
    const int64_t block = at - at % BLOCK_BYTES;
    const bool is_near = block == known->block && at + nbytes <= block + BLOCK_BYTES;
    if (!is_near || !known->has_bytes) {
        const uint64_t writes = buffer->writes;
        const int64_t length =
            is_near ? ga_min(BLOCK_BYTES, (int64_t)buffer->nbytes - block) : nbytes;
        ga_array source = {0};
        if (view_of(&source, buffer, is_near ? block : at, GA_U8, length) < 0) return -1;
        ga_view host = source.view;
        host.data = is_near ? known->bytes : (char *)value;
        const int status = ga_download(&source, &host);
        known->block = block;
        known->has_bytes = is_near && status == 0;
        if (known->has_bytes) memcpy(value, known->bytes + (at - block), nbytes);
        const bool is_intact = buffer->writes == writes;
        ga_array_clear(&source);
        return status < 0 ? -1 : is_intact;
    }
    memcpy(value, known->bytes + (at - block), nbytes);
    return 1;
}

int ga_read_element(ga_array *array, ga_scalar *value) {
    const ga_node *load = ga_is_pending(array) && !array->base ? ga_copied_load(array->node) : NULL;
    ga_buffer *buffer = load ? load->buffer : array->buffer;
    const int nbytes = ga_itemsize(array->view.dtype);
    const bool is_part = buffer && buffer->arrays > 0 && buffer->nbytes > (size_t)nbytes;
    struct ga_contents *known = is_part ? contents_of(buffer) : NULL;
    if (!known) return 0;
    return read_bytes(buffer, known, (load ? load->view.data : array->view.data) - buffer->data,
                      nbytes, value);
}

static int find_extent(ga_array *vector, ga_value_extent *extent) {
    ga_array ends[2] = {{.flags = GA_TRANSIENT}, {.flags = GA_TRANSIENT}}, both = ends[0];
    int64_t values[2] = {0}, count = 2, stride = sizeof *values;
    const ga_view host = {(char *)values, GA_I64, 1, &count, &stride};
    int status = 0;
    for (int i = 0; i < 2 && status == 0; i++)
        status = ga_reduce(&ends[i], vector,
                           &(ga_reduction){GA_REDUCE_OP, i ? GA_OP_maximum : GA_OP_minimum, GA_I64,
                                           .axes = 1, .keepdims = true});
    if (status == 0) status = ga_join(&both, &host, (ga_array *[]){&ends[0], &ends[1]}, 2, 0);
    if (status == 0) status = ga_download(&both, &host);
    *extent = (ga_value_extent){values[0], values[1]};
    ga_array_clear(&both);
    for (int i = 0; i < 2; i++) ga_array_clear(&ends[i]);
    return status;
}

const ga_value_extent *ga_measured_extent(const ga_buffer *buffer, ga_dtype dtype) {
    const struct ga_contents *known = buffer->contents;
    return known && known->writes == buffer->writes && known->index_dtype == dtype &&
                   known->has_extent
               ? &known->extent
               : NULL;
}

int ga_measure_extent(ga_buffer *buffer, ga_dtype dtype, int64_t checked_bytes) {
    struct ga_contents *known = buffer->arrays > 0 ? contents_of(buffer) : NULL;
    if (!known) return 0;
    if (known->index_dtype != dtype) {
        known->index_dtype = dtype;
        known->spent_on_checks = 0;
        known->has_extent = false;
    }
    const bool has_paid = known->spent_on_checks >= (int64_t)buffer->nbytes;
    known->spent_on_checks += BYTES_A_WAIT + checked_bytes;
    if (!has_paid) return 0;
    ga_array all = {0};
    if (view_of(&all, buffer, 0, dtype, (int64_t)buffer->nbytes / ga_itemsize(dtype)) < 0)
        return -1;
    const uint64_t writes = buffer->writes;
    ga_value_extent extent;
    const int status = find_extent(&all, &extent);
    const bool holds = status == 0 && buffer->writes == writes && known->index_dtype == dtype;
    if (holds) {
        known->extent = extent;
        known->has_extent = true;
    }
    ga_array_clear(&all);
    return status < 0 ? -1 : holds;
}
