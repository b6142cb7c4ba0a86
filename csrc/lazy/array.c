#include "lazy/array.h"

#include "base/overlap.h"
#include "lazy/node.h"

bool ga_arrays_may_overlap(const ga_array *a, const ga_array *b) {
    const bool same_memory = ga_is_pending(a) ? ga_pending_op(a) == ga_pending_op(b)
                                              : ga_buffers_may_alias(a->buffer, b->buffer);
    return same_memory && ga_may_overlap(&a->view, &b->view);
}

int ga_array_new(ga_array *array, ga_device *device, const ga_view *spec, ga_memory memory) {
    if (ga_check_shape(spec) < 0 || ga_view_keep(&array->view, array->axes, spec) < 0) return -1;
    bool tried = false;
    int status;
    do status = ga_buffer_new(&array->buffer, device, ga_nbytes(spec), memory, &tried);
    while (status == GA_RETRY);
    if (status < 0) return -1;
    array->device = device;
    array->view.data = array->buffer->data;
    return 0;
}

int ga_new_vector(ga_array *vector, ga_device *device, ga_dtype dtype, int64_t length) {
    int64_t stride = ga_itemsize(dtype);
    return ga_array_new(vector, device, &(ga_view){NULL, dtype, 1, &length, &stride},
                        GA_MEMORY_DEVICE);
}

int ga_array_view(ga_array *array, const ga_array *source, const ga_view *view) {
    if (ga_view_keep(&array->view, array->axes, view) < 0) return -1;
    array->device = source->device;
    array->buffer = source->buffer;
    if (array->buffer) {
        array->buffer->arrays++;
    } else {
        array->base = ga_pending_op(source)->holder;
        ga_list_push(&array->base->views, &array->view_link);
    }
    array->flags |= source->flags & (GA_READ_ONLY | GA_SEALED);
    return 0;
}

void ga_array_clear(ga_array *array) {
    if (array->node) ga_node_let_go(array);
    if (array->buffer) ga_buffer_drop_array(array->buffer);
    if (array->base) ga_list_remove(&array->view_link);
    array->buffer = NULL;
    array->base = NULL;
    ga_view_drop(&array->view);
}
