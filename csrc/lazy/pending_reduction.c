#include "lazy/pending_reduction.h"

#include "base/settings.h"
#include "lazy/lower.h"
#include "lazy/nested.h"

ga_link *ga_pending_reductions;

int ga_defers_reduction(const ga_view *space, const ga_array *source, const ga_reduction *r) {
    if (!r->may_defer || ga_size(space) < ga_smallest_nested || space->ndim > GA_NESTED_DIMS ||
        !ga_reducers[r->reducer].shares || r->mask || r->initial ||
        ga_size_along(space, r->axes) < 2)
        return 0;
    // A window is stored before it is reduced, and later there may be no room for it.
    const ga_node *node = source->node;
    if (node && (node->reductions >= GA_CHAINED_REDUCTIONS || node->may_hold_window)) return 0;
    return ga_setting_get(GA_SETTING_FUSION);
}

static bool has_short_rows(const ga_view *space, uint64_t axes) {
    int fastest = -1;
    for (int axis = 0; axis < space->ndim; axis++)
        if (space->shape[axis] > 1 && space->strides[axis] != 0 &&
            (fastest < 0 || llabs(space->strides[axis]) < llabs(space->strides[fastest])))
            fastest = axis;
    return fastest >= 0 && axes & ga_axis_bit(fastest) && ga_size_along(space, axes) <= GA_HELD_ROW;
}

bool ga_may_hold_rows_of(const ga_view *spec) {
    const ga_link *link = ga_pending_reductions;
    for (int seen = 0; link && seen < GA_SIBLING_SEARCH; seen++, link = link->next) {
        const ga_pending_reduction *pending = GA_OWNER(link, ga_pending_reduction, link);
        if (pending->sharing == GA_SHARES_ROWS && ga_broadcasts_to(spec, &pending->space.view))
            return true;
    }
    return false;
}

static void keep_view(ga_nested_view *room, const ga_view *view, char *data) {
    room->view = (ga_view){data, view->dtype, 0, room->shape, room->strides};
    for (int axis = 0; axis < view->ndim; axis++)
        ga_append_axis(&room->view, view->shape[axis], view->strides[axis]);
}

// The node counts as an array on the memory, which is therefore no orphan.
static int record(ga_array *result, const ga_array *memory, ga_array *source,
                  ga_pending_reduction *pending) {
    const ga_view *spec = &result->view;
    ga_node *operands[] = {ga_node_of(source),
                           ga_node_reading(GA_OP_LOAD, memory->buffer, &memory->view)};
    ga_node *node =
        operands[0] && operands[1] ? ga_node_new(GA_OP_REDUCE, spec->dtype, spec) : NULL;
    if (!node) {
        for (int k = 0; k < 2; k++)
            if (operands[k]) ga_node_release(operands[k]);
        return -1;
    }
    memory->buffer->arrays++;
    ga_node_set_operands(node, operands, 0);
    node->reductions++;
    node->pending = pending;
    pending->node = node;
    ga_list_push(&ga_pending_reductions, &pending->link);
    result->device = source->device;
    ga_node_hold(result, node);
    return 0;
}

int ga_record_reduction(ga_array *result, const ga_view *spec, const ga_view *kept,
                        const ga_view *space, ga_array *source, const ga_reduction *r) {
    ga_pending_reduction *pending = PyMem_Malloc(sizeof *pending);
    if (!pending) return ga_fail_host_memory();
    ga_array memory = {0};
    int status = ga_array_new(&memory, source->device, spec, GA_MEMORY_DEVICE);
    if (status == 0) status = ga_view_keep(&result->view, result->axes, spec);
    if (status == 0) {
        ga_note_reduced_positions(memory.buffer, space, r);
        pending->reduction = *r;
        if (r->divisor) {
            pending->divisor = *r->divisor;
            pending->reduction.divisor = &pending->divisor;
        }
        pending->sharing = has_short_rows(space, r->axes) ? GA_SHARES_ROWS : GA_SHARES_A_PASS;
        keep_view(&pending->space, space, NULL);
        keep_view(&pending->kept, kept, memory.view.data);
        status = record(result, &memory, source, pending);
    }
    if (status < 0) PyMem_Free(pending);
    ga_array_clear(&memory);
    return status;
}

void ga_finish_reduction(ga_node *node) {
    ga_node_retain(node);
    for (ga_link *link = node->users, *next; link; link = next) {
        next = link->next;
        ga_node *user = ga_user_at(link);
        if (user->op == GA_OP_AWAIT)
            ga_node_become_copy(user, ga_node_retain(user->uses[1].operand));
    }
    ga_buffer *memory = node->uses[1].operand->buffer;
    memory->arrays++;
    ga_node_become_load(node, memory);
    ga_node_release(node);
}

void ga_lower_reduction(ga_lowering *lowering, ga_node *node) {
    const ga_reduction *r = &node->pending->reduction;
    ga_start_reduction(lowering, &node->pending->space.view, r);
    lowering->reduction = node;
    ga_add_result(lowering,
                  ga_emit_summand(lowering, ga_lower(lowering, node->uses[0].operand), r));
}
