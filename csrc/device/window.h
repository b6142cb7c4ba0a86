// A sliding window, bound to its arrays. kernels/window/rules.h says what it computes.
#ifndef GA_DEVICE_WINDOW_H
#define GA_DEVICE_WINDOW_H
#include "device/device.h"

#include "window/job.h"

typedef struct {
    ga_window_rules rules;
    // Taps are cast to this dtype and combined in it. The results are cast to the output's.
    ga_dtype work;
    // All are aligned and have an element. The output is C-contiguous, and apart from the others.
    // The weights have the dtype `work`. Without them, the taps count as they are.
    const ga_view *input, *output, *weights;
    bool weights_on_host; // and then C-contiguous
    int ndim;
    ga_window_axis axes[GA_WINDOW_DIMS];
} ga_window;

// The last axis that has several taps, or else the last of all.
static inline int ga_last_window_axis(const ga_window *window) {
    for (int axis = window->ndim - 1; axis >= 0; axis--)
        if (window->axes[axis].taps > 1) return axis;
    return window->ndim - 1;
}

// Sets the window's axes from one for each of the input's, of which only the taps, the start and
// the step need be filled in. Drops and merges the axes that it can.
int ga_window_set_axes(ga_window *window, const ga_window_axis *axes);

// Counts the launch. Keeps the GIL, unless it gives GA_RETRY.
int ga_window_run(ga_device *device, const ga_window *window);

int ga_cpu_window(const ga_window *window);
int ga_gpu_window(ga_device *device, const ga_window *window);

#endif
