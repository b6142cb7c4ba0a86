// Rolls, pads and joins fetch their elements from computed offsets, which costs a CPU several times
// what the copy does. But those offsets are piecewise linear in the indices. So a large map is cut
// into regions within which they are linear, and there each fetch becomes a strided load.
#include "device/cpu/cpu.h"

#include "base/overlap.h"
#include "device/cpu/linear.h"
#include "device/cpu/work.h"

// A cut takes as long as fetching some hundred elements does.
enum { SMALLEST_SPACE = 4096, ELEMENTS_FOR_A_CUT = 128, MOST_CUTS = 512 };

typedef struct {
    ga_view view;
    int64_t strides[GA_REGION_DIMS];
} region_view;

typedef struct {
    ga_layout layout;
    ga_linear_analysis analysis;
    int cuts_left, threads;
    // The map of one region.
    ga_task plain;
    region_view operands[GA_MAX_OPERANDS];
    uint8_t copies[GA_MAX_INSTRUCTIONS]; // one more than each step's register there, or 0
} cutter;

static const ga_view *view_at(const cutter *c, region_view *room, const ga_linear *address,
                              ga_dtype dtype) {
    memcpy(room->strides, address->slopes, sizeof room->strides);
    room->view = (ga_view){(char *)address->first, dtype, c->layout.ndim,
                           (int64_t *)c->analysis.region->lengths, room->strides};
    return &room->view;
}

// Gives the step's register in the plain map, or -1 if that has too many inputs.
static int copy_step(cutter *c, int i) {
    if (c->copies[i]) return c->copies[i] - 1;
    const ga_linear *values = c->analysis.values;
    ga_task *plain = &c->plain;
    ga_instruction step = c->analysis.task->program.code[i];
    if (step.op == GA_OP_where && ga_is_constant(&values[step.args[0]]))
        return copy_step(c, step.args[values[step.args[0]].first ? 1 : 2]);
    ga_linear address = {false};
    if (step.op == GA_OP_LOAD || step.op == GA_OP_POSITION) {
        address = ga_linear_address(&c->analysis, step.args[0]);
    } else if (step.op == GA_OP_FETCH && ga_is_constant(&values[step.args[0]])) {
        address = values[step.args[1]];
        address.first += address.known ? values[step.args[0]].first : 0;
    }
    if (address.known) {
        if (plain->input_count == GA_MAX_INPUTS) return -1;
        const int k = plain->input_count++;
        plain->operands[k] = view_at(c, &c->operands[k], &address, step.dtype);
        plain->positions |= (uint64_t)(step.op == GA_OP_POSITION) << k;
        step = (ga_instruction){
            step.op == GA_OP_FETCH ? GA_OP_LOAD : step.op, step.dtype, step.dtype, 0, {k}};
    }
    for (int k = 0; k < ga_ops[step.op].arity; k++) {
        const int operand = copy_step(c, step.args[k]);
        if (operand < 0) return -1;
        step.args[k] = operand;
    }
    plain->program.code[plain->program.length++] = step;
    c->copies[i] = plain->program.length;
    return plain->program.length - 1;
}

static bool copy_program(cutter *c) {
    const ga_program *program = &c->analysis.task->program;
    ga_task *plain = &c->plain;
    plain->input_count = plain->program.length = 0;
    plain->positions = 0;
    memset(c->copies, 0, program->length);
    for (int n = 0; n < program->result_count; n++) {
        const int result = copy_step(c, program->results[n]);
        if (result < 0) return false;
        plain->program.results[n] = result;
    }
    return true;
}

static int run_analysed(cutter *c) {
    const ga_task *task = c->analysis.task;
    ga_task *plain = &c->plain;
    // With nothing known, it has no more inputs than the whole had.
    while (!copy_program(c))
        for (int i = 0; i < task->program.length; i++) c->analysis.values[i].known = false;
    for (int n = 0; n < task->output_count; n++) {
        const ga_linear address = ga_linear_address(&c->analysis, task->input_count + n);
        const int k = plain->input_count + n;
        plain->operands[k] =
            view_at(c, &c->operands[k], &address, task->operands[task->input_count + n]->dtype);
    }
    plain->space = plain->operands[plain->input_count];
    return ga_cpu_plain_map(plain, ga_threads_for(ga_work_of(plain), c->threads));
}

static int run_region(cutter *c, ga_region region) {
    ga_linear_analysis *analysis = &c->analysis;
    for (;;) {
        analysis->region = &region;
        analysis->may_cut = c->cuts_left > 0;
        ga_analyse_region(analysis);
        const int axis = analysis->cut_axis;
        if (axis < 0) return run_analysed(c);
        c->cuts_left--;
        ga_region before = region;
        before.lengths[axis] = analysis->cut;
        region.starts[axis] += analysis->cut;
        region.lengths[axis] -= analysis->cut;
        if (run_region(c, before) < 0) return -1;
    }
}

static bool may_gain(const ga_task *task) {
    if (!task->positions || ga_size(task->space) < SMALLEST_SPACE ||
        task->space->ndim > GA_REGION_DIMS)
        return false;
    bool chooses = false;
    for (int i = 0; i < task->program.length; i++) {
        const ga_op op = task->program.code[i].op;
        if (op == GA_OP_NESTED || ga_op_is_control(op)) return false;
        chooses |= op == GA_OP_FETCH || op == GA_OP_where;
    }
    return chooses && !ga_may_overlap_itself(task->operands[task->input_count]);
}

int ga_cpu_map(const ga_task *task, int threads) {
    if (!may_gain(task)) return ga_cpu_plain_map(task, threads);
    cutter *c = malloc(sizeof *c);
    if (!c) return -1;
    ga_lay_out(task, &c->layout);
    c->analysis.task = task;
    c->analysis.layout = &c->layout;
    c->cuts_left = (int)ga_min(c->layout.kept_size / ELEMENTS_FOR_A_CUT, MOST_CUTS);
    c->threads = threads;
    c->plain = *task;
    ga_region whole = {{0}};
    for (int axis = 0; axis < c->layout.ndim; axis++)
        whole.lengths[axis] = c->layout.axes[axis].length;
    const int status = run_region(c, whole);
    free(c);
    return status;
}
