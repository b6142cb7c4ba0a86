#include "lazy/scan.h"

#include "lazy/inputs.h"
#include "lazy/ranges.h"
#include "lazy/reduce.h"
#include "lazy/value_cache.h"

typedef struct {
    ga_skeleton_inputs *inputs;
    const ga_view *output;
    ga_op op;
    int axis;
} scan;

static int build_scan(ga_launch *launch, void *context) {
    const scan *s = context;
    ga_task *task = ga_inputs_start_task(s->inputs, GA_SKELETON_SCAN, s->op);
    if (s->axis != GA_ALL_IN_C_ORDER) task->reduced_axes = ga_axis_bit(s->axis);
    ga_inputs_lower(s->inputs);
    ga_add_target(launch, s->output);
    return 0;
}

int ga_scan(ga_array *result, ga_array *source, ga_op op, int axis, ga_array *restarts) {
    ga_stack_view storage;
    const ga_view *spec = ga_spec_like(&storage, &source->view, source->view.dtype,
                                       axis == GA_ALL_IN_C_ORDER ? 'C' : 'K');
    if (ga_array_new(result, source->device, spec, GA_MEMORY_DEVICE) < 0) return -1;
    if (ga_size(spec) == 0) return 0;
    ga_skeleton_inputs inputs;
    ga_inputs_start(&inputs, source->device, spec);
    // As in a sum, float16 runs in float32.
    const bool widens = spec->dtype == GA_F16 && ga_ops[op].neutral != GA_NEUTRAL_ORDERED;
    int status = ga_inputs_add(&inputs, ga_array_value(source), widens ? GA_F32 : spec->dtype);
    if (status == 0 && restarts) status = ga_inputs_add(&inputs, ga_array_value(restarts), GA_BOOL);
    if (status == 0)
        status =
            ga_run_launch(&inputs.launch, build_scan, &(scan){&inputs, &result->view, op, axis});
    return ga_inputs_finish(&inputs, status);
}

typedef struct {
    ga_skeleton_inputs *inputs;
    ga_view first_output;
    int64_t capacity;
} selection;

static int build_select(ga_launch *launch, void *context) {
    const selection *s = context;
    ga_inputs_start_task(s->inputs, GA_SKELETON_SELECT, GA_OP_CAST)->capacity = s->capacity;
    ga_inputs_lower(s->inputs);
    ga_add_target(launch, &s->first_output);
    return 0;
}

int64_t ga_count_true(ga_array *mask) {
    if (ga_has_cached_value(mask)) return mask->cache.true_count;
    const uint64_t version = ga_version(mask);
    ga_scalar count;
    if (ga_reduce_to_host(&count, mask, GA_OP_add, GA_I64) < 0) return -1;
    ga_cache_value(mask, version, count.integer);
    return count.integer;
}

// Whether the values are the numbers of the mask's elements, in C order.
static bool numbers_elements(const ga_array *values, const ga_view *mask) {
    const ga_node *node = ga_is_pending(values) && !values->base ? values->node : NULL;
    if (!node || node->op != GA_OP_CAST || node->uses[0].operand->op != GA_OP_POSITION)
        return false;
    ga_view numbers = node->uses[0].operand->view;
    numbers.dtype = GA_U8;
    return ga_same_shape(&numbers, mask) && ga_is_contiguous(&numbers, 'C');
}

int ga_select(ga_array *result, ga_array *mask, ga_array *values, int64_t count) {
    ga_stack_view storage;
    ga_view *vector = ga_view_init(&storage, NULL, values->view.dtype);
    ga_append_axis(vector, count, ga_itemsize(vector->dtype));
    if (ga_array_new(result, mask->device, vector, GA_MEMORY_DEVICE) < 0) return -1;
    if (count == 0 || ga_size(&mask->view) == 0) return 0;
    const int64_t bound = vector->dtype == GA_I64 ? ga_known_bound(values) : 0;
    const bool all_differ = numbers_elements(values, &mask->view);
    const uint64_t version = ga_version(values);
    ga_skeleton_inputs inputs;
    ga_inputs_start(&inputs, mask->device, ga_spec_like(&storage, &mask->view, GA_BOOL, 'C'));
    int status = ga_inputs_add(&inputs, ga_array_value(values), values->view.dtype);
    if (status == 0) status = ga_inputs_add(&inputs, ga_array_value(mask), GA_BOOL);
    selection s = {&inputs, {result->view.data, result->view.dtype}, count};
    if (status == 0) status = ga_run_launch(&inputs.launch, build_select, &s);
    // If another thread has changed the mask since its count, some of the result may be unwritten.
    if (ga_has_cached_value(mask) && mask->cache.true_count == count &&
        ga_version(values) == version)
        ga_note_positions(result->buffer, bound, all_differ);
    return ga_inputs_finish(&inputs, status);
}
