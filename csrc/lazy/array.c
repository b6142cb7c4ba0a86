#include "lazy/array.h"

#include "lazy/node.h"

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
    array->buffer->arrays++;
    array->flags |= source->flags & (GA_READ_ONLY | GA_SEALED);
    return 0;
}

void ga_array_clear(ga_array *array) {
    if (array->node) ga_node_let_go(array);
    if (array->buffer) ga_buffer_drop_array(array->buffer);
    array->buffer = NULL;
    ga_view_drop(&array->view);
}
