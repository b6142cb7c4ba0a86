// A sliding window is a pending op. It runs inside the map that needs it, with its pending input.
//
// A launch holds one window, so a graph does too: recording an op over two evaluates the earlier.
// That also keeps a sum of many filtered images from holding them all at once.
#ifndef GA_LAZY_WINDOW_H
#define GA_LAZY_WINDOW_H
#include "device/window.h"
#include "lazy/record.h"

// `spec` is the result's, and is C-contiguous. If it has elements, so has the source. `weights` are
// those on the device, or NULL.
int ga_record_window(ga_array *result, const ga_view *spec, ga_array *source, ga_array *weights,
                     const ga_sliding *sliding);

// The window among the pending ops of the array, or NULL. The array may be NULL.
struct ga_node *ga_window_of(const ga_array *array);
// Evaluates operands until those that are pending hold at most one window. None is a pending view.
int ga_keep_one_window(const ga_value *operands, int count);

#endif
