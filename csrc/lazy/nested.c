#include "lazy/nested.h"

#include "lazy/lower.h"

long long ga_smallest_nested = GA_NESTED_SIZE;

// One thread reduces all of an output's values, so they must fit its registers, and each must be
// wide enough for a load of its own. The kernel unrolls the program once for each value.
static int ops_per_output(const ga_program *program, int length) {
    int bytes = 0;
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        if (step->op == GA_OP_LOOP) return 0;
        if (step->op != GA_OP_LOAD) continue;
        const int size = ga_itemsize(step->dtype);
        if (size < 4 || length * size > GA_NESTED_ROW_BYTES) return 0;
        bytes += length * size;
    }
    const int ops = 1 + bytes / GA_NESTED_BYTES_AN_OP +
                    length * ga_program_weight(program) / GA_NESTED_WEIGHT_AN_OP;
    return ops <= GA_NESTED_OPS ? ops : 0;
}

bool ga_is_short_reduction(const ga_view *space, const ga_reduction *r) {
    const int64_t length = ga_size_along(space, r->axes);
    // float16 runs in a wider dtype, and complex64 is divided in one.
    return length >= 2 && length <= GA_NESTED_LENGTH &&
           length * ga_itemsize(space->dtype) <= GA_NESTED_ROW_BYTES &&
           __builtin_popcountll(r->axes) == 1 &&
           ga_size(space) >= ga_max(ga_smallest_nested, 2 * length) &&
           space->ndim <= GA_NESTED_DIMS && r->reducer == GA_REDUCE_OP && !r->initial && !r->mask &&
           r->dtype != GA_F16 && !(r->divisor && r->dtype == GA_C64);
}

int ga_nested_ops(ga_array *source, const ga_reduction *r) {
    const ga_view *space = &source->view;
    ga_lowering lowering;
    ga_lowering_start(&lowering, GA_SKELETON_MAP, space);
    ga_lower_by_rows(&lowering, (ga_rows){space, __builtin_ctzll(r->axes)});
    if (ga_is_pending(source)) ga_lower(&lowering, source->node);
    else ga_emit_input(&lowering, GA_OP_LOAD, space);
    if (lowering.overflowed || lowering.op_count > GA_GRAPH_OPS - GA_NESTED_OPS) return 0;
    return ops_per_output(&lowering.task.program, (int)ga_size_along(space, r->axes));
}

static int record_total(ga_array *total, const ga_view *spec, ga_array *source,
                        const ga_reduction *r, int ops) {
    const ga_value start = ga_scalar_value(ga_neutral_scalar(r->op, r->dtype), r->dtype);
    if (ga_record(total, source->device, spec, GA_OP_NESTED, r->dtype,
                  (ga_value[]){ga_array_value(source), start}) < 0)
        return -1;
    total->node->combine = r->op;
    total->node->axis = __builtin_ctzll(r->axes);
    total->node->own_ops = ops;
    total->node->op_count += ops - 1;
    return 0;
}

int ga_record_nested(ga_array *result, const ga_view *spec, ga_array *source, const ga_reduction *r,
                     int ops) {
    if (!r->divisor) return record_total(result, spec, source, r, ops);
    const ga_scalar divisor = ga_cast_scalar((ga_scalar){.parts = {*r->divisor}}, GA_F64, r->dtype);
    ga_array total = {.flags = GA_TRANSIENT};
    int status = record_total(&total, spec, source, r, ops);
    if (status == 0)
        status =
            ga_record(result, source->device, spec, GA_OP_divide, r->dtype,
                      (ga_value[]){ga_array_value(&total), ga_scalar_value(divisor, r->dtype)});
    ga_array_clear(&total);
    return status;
}
