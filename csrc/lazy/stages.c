#include "lazy/stages.h"

#include "base/overlap.h"
#include "lazy/pending_reduction.h"
#include "lazy/repeats.h"

// The pending reduction that the node is, or is a view of.
static ga_pending_reduction *reduction_of(const ga_node *node) {
    if (node->op == GA_OP_AWAIT) node = node->uses[0].operand;
    return node->op == GA_OP_REDUCE ? node->pending : NULL;
}

static bool has_same_rows(const ga_pending_reduction *a, const ga_pending_reduction *b) {
    return a->reduction.axes == b->reduction.axes && ga_same_shape(&a->space.view, &b->space.view);
}

static int next_long_axis(const ga_view *view, int axis) {
    while (axis < view->ndim && view->shape[axis] == 1) axis++;
    return axis;
}

static bool differs_only_by_unit_axes(const ga_view *a, const ga_view *b) {
    for (int i = 0, j = 0;; i++, j++) {
        i = next_long_axis(a, i);
        j = next_long_axis(b, j);
        if (i == a->ndim || j == b->ndim) return i == a->ndim && j == b->ndim;
        if (a->shape[i] != b->shape[j]) return false;
    }
}

// Gives an operand of a map over the results the axes of `kept`, which broadcast along the rows.
static const ga_view *along_rows(const ga_view *operand, const ga_view *map, const ga_view *kept,
                                 ga_nested_view *room) {
    room->view = (ga_view){operand->data, operand->dtype, 0, room->shape, room->strides};
    for (int axis = 0, own = -1; axis < kept->ndim; axis++) {
        const bool is_long = kept->shape[axis] > 1;
        if (is_long) own = next_long_axis(map, own + 1);
        ga_append_axis(&room->view, kept->shape[axis],
                       is_long ? ga_broadcast_stride(operand, map->ndim, own) : 0);
    }
    return &room->view;
}

static bool reads_own_row(const ga_view *load, const ga_view *kept) {
    for (int axis = 0; axis < kept->ndim; axis++)
        if (ga_broadcast_stride(load, kept->ndim, axis) !=
            ga_broadcast_stride(kept, kept->ndim, axis))
            return false;
    return load->data == kept->data;
}

static bool is_only_one(const ga_pending_reduction *pending) {
    return ga_pending_reductions == &pending->link && !pending->link.next;
}

bool ga_may_have_siblings(const ga_node *reduction) {
    return reduction->pending->sharing != GA_SHARES_NOTHING && !is_only_one(reduction->pending);
}

// The last reduction that could run inside the map.
static ga_pending_reduction *choose_lead(const ga_lowering *lowering) {
    const ga_task *task = &lowering->task;
    if (task->skeleton != GA_SKELETON_MAP || lowering->has_bodies || lowering->rows.space)
        return NULL;
    for (int i = lowering->node_count - 1; i >= 0; i--) {
        ga_pending_reduction *pending = reduction_of(lowering->nodes[i]);
        if (!pending || pending->sharing == GA_SHARES_NOTHING) continue;
        if (ga_same_shape(task->space, &pending->space.view)
                ? pending->sharing == GA_SHARES_ROWS
                : !is_only_one(pending) &&
                      differs_only_by_unit_axes(task->space, &pending->kept.view))
            return pending;
    }
    return NULL;
}

static void start_stages(ga_launch *launch, const ga_pending_reduction *lead) {
    ga_lowering *lowering = &launch->lowering;
    ga_task *task = &lowering->task;
    launch->holds_rows = ga_same_shape(task->space, &lead->space.view);
    launch->map_over_results = launch->holds_rows ? NULL : task->space;
    for (int k = 0; launch->map_over_results && k < task->input_count; k++)
        task->operands[k] = along_rows(task->operands[k], task->space, &lead->kept.view,
                                       &lowering->nested_views[k]);
    // A source that shares a node with such a map broadcasts it along other axes.
    for (int i = 0; launch->map_over_results && i < lowering->node_count; i++)
        lowering->within[i] = lead->node;
    task->skeleton = GA_SKELETON_STAGES;
    task->space = &lead->space.view;
    task->reduced_axes = lead->reduction.axes;
    task->reducer = GA_REDUCE_OP;
    task->combine = GA_OP_CAST;
    task->seeded = false;
}

// The register of the reduction's total, or -1 if the task does not compute it.
static int register_of(const ga_launch *launch, const ga_pending_reduction *pending) {
    const ga_task *task = &launch->lowering.task;
    for (int n = 0; n < task->total_count; n++)
        if (launch->totals[n] == pending->node)
            return task->program.results[task->program.result_count - task->total_count + n];
    return -1;
}

static bool has_room_for_a_total(const ga_task *task) {
    return task->total_count < GA_MAX_TOTALS && task->program.result_count < GA_MAX_RESULTS - 1;
}

// The reduction takes the place of the step in register `total`.
static void add_total(ga_launch *launch, const ga_pending_reduction *pending, int total) {
    ga_lowering *lowering = &launch->lowering;
    ga_task *task = &lowering->task;
    const ga_reduction *r = &pending->reduction;
    const ga_dtype dtype = ga_running_dtype(r);
    const int value =
        ga_emit_summand(lowering, ga_lower(lowering, pending->node->uses[0].operand), r);
    const int start = ga_emit_scalar(lowering, ga_neutral_scalar(r->op, dtype), dtype);
    int divisor = start;
    if (r->divisor) {
        const ga_dtype quotient =
            ga_dividing_dtype(ga_reduced_dtype(r->reducer, dtype), *r->divisor);
        divisor = ga_emit_scalar(
            lowering, ga_cast_scalar((ga_scalar){.parts = {*r->divisor}}, GA_F64, quotient),
            quotient);
    }
    task->program.code[total] = (ga_instruction){
        GA_OP_REDUCE, pending->kept.view.dtype, dtype, r->op, {value, start, divisor, r->reducer}};
    ga_add_result(lowering, total);
    launch->totals[task->total_count] = pending->node;
    task->total_spaces[task->total_count++] = &pending->space.view;
}

// Replaces the load that the i-th node stands for. False if its reduction has to run first.
static bool inline_total(ga_launch *launch, const ga_pending_reduction *lead, int i) {
    ga_lowering *lowering = &launch->lowering;
    const ga_task *task = &lowering->task;
    const ga_pending_reduction *pending = reduction_of(lowering->nodes[i]);
    ga_instruction *step = &lowering->task.program.code[lowering->registers[i]];
    if (!has_same_rows(pending, lead) || lowering->nodes[i]->uses[1].operand->op != GA_OP_LOAD)
        return false;
    // Equal loads share a register.
    if (step->op != GA_OP_LOAD) return true;
    if (!reads_own_row(task->operands[step->args[0]], &pending->kept.view)) return false;
    const int earlier = register_of(launch, pending);
    if (earlier >= 0) *step = (ga_instruction){GA_OP_CAST, step->dtype, step->dtype, 0, {earlier}};
    else if (has_room_for_a_total(task)) add_total(launch, pending, lowering->registers[i]);
    else return false;
    return true;
}

typedef struct {
    const ga_lowering *lowering;
    uint64_t mark;
    bool shares_an_input, is_plain;
} source_search;

static void search_source(source_search *search, ga_node *node) {
    if (node->mark == search->mark) return;
    node->mark = search->mark;
    const ga_task *task = &search->lowering->task;
    if (node->op == GA_OP_LOAD && ga_same_shape(&node->view, task->space))
        for (int k = 0; k < task->input_count; k++)
            search->shares_an_input |= ga_same_elements(&node->view, task->operands[k]);
    if (!ga_node_is_op(node)) return;
    // A costly value on a grid has no input of its size, and repays sharing as one would.
    search->shares_an_input |= node->costly && ga_same_shape(&node->view, task->space) &&
                               ga_is_lowered(search->lowering, node);
    search->is_plain &= ga_node_is_elementwise(node) && !node->postponed;
    for (int k = 0; search->is_plain && k < ga_node_arity(node); k++)
        search_source(search, node->uses[k].operand);
}

static void add_siblings(ga_launch *launch, const ga_pending_reduction *lead) {
    ga_lowering *lowering = &launch->lowering;
    const ga_task *task = &lowering->task;
    const ga_link *link = ga_pending_reductions;
    for (int seen = 0; link && seen < GA_SIBLING_SEARCH; seen++, link = link->next) {
        if (!has_room_for_a_total(task) || lowering->overflowed) return;
        const ga_pending_reduction *other = GA_OWNER(link, ga_pending_reduction, link);
        if (other->sharing == GA_SHARES_NOTHING || !has_same_rows(other, lead) ||
            register_of(launch, other) >= 0)
            continue;
        ga_node *source = other->node->uses[0].operand;
        source_search search = {lowering, ga_new_mark(), ga_is_lowered(lowering, source), true};
        search_source(&search, source);
        if (search.is_plain && search.shares_an_input)
            add_total(launch, other, ga_emit_placeholder(lowering));
    }
}

// Whether a total might read what another thread has written. A thread that holds a row's elements
// has read them before it writes them.
static bool reads_across_targets(const ga_launch *launch, int first_node) {
    for (int i = first_node; i < launch->lowering.node_count; i++) {
        const ga_node *node = launch->lowering.nodes[i];
        for (int k = 0; node->buffer && k < launch->target_count; k++) {
            const ga_view *target = launch->targets[k];
            if (ga_may_overlap(&node->view, target) &&
                (launch->map_over_results || node->op != GA_OP_LOAD ||
                 !ga_same_addresses(&node->view, target) || ga_may_overlap_itself(target)))
                return true;
        }
    }
    return false;
}

// Returns 0 if the task is ready, or GA_DECLINED. With GA_RETRY, *first must be evaluated first.
static int form_stages(ga_launch *launch, const ga_pending_reduction *lead, ga_node **first) {
    ga_lowering *lowering = &launch->lowering;
    const int map_nodes = lowering->node_count;
    start_stages(launch, lead);
    for (int i = 0; i < lowering->node_count; i++) {
        ga_node *node = *first = lowering->nodes[i];
        const ga_pending_reduction *pending = reduction_of(node);
        if (pending) {
            launch->holds_rows |= i >= map_nodes;
            const ga_sharing needed = launch->holds_rows ? GA_SHARES_ROWS : GA_SHARES_A_PASS;
            if (pending->sharing < needed || lead->sharing < needed ||
                !inline_total(launch, lead, i)) {
                *first = pending->node;
                return GA_RETRY;
            }
            *first = lowering->row_value;
            if (*first) return GA_RETRY;
            if (lowering->overflowed || lowering->has_bodies) return GA_DECLINED;
        } else if (node->postponed && !lowering->within[i] &&
                   !ga_broadcasts_to(&node->view, &lead->kept.view) &&
                   ga_size(&node->view) < ga_size(&lead->space.view)) {
            return GA_RETRY;
        }
    }
    if (!launch->holds_rows) add_siblings(launch, lead);
    if (lowering->overflowed || (!launch->holds_rows && lowering->task.total_count == 1) ||
        reads_across_targets(launch, map_nodes))
        return GA_DECLINED;
    for (int i = lowering->node_count - 1; launch->stores_repeats && i >= map_nodes; i--) {
        *first = lowering->nodes[i];
        if (ga_needs_storing(lowering, *first)) return GA_RETRY;
    }
    return 0;
}

// A costly value comes before the reductions, since its launch may hold them.
static ga_node *first_to_evaluate(const ga_lowering *lowering) {
    ga_node *first = NULL;
    for (int i = lowering->node_count - 1; i >= 0; i--) {
        ga_node *node = lowering->nodes[i];
        const ga_pending_reduction *pending = reduction_of(node);
        if (pending) first = pending->node;
        else if (node->postponed &&
                 (lowering->within[i] || ga_size(&node->view) < ga_size(lowering->task.space)))
            return node;
    }
    return first;
}

int ga_meet_postponed(ga_launch *launch, ga_node **first) {
    const ga_pending_reduction *lead = choose_lead(&launch->lowering);
    *first = lead ? NULL : first_to_evaluate(&launch->lowering);
    const int status = lead ? form_stages(launch, lead, first) : *first ? GA_RETRY : 0;
    if (status != GA_RETRY) *first = NULL;
    return status == GA_DECLINED ? ga_finish_stages(launch, status) : status;
}

bool ga_try_stages(ga_launch *launch) {
    const ga_pending_reduction *lead = choose_lead(&launch->lowering);
    ga_node *first;
    return lead && form_stages(launch, lead, &first) == 0;
}

// Shared nodes are visited once for each path to them, so `steps` bounds the search.
static bool ends_with(const ga_lowering *lowering, const ga_node *node, int *steps) {
    const bool reduces = node->op == GA_OP_REDUCE;
    if (ga_is_lowered(lowering, node)) return ga_node_awaits(node);
    if (--*steps < 0 || !node->users || (node->holder && !reduces)) return false;
    // A reduction runs if any of its users does. Any other op stays while one of them does.
    for (const ga_link *link = node->users; link; link = link->next)
        if (ends_with(lowering, ga_user_at(link), steps) == reduces) return reduces;
    return !reduces;
}

bool ga_ends_with_launch(const ga_launch *launch, const ga_node *node) {
    return launch->lowering.postponed_count &&
           ends_with(&launch->lowering, node, &(int){GA_GRAPH_OPS});
}

void ga_bind_totals(ga_launch *launch, ga_nested_view rooms[GA_MAX_RESULTS]) {
    ga_task *task = &launch->lowering.task;
    const ga_view **outputs = task->operands + task->input_count;
    for (int i = 0; launch->map_over_results && i < task->output_count; i++)
        outputs[i] = along_rows(outputs[i], launch->map_over_results,
                                &launch->totals[0]->pending->kept.view, &rooms[i]);
    for (int n = 0; n < task->total_count; n++)
        outputs[task->output_count++] = &launch->totals[n]->pending->kept.view;
}

int ga_finish_stages(ga_launch *launch, int status) {
    const int count = launch->lowering.task.total_count;
    ga_node *const *totals = launch->totals;
    if (status == GA_DECLINED) {
        for (int n = 0; n < count; n++)
            totals[n]->pending->sharing = launch->holds_rows ? GA_SHARES_A_PASS : GA_SHARES_NOTHING;
        return GA_RETRY;
    }
    if (status != 0) return status;
    // A total's only reference may be that of another's source.
    for (int n = 0; n < count; n++) ga_node_retain(totals[n]);
    for (int n = 0; n < count; n++) ga_finish_reduction(totals[n]);
    for (int n = 0; n < count; n++) ga_node_release(totals[n]);
    return 0;
}
