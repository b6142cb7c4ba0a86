// The dtypes in which a reduction takes its values, merges them, and divides and stores its totals.
#include "device/cuda/plan/planning.h"

enum {
    NARROW_DTYPES = GA_ONLY(GA_BOOL) | GA_ONLY(GA_I8) | GA_ONLY(GA_U8) | GA_ONLY(GA_I16) |
        GA_ONLY(GA_U16),
    WIDE_DTYPES = GA_ONLY(GA_I64) | GA_ONLY(GA_U64) | GA_ONLY(GA_F64),
};

int ga_uncast_value(const ga_program *program) {
    const ga_instruction *value = &program->code[program->results[0]];
    const bool from_narrow = value->op == GA_OP_CAST && ga_dtype_in(value->loop, NARROW_DTYPES);
    return from_narrow ? value->args[0] : program->results[0];
}

// Whether float32 holds every partial sum of so many narrow integers.
static bool adds_up_in_float32(ga_dtype source, int64_t count) {
    return count <= (int64_t)1 << (24 - (source == GA_BOOL ? 0 : 8 * ga_itemsize(source)));
}

// Arithmetic on 32 bits is the quickest, and a sum of integers is exact as well. Gives the dtype in
// which the source's narrow integers can stand for the values, or GA_BOOL if there is none.
static ga_dtype narrow_running_dtype(const ga_task *task, int64_t count) {
    const ga_dtype value = ga_program_result_dtype(&task->program, 0),
                   source = task->program.code[ga_uncast_value(&task->program)].dtype;
    if (!ga_dtype_in(source, NARROW_DTYPES)) return GA_BOOL;
    // An exact variance has other bits than that of the same integers, stored as floats.
    if (task->reducer == GA_REDUCE_VARIANCE && !ga_dtype_in(task->space->dtype, NARROW_DTYPES))
        return GA_BOOL;
    switch (task->combine) {
    case GA_OP_maximum:
    case GA_OP_minimum: return source == value ? GA_I32 : GA_BOOL;
    case GA_OP_logical_or:
    case GA_OP_logical_and: return value == GA_BOOL ? GA_U32 : GA_BOOL;
    case GA_OP_add:
        if (value == GA_F32 && task->reducer == GA_REDUCE_OP)
            return adds_up_in_float32(source, count) ? GA_I64 : GA_BOOL;
        return ga_dtype_in(value, WIDE_DTYPES) && count <= UINT32_MAX ? GA_I64 : GA_BOOL;
    default: return GA_BOOL;
    }
}

bool ga_is_narrow(const ga_task *task, int64_t count) {
    return narrow_running_dtype(task, count) != GA_BOOL;
}

static void describe_values(const ga_task *task, ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    const ga_dtype value = ga_program_result_dtype(&task->program, 0),
                   source = task->program.code[ga_uncast_value(&task->program)].dtype;
    const ga_dtype narrow = narrow_running_dtype(task, plan->layout.reduced_size);
    kernel->narrow = narrow == GA_BOOL ? 0 : ga_itemsize(source);
    kernel->running_dtype = kernel->narrow ? narrow : value;
    kernel->combine = task->combine;
    kernel->scaled = ga_scales_products(task);
    // Some integer is true if their bits together are, and all are if the least is.
    if (narrow == GA_U32)
        kernel->combine = task->combine == GA_OP_logical_or ? GA_OP_bitwise_or : GA_OP_minimum;
    const ga_scalar start = ga_cast_scalar(task->start, value, kernel->running_dtype);
    memcpy(plan->header.start, &start, sizeof plan->header.start);
}

static void describe_results(const ga_task *task, ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    kernel->output_dtype = task->operands[task->input_count]->dtype;
    kernel->divides = task->divides;
    kernel->quotient_dtype = task->divides ? ga_quotient_dtype(task) : kernel->output_dtype;
    plan->header.divisor = task->divisor;
    plan->header.reduced_size = plan->layout.reduced_size;
}

void ga_plan_dtypes(const ga_task *task, ga_plan *plan) {
    describe_values(task, plan);
    describe_results(task, plan);
}
