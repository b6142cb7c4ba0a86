#include "lazy/store.h"

#include "base/counters.h"
#include "base/overlap.h"
#include "lazy/budget.h"
#include "lazy/claims.h"
#include "lazy/evaluate.h"
#include "lazy/readers.h"
#include "lazy/value_cache.h"

// Steps through the readers that a write to `target` would disturb.
typedef struct {
    const ga_array *target;
    ga_link *next;
    int spared;
} reader_search;

static ga_node *next_reader(reader_search *search) {
    while (search->next) {
        ga_node *reader = GA_OWNER(search->next, ga_node, link);
        search->next = search->next->next;
        if (!reader->users) continue;
        if (search->spared == GA_SPARED_READERS ||
            ga_may_overlap(&reader->view, &search->target->view))
            return reader;
        search->spared++;
    }
    return NULL;
}

static int free_readers(ga_array *array) {
    if (ga_evaluate(array) < 0) return -1;
    for (;;) {
        ga_node *reader = next_reader(&(reader_search){array, array->buffer->readers, 0});
        if (!reader) break;
        if (ga_free_from_reader(ga_user_at(reader->users), reader) < 0) return -1;
    }
    array->buffer->writes++;
    return 0;
}

int ga_write_barrier(ga_array *array) {
    ga_claim *claim;
    if (ga_claim_begin(&claim, &array, 1, 1) < 0) return -1;
    const int status = free_readers(array);
    ga_claim_end(claim);
    return status;
}

typedef struct {
    ga_map map;
    // The right-hand side, if the target will equal it: it can then be read back from there.
    ga_node *mirrored;
    bool mirror_needed;
    bool climbed[GA_MAX_LOWERED];
} store;

static int free_and_retry(ga_node *user, ga_node *reader) {
    return ga_free_from_reader(user, reader) < 0 ? -1 : GA_RETRY;
}

// The barrier, for the values above a reader. Those that the store computes anyway are kept as
// further outputs of its launch.
static int preserve_users(store *s, const ga_node *node, ga_node *reader) {
    for (const ga_link *link = node->users; link; link = link->next) {
        ga_node *user = ga_user_at(link);
        if (!ga_is_lowered(&s->map.lowering, user)) return free_and_retry(user, reader);
        if (s->climbed[user->slot]) continue;
        s->climbed[user->slot] = true;
        int status = 0;
        if (!ga_node_is_held(user)) status = preserve_users(s, user, reader);
        else if (user == s->mirrored) s->mirror_needed = true;
        else if (!ga_map_store(&s->map, user)) status = free_and_retry(user, reader);
        if (status != 0) return status;
    }
    return 0;
}

static int preserve_readers(store *s, const ga_array *target) {
    memset(s->climbed, 0, sizeof s->climbed);
    reader_search search = {target, target->buffer->readers, 0};
    int status = 0;
    for (ga_node *reader; status == 0 && (reader = next_reader(&search));)
        status = preserve_users(s, reader, reader);
    return status;
}

// Whether one thread might read what another has already written.
static bool reads_across_target(const ga_lowering *lowering, const ga_array *target) {
    for (int i = 0; i < lowering->node_count; i++) {
        const ga_node *node = lowering->nodes[i];
        if (!ga_buffers_may_alias(node->buffer, target->buffer) ||
            !ga_may_overlap(&node->view, &target->view))
            continue;
        if (node->op != GA_OP_LOAD || lowering->within[i] ||
            !ga_same_addresses(&node->view, &target->view) || ga_may_overlap_itself(&target->view))
            return true;
    }
    return false;
}

static ga_node *mirrored_by(const ga_array *target, const ga_array *source) {
    bool equal = source && ga_is_pending(source) && source->view.dtype == target->view.dtype &&
                 ga_same_shape(&source->view, &target->view);
    return equal && target->buffer->exports == 0 && !ga_may_overlap_itself(&target->view)
               ? source->node
               : NULL;
}

// `value` is `source` with the target's dtype and shape.
static int try_store(store *s, ga_array *target, ga_array *value, ga_array *source) {
    ga_lowering *lowering = &s->map.lowering;
    ga_lowering_start(lowering, GA_SKELETON_MAP, &target->view);
    s->map.stored_count = 0;
    s->mirrored = mirrored_by(target, source);
    s->mirror_needed = false;
    if (ga_is_pending(value)) ga_add_result(lowering, ga_lower(lowering, value->node));
    else ga_add_result(lowering, ga_emit_input(lowering, GA_OP_LOAD, &value->view));
    if (lowering->overflowed) return ga_evaluate_operands_in_steps(value->node, target->device);
    if (reads_across_target(lowering, target))
        return ga_evaluate(source && ga_is_pending(source) ? source : value) < 0 ? -1 : GA_RETRY;

    int status = ga_map_settle_nested(&s->map);
    if (status == 0) status = preserve_readers(s, target);
    if (status != 0) return status;
    ga_map_store_repeated(&s->map);
    int whole = ga_runs_whole(lowering);
    if (whole <= 0)
        return whole < 0 ? -1 : ga_evaluate_operands_in_steps(value->node, target->device);

    ga_node *mirror = s->mirror_needed ? ga_node_of(target) : NULL;
    if (s->mirror_needed && !mirror) return -1;
    target->buffer->writes++;
    status = ga_map_launch(&s->map);
    if (mirror && status == 0 && ga_is_pending(source)) ga_node_become_copy(source->node, mirror);
    else if (mirror) ga_node_release(mirror);
    return status;
}

// Nothing views a pending array, so writing all of it is only a change of node.
static void rebind(ga_array *target, ga_array *value) {
    ga_node *node = ga_node_retain(value->node);
    ga_note_replacement(target);
    ga_node_let_go(value);
    ga_node_let_go(target);
    ga_node_hold(target, node);
}

// Whether the same bytes are to cross between pinned memory and other memory. A GPU's copy engines
// do that faster than a kernel, and beside kernels.
static bool is_transfer(const ga_array *target, const ga_array *source) {
    if (!source || !source->buffer || !target->buffer ||
        (target->buffer->memory == GA_MEMORY_PINNED) ==
            (source->buffer->memory == GA_MEMORY_PINNED))
        return false;
    ga_view moved = source->view;
    moved.data = target->view.data;
    return moved.dtype == target->view.dtype && ga_same_shape(&moved, &target->view) &&
           ga_is_dense(&moved) && ga_same_addresses(&moved, &target->view) &&
           !ga_may_overlap(&source->view, &target->view);
}

static int transfer(ga_array *target, const ga_array *source) {
    ga_device *device = target->device;
    if (device->methods->copy(device, target->view.data, source->view.data,
                              ga_nbytes(&target->view)) < 0)
        return -1;
    ga_counters.launches++;
    return target->buffer->exports > 0 || source->buffer->exports > 0
               ? device->methods->wait(device)
               : 0;
}

static int assign(ga_array *target, ga_value source) {
    if (is_transfer(target, source.array))
        return free_readers(target) < 0 ? -1 : transfer(target, source.array);
    ga_array value = {.flags = GA_TRANSIENT};
    ga_stack_view storage;
    const ga_view *spec = ga_is_pending(target)
                              ? &target->view
                              : ga_spec_like(&storage, &target->view, target->view.dtype, 'K');
    int status = ga_record_cast(&value, target->device, spec, source);
    store s;
    s.map.device = target->device;
    s.map.target = target;
    s.map.tried_reclaiming = s.map.must_wait = false;
    if (status == 0 && ga_is_pending(target)) {
        rebind(target, &value);
    } else if (status == 0) {
        s.map.must_wait = target->buffer->exports > 0;
        do status = try_store(&s, target, &value, source.array);
        while (status == GA_RETRY);
    }
    ga_array_clear(&value);
    return status == 0 && s.map.must_wait ? target->device->methods->wait(target->device) : status;
}

int ga_assign(ga_array *target, ga_value source) {
    if (ga_size(&target->view) == 0) return 0;
    ga_claim *claim;
    if (ga_claim_begin(&claim, (ga_array *[]){target, source.array}, 2, 1) < 0) return -1;
    const int status = assign(target, source);
    ga_claim_end(claim);
    return status;
}
