#include "lazy/scatter.h"

#include "base/counters.h"
#include "base/overlap.h"
#include "lazy/inputs.h"
#include "lazy/store.h"

typedef struct {
    ga_skeleton_inputs *inputs;
    ga_array *target;
    ga_op combine;
    const ga_array *offsets, *old; // a fold's
    int64_t launches;
    ga_view first_element;
} scatter;

static int add_target(ga_launch *launch, scatter *s) {
    const ga_array *target = s->target;
    launch->must_wait |= target->buffer->exports > 0;
    s->first_element = (ga_view){target->view.data, target->view.dtype};
    ga_add_target(launch, &s->first_element);
    return ga_device_record_access(target->device, &target->view, true);
}

// The barrier checks only the target's buffer, but borrowed memory may belong to several.
static bool reads_an_alias(const ga_lowering *lowering, const ga_array *target) {
    for (int i = 0; i < lowering->node_count; i++) {
        const ga_node *node = lowering->nodes[i];
        if (ga_buffers_may_alias(node->buffer, target->buffer) &&
            ga_may_overlap(&node->view, &target->view))
            return true;
    }
    return false;
}

// The barrier also evaluates the inputs that read the target.
static int build_scatter(ga_launch *launch, void *context) {
    scatter *s = context;
    if (ga_write_barrier(s->target) < 0) return -1;
    ga_inputs_start_task(s->inputs, GA_SKELETON_SCATTER, s->combine);
    ga_inputs_lower(s->inputs);
    if (!reads_an_alias(&launch->lowering, s->target)) return add_target(launch, s);
    for (int i = 0; i < s->inputs->count; i++)
        if (ga_evaluate(&s->inputs->values[i]) < 0) return -1;
    return GA_RETRY;
}

int ga_scatter(ga_array *target, ga_array *offsets, ga_array *values, ga_array *mask,
               ga_op combine) {
    const ga_view *views[] = {&offsets->view, &values->view, mask ? &mask->view : NULL};
    ga_stack_view storage;
    const ga_view *space = ga_common_spec(&storage, views, mask ? 3 : 2, GA_BOOL, 'C');
    if (!space) return -1;
    if (ga_size(space) == 0) return 0;
    const ga_value counts =
        mask ? ga_array_value(mask) : ga_scalar_value((ga_scalar){.integer = 1}, GA_BOOL);
    ga_skeleton_inputs inputs;
    ga_inputs_start(&inputs, target->device, space);
    int status = ga_inputs_add(&inputs, ga_array_value(values), target->view.dtype);
    if (status == 0) status = ga_inputs_add(&inputs, ga_array_value(offsets), GA_I64);
    if (status == 0) status = ga_inputs_add(&inputs, counts, GA_BOOL);
    if (status == 0)
        status = ga_run_launch(&inputs.launch, build_scatter, &(scatter){&inputs, target, combine});
    return ga_inputs_finish(&inputs, status);
}

static int build_fold(ga_launch *launch, void *context) {
    scatter *s = context;
    if (ga_write_barrier(s->target) < 0) return -1;
    ga_lowering *lowering = &launch->lowering;
    ga_inputs_start_task(s->inputs, GA_SKELETON_FOLD, GA_OP_CAST);
    ga_emit_input(lowering, GA_OP_LOAD, &s->old->view);
    ga_emit_input(lowering, GA_OP_LOAD, &s->offsets->view);
    ga_inputs_lower(s->inputs);
    if (lowering->overflowed || ga_nested_node(lowering) || ga_counters.launches != s->launches)
        return GA_SKIP_LAUNCH;
    return add_target(launch, s);
}

int ga_fold(ga_array *target, ga_array *offsets, ga_array *values, ga_array *old,
            int64_t launches) {
    ga_stack_view storage;
    ga_skeleton_inputs inputs;
    ga_inputs_start(&inputs, target->device, ga_spec_like(&storage, &offsets->view, GA_BOOL, 'C'));
    inputs.launch.stores_repeats = false;
    int status = ga_inputs_add(&inputs, ga_array_value(values), target->view.dtype);
    if (status == 0)
        status = ga_run_launch(&inputs.launch, build_fold,
                               &(scatter){&inputs, target, GA_OP_CAST, offsets, old, launches});
    return ga_inputs_finish(&inputs, status) < 0 ? -1 : status != GA_SKIP_LAUNCH;
}
