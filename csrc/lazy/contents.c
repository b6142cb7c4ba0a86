#include "lazy/contents.h"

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
    int64_t parts_checked;
    int64_t farthest_index; // from the end at which it counts, or -1 if unknown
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
    known->block = known->farthest_index = -1;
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

// The largest of i and -1 - i.
static int find_farthest(ga_buffer *buffer, ga_dtype dtype, ga_scalar *farthest) {
    ga_array all = {0}, inverted = {.flags = GA_TRANSIENT}, distances = {.flags = GA_TRANSIENT};
    int status = view_of(&all, buffer, 0, dtype, (int64_t)buffer->nbytes / ga_itemsize(dtype));
    if (status == 0)
        status = ga_apply(&inverted, buffer->device, GA_OP_invert, GA_I64,
                          (ga_value[]){ga_array_value(&all)});
    if (status == 0)
        status = ga_apply(&distances, buffer->device, GA_OP_maximum, GA_I64,
                          (ga_value[]){ga_array_value(&all), ga_array_value(&inverted)});
    if (status == 0) status = ga_reduce_to_host(farthest, &distances, GA_OP_maximum, GA_I64);
    ga_array_clear(&distances);
    ga_array_clear(&inverted);
    ga_array_clear(&all);
    return status;
}

int ga_is_part_of_valid_index(ga_array *index, int64_t length) {
    const ga_dtype dtype = index->view.dtype;
    ga_buffer *buffer = index->buffer;
    // A view may be made anew for each use, and so remembers nothing itself.
    const bool is_part =
        buffer && (index->owner || ga_nbytes(&index->view) < (int64_t)buffer->nbytes) &&
        ga_is_aligned(&index->view, ga_itemsize(dtype));
    struct ga_contents *known = is_part ? contents_of(buffer) : NULL;
    if (!known) return 0;
    if (known->index_dtype != dtype) {
        known->index_dtype = dtype;
        known->parts_checked = 0;
        known->farthest_index = -1;
    }
    if (known->farthest_index < 0) {
        if (known->parts_checked++ * BYTES_A_WAIT < (int64_t)buffer->nbytes) return 0;
        const uint64_t writes = buffer->writes;
        ga_scalar farthest = {{0, 0}};
        if (find_farthest(buffer, dtype, &farthest) < 0) return -1;
        if (index->buffer != buffer || buffer->writes != writes || known->index_dtype != dtype)
            return 0;
        known->farthest_index = farthest.integer;
    }
    return known->farthest_index < length;
}
