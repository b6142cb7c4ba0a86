#include "lazy/shift.h"

#include "base/overlap.h"
#include "lazy/evaluate.h"
#include "lazy/rewrite.h"
#include "lazy/views.h"

typedef struct {
    ga_rewrite rewrite;
    const ga_shift *shift;
    const ga_view *source;
    uint64_t axes;       // those that move, or change their length
    ga_dtype index_type; // int32 wherever that is enough
    // For a constant edge: whether the result's element is one of the source's.
    ga_node *inside;
    // Whether a load that is safe everywhere is left out beyond the edge too, to save its traffic.
    bool skips_loads;
    // The source's index along each axis, once it has been needed. Beyond a constant edge it is out
    // of range.
    ga_node *indices[GA_MAX_DIMS];
} shift_rewrite;

static ga_node *integer(int64_t value, ga_dtype dtype) {
    return ga_node_of_scalar((ga_scalar){.integer = value}, dtype);
}

// The index along an axis of the result, plus `first`. A large shift counts only its loads as
// inputs, since cutting its graph would cost a pass.
static ga_node *counter(const shift_rewrite *self, int axis, int64_t first) {
    ga_node *node = ga_node_counting(self->rewrite.result, axis, first);
    if (node && ga_size(self->rewrite.result) >= GA_LARGE_SIZE) node->input_count = 0;
    return node;
}

// The counter from `first`, reduced into one period.
static ga_node *periodic_counter(const shift_rewrite *self, int axis, int64_t first,
                                 int64_t period) {
    ga_node *index = counter(self, axis, (first % period + period) % period);
    if (self->index_type == GA_I64)
        return GA_UNCOUNTED(remainder, GA_I64, index, integer(period, GA_I64));
    return GA_UNCOUNTED(modulo_index, GA_I32, index, integer(period, GA_I32),
                        integer((int64_t)(UINT64_MAX / period + 1), GA_U64));
}

// The source's axis is longer than 1.
static ga_node *source_index(const shift_rewrite *self, int axis) {
    const ga_view *result = self->rewrite.result;
    const ga_edge edge = self->shift->edge;
    const ga_dtype type = self->index_type;
    const int64_t length = self->source->shape[axis], first = -self->shift->distances[axis];
    if (edge == GA_EDGE_NEAREST)
        return GA_UNCOUNTED(
            minimum, type,
            GA_UNCOUNTED(maximum, type, counter(self, axis, first), integer(0, type)),
            integer(length - 1, type));
    const int64_t reach = length - (edge == GA_EDGE_REFLECT);
    const bool is_near = first >= -reach && first + result->shape[axis] <= length + reach;
    ga_node *index =
        is_near ? counter(self, axis, first)
                : periodic_counter(self, axis, first, edge == GA_EDGE_WRAP ? length : 2 * reach);
    if (edge == GA_EDGE_WRAP)
        return is_near ? GA_UNCOUNTED(wrap_index, type, index, integer(length, type)) : index;
    return GA_UNCOUNTED(mirror_index, type, index, integer(length + reach - 1, type));
}

static ga_node *inside_source(shift_rewrite *self) {
    const ga_dtype type = self->index_type == GA_I32 ? GA_U32 : GA_U64;
    ga_node *inside = NULL;
    for (uint64_t left = self->axes; left; left &= left - 1) {
        const int axis = __builtin_ctzll(left);
        ga_node *index = self->indices[axis] = counter(self, axis, -self->shift->distances[axis]);
        ga_node *within = GA_UNCOUNTED(less, type, index ? ga_node_retain(index) : NULL,
                                       integer(self->source->shape[axis], type));
        inside = inside ? GA_UNCOUNTED(logical_and, GA_BOOL, inside, within) : within;
        if (!inside) break;
    }
    return inside;
}

// `offsets` has the part that is linear in the result's indices. This adds that of the `mapped`
// axes.
static ga_node *leaf_offsets(shift_rewrite *self, const ga_node *leaf, const ga_view *offsets,
                             uint64_t mapped, ga_dtype type) {
    ga_node *total = ga_size(offsets) == 1 ? integer((int64_t)offsets->data, type)
                                           : ga_node_new(GA_OP_POSITION, GA_I64, offsets);
    // It stands for the same input as the address does.
    if (total && leaf->buffer) total->input_count = 0;
    for (; total && mapped; mapped &= mapped - 1) {
        const int axis = __builtin_ctzll(mapped);
        const int64_t stride = ga_broadcast_stride(&leaf->view, offsets->ndim, axis);
        ga_node **index = &self->indices[axis];
        if (!*index) *index = source_index(self, axis);
        ga_node *term = GA_UNCOUNTED(multiply, type, *index ? ga_node_retain(*index) : NULL,
                                     integer(stride, type));
        total = GA_UNCOUNTED(add, type, total, term);
    }
    return total;
}

// The axis along which a long load steps, if that is the only one, and has a constant edge. Or -1.
static int only_axis(const shift_rewrite *self, const ga_view *linear) {
    const int64_t size = ga_size(linear);
    for (int axis = 0; self->inside && size >= GA_LARGE_SIZE && axis < linear->ndim; axis++)
        if (linear->shape[axis] == size && self->indices[axis]) return axis;
    return -1;
}

// Beyond a constant edge, all read the first element.
static ga_node *kept_inside(const shift_rewrite *self, ga_node *index, ga_dtype type) {
    return self->inside
               ? GA_UNCOUNTED(where, type, ga_node_retain(self->inside), index, integer(0, type))
               : index;
}

static ga_node *fetched(shift_rewrite *self, const ga_node *load, const ga_view *linear,
                        uint64_t mapped) {
    const ga_extent extent = ga_extent_of(&load->view);
    const ga_dtype type = extent.high - extent.low <= INT32_MAX ? GA_I32 : GA_I64;
    const int axis = only_axis(self, linear);
    // A GPU scales an index and adds an address in one instruction.
    ga_node *offsets =
        axis >= 0 ? GA_UNCOUNTED(multiply, GA_I64,
                                 kept_inside(self, ga_node_retain(self->indices[axis]), type),
                                 integer(linear->strides[axis], type))
                  : kept_inside(self, leaf_offsets(self, load, linear, mapped, type), type);
    ga_node *address = offsets ? ga_node_reading(GA_OP_ADDRESS, load->buffer, &load->view) : NULL;
    ga_node *node = GA_UNCOUNTED(FETCH, load->view.dtype, address, offsets);
    // Unlike a gather, it reads neighbouring elements.
    if (node) node->costly = false;
    return node;
}

static ga_node *shifted_leaf(ga_rewrite *rewrite, ga_node *leaf) {
    shift_rewrite *self = (shift_rewrite *)rewrite;
    const ga_view *result = rewrite->result;
    ga_stack_view storage;
    ga_view *linear = ga_view_init(&storage, NULL, leaf->view.dtype);
    uint64_t moved = 0, first = 0;
    for (int axis = 0; axis < result->ndim; axis++) {
        int64_t stride = ga_broadcast_stride(&leaf->view, result->ndim, axis);
        if (stride && self->axes & ga_axis_bit(axis)) {
            moved |= ga_axis_bit(axis);
            if (self->inside) first -= (uint64_t)self->shift->distances[axis] * stride;
            else stride = 0;
        }
        ga_append_axis(linear, stride ? result->shape[axis] : 1, stride);
    }
    if (!moved && !(self->skips_loads && leaf->buffer && ga_size(linear) >= GA_LARGE_SIZE / 16)) {
        linear->data = leaf->view.data;
        return ga_broadcasts_to(&leaf->view, result) ? ga_node_retain(leaf)
                                                     : ga_node_like_leaf(leaf, linear);
    }
    if (leaf->buffer && !ga_is_aligned(&leaf->view, ga_itemsize(leaf->view.dtype))) return NULL;
    linear->dtype = GA_I64;
    linear->data = (char *)(first + (leaf->buffer ? 0 : (uint64_t)leaf->view.data));
    const uint64_t mapped = self->inside ? 0 : moved;
    return leaf->buffer ? fetched(self, leaf, linear, mapped)
                        : leaf_offsets(self, leaf, linear, mapped, GA_I64);
}

static void start_rewrite(shift_rewrite *self, const ga_view *spec, const ga_view *source,
                          const ga_shift *shift) {
    self->rewrite.result = spec;
    self->rewrite.leaf = shifted_leaf;
    self->rewrite.leaves_may_be_invalid = shift->edge == GA_EDGE_CONSTANT;
    self->shift = shift;
    self->source = source;
    self->axes = 0;
    self->index_type = GA_I32;
    self->inside = NULL;
    self->skips_loads = false;
    for (int axis = 0; axis < spec->ndim; axis++) {
        const int64_t distance = shift->distances[axis], length = spec->shape[axis];
        self->indices[axis] = NULL;
        if (distance == 0 && length == source->shape[axis]) continue;
        self->axes |= ga_axis_bit(axis);
        if ((llabs(distance) | length | source->shape[axis]) >> GA_NARROW_INDEX_BITS)
            self->index_type = GA_I64;
        // Along the fastest axis, neighbours in a warp would load the element anyway.
        self->skips_loads |=
            shift->edge == GA_EDGE_CONSTANT && spec->strides[axis] > ga_itemsize(spec->dtype);
    }
}

// NULL, with no exception, if the source has to be stored.
static ga_node *shifted(const ga_view *spec, ga_array *source, const ga_shift *shift,
                        ga_value fill) {
    shift_rewrite self;
    start_rewrite(&self, spec, &source->view, shift);
    const bool fills = shift->edge == GA_EDGE_CONSTANT && self.axes;
    if (fills) self.inside = inside_source(&self);
    if (fills && !self.inside) return NULL;
    ga_node *root = ga_node_of(source);
    ga_node *node = root ? ga_rewrite_graph(&self.rewrite, root) : NULL;
    if (root) ga_node_release(root);
    for (int axis = 0; axis < spec->ndim; axis++)
        if (self.indices[axis]) ga_node_release(self.indices[axis]);
    if (fills && shift->skips_fill) ga_node_release(self.inside);
    if (!fills || shift->skips_fill) return node;
    ga_node *outside = !node        ? NULL
                       : fill.array ? ga_node_of(fill.array)
                                    : ga_node_of_scalar(fill.scalar, fill.dtype);
    return GA_UNCOUNTED(where, spec->dtype, self.inside, node, outside);
}

// A stored, aligned array can always be shifted.
static ga_array *stored(ga_array *copy, ga_array *source) {
    if (ga_evaluate(source) < 0) return NULL;
    if (ga_is_aligned(&source->view, ga_itemsize(source->view.dtype))) return source;
    return ga_array_dense(copy, source, source->view.dtype, 'K') < 0 ? NULL : copy;
}

// `values` is the source, or what it has been pushed down to.
static int record(ga_array *result, const ga_view *spec, ga_array *source, ga_array *values,
                  const ga_shift *shift, ga_value fill) {
    ga_node *node = shifted(spec, values, shift, fill);
    ga_array copy = {0};
    if (!node && !PyErr_Occurred()) {
        source = stored(&copy, source);
        if (source) node = shifted(spec, source, shift, fill);
    }
    const int status = node ? ga_hold_rewritten(result, source->device, spec, node) : -1;
    ga_array_clear(&copy);
    if (status < 0) return -1;
    // All the index arithmetic counts as one op.
    result->node->own_ops = 1;
    result->node->op_count++;
    return 0;
}

int ga_record_shift(ga_array *result, const ga_view *spec, ga_array *source,
                    const ga_shift *shift) {
    if (ga_check_shape(spec) < 0) return -1;
    if (ga_size(spec) == 0) return ga_array_new(result, source->device, spec, GA_MEMORY_DEVICE);
    if (ga_limit_orphans() < 0) return -1;
    const ga_node *op = ga_pending_op(source);
    if (op && !ga_node_is_cheap(op) && !shift->inlines_costly && ga_evaluate(source) < 0) return -1;
    ga_array pushed_source = {0}, pushed_fill = {0};
    ga_value fill = shift->fill;
    ga_array *values = source;
    int status = ga_push_down_view(&values, &pushed_source);
    if (status == 0) status = ga_push_down_view(&fill.array, &pushed_fill);
    if (status == 0) status = record(result, spec, source, values, shift, fill);
    ga_array_clear(&pushed_fill);
    ga_array_clear(&pushed_source);
    return status;
}
