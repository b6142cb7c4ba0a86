#include "lazy/reduction.h"

void ga_start_reduction(ga_lowering *lowering, const ga_view *space, const ga_reduction *r) {
    ga_lowering_start(lowering, GA_SKELETON_REDUCE, space);
    ga_task *task = &lowering->task;
    task->reducer = r->reducer;
    task->combine = r->op;
    task->reduced_axes = r->axes;
    task->seeded = r->reducer == GA_REDUCE_ORDERED && r->initial;
    task->divides = r->divisor;
    task->divisor = r->divisor ? *r->divisor : 1;
    task->start = task->seeded ? r->initial->scalar : ga_neutral_scalar(r->op, ga_running_dtype(r));
}

int ga_emit_summand(ga_lowering *lowering, int source, const ga_reduction *r) {
    return ga_emit_cast(lowering, ga_emit_cast(lowering, source, r->dtype), ga_running_dtype(r));
}
