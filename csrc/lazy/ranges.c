#include "lazy/ranges.h"

#include "base/overlap.h"
#include "lazy/contents.h"
#include "lazy/node.h"

typedef __int128 wide;
typedef struct {
    wide low, high;
} range;

typedef struct {
    bool hopes; // takes integers whose extent has not been measured to be zeros
    int steps;  // so far; shared nodes are visited once for each path
    // The first such integers that it met.
    ga_buffer *unmeasured;
    ga_dtype dtype;
} search;

static wide lesser(wide a, wide b) { return a < b ? a : b; }
static wide greater(wide a, wide b) { return a > b ? a : b; }
static range around(range a, range b) {
    return (range){lesser(a.low, b.low), greater(a.high, b.high)};
}

static range all_of(ga_dtype dtype) {
    if (dtype == GA_BOOL) return (range){0, 1};
    const wide count = (wide)1 << 8 * ga_itemsize(dtype);
    return ga_dtype_in(dtype, GA_SIGNED) ? (range){-count / 2, count / 2 - 1}
                                         : (range){0, count - 1};
}

// What does not fit wraps round.
static range as_dtype(range values, ga_dtype dtype) {
    const range all = all_of(dtype);
    return values.low >= all.low && values.high <= all.high ? values : all;
}

static range of_scalar(const ga_node *node) {
    const int64_t bits = ga_cast_scalar(node->scalar, node->view.dtype, GA_I64).integer;
    const wide value = node->view.dtype == GA_U64 ? (wide)(uint64_t)bits : bits;
    return (range){value, value};
}

static range of_positions(const ga_view *view) {
    range found = {(int64_t)view->data, (int64_t)view->data};
    for (int axis = 0; axis < view->ndim; axis++) {
        const wide span = (wide)(view->shape[axis] - 1) * view->strides[axis];
        *(span < 0 ? &found.low : &found.high) += span;
    }
    return found;
}

static bool holds_positions(const ga_buffer *buffer, const ga_view *view) {
    return buffer->position_bound > 0 && buffer->writes == 0 && view->dtype == GA_I64 &&
           ga_is_aligned(view, sizeof(int64_t));
}

bool ga_are_distinct_positions(const ga_array *integers) {
    const ga_buffer *buffer = integers->buffer;
    return buffer && buffer->positions_differ && holds_positions(buffer, &integers->view) &&
           !ga_may_overlap_itself(&integers->view);
}

static range of_noted(const ga_buffer *buffer, const ga_view *view) {
    return holds_positions(buffer, view) ? (range){0, buffer->position_bound - 1}
                                         : all_of(view->dtype);
}

static range of_stored(ga_buffer *buffer, const ga_view *view, search *s) {
    const ga_dtype dtype = view->dtype;
    if (dtype == GA_BOOL || !ga_is_aligned(view, ga_itemsize(dtype))) return all_of(dtype);
    const ga_value_extent *measured = ga_measured_extent(buffer, dtype);
    if (measured) return as_dtype((range){measured->low, measured->high}, dtype);
    if (!s->unmeasured) *s = (search){s->hopes, s->steps, buffer, dtype};
    return s->hopes ? (range){0, 0} : of_noted(buffer, view);
}

static range times(range a, wide factor, range otherwise) {
    wide low, high;
    if (__builtin_mul_overflow(a.low, factor, &low) ||
        __builtin_mul_overflow(a.high, factor, &high))
        return otherwise;
    return (range){lesser(low, high), greater(low, high)};
}

static range of_op(ga_op op, const range *operands, range unknown) {
    const range a = operands[0], b = operands[1], c = operands[2];
    const range too_wide = {unknown.low - 1, unknown.high};
    switch (op) {
    case GA_OP_CAST:
    case GA_OP_positive: return a;
    case GA_OP_add: return (range){a.low + b.low, a.high + b.high};
    case GA_OP_subtract: return (range){a.low - b.high, a.high - b.low};
    case GA_OP_multiply: return around(times(a, b.low, too_wide), times(a, b.high, too_wide));
    case GA_OP_floor_divide:
        return a.low >= 0 && b.low > 0 ? (range){a.low / b.high, a.high / b.low} : unknown;
    case GA_OP_remainder: return b.low > 0 ? (range){0, b.high - 1} : unknown;
    case GA_OP_minimum: return (range){lesser(a.low, b.low), lesser(a.high, b.high)};
    case GA_OP_maximum: return (range){greater(a.low, b.low), greater(a.high, b.high)};
    case GA_OP_bitwise_and: return b.low >= 0 ? (range){0, b.high} : unknown;
    case GA_OP_where: return around(b, c);
    case GA_OP_random_short_integer:
    case GA_OP_random_integer: return (range){0, c.high};
    case GA_OP_wrap_index:
        return b.low == b.high && a.low >= -b.low && a.high < b.low ? (range){0, b.low - 1}
                                                                    : unknown;
    default: return unknown;
    }
}

static range range_of(const ga_node *node, search *s);

// A search gives a place from `first` to `first + length`.
static range of_insertion(const ga_node *node, search *s) {
    const range first = range_of(node->uses[1].operand, s);
    const range length = range_of(node->uses[2].operand, s);
    return as_dtype((range){first.low, first.high + length.high}, GA_I64);
}

// The node's dtype is exact.
static range range_of(const ga_node *node, search *s) {
    const ga_dtype dtype = node->view.dtype;
    if (node->op == GA_OP_SCALAR) return of_scalar(node);
    if (node->op == GA_OP_POSITION) return as_dtype(of_positions(&node->view), dtype);
    if (node->op == GA_OP_search_left || node->op == GA_OP_search_right)
        return ++s->steps > GA_GRAPH_OPS ? all_of(dtype) : of_insertion(node, s);
    const ga_node *reader = ga_node_awaits(node)      ? node->uses[1].operand
                            : node->op == GA_OP_FETCH ? node->uses[0].operand
                                                      : node;
    // A pending reduction's memory has no values to measure yet.
    if (reader->buffer && reader->view.dtype == dtype)
        return ga_node_awaits(node) ? of_noted(reader->buffer, &reader->view)
                                    : of_stored(reader->buffer, &reader->view, s);
    if (!ga_node_is_elementwise(node) || !ga_dtype_in(node->loop, GA_INTEGERS) ||
        ++s->steps > GA_GRAPH_OPS)
        return all_of(dtype);
    range operands[GA_MAX_ARITY] = {{0}};
    for (int k = 0; k < ga_node_arity(node) && node->op != GA_OP_FETCH; k++) {
        const ga_node *operand = node->uses[k].operand;
        const ga_dtype wanted =
            node->op == GA_OP_CAST ? node->loop : ga_operand_dtype(node->op, node->loop, k);
        if (!ga_dtype_in(wanted, GA_EXACT)) return all_of(dtype);
        operands[k] = ga_dtype_in(operand->view.dtype, GA_EXACT)
                          ? as_dtype(range_of(operand, s), wanted)
                          : all_of(wanted);
    }
    return as_dtype(of_op(node->op, operands, all_of(dtype)), dtype);
}

static int64_t find_bound(const ga_array *integers, search *s) {
    const bool is_pending = ga_is_pending(integers);
    if (!ga_dtype_in(integers->view.dtype, GA_INTEGERS) || (is_pending && integers->base)) return 0;
    const range found =
        is_pending ? range_of(integers->node, s) : of_stored(integers->buffer, &integers->view, s);
    return found.low >= 0 && found.high < INT64_MAX ? (int64_t)found.high + 1 : 0;
}

int64_t ga_known_bound(const ga_array *integers) { return find_bound(integers, &(search){0}); }

int ga_measure_sources(const ga_array *integers, int64_t length) {
    int measured = 1;
    while (measured > 0 && !ga_is_known_below(integers, length)) {
        search s = {.hopes = true};
        const int64_t bound = find_bound(integers, &s);
        if (bound == 0 || bound > length || !s.unmeasured) return 0;
        measured = ga_measure_extent(s.unmeasured, s.dtype, ga_nbytes(&integers->view));
    }
    return measured < 0 ? -1 : 0;
}
