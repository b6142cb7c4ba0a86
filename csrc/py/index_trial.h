// A check takes a pass of its own over the indices. Where they are large beside the result or the
// target, that is spared: they are tried on memory that can be discarded, by a launch that puts 0
// in place of any that is out of range, and sets a flag.
//
// The host has to wait for that flag. So that the device has work meanwhile, the last of the
// indices, the tail, are checked at the start and used after the flag is sent.
#ifndef GA_PY_INDEX_TRIAL_H
#define GA_PY_INDEX_TRIAL_H
#include "py/plain_index.h"

typedef struct {
    ga_array *x;
    const ga_plain_index *plain;
    ga_stack_view selection;
    int axis;     // of the selection
    int64_t head; // the length along it before the tail
} ga_trial;

// False if an ordinary check is better. A trial would move `cost` bytes more.
bool ga_plan_trial(ga_trial *trial, ga_array *x, const ga_plain_index *plain,
                   double unchecked_bytes, double cost);

// These return 1, or 0 if an index is out of range, or -1. The caller clears `result`.
int ga_gather_on_trial(const ga_trial *trial, ga_array *result);
// The values broadcast to the selection, and x is in C order.
int ga_scatter_on_trial(const ga_trial *trial, ga_array *values, ga_op combine);

#endif
