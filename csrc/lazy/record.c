#include "lazy/record.h"

#include "base/counters.h"
#include "lazy/evaluate.h"
#include "lazy/pending_reduction.h"
#include "lazy/readers.h"
#include "lazy/row_values.h"
#include "lazy/views.h"
#include "lazy/window.h"
#include "program/routine.h"

// What a new node does.
typedef struct {
    ga_op op;
    ga_dtype loop;
    int arity;
    PyObject *routine; // or NULL
} operation;

static bool takes_address(operation does, int k) {
    return !does.routine && ga_ops[does.op].signature[k] == 'p';
}

typedef struct {
    int ops, inputs;
} graph_size;

static void count_exactly(ga_node *root, uint64_t mark, graph_size *size) {
    // The count stops once it is past the cap.
    ga_node *waiting[GA_GRAPH_OPS + GA_MAX_PARAMETERS + 1];
    int count = 0, ops = 0, inputs = 0;
#define VISIT(next)                                                                                \
    if ((next)->mark != mark) {                                                                    \
        (next)->mark = mark;                                                                       \
        if (ga_node_is_op(next)) waiting[count++] = (next);                                        \
        else inputs += (next)->input_count;                                                        \
    }
    VISIT(root)
    while (count > 0 && ops + count <= GA_GRAPH_OPS) {
        const ga_node *node = waiting[--count];
        ops += node->own_ops;
        for (int k = 0, arity = ga_node_arity(node); k < arity; k++) VISIT(node->uses[k].operand)
    }
#undef VISIT
    size->ops += ops + count;
    size->inputs += inputs;
}

static bool within_caps(graph_size size, int64_t elements) {
    return size.ops <= GA_GRAPH_OPS &&
           size.inputs <= (elements < GA_LARGE_SIZE ? GA_GRAPH_INPUTS : GA_LARGE_GRAPH_INPUTS);
}

// With a `mark`, adds the nodes that lack it to `marked`. With none, sums the operands' own counts.
static graph_size add_operands(const ga_value *operands, int arity, uint64_t mark,
                               graph_size *marked) {
    graph_size size = {1, 0};
    for (int k = 0; k < arity; k++) {
        ga_node *node = operands[k].array ? operands[k].array->node : NULL;
        if (node && mark) {
            count_exactly(node, mark, marked);
        } else if (node) {
            size.ops += node->op_count;
            size.inputs += node->input_count;
        } else if (operands[k].array || operands[k].positions) {
            size.inputs++;
        }
    }
    return (graph_size){size.ops + marked->ops, size.inputs + marked->inputs};
}

// The size of the graph with one more op, from ever tighter bounds. The sum of the operands' counts
// takes shared nodes twice. Resuming the last count visits only new nodes, but also includes the
// graphs that it covered. The last resort is a fresh count.
static graph_size size_with(const ga_value *operands, int arity, int64_t elements) {
    static uint64_t mark;
    static graph_size marked;
    graph_size size = add_operands(operands, arity, 0, &(graph_size){0});
    if (!within_caps(size, elements) && mark && mark == ga_last_mark)
        size = add_operands(operands, arity, mark, &marked);
    if (within_caps(size, elements)) return size;
    mark = ga_new_mark();
    marked = (graph_size){0};
    return add_operands(operands, arity, mark, &marked);
}

static bool too_many_orphans(void) {
    return ga_orphan_bytes - ga_spared_orphan_bytes > GA_ORPHAN_BYTES &&
           ga_orphan_bytes > ga_counters.bytes_in_use - ga_orphan_bytes + ga_orphan_allowance;
}

int ga_limit_orphans(void) { return too_many_orphans() ? ga_release_orphans() : 0; }

// Whether a pending array is better stored than computed anew for each of so many elements. A GPU
// hides a few cheap steps behind its memory traffic. A CPU does not, and has no launch to pay for.
static inline bool repeats_too_much(const ga_array *array, int64_t elements) {
    const ga_node *node = array->node;
    if (!ga_node_is_cheap(node)) return ga_size(&array->view) < elements;
    return elements >= GA_CPU_BROADCAST && !ga_is_gpu(array->device) &&
           ga_size(&array->view) <= elements / GA_CPU_REPEATS &&
           node->op_count > (node->op == GA_OP_CAST && node->own_ops > 0) &&
           ga_node_is_worth_storing(node);
}

// Whether the operands may be used as they are, which most may. If so, sets the graph's size.
static inline bool are_ready(int64_t elements, operation does, const ga_value *operands,
                             graph_size *size) {
    *size = (graph_size){1, 0};
    for (int k = 0; k < does.arity; k++) {
        const ga_array *array = operands[k].array;
        if (!array || array->buffer) {
            size->inputs += array || operands[k].positions;
            continue;
        }
        const ga_node *node = array->node;
        if (node->may_hold_window || takes_address(does, k) || repeats_too_much(array, elements))
            return false;
        size->ops += node->op_count;
        size->inputs += node->input_count;
    }
    return within_caps(*size, elements) && !too_many_orphans();
}

// A costly value that is broadcast may yet be computed once for each row, in the launch of a
// reduction that it reads.
static bool may_be_postponed(const ga_node *node, const ga_view *spec) {
    return node->reductions > 0 && ga_may_hold_rows_of(spec);
}

// All evaluation comes before any new node, so no other thread sees a half-built graph.
static int prepare_operands(const ga_view *spec, operation does, const ga_value *operands,
                            graph_size *size) {
    const int arity = does.arity;
    const int64_t elements = ga_size(spec);
    if (ga_limit_orphans() < 0 || ga_keep_one_window(operands, arity) < 0) return -1;
    for (int k = 0; k < arity; k++) {
        ga_array *array = operands[k].array;
        if (!array || !ga_is_pending(array) || array->node->op == GA_OP_ROW_VALUE) continue;
        bool repeated = repeats_too_much(array, elements);
        if (repeated && may_be_postponed(array->node, spec)) {
            array->node->postponed = true;
            repeated = false;
        }
        if ((repeated || takes_address(does, k)) && ga_evaluate(array) < 0) return -1;
    }
    *size = size_with(operands, arity, elements);
    if (within_caps(*size, elements)) return 0;
    // Row values go first, since they are smaller than the operands that hold them.
    for (int k = 0; k < arity; k++)
        if (operands[k].array && ga_evaluate_held(operands[k].array, GA_OP_ROW_VALUE) < 0)
            return -1;
    *size = size_with(operands, arity, elements);
    if (within_caps(*size, elements)) return 0;
    for (int k = 0; k < arity; k++)
        if (operands[k].array && ga_evaluate(operands[k].array) < 0) return -1;
    *size = size_with(operands, arity, elements);
    return 0;
}

static ga_node *operand_node(const ga_value *value, bool by_address) {
    if (value->array)
        return by_address
                   ? ga_node_reading(GA_OP_ADDRESS, value->array->buffer, &value->array->view)
                   : ga_node_of(value->array);
    if (value->positions) return ga_node_new(GA_OP_POSITION, GA_I64, value->positions);
    return ga_node_of_scalar(value->scalar, value->dtype);
}

static ga_node *new_node(operation does, const ga_view *spec) {
    ga_node *node = ga_node_new(does.op, does.loop, spec);
    if (!node || !does.routine) return node;
    ga_use *uses = PyMem_New(ga_use, does.arity);
    if (!uses) {
        ga_node_release(node);
        return (ga_node *)PyErr_NoMemory();
    }
    node->uses = uses;
    node->arity = does.arity;
    node->routine = Py_NewRef(does.routine);
    return node;
}

static int record(ga_array *result, ga_device *device, const ga_view *spec, operation does,
                  const ga_value *operands) {
    graph_size size;
    if ((!are_ready(ga_size(spec), does, operands, &size) &&
         prepare_operands(spec, does, operands, &size) < 0) ||
        ga_view_keep(&result->view, result->axes, spec) < 0)
        return -1;
    result->view.data = NULL;
    result->device = device;

    ga_node *nodes[GA_MAX_PARAMETERS];
    int made = 0;
    for (; made < does.arity; made++) {
        nodes[made] = operand_node(&operands[made], takes_address(does, made));
        if (!nodes[made]) break;
    }
    ga_node *node = made == does.arity ? new_node(does, &result->view) : NULL;
    if (!node) {
        while (made > 0) ga_node_release(nodes[--made]);
        return -1;
    }
    ga_node_set_operands(node, nodes, 1);
    node->op_count = size.ops;
    node->input_count = size.inputs;
    ga_node_hold(result, node);
    return 0;
}

// A copy of its graph would be stored at once, and the base would still have to be computed.
static bool is_better_stored(const ga_array *view, const ga_view *spec) {
    const ga_array *base = view->base;
    return base && ga_size(&view->view) == ga_size(&base->view) &&
           repeats_too_much(base, ga_size(spec)) && !may_be_postponed(base->node, spec);
}

static int record_with_views(ga_array *result, ga_device *device, const ga_view *spec,
                             operation does, const ga_value *operands) {
    const int arity = does.arity;
    ga_array pushed[GA_MAX_PARAMETERS];
    ga_value values[GA_MAX_PARAMETERS];
    memset(pushed, 0, arity * sizeof *pushed);
    int status = 0;
    for (int k = 0; status == 0 && k < arity; k++) {
        values[k] = operands[k];
        ga_array *array = operands[k].array;
        if (!array) continue;
        if (k > 0 && array == operands[k - 1].array) values[k] = values[k - 1];
        else if (takes_address(does, k)) status = ga_evaluate(array);
        else status = ga_wrap_row_value(&values[k].array, &pushed[k], spec);
        if (status == 0 && is_better_stored(values[k].array, spec)) status = ga_evaluate(array);
        if (status == 0) status = ga_push_down_view(&values[k].array, &pushed[k]);
    }
    // A later operand may have had an earlier one's base stored, as in y[1:] - y[:-1].
    for (int k = 0; k < arity; k++)
        if (operands[k].array && !ga_is_pending(operands[k].array)) values[k] = operands[k];
    if (status == 0) status = record(result, device, spec, does, values);
    for (int k = 0; k < arity; k++) ga_array_clear(&pushed[k]);
    return status;
}

static bool may_be_row_value(const ga_array *array) {
    return array->node && array->node->may_hold & ga_held_bit(GA_OP_NESTED);
}

static int record_any(ga_array *result, ga_device *device, const ga_view *spec, operation does,
                      const ga_value *operands) {
    if (ga_check_shape(spec) < 0) return -1;
    if (ga_size(spec) == 0) return ga_array_new(result, device, spec, GA_MEMORY_DEVICE);
    for (int k = 0; k < does.arity; k++)
        if (operands[k].array && (operands[k].array->base || may_be_row_value(operands[k].array)))
            return record_with_views(result, device, spec, does, operands);
    return record(result, device, spec, does, operands);
}

int ga_record(ga_array *result, ga_device *device, const ga_view *spec, ga_op op, ga_dtype loop,
              const ga_value *operands) {
    return record_any(result, device, spec, (operation){op, loop, ga_ops[op].arity}, operands);
}

int ga_record_routine(ga_array *result, ga_device *device, const ga_view *spec, PyObject *routine,
                      const ga_value *operands, int count) {
    return record_any(result, device, spec, (operation){GA_OP_ROUTINE, spec->dtype, count, routine},
                      operands);
}

int ga_record_cast(ga_array *result, ga_device *device, const ga_view *spec, ga_value source) {
    return ga_record(result, device, spec, GA_OP_CAST, spec->dtype, &source);
}

int ga_record_element(ga_array *result, const ga_array *source, int64_t offset) {
    const ga_dtype dtype = source->view.dtype;
    ga_node *load =
        ga_node_reading(GA_OP_LOAD, source->buffer, &(ga_view){source->view.data + offset, dtype});
    result->view = (ga_view){NULL, dtype, 0, result->axes, result->axes};
    result->device = source->device;
    ga_node *copy = load ? ga_node_new(GA_OP_CAST, dtype, &result->view) : NULL;
    if (!copy) {
        if (load) ga_node_release(load);
        return -1;
    }
    ga_node_set_operands(copy, &load, 1);
    ga_node_hold(result, copy);
    return ga_limit_orphans();
}

int ga_apply(ga_array *result, ga_device *device, ga_op op, ga_dtype loop,
             const ga_value *operands) {
    const ga_view *views[GA_MAX_ARITY];
    int count = 0;
    for (int k = 0; k < ga_ops[op].arity; k++)
        if (operands[k].array && ga_ops[op].signature[k] != 'p')
            views[count++] = &operands[k].array->view;
    ga_stack_view storage;
    const ga_view *spec = ga_common_spec(&storage, views, count, ga_result_dtype(op, loop), 'K');
    return spec ? ga_record(result, device, spec, op, loop, operands) : -1;
}

int ga_array_copy(ga_array *array, ga_array *source, const ga_view *spec) {
    if (ga_record_cast(array, source->device, spec, ga_array_value(source)) < 0) return -1;
    return ga_evaluate(array);
}

int ga_array_dense(ga_array *array, ga_array *source, ga_dtype dtype, char order) {
    const ga_view *view = &source->view;
    if (view->dtype == dtype &&
        (order == 'K' ? ga_is_dense(view) : ga_is_contiguous(view, order))) {
        if (ga_evaluate(source) < 0) return -1;
        if (ga_is_aligned(view, ga_itemsize(dtype))) return ga_array_view(array, source, view);
    }
    ga_stack_view storage;
    return ga_array_copy(array, source, ga_spec_like(&storage, view, dtype, order));
}
