#include "lazy/join_table.h"

#include "base/settings.h"
#include "lazy/evaluate.h"
#include "lazy/rewrite.h"

typedef struct {
    const ga_view *spec;
    int axis;
    int64_t count;
    bool equal_lengths, is_on_side_stream;
    ga_view *offsets; // of an element from its part's origin, which is where index 0 would lie
    ga_dtype dtype;
    // Where each part ends along the axis, and then each part's origin as an offset from the table.
    ga_array table;
} gather;

// Sets the strides that all the parts share. The graph will not know what it reads through the
// table, so no other library may be using the parts, and only the default stream, which all the
// others wait for, may read them.
static bool suits_a_table(gather *g, ga_array *const *parts) {
    ga_view *offsets = g->offsets;
    uint64_t known = 0;
    g->equal_lengths = true;
    for (int64_t i = 0; i < g->count; i++) {
        const ga_view *part = &parts[i]->view;
        if (ga_is_pending(parts[i]) || parts[i]->buffer->exports > 0 || part->dtype != g->dtype ||
            !ga_is_aligned(part, ga_itemsize(g->dtype)))
            return false;
        g->equal_lengths &= part->shape[g->axis] == parts[0]->view.shape[g->axis];
        for (int axis = 0; axis < part->ndim; axis++) {
            if (part->shape[axis] == 1) continue;
            if (known & ga_axis_bit(axis) && offsets->strides[axis] != part->strides[axis])
                return false;
            known |= ga_axis_bit(axis);
            offsets->strides[axis] = part->strides[axis];
        }
    }
    // Large parts keep the device busy with a launch each, and then need no search.
    const bool is_quick = g->equal_lengths && ga_itemsize(g->dtype) >= 4;
    const ga_device *device = parts[0]->device;
    if (!ga_is_gpu(device)) return ga_size(g->spec) <= GA_CPU_JOIN;
    return !g->is_on_side_stream && (is_quick || ga_size(g->spec) / g->count < GA_LARGE_SIZE);
}

// Each buffer gets an array count, since another thread could resize a part during the upload.
static int upload_table(gather *g, ga_array *const *parts, int64_t *entries, ga_buffer **held) {
    const int64_t stride = g->offsets->strides[g->axis];
    int64_t end = 0;
    for (int64_t i = 0; i < g->count; i++) {
        held[i] = parts[i]->buffer;
        held[i]->arrays++;
        entries[g->count + i] =
            (int64_t)parts[i]->view.data - (int64_t)g->table.view.data - end * stride;
        entries[i] = end += parts[i]->view.shape[g->axis];
    }
    ga_device *device = g->table.device;
    return device->methods->upload(device, g->table.view.data, entries, ga_nbytes(&g->table.view));
}

static ga_node *integer(int64_t value) {
    return ga_node_of_scalar((ga_scalar){.integer = value}, GA_I64);
}

static ga_node *table_address(const gather *g) {
    return ga_node_reading(GA_OP_ADDRESS, g->table.buffer, &g->table.view);
}

static ga_node *part_number(const gather *g) {
    ga_node *index = ga_node_counting(g->spec, g->axis, 0);
    const int64_t total = g->spec->shape[g->axis];
    if (total == g->count) return index;
    if (!g->equal_lengths)
        return GA_UNCOUNTED(search_right, GA_I64, table_address(g), integer(0), integer(g->count),
                            index);
    return GA_UNCOUNTED(floor_divide, total <= UINT32_MAX ? GA_U32 : GA_I64, index,
                        integer(total / g->count));
}

static int gather_into(ga_array *result, const gather *g) {
    ga_node *entry =
        GA_UNCOUNTED(multiply, GA_I64, GA_UNCOUNTED(add, GA_I64, part_number(g), integer(g->count)),
                     integer(sizeof(int64_t)));
    ga_node *offset =
        GA_UNCOUNTED(add, GA_I64, GA_UNCOUNTED(FETCH, GA_I64, table_address(g), entry),
                     ga_node_new(GA_OP_POSITION, GA_I64, g->offsets));
    ga_node *value = GA_UNCOUNTED(FETCH, g->dtype, table_address(g), offset);
    return ga_hold_rewritten(result, g->table.device, g->spec, value) < 0 ? -1
                                                                          : ga_evaluate(result);
}

int ga_gather_parts(ga_array *result, const ga_view *spec, ga_array *const *parts, int64_t count,
                    int axis) {
    if (count < GA_TABLED_PARTS) return 0;
    const int stream = ga_stream_for(parts[0]->device->number);
    if (stream < 0) return -1;
    ga_stack_view storage;
    gather g = {spec, axis, count, .is_on_side_stream = stream != 0, .dtype = parts[0]->view.dtype};
    g.offsets = ga_view_init(&storage, NULL, GA_I64);
    for (int k = 0; k < spec->ndim; k++) ga_append_axis(g.offsets, spec->shape[k], 0);
    int64_t *entries = PyMem_Malloc(2 * count * sizeof *entries);
    ga_buffer **held = PyMem_Malloc(count * sizeof(ga_buffer *));
    // The allocation may run other threads, so it comes before the parts are looked at.
    int status = entries && held ? ga_new_vector(&g.table, parts[0]->device, GA_I64, 2 * count)
                                 : ga_fail_host_memory();
    if (status == 0 && suits_a_table(&g, parts)) {
        status = upload_table(&g, parts, entries, held) < 0 || gather_into(result, &g) < 0 ? -1 : 1;
        for (int64_t i = 0; i < count; i++) ga_buffer_drop_array(held[i]);
    }
    ga_array_clear(&g.table);
    PyMem_Free(held);
    PyMem_Free(entries);
    return status;
}
