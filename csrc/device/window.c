#include "device/window.h"

#include "base/counters.h"
#include "device/profile.h"

// Whether each output along the axis reads the input at its own index, and nowhere else.
static bool is_plain(const ga_window_axis *axis) {
    return axis->taps == 1 && axis->start == 0 && axis->step == 1 &&
           axis->input_length == axis->output_length;
}

static bool continues(const ga_window_axis *outer, const ga_window_axis *inner) {
    return is_plain(outer) && is_plain(inner) &&
           outer->input_stride == inner->input_stride * inner->input_length;
}

int ga_window_set_axes(ga_window *window, const ga_window_axis *axes) {
    const ga_window_axis single = {.input_length = 1, .output_length = 1, .taps = 1, .step = 1};
    window->axes[0] = single;
    int count = 0;
    for (int i = 0; i < window->input->ndim; i++) {
        ga_window_axis axis = axes[i];
        axis.input_length = window->input->shape[i];
        axis.input_stride = window->input->strides[i];
        axis.output_length = window->output->shape[i];
        axis.output_stride = window->output->strides[i];
        axis.weight_stride = window->weights ? window->weights->strides[i] : 0;
        if (is_plain(&axis) && axis.input_length == 1) continue;
        if (count > 0 && continues(&window->axes[count - 1], &axis))
            axis.input_length = axis.output_length *= window->axes[--count].output_length;
        if (count == GA_WINDOW_DIMS)
            return ga_fail(PyExc_ValueError,
                           "a window can slide over at most %d axes. Neighbouring axes that it "
                           "does not extend along count as one, if the array is contiguous",
                           GA_WINDOW_DIMS);
        window->axes[count++] = axis;
    }
    window->ndim = count ? count : 1;
    return 0;
}

int ga_window_run(ga_device *device, const ga_window *window) {
    static const char *const names[] = {"window sum", "window minimum", "window maximum"};
    const ga_span span = GA_SPAN(device, "kernel", names[window->rules.reducer], window->output,
                                 window->input, window->weights);
    const int status = ga_span_end(span, ga_is_gpu(device) ? ga_gpu_window(device, window)
                                                           : ga_cpu_window(window));
    if (status == 0) ga_counters.launches++;
    return status;
}
