// The values that a scan, select or scatter takes at each index of its space. Each is held as a
// node, so that it is inlined, and so that the write barrier sees what it reads.
#ifndef GA_LAZY_INPUTS_H
#define GA_LAZY_INPUTS_H
#include "lazy/evaluate.h"
#include "lazy/record.h"

enum { GA_MAX_SKELETON_INPUTS = 3 };

typedef struct {
    ga_stack_view space;
    int count;
    ga_array values[GA_MAX_SKELETON_INPUTS];
    ga_launch launch;
} ga_skeleton_inputs;

// `space` has dense strides, and at least one element.
void ga_inputs_start(ga_skeleton_inputs *inputs, ga_device *device, const ga_view *space);
// Adds the program's next result: the value, broadcast to the space and cast.
int ga_inputs_add(ga_skeleton_inputs *inputs, ga_value value, ga_dtype dtype);

// For a task builder: starts a task that runs along all the axes, and adds the values as results.
ga_task *ga_inputs_start_task(ga_skeleton_inputs *inputs, ga_skeleton skeleton, ga_op combine);
void ga_inputs_lower(ga_skeleton_inputs *inputs);

// Releases the values, and finishes the launch.
int ga_inputs_finish(ga_skeleton_inputs *inputs, int status);

#endif
