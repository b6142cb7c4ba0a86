#include "lazy/window.h"

#include "lazy/evaluate.h"
#include "lazy/record.h"

// Whether no axis moves through memory in smaller steps than a later one.
static bool is_c_ordered(const ga_view *view) {
    int64_t slowest = INT64_MAX;
    for (int axis = 0; axis < view->ndim; axis++) {
        if (view->shape[axis] == 1 || view->strides[axis] == 0) continue;
        if (llabs(view->strides[axis]) > slowest) return false;
        slowest = llabs(view->strides[axis]);
    }
    return true;
}

// A view of `source` if it is aligned and its layout `suits`, and otherwise a C-contiguous copy.
static int stored(ga_array *array, ga_array *source, bool suits) {
    const ga_view *view = &source->view;
    if (suits && ga_evaluate(source) < 0) return -1;
    return suits && ga_is_aligned(view, ga_itemsize(view->dtype))
               ? ga_array_view(array, source, view)
               : ga_array_dense(array, source, view->dtype, 'C');
}

static bool is_exported(const ga_array *array) {
    return array->buffer && array->buffer->exports > 0;
}

static int run(ga_array *result, const ga_array *input, const ga_array *weights,
               const ga_sliding *sliding) {
    ga_window window = {
        .rules = sliding->rules,
        .work = sliding->work,
        .input = &input->view,
        .output = &result->view,
        .weights = sliding->weights ? &weights->view : sliding->host_weights,
        .weights_on_host = sliding->host_weights != NULL,
    };
    if (ga_window_set_axes(&window, sliding->axes) < 0) return -1;
    ga_device *device = result->device;
    int status;
    do status = ga_window_run(device, &window);
    while (status == GA_RETRY);
    if (status < 0) return -1;
    return is_exported(input) || is_exported(weights) ? device->methods->wait(device) : 0;
}

int ga_slide(ga_array *result, const ga_view *spec, ga_array *source, const ga_sliding *sliding) {
    if (ga_size(spec) == 0) return ga_array_new(result, source->device, spec, GA_MEMORY_DEVICE);
    ga_array input = {0}, weights = {0};
    int status =
        stored(&input, source, is_c_ordered(&source->view) && spec->ndim <= GA_WINDOW_DIMS);
    if (status == 0 && sliding->weights) status = stored(&weights, sliding->weights, true);
    if (status == 0) status = ga_array_new(result, source->device, spec, GA_MEMORY_DEVICE);
    if (status == 0) status = run(result, &input, &weights, sliding);
    ga_array_clear(&weights);
    ga_array_clear(&input);
    return status;
}
