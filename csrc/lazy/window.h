// Slides a window over an array.
#ifndef GA_LAZY_WINDOW_H
#define GA_LAZY_WINDOW_H
#include "device/window.h"
#include "lazy/array.h"

typedef struct {
    ga_window_rules rules;
    ga_dtype work;
    // At most one of these is given. Both have the source's rank, and the dtype `work`.
    ga_array *weights;
    const ga_view *host_weights;
    ga_window_axis axes[GA_MAX_DIMS]; // the taps, the start and the step for each of the source's
} ga_sliding;

// `spec` is the result's, and is C-contiguous. If it has elements, so has the source.
int ga_slide(ga_array *result, const ga_view *spec, ga_array *source, const ga_sliding *sliding);

#endif
