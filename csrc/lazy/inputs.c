#include "lazy/inputs.h"

void ga_inputs_start(ga_skeleton_inputs *inputs, ga_device *device, const ga_view *space) {
    ga_start_launch(&inputs->launch, device);
    ga_view_copy(&inputs->space, space);
    inputs->count = 0;
}

int ga_inputs_add(ga_skeleton_inputs *inputs, ga_value value, ga_dtype dtype) {
    ga_array *added = &inputs->values[inputs->count++];
    *added = (ga_array){.flags = GA_TRANSIENT};
    ga_stack_view storage;
    return ga_record_cast(added, inputs->launch.device,
                          ga_spec_like(&storage, &inputs->space.view, dtype, 'K'), value);
}

ga_task *ga_inputs_start_task(ga_skeleton_inputs *inputs, ga_skeleton skeleton, ga_op combine) {
    ga_lowering_start(&inputs->launch.lowering, skeleton, &inputs->space.view);
    ga_task *task = &inputs->launch.lowering.task;
    task->combine = combine;
    task->reducer =
        ga_ops[combine].neutral == GA_NEUTRAL_ORDERED ? GA_REDUCE_ORDERED : GA_REDUCE_OP;
    task->reduced_axes = ga_all_axes(task->space->ndim);
    return task;
}

void ga_inputs_lower(ga_skeleton_inputs *inputs) {
    for (int i = 0; i < inputs->count; i++)
        ga_add_result(&inputs->launch.lowering,
                      ga_lower_array(&inputs->launch, &inputs->values[i]));
}

int ga_inputs_finish(ga_skeleton_inputs *inputs, int status) {
    for (int i = 0; i < inputs->count; i++) ga_array_clear(&inputs->values[i]);
    return ga_finish_launch(&inputs->launch, status);
}
