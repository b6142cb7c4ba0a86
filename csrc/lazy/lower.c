#include "lazy/lower.h"

#include "program/routine.h"

// In a lowering by rows, the nodes that lack the rows' axis are `within` this.
static const ga_node without_row_axis;
// In a lowering by parts, those that have the stack's axis are within one of these.
static const ga_node in_part[GA_MAX_ARITY];

static void hold_window(ga_lowering *lowering, ga_node *window) {
    const ga_node *weights = window ? window->uses[1].operand : NULL;
    lowering->window = window;
    lowering->unfit = NULL;
    lowering->task.sliding = window ? window->sliding : NULL;
    lowering->task.weights = weights && weights->buffer ? &weights->view : NULL;
}

void ga_lowering_start(ga_lowering *lowering, ga_skeleton skeleton, const ga_view *space) {
    lowering->reduction = lowering->stack = NULL;
    lowering->overflowed = lowering->has_bodies = lowering->only_lists_nodes = false;
    lowering->postponed_count = 0;
    lowering->node_count = lowering->op_count = lowering->body_start = 0;
    lowering->nesting = lowering->largest_operand = lowering->row_value = NULL;
    lowering->rows.space = NULL;
    ga_task *task = &lowering->task;
    task->skeleton = skeleton;
    task->space = space;
    task->input_count = task->output_count = task->scalar_count = task->total_count = 0;
    task->positions = task->nested = 0;
    task->may_release_gil = false;
    hold_window(lowering, NULL);
    memset(&task->program, 0, offsetof(ga_program, code) + sizeof(ga_instruction));
}

// Goes on to lower a node that has the view's rank.
static void take_rank(ga_lowering *lowering, const ga_view *view) {
    if (lowering->rows.space)
        lowering->nesting = view->ndim < lowering->rows.space->ndim ? &without_row_axis : NULL;
}

void ga_lower_by_rows(ga_lowering *lowering, ga_rows rows) {
    lowering->rows = rows;
    take_rank(lowering, lowering->task.space);
}

static int overflow(ga_lowering *lowering) {
    lowering->overflowed = true;
    return 0;
}

static int emit(ga_lowering *lowering, ga_instruction instruction) {
    ga_program *program = &lowering->task.program;
    if (program->length == GA_MAX_INSTRUCTIONS) return overflow(lowering);
    program->code[program->length] = instruction;
    return program->length++;
}

int ga_emit_placeholder(ga_lowering *lowering) { return emit(lowering, (ga_instruction){0}); }

int ga_emit_cast(ga_lowering *lowering, int source, ga_dtype dtype) {
    ga_dtype from = lowering->task.program.code[source].dtype;
    if (from == dtype) return source;
    return emit(lowering, (ga_instruction){GA_OP_CAST, dtype, from, 0, {source}});
}

int ga_emit_scalar(ga_lowering *lowering, ga_scalar scalar, ga_dtype dtype) {
    ga_task *task = &lowering->task;
    if (task->scalar_count == GA_MAX_SCALARS) return overflow(lowering);
    task->scalars[task->scalar_count] = scalar;
    return emit(lowering, (ga_instruction){GA_OP_SCALAR, dtype, dtype, 0, {task->scalar_count++}});
}

// Moves the reduced axis to the end, or drops it if the input is the same all along it.
static const ga_view *nested_input(const ga_node *nesting, const ga_view *input,
                                   ga_nested_view *room, bool *varies) {
    const ga_view *source = &nesting->uses[0].operand->view;
    ga_view *view = &room->view;
    *view = (ga_view){input->data, input->dtype, 0, room->shape, room->strides};
    for (int axis = 0; axis < source->ndim; axis++) {
        const int64_t stride = ga_broadcast_stride(input, source->ndim, axis);
        if (axis != nesting->axis) ga_append_axis(view, stride ? source->shape[axis] : 1, stride);
        else if (nesting->view.ndim == source->ndim) ga_append_axis(view, 1, 0);
    }
    const int64_t stride = ga_broadcast_stride(input, source->ndim, nesting->axis);
    *varies = stride != 0;
    if (*varies) ga_append_axis(view, source->shape[nesting->axis], stride);
    return view;
}

// `view` broadcasts to the stack.
static const ga_view *part_of(const ga_view *view, const ga_node *stack, int64_t part,
                              ga_nested_view *room) {
    const ga_view *whole = &stack->view;
    room->view = (ga_view){view->data, view->dtype, 0, room->shape, room->strides};
    for (int axis = 0; axis < whole->ndim; axis++) {
        const int64_t stride = ga_broadcast_stride(view, whole->ndim, axis);
        if (axis == stack->axis) room->view.data = (char *)((int64_t)view->data + part * stride);
        else ga_append_axis(&room->view, stride ? whole->shape[axis] : 1, stride);
    }
    return &room->view;
}

// The register of an earlier load of input k, or -1. A nested body shares no register with the
// rest.
static int earlier_load(const ga_lowering *lowering, int k) {
    const ga_program *program = &lowering->task.program;
    for (int i = program->length - 1; i >= lowering->body_start; i--) {
        const ga_instruction *step = &program->code[i];
        if (step->op == GA_OP_LOAD && step->args[0] == k) return i;
        if (step->op == GA_OP_NESTED || step->op == GA_OP_WINDOW) i = step->args[1];
    }
    return -1;
}

int ga_emit_input(ga_lowering *lowering, ga_op op, const ga_view *view) {
    ga_task *task = &lowering->task;
    const uint64_t counted = op == GA_OP_POSITION;
    bool nested = false;
    ga_nested_view *room = &lowering->nested_views[task->input_count];
    if (lowering->nesting == &without_row_axis)
        view = ga_restore_row_axis(view, lowering->rows, room);
    else if (lowering->stack && lowering->nesting)
        view = part_of(view, lowering->stack, lowering->nesting - in_part, room);
    else if (lowering->nesting && lowering->nesting->op == GA_OP_NESTED)
        view = nested_input(lowering->nesting, view, room, &nested);
    int k = counted ? task->input_count : 0;
    while (k < task->input_count && (task->positions >> k & 1 || ga_is_nested(task, k) != nested ||
                                     !ga_same_elements(task->operands[k], view)))
        k++;
    if (k == GA_MAX_INPUTS) return overflow(lowering);
    if (k == task->input_count) {
        task->operands[task->input_count++] = view;
        task->positions |= counted << k;
        task->nested |= (uint64_t)nested << k;
    } else {
        const int load = earlier_load(lowering, k);
        if (load >= 0) return load;
    }
    const int iterations = nested ? ga_nested_length(task, k) : 0;
    return emit(lowering, (ga_instruction){op, view->dtype, view->dtype, 0, {k, iterations}});
}

int ga_emit_op(ga_lowering *lowering, ga_op op, ga_dtype loop, const int *operands) {
    if (op == GA_OP_CAST) return ga_emit_cast(lowering, operands[0], loop);
    int args[GA_MAX_ARITY] = {0};
    for (int k = 0; k < ga_ops[op].arity; k++)
        args[k] = ga_emit_cast(lowering, operands[k], ga_operand_dtype(op, loop, k));
    lowering->op_count++;
    return emit(lowering,
                (ga_instruction){
                    op, ga_result_dtype(op, loop), loop, 0, {args[0], args[1], args[2], args[3]}});
}

static int lower_operand(ga_lowering *lowering, ga_node *operand) {
    const ga_node *largest = lowering->largest_operand;
    if (ga_node_is_op(operand) && (!largest || operand->op_count > largest->op_count))
        lowering->largest_operand = operand;
    return ga_lower(lowering, operand);
}

// For an operand that may have the rows' axis where its user lacks it, or the other way round.
static int lower_at_own_rank(ga_lowering *lowering, ga_node *operand) {
    const ga_node *around = lowering->nesting;
    take_rank(lowering, &operand->view);
    const int result = lower_operand(lowering, operand);
    lowering->nesting = around;
    return result;
}

// Whether the node has one element for each row, which meets that row where it is being lowered.
static bool lies_along_rows(const ga_lowering *lowering, const ga_node *node) {
    const ga_rows rows = lowering->rows;
    const bool lacks_axis = node->view.ndim < rows.space->ndim;
    return node->axis == rows.axis && ga_has_one_for_each_row(&node->view, rows) &&
           (lacks_axis == (lowering->nesting != NULL) || rows.axis == 0);
}

static int emit_row_value(ga_lowering *lowering, ga_node *node) {
    if (lowering->rows.space && lies_along_rows(lowering, node))
        return lower_at_own_rank(lowering, node->uses[0].operand);
    const bool is_nested = lowering->nesting && lowering->nesting->op == GA_OP_NESTED;
    lowering->row_value = node;
    lowering->around_row_value = is_nested ? (ga_node *)lowering->nesting : NULL;
    return overflow(lowering);
}

static int emit_short_total(ga_lowering *lowering, ga_node *node) {
    ga_node *source = node->uses[0].operand;
    if (!lies_along_rows(lowering, node) || !ga_same_shape(&source->view, lowering->rows.space))
        return overflow(lowering);
    const int value = ga_emit_cast(lowering, lower_at_own_rank(lowering, source), node->loop);
    const int start = ga_emit_scalar(lowering, node->uses[1].operand->scalar, node->loop);
    lowering->op_count++;
    return emit(lowering, (ga_instruction){GA_OP_REDUCE,
                                           node->loop,
                                           node->loop,
                                           node->combine,
                                           {value, start, start, GA_REDUCE_OP}});
}

static int emit_nested(ga_lowering *lowering, ga_node *node) {
    if (lowering->rows.space) return emit_short_total(lowering, node);
    if (lowering->nesting) return overflow(lowering);
    ga_node *source = node->uses[0].operand;
    const int start = ga_emit_scalar(lowering, node->uses[1].operand->scalar, node->loop);
    lowering->has_bodies = true;
    lowering->nesting = node;
    lowering->body_start = start;
    const int value = ga_emit_cast(lowering, lower_operand(lowering, source), node->loop);
    lowering->nesting = NULL;
    lowering->body_start = 0;
    if (lowering->overflowed) return 0;
    lowering->op_count++;
    return emit(lowering, (ga_instruction){GA_OP_NESTED,
                                           node->loop,
                                           node->loop,
                                           node->combine,
                                           {value, start, source->view.shape[node->axis]}});
}

static int emit_window(ga_lowering *lowering, ga_node *node) {
    const ga_task *task = &lowering->task;
    if (task->skeleton != GA_SKELETON_MAP || lowering->nesting || lowering->window ||
        lowering->rows.space || !ga_same_shape(&node->view, task->space)) {
        lowering->unfit = node;
        return overflow(lowering);
    }
    hold_window(lowering, node);
    lowering->has_bodies = true;
    if (task->weights) ga_lower(lowering, node->uses[1].operand);
    const int start = task->program.length;
    lowering->nesting = node;
    lowering->body_start = start;
    const int input = lower_operand(lowering, node->uses[0].operand);
    lowering->nesting = NULL;
    lowering->body_start = 0;
    lowering->op_count++;
    return emit(lowering,
                (ga_instruction){GA_OP_WINDOW, node->loop, node->loop, 0, {input, start}});
}

static int emit_stack(ga_lowering *lowering, ga_node *node) {
    const ga_node *stack = lowering->stack, *part = lowering->nesting;
    if (lowering->only_lists_nodes) {
        for (int k = 0; k < node->arity; k++) ga_lower(lowering, node->uses[k].operand);
        return 0;
    }
    if (!stack || !part || node->computed || node->axis != stack->axis ||
        !ga_same_shape(&node->view, &stack->view)) {
        lowering->unfit = node;
        return overflow(lowering);
    }
    lowering->nesting = NULL;
    const int result = lower_operand(lowering, node->uses[part - in_part].operand);
    lowering->nesting = part;
    return result;
}

static int emit_routine(ga_lowering *lowering, ga_node *node) {
    const ga_routine *routine = PyCapsule_GetPointer(node->routine, NULL);
    int arguments[GA_MAX_PARAMETERS] = {0}, registers[GA_MAX_INSTRUCTIONS] = {0};
    for (int k = 0; k < node->arity; k++)
        arguments[k] = lower_operand(lowering, node->uses[k].operand);
    lowering->has_bodies |= ga_has_loop(&routine->program);
    // Two long routines may overflow a program, though neither is an operand.
    if (!lowering->largest_operand) lowering->largest_operand = node;
    for (int i = 0; i < routine->program.length && !lowering->overflowed; i++) {
        ga_instruction step = routine->program.code[i];
        if (step.op == GA_OP_LOAD) {
            registers[i] = ga_emit_cast(lowering, arguments[step.args[0]], step.dtype);
        } else if (step.op == GA_OP_SCALAR) {
            registers[i] = ga_emit_scalar(lowering, routine->scalars[step.args[0]], step.dtype);
            if (!lowering->overflowed)
                lowering->task.program.code[registers[i]].args[2] = step.args[2];
        } else {
            for (int k = 0; k < ga_ops[step.op].arity; k++) step.args[k] = registers[step.args[k]];
            registers[i] = emit(lowering, step);
        }
    }
    lowering->op_count += node->own_ops;
    return registers[routine->program.results[0]];
}

// A kernel that knows its exponent takes a few multiplications for x ** 3 or r ** -1.5.
static void show_small_exponent(ga_task *task, ga_instruction *step) {
    if (step->op != GA_OP_SCALAR || !ga_dtype_in(step->dtype, GA_WIDE_FLOATS)) return;
    const double halves =
        2 * ga_cast_scalar(task->scalars[step->args[0]], step->dtype, GA_F64).parts[0];
    if (halves != 0 && fabs(halves) < GA_HALVES_BIAS && halves == (int)halves)
        step->args[3] = (int)halves + GA_HALVES_BIAS;
}

static int emit_node(ga_lowering *lowering, ga_node *node) {
    switch (node->op) {
    case GA_OP_LOAD:
    case GA_OP_POSITION: return ga_emit_input(lowering, node->op, &node->view);
    case GA_OP_SCALAR: return ga_emit_scalar(lowering, node->scalar, node->view.dtype);
    case GA_OP_ADDRESS:
        return ga_emit_scalar(lowering, (ga_scalar){.integer = (int64_t)node->view.data}, GA_I64);
    case GA_OP_NESTED: return emit_nested(lowering, node);
    case GA_OP_ROW_VALUE: return emit_row_value(lowering, node);
    case GA_OP_WINDOW: return emit_window(lowering, node);
    case GA_OP_STACK: return emit_stack(lowering, node);
    case GA_OP_REDUCE:
    case GA_OP_AWAIT: return ga_lower(lowering, node->uses[1].operand);
    case GA_OP_ROUTINE: return emit_routine(lowering, node);
    default: break;
    }
    int operands[GA_MAX_ARITY] = {0};
    for (int k = 0; k < ga_node_arity(node); k++)
        operands[k] = lower_operand(lowering, node->uses[k].operand);
    if (node->op == GA_OP_power && !lowering->overflowed)
        show_small_exponent(&lowering->task, &lowering->task.program.code[operands[1]]);
    return ga_emit_op(lowering, node->op, node->loop, operands);
}

int ga_lower(ga_lowering *lowering, ga_node *node) {
    if (ga_is_lowered(lowering, node) && lowering->within[node->slot] == lowering->nesting)
        return lowering->registers[node->slot];
    if (lowering->overflowed) return 0;
    int result = emit_node(lowering, node);
    if (lowering->node_count == GA_MAX_LOWERED) return overflow(lowering);
    lowering->postponed_count += node->postponed;
    node->slot = lowering->node_count++;
    lowering->nodes[node->slot] = node;
    lowering->registers[node->slot] = result;
    lowering->within[node->slot] = lowering->nesting;
    return result;
}

void ga_add_result(ga_lowering *lowering, int result) {
    ga_program *program = &lowering->task.program;
    program->results[program->result_count++] = result;
}

void ga_lower_by_parts(ga_lowering *lowering, ga_node *root, ga_node *stack) {
    ga_lowering_start(lowering, GA_SKELETON_MAP,
                      part_of(&root->view, stack, 0, &lowering->part_space));
    lowering->stack = stack;
    // It is about to be stored, so it is no repeat.
    root->computed = false;
    for (int part = 0; part < stack->arity; part++) {
        lowering->nesting = &in_part[part];
        ga_add_result(lowering, ga_lower(lowering, root));
    }
    lowering->nesting = NULL;
    if (lowering->overflowed && !lowering->unfit && root != stack) lowering->unfit = stack;
}

void ga_bind_parts(ga_lowering *lowering, ga_nested_view rooms[GA_MAX_ARITY]) {
    ga_task *task = &lowering->task;
    const ga_view **outputs = task->operands + task->input_count, *whole = outputs[0];
    const int count = lowering->stack->arity;
    for (int i = task->output_count - 1; i > 0; i--) outputs[i + count - 1] = outputs[i];
    for (int part = 0; part < count; part++)
        outputs[part] = part_of(whole, lowering->stack, part, &rooms[part]);
    task->output_count += count - 1;
}

bool ga_try_result(ga_lowering *lowering, ga_node *node) {
    ga_task *task = &lowering->task;
    const bool has_shape =
        ga_same_shape(&node->view, task->space) ||
        (lowering->rows.space && ga_has_one_for_each_row(&node->view, lowering->rows));
    if (!has_shape || lowering->overflowed || task->program.result_count == GA_MAX_RESULTS)
        return false;
    const int nodes = lowering->node_count, ops = lowering->op_count, inputs = task->input_count,
              scalars = task->scalar_count, length = task->program.length,
              postponed = lowering->postponed_count;
    ga_node *window = lowering->window;
    take_rank(lowering, &node->view);
    int result = ga_lower(lowering, node);
    take_rank(lowering, task->space);
    if (!lowering->overflowed && lowering->postponed_count == postponed) {
        ga_add_result(lowering, result);
        return true;
    }
    lowering->overflowed = false;
    lowering->row_value = NULL;
    hold_window(lowering, window);
    lowering->node_count = nodes;
    lowering->op_count = ops;
    lowering->postponed_count = postponed;
    task->input_count = inputs;
    task->positions &= ga_all_axes(inputs);
    task->nested &= ga_all_axes(inputs);
    // What did not fit may have taken over the slots of nodes that stay.
    for (int i = 0; i < nodes; i++) lowering->nodes[i]->slot = i;
    task->scalar_count = scalars;
    task->program.length = length;
    return false;
}

ga_node *ga_nested_node(const ga_lowering *lowering) {
    for (int i = 0; i < lowering->node_count; i++)
        if (lowering->nodes[i]->op == GA_OP_NESTED) return lowering->nodes[i];
    return NULL;
}

int ga_run_copy(ga_device *device, const ga_view *target, const ga_view *source) {
    ga_lowering lowering;
    ga_lowering_start(&lowering, GA_SKELETON_MAP, target);
    ga_add_result(&lowering, ga_emit_input(&lowering, GA_OP_LOAD, source));
    lowering.task.operands[1] = target;
    lowering.task.output_count = 1;
    return ga_device_run(device, &lowering.task);
}
