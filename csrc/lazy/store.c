#include "lazy/store.h"

#include "base/counters.h"
#include "base/overlap.h"
#include "device/cpu/gil.h"
#include "lazy/claims.h"
#include "lazy/drafts.h"
#include "lazy/element_store.h"
#include "lazy/evaluate.h"
#include "lazy/readers.h"
#include "lazy/relocation.h"
#include "lazy/stages.h"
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

// While the cpu device evaluates one reader, another thread may record the next, without end. So
// after a few, a write keeps the GIL.
static int detach(ga_node *user, ga_node *reader) {
    enum { READERS_WITHOUT_GIL = 3 };
    if (ga_is_gpu(reader->buffer->device) || ga_count_detached_reader() <= READERS_WITHOUT_GIL)
        return ga_detach_from_reader(user, reader);
    ga_node_retain(user);
    ga_node_retain(reader);
    ga_cpu_pin_gil();
    const int status = ga_detach_from_reader(user, reader);
    ga_cpu_unpin_gil(false);
    ga_node_release(reader);
    ga_node_release(user);
    return status;
}

static int detach_readers(ga_array *array) {
    ga_settle_drafts();
    if (ga_evaluate(array) < 0) return -1;
    for (;;) {
        ga_node *reader = next_reader(&(reader_search){array, array->buffer->readers, 0});
        if (!reader) break;
        if (detach(ga_user_at(reader->users), reader) < 0) return -1;
    }
    array->buffer->writes++;
    return 0;
}

int ga_write_barrier(ga_array *array) {
    ga_claim *claim;
    if (ga_claim_begin(&claim, &array, 1, 1) < 0) return -1;
    const int status = detach_readers(array);
    ga_claim_end(claim);
    return status;
}

typedef struct {
    ga_launch launch;
    ga_array *target;
    ga_value source;
    ga_array value; // the source with the target's dtype and shape, once that has been needed
    // The source's op, if the target will equal it. If the write destroys its inputs, it need not
    // be stored too: it becomes a copy of `readback`, a load of the target.
    ga_node *mirrored, *readback;
    ga_relocation relocation;
    uint64_t climbed[(GA_MAX_LOWERED + 63) / 64]; // a bit for each node of the lowering
} store;

static int detach_and_retry(ga_node *user, ga_node *reader) {
    return detach(user, reader) < 0 ? -1 : GA_RETRY;
}

// The write barrier, for the values that depend on a reader. Those that the store computes anyway
// become further outputs of its launch.
static int preserve_users(store *s, const ga_node *node, ga_node *reader) {
    for (const ga_link *link = node->users; link; link = link->next) {
        ga_node *user = ga_user_at(link);
        if (!ga_is_lowered(&s->launch.lowering, user) || user->op == GA_OP_REDUCE) {
            if (ga_ends_with_launch(&s->launch, user)) continue;
            return detach_and_retry(user, reader);
        }
        const uint64_t bit = (uint64_t)1 << user->slot % 64;
        if (s->climbed[user->slot / 64] & bit) continue;
        s->climbed[user->slot / 64] |= bit;
        int status = 0;
        if (!ga_node_is_held(user)) status = preserve_users(s, user, reader);
        else if (user == s->mirrored) status = (s->readback = ga_node_of(s->target)) ? 0 : -1;
        else if (!ga_store_too(&s->launch, user)) status = detach_and_retry(user, reader);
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
    const ga_view *rows = lowering->rows.space;
    const bool reduces = rows && !ga_same_shape(rows, &target->view);
    for (int i = 0; i < lowering->node_count; i++) {
        const ga_node *node = lowering->nodes[i];
        if (!ga_buffers_may_alias(node->buffer, target->buffer) ||
            !ga_may_overlap(&node->view, &target->view))
            continue;
        if (node->op != GA_OP_LOAD || lowering->within[i] || reduces ||
            !ga_same_addresses(&node->view, &target->view) || ga_may_overlap_itself(&target->view))
            return true;
    }
    return false;
}

// A new reference, since another thread may give the source a new node during the launch.
static ga_node *mirrored_by(const ga_array *target, const ga_array *source) {
    bool equal = source && ga_is_pending(source) && !source->base &&
                 source->view.dtype == target->view.dtype &&
                 ga_same_shape(&source->view, &target->view);
    return equal && target->buffer->exports == 0 && !ga_may_overlap_itself(&target->view)
               ? ga_node_retain(source->node)
               : NULL;
}

static void drop_mirror(store *s) {
    if (s->readback) ga_node_release(s->readback);
    if (s->mirrored) ga_node_release(s->mirrored);
    s->mirrored = s->readback = NULL;
}

static int record_value(store *s) {
    ga_stack_view storage;
    const ga_view *target = &s->target->view;
    return ga_record_cast(&s->value, s->target->device,
                          ga_spec_like(&storage, target, target->dtype, 'K'), s->source);
}

static bool has_value(const store *s) { return s->value.node || s->value.buffer; }

// Whether the source can be lowered as it is, which spares a small store the node of its cast.
static bool is_direct(const store *s) {
    const ga_array *source = s->source.array;
    if (!source) return !s->source.positions;
    if (!ga_is_pending(source)) return !ga_arrays_may_overlap(source, s->target);
    const ga_node *node = source->node;
    return !source->base && node->reductions == 0 && !node->may_hold_window &&
           ga_same_shape(&source->view, &s->target->view);
}

static int lower_source(store *s) {
    ga_lowering *lowering = &s->launch.lowering;
    if (has_value(s)) return ga_lower_array(&s->launch, &s->value);
    return ga_emit_cast(lowering,
                        s->source.array
                            ? ga_lower_array(&s->launch, s->source.array)
                            : ga_emit_scalar(lowering, s->source.scalar, s->source.dtype),
                        s->target->view.dtype);
}

// A value that reads across its target needs memory of its own.
static int store_apart(store *s) {
    if (ga_may_relocate(s->target)) {
        s->launch.targets[0] = &s->relocation.target;
        return ga_prepare_relocation(&s->relocation, s->target, &s->launch.tried_reclaiming);
    }
    // A source that has no value yet is a pending array of its own.
    ga_array *source = s->source.array;
    return ga_evaluate(source && ga_is_pending(source) && !source->base ? source : &s->value) < 0
               ? -1
               : GA_RETRY;
}

// If all of the buffer is overwritten, its readers may as well keep the old one.
static bool is_better_relocated(const ga_array *target) {
    if (ga_nbytes(&target->view) != (int64_t)target->buffer->nbytes) return false;
    const ga_link *link = target->buffer->readers;
    for (int seen = 0; link && seen < GA_SPARED_READERS; seen++, link = link->next)
        if (ga_would_copy_buffer(GA_OWNER(link, ga_node, link))) return ga_may_relocate(target);
    return false;
}

static int build_store(ga_launch *launch, void *context) {
    store *s = context;
    ga_array *target = s->target;
    ga_lowering *lowering = &launch->lowering;
    drop_mirror(s);
    ga_end_relocation(&s->relocation);
    if (!has_value(s) && !is_direct(s) && record_value(s) < 0) return -1;
    s->mirrored = mirrored_by(target, s->source.array);
    ga_start_map(launch, &target->view);
    ga_add_result(lowering, lower_source(s));
    ga_add_target(launch, &target->view);
    if (lowering->overflowed) return has_value(s) ? 0 : record_value(s) < 0 ? -1 : GA_RETRY;
    if (reads_across_target(lowering, target) || is_better_relocated(target)) return store_apart(s);
    target->buffer->writes++;
    return preserve_readers(s, target);
}

static int store_value(ga_array *target, ga_value value) {
    store s;
    s.target = target;
    s.source = value;
    s.mirrored = s.readback = NULL;
    ga_array_init(&s.value, GA_TRANSIENT);
    s.relocation.buffer = NULL;
    ga_start_launch(&s.launch, target->device);
    s.launch.must_wait = target->buffer->exports > 0;
    int status = ga_run_launch(&s.launch, build_store, &s);
    // While the cpu device worked, another thread may have taken a view or the address.
    while (status == 0 && s.relocation.buffer && !ga_is_gpu(target->device) &&
           !ga_may_relocate(target))
        status = ga_run_launch(&s.launch, build_store, &s);
    if (status == 0 && s.relocation.buffer) {
        ga_relocate(&s.relocation, target);
        if (s.mirrored) s.readback = ga_node_of(target);
        if (s.mirrored && !s.readback) status = -1;
    }
    if (status == 0 && s.readback && s.mirrored && ga_node_is_op(s.mirrored))
        ga_node_become_copy(s.mirrored, ga_node_retain(s.readback));
    drop_mirror(&s);
    ga_end_relocation(&s.relocation);
    status = ga_finish_launch(&s.launch, status);
    ga_array_clear(&s.value);
    return status;
}

// Writing all of a pending array is only a change of node, which its views follow.
static void rebind(ga_array *target, ga_array *value) {
    ga_node *node = ga_node_retain(value->node);
    ga_note_replacement(target);
    for (ga_link *link = target->views; link; link = link->next)
        ga_note_replacement(GA_OWNER(link, ga_array, view_link));
    ga_node_let_go(value);
    ga_node_let_go(target);
    ga_node_hold(target, node);
}

// Whether the same bytes are to cross between pinned memory and other memory. A GPU's copy engines
// do that faster than a kernel, and beside kernels.
static bool is_transfer(const ga_array *target, const ga_array *source) {
    if (!ga_is_gpu(target->device) || !source || !source->buffer || !target->buffer ||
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
    ga_device_follow_default_stream(device);
    if (device->methods->copy(device, target->view.data, source->view.data,
                              ga_nbytes(&target->view)) < 0)
        return -1;
    ga_counters.launches++;
    return target->buffer->exports > 0 || source->buffer->exports > 0
               ? device->methods->wait(device)
               : 0;
}

static int assign(ga_array *target, ga_value source) {
    if (target->base && ga_evaluate(target) < 0) return -1;
    if (is_transfer(target, source.array))
        return detach_readers(target) < 0 ? -1 : transfer(target, source.array);
    if (!ga_is_pending(target)) return store_value(target, source);
    ga_array value = {.flags = GA_TRANSIENT};
    int status = ga_record_cast(&value, target->device, &target->view, source);
    if (status == 0 && ga_is_pending(target)) rebind(target, &value);
    else if (status == 0) status = store_value(target, ga_array_value(&value));
    ga_array_clear(&value);
    return status;
}

int ga_assign(ga_array *target, ga_value source) {
    if (ga_size(&target->view) == 0) return 0;
    ga_settle_drafts();
    const int stored = target->view.ndim == 0 ? ga_try_element_store(target, source) : 0;
    if (stored != 0) return stored < 0 ? -1 : 0;
    ga_claim *claim;
    if (ga_claim_begin(&claim, (ga_array *[]){target, source.array}, 2, 1) < 0) return -1;
    const int status = assign(target, source);
    ga_claim_end(claim);
    return status;
}
