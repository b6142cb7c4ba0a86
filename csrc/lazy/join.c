#include "lazy/join.h"

#include "lazy/evaluate.h"
#include "lazy/join_table.h"
#include "lazy/shift.h"

typedef struct {
    ga_array *result;
    const ga_view *spec;
    ga_array *const *parts;
    int64_t count;
    int axis;               // or -1, if the parts have
    const int64_t *offsets; // these places in the result, in bytes
} join;

static int64_t length_of(const join *j, int64_t part) {
    return j->parts[part]->view.shape[j->axis];
}

// Whether neighbours in the result lie far apart in the part. Only a copy transposes those in
// tiles.
static bool is_transposed(const ga_view *part, const ga_view *spec) {
    int axes[GA_MAX_DIMS], last = spec->ndim - 1;
    ga_sort_axes(spec, axes);
    while (last > 0 && part->shape[axes[last]] == 1) last--;
    for (int axis = 0; axis < part->ndim; axis++)
        if (part->shape[axis] > 1 && part->strides[axis] != 0 &&
            llabs(part->strides[axis]) < llabs(part->strides[axes[last]]))
            return true;
    return false;
}

// A choice computes every part at every index. That is free while the launch takes longer than the
// kernel. In a large join it has to hide behind the memory traffic, and narrow items have little.
// A CPU cannot hide it at all.
static bool stays_pending(const join *j) {
    const bool large = ga_size(j->spec) >= GA_LARGE_SIZE;
    if (j->count > (large ? GA_LARGE_JOIN_PARTS : GA_JOINED_PARTS)) return false;
    if (!ga_is_gpu(j->parts[0]->device) && ga_size(j->spec) > GA_CPU_JOIN / j->count) return false;
    int ops = 0;
    bool costly = false;
    for (int64_t i = 0; i < j->count; i++) {
        const ga_node *node = ga_pending_op(j->parts[i]);
        ops += node ? node->op_count : 0;
        costly |= (node && node->costly) || (large && is_transposed(&j->parts[i]->view, j->spec));
    }
    return large ? ops <= GA_CHEAP_OPS && !costly && ga_itemsize(j->spec->dtype) >= 4
                 : ops + j->count <= GA_GRAPH_OPS;
}

// Each part is shifted to its place, with the parts before it beyond its edge.
static int record_choice(const join *j) {
    ga_array earlier[GA_JOINED_PARTS];
    int64_t distances[GA_MAX_DIMS];
    memset(distances, 0, j->spec->ndim * sizeof *distances);
    ga_shift shift = {distances, GA_EDGE_CONSTANT, .inlines_costly = true};
    int made = 0, status = 0;
    for (; status == 0 && made < j->count; made++) {
        earlier[made] = (ga_array){.flags = GA_TRANSIENT};
        ga_array *joined = made == j->count - 1 ? j->result : &earlier[made];
        shift.skips_fill = made == 0;
        status = ga_record_shift(joined, j->spec, j->parts[made], &shift);
        shift.fill = ga_array_value(joined);
        distances[j->axis] += length_of(j, made);
    }
    while (made > 0) ga_array_clear(&earlier[--made]);
    return status;
}

// Neighbouring parts of one shape, which are the results of one map.
typedef struct {
    int count;
    ga_array values[GA_STORED_TOGETHER];
    ga_view targets[GA_STORED_TOGETHER];
} batch;

static int count_new_inputs(ga_node *node, uint64_t mark) {
    if (node->mark == mark) return 0;
    node->mark = mark;
    if (!ga_node_is_op(node)) return node->input_count;
    int count = 0;
    for (int k = ga_node_awaits(node); k < ga_node_arity(node); k++)
        count += count_new_inputs(node->uses[k].operand, mark);
    return count;
}

// Parts often share their inputs.
static int count_inputs(const batch *b) {
    const uint64_t mark = ga_new_mark();
    int count = 0;
    for (int i = 0; i < b->count; i++)
        count += b->values[i].node ? count_new_inputs(b->values[i].node, mark) : 1;
    return count;
}

static int build_batch(ga_launch *launch, void *context) {
    batch *b = context;
    ga_start_map(launch, &b->targets[0]);
    for (int i = 0; i < b->count; i++) {
        ga_add_result(&launch->lowering, ga_lower_array(launch, &b->values[i]));
        ga_add_target(launch, &b->targets[i]);
    }
    return 0;
}

// Whether some parts are pending values with the joined axis put in, and the rest could lose it
// too. A launch without that axis takes their graphs as they are, and so keeps what they share.
static bool is_better_without_axis(const join *j, int64_t first) {
    if (j->offsets) return false;
    bool found = false;
    for (int64_t i = first; i < ga_min(j->count, first + GA_STORED_TOGETHER); i++)
        found |= j->parts[i]->base && j->parts[i]->base->view.ndim < j->spec->ndim;
    return found && length_of(j, first) == 1;
}

static ga_view *without_axis(ga_stack_view *storage, const ga_view *view, int dropped) {
    ga_view *shorter = ga_view_init(storage, view->data, view->dtype);
    for (int axis = 0; axis < view->ndim; axis++)
        if (axis != dropped) ga_append_axis(shorter, view->shape[axis], view->strides[axis]);
    return shorter;
}

// `dropped` is the axis that `spec` lacks, or -1.
static int record_part(ga_array *value, const ga_view *spec, ga_array *part, int dropped) {
    ga_stack_view storage;
    ga_array shorter = {0};
    int status = dropped < 0
                     ? 0
                     : ga_array_view(&shorter, part, without_axis(&storage, &part->view, dropped));
    if (status == 0)
        status = ga_record_cast(value, part->device, spec,
                                ga_array_value(dropped < 0 ? part : &shorter));
    ga_array_clear(&shorter);
    return status;
}

// Stores the parts from *next on that fit one launch, at *data, and advances both.
static int store_batch(const join *j, int64_t *next, char **data) {
    const ga_view *whole = &j->result->view;
    ga_stack_view storage[2];
    const int dropped = is_better_without_axis(j, *next) ? j->axis : -1;
    const ga_view *first = &j->parts[*next]->view;
    ga_view *target = without_axis(
        &storage[0], &(ga_view){NULL, whole->dtype, whole->ndim, first->shape, whole->strides},
        dropped);
    const ga_view *spec = ga_spec_like(&storage[1], target, whole->dtype, 'K');
    batch b;
    int status = 0, inputs = 0;
    for (b.count = 0; status == 0 && b.count < GA_STORED_TOGETHER &&
                      (inputs <= GA_GRAPH_INPUTS || count_inputs(&b) <= GA_GRAPH_INPUTS) &&
                      *next < j->count && ga_same_shape(&j->parts[*next]->view, first);
         b.count++) {
        ga_array *value = &b.values[b.count];
        *value = (ga_array){.flags = GA_TRANSIENT};
        status = record_part(value, spec, j->parts[(*next)++], dropped);
        if (status == 0) inputs += value->node->input_count;
        target->data = j->offsets ? whole->data + j->offsets[*next - 1] : *data;
        b.targets[b.count] = *target;
        if (!j->offsets) *data += first->shape[j->axis] * whole->strides[j->axis];
    }
    ga_launch launch;
    ga_start_launch(&launch, j->result->device);
    if (status == 0) status = ga_run_launch(&launch, build_batch, &b);
    while (b.count > 0) ga_array_clear(&b.values[--b.count]);
    return ga_finish_launch(&launch, status);
}

static int store_in_batches(const join *j) {
    if (ga_array_new(j->result, j->parts[0]->device, j->spec, GA_MEMORY_DEVICE) < 0) return -1;
    char *data = j->result->view.data;
    for (int64_t next = 0; next < j->count;)
        if (store_batch(j, &next, &data) < 0 || PyErr_CheckSignals() < 0) return -1;
    return 0;
}

int ga_join(ga_array *result, const ga_view *spec, ga_array *const *parts, int64_t count,
            int axis) {
    if (ga_check_shape(spec) < 0) return -1;
    const join j = {result, spec, parts, count, axis};
    if (stays_pending(&j)) return record_choice(&j);
    const int gathered = ga_gather_parts(result, spec, parts, count, axis);
    return gathered != 0 ? (gathered < 0 ? -1 : 0) : store_in_batches(&j);
}

int ga_assemble(ga_array *result, const ga_view *spec, ga_array *const *parts,
                const int64_t *offsets, int64_t count) {
    return store_in_batches(&(join){result, spec, parts, count, -1, offsets});
}
