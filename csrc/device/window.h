// Sliding windows. kernels/window/rules.h says what one computes.
//
// A map's program may hold one window instruction. The instructions of its body give the input, at
// each place that a tap reads, and the others are a map over the window's results. A device may
// decline such a task, unless it only takes the window from one stored array to another.
#ifndef GA_DEVICE_WINDOW_H
#define GA_DEVICE_WINDOW_H
#include "device/device.h"

#include "window/job.h"

// What a window instruction does.
typedef struct ga_sliding {
    ga_window_rules rules;
    // Taps are cast to this dtype, which the weights have, and are combined in it.
    ga_dtype work;
    // One for each axis of the space. The only strides are those of the weights on the host.
    ga_window_axis axes[GA_MAX_DIMS];
    size_t host_weight_bytes; // 0 if the weights are on the device, or if there are none
    uint64_t host_weights[GA_HOST_WEIGHT_BYTES / 8];
} ga_sliding;

// A task's window, with neighbouring axes merged wherever it and all the operands allow.
typedef struct {
    ga_window_rules rules;
    ga_dtype work, input_dtype, output_dtype;
    const char *input, *weights; // without weights, the taps count as they are
    char *output;
    size_t host_weight_bytes;
    int space_ndim, ndim;
    ga_window_axis axes[GA_WINDOW_DIMS];
    int space_axes[GA_WINDOW_DIMS]; // the last of those that each stands for
} ga_window;

// Whether a window over contiguous arrays of that rank has few enough axes.
bool ga_sliding_fits(const ga_sliding *sliding, int ndim);

// Fills in all but the input and the output. False if no device runs this task whole.
bool ga_bind_window(const ga_task *task, ga_window *window);
void ga_window_reads(ga_window *window, const ga_view *input);
void ga_window_writes(ga_window *window, const ga_view *output);

// The window's instruction.
const ga_instruction *ga_window_step(const ga_program *program);
// The operand that the body only loads, and the output that only takes the window's results.
// NULL where the program does more.
const ga_view *ga_plain_window_input(const ga_task *task);
const ga_view *ga_plain_window_output(const ga_task *task);

// Whether a window reads and writes the array well: it is aligned, and no axis moves through memory
// in smaller steps than a later one.
bool ga_suits_window(const ga_view *view);

// The stride of an operand along one of the window's axes.
static inline int64_t ga_window_stride(const ga_window *window, const ga_view *view, int axis) {
    return window->space_ndim
               ? ga_broadcast_stride(view, window->space_ndim, window->space_axes[axis])
               : 0;
}

// The last axis that has several taps, or else the last of all.
static inline int ga_last_window_axis(const ga_window *window) {
    for (int axis = window->ndim - 1; axis >= 0; axis--)
        if (window->axes[axis].taps > 1) return axis;
    return window->ndim - 1;
}

#endif
