#include "lazy/stack.h"

#include "lazy/nested.h"
#include "lazy/record.h"

// Parts with next to no steps are better as a choice, which any skeleton can take.
static bool suit_a_node(ga_array *const *parts, int count) {
    int ops = 0;
    bool costly = false;
    for (int i = 0; i < count; i++) {
        ga_node *node = ga_pending_op(parts[i]);
        if (!node) continue;
        if (ga_find_held(node, GA_OP_STACK) || !ga_is_elementwise_but_for_stacks(node))
            return false;
        ops += node->op_count;
        costly |= node->costly;
    }
    return (costly || ops > GA_CHEAP_OPS) && ops <= GA_GRAPH_OPS;
}

static int hold_stack(ga_array *result, const ga_view *spec, ga_array *const *parts, int count,
                      int axis) {
    if (ga_view_keep(&result->view, result->axes, spec) < 0) return -1;
    result->view.data = NULL;
    result->device = parts[0]->device;
    ga_node *operands[GA_MAX_ARITY];
    int made = 0;
    while (made < count && (operands[made] = ga_node_of(parts[made]))) made++;
    ga_node *node = made == count ? ga_node_new(GA_OP_STACK, spec->dtype, &result->view) : NULL;
    if (!node) {
        while (made > 0) ga_node_release(operands[--made]);
        return -1;
    }
    node->arity = count;
    node->axis = axis;
    ga_node_set_operands(node, operands, 0);
    node->op_count = 0;
    node->input_count = 1;
    node->largest_input = ga_size(spec);
    node->costly = false;
    ga_node_hold(result, node);
    return 1;
}

int ga_record_stack(ga_array *result, const ga_view *spec, ga_array *const *parts, int count,
                    int axis) {
    if (count < 2 || count > GA_MAX_ARITY || spec->ndim > GA_NESTED_DIMS ||
        ga_size(&parts[0]->view) < ga_smallest_nested || !suit_a_node(parts, count))
        return 0;
    if (ga_check_shape(spec) < 0) return -1;
    ga_array values[GA_MAX_ARITY], *operands[GA_MAX_ARITY];
    int made = 0, status = 0;
    for (; status == 0 && made < count; made++) {
        ga_stack_view storage;
        ga_array_init(operands[made] = &values[made], GA_TRANSIENT);
        status = ga_record_cast(&values[made], parts[made]->device,
                                ga_spec_like(&storage, &parts[made]->view, spec->dtype, 'C'),
                                ga_array_value(parts[made]));
    }
    // Other threads may have changed the parts meanwhile.
    if (status == 0 && suit_a_node(operands, count))
        status = hold_stack(result, spec, operands, count, axis);
    while (made > 0) ga_array_clear(&values[--made]);
    return status;
}
