#include "lazy/rewrite.h"

#include "base/spec.h"
#include "device/cpu/gil.h"

static void release_all(ga_node *const *nodes, int count) {
    for (int k = 0; k < count; k++)
        if (nodes[k]) ga_node_release(nodes[k]);
}

static ga_node *op_with_spec(ga_op op, ga_dtype loop, const ga_view *spec,
                             ga_node *const *operands) {
    ga_node *node = spec ? ga_node_new(op, loop, spec) : NULL;
    if (!node) {
        release_all(operands, ga_ops[op].arity);
        return NULL;
    }
    ga_node_set_operands(node, operands, 0);
    return node;
}

ga_node *ga_uncounted_op(ga_op op, ga_dtype loop, ga_node *const *operands) {
    ga_stack_view storage;
    ga_view *spec = ga_view_init(&storage, NULL, ga_result_dtype(op, loop));
    for (int k = 0; spec && k < ga_ops[op].arity; k++) {
        if (!operands[k]) spec = NULL;
        else if (operands[k]->op != GA_OP_ADDRESS) ga_broadcast_with(spec, &operands[k]->view);
    }
    if (spec) ga_pack(spec, 'C');
    return op_with_spec(op, loop, spec, operands);
}

int ga_hold_rewritten(ga_array *array, ga_device *device, const ga_view *spec, ga_node *node) {
    node = op_with_spec(GA_OP_CAST, spec->dtype, node ? spec : NULL, &node);
    if (!node) return -1;
    if (ga_view_keep(&array->view, array->axes, spec) < 0) {
        ga_node_release(node);
        return -1;
    }
    array->view.data = node->view.data = NULL;
    array->device = device;
    ga_node_hold(array, node);
    return 0;
}

// Whether a costly op would be computed for the second time, though something else still needs it.
static bool is_costly_repeat(const ga_node *node) {
    return node->computed && !ga_node_is_cheap(node) &&
           (ga_node_is_held(node) || (node->users && node->users->next));
}

static ga_node *copy_of(ga_rewrite *rewrite, ga_node *node);

// The load of a pending reduction's result is reindexed like any other, and waits for it.
static ga_node *copy_awaiting(ga_rewrite *rewrite, ga_node *node) {
    ga_node *load = copy_of(rewrite, node->uses[1].operand);
    if (load == node->uses[1].operand) {
        ga_node_release(load);
        return ga_node_retain(node);
    }
    if (!load) return NULL;
    ga_node *reduction = node->op == GA_OP_AWAIT ? node->uses[0].operand : node;
    ga_stack_view storage;
    return op_with_spec(GA_OP_AWAIT, node->loop,
                        ga_spec_like(&storage, &load->view, node->loop, 'C'),
                        (ga_node *[]){ga_node_retain(reduction), load});
}

static ga_node *copy_op(ga_rewrite *rewrite, ga_node *node) {
    if (ga_node_awaits(node)) return copy_awaiting(rewrite, node);
    const bool fits = ga_broadcasts_to(&node->view, rewrite->result);
    if (!ga_node_is_elementwise(node))
        return fits && ga_size(&node->view) == 1 ? ga_node_retain(node) : NULL;
    ga_node *operands[GA_MAX_ARITY] = {NULL};
    const int arity = ga_node_arity(node);
    bool changed = false, failed = false;
    for (int k = 0; k < arity && !failed; k++) {
        ga_node *operand = node->uses[k].operand;
        // Another thread's store is preserving the op's value. A copy would read the new elements.
        const bool is_lost = operand->buffer && ga_cpu_is_writing(&operand->view);
        operands[k] = is_lost ? NULL : copy_of(rewrite, operand);
        failed = !operands[k];
        changed |= operands[k] != operand;
    }
    const bool unsafe = rewrite->leaves_may_be_invalid && ga_ops[node->op].flags & GA_TRUSTS;
    failed |= changed && (unsafe || is_costly_repeat(node));
    if (failed || (fits && !changed)) {
        release_all(operands, arity);
        return failed ? NULL : ga_node_retain(node);
    }
    ga_node *copy = ga_uncounted_op(node->op, node->loop, operands);
    if (!copy) return NULL;
    // The sum over the operands takes shared nodes twice. The original's count may be closer.
    copy->own_ops = node->own_ops;
    copy->op_count = (int)ga_min(copy->op_count + copy->own_ops, node->op_count);
    copy->input_count = (int)ga_min(copy->input_count, GA_MAX_INPUTS);
    copy->costly &= node->costly;
    copy->postponed = node->postponed;
    return copy;
}

static ga_node *copy_of(ga_rewrite *rewrite, ga_node *node) {
    if (node->op == GA_OP_SCALAR || node->op == GA_OP_ADDRESS) return ga_node_retain(node);
    if (node->slot < rewrite->count && rewrite->originals[node->slot] == node)
        return ga_node_retain(rewrite->copies[node->slot]);
    ga_node *copy = ga_node_is_op(node) ? copy_op(rewrite, node) : rewrite->leaf(rewrite, node);
    if (!copy) return NULL;
    if (rewrite->count == GA_MAX_REWRITTEN) {
        ga_node_release(copy);
        return NULL;
    }
    node->slot = rewrite->count++;
    rewrite->originals[node->slot] = node;
    rewrite->copies[node->slot] = copy;
    return ga_node_retain(copy);
}

// The first copy of a value is free, since the original may never be computed. Each further one
// repeats its work, which is accepted of a small and cheap graph only.
static bool may_keep_copy(const ga_node *root, int copied) {
    return !ga_node_is_op(root) || ga_copied_load(root) || root->copied_nodes == 0 || copied == 0 ||
           (ga_node_is_cheap(root) && root->copied_nodes + copied <= GA_COPIED_NODES);
}

// In a large launch, index arithmetic hides behind the memory traffic that storing would take.
static int count_copied(const ga_rewrite *rewrite) {
    const bool is_large = ga_size(rewrite->result) >= GA_LARGE_SIZE;
    int copied = 0;
    for (int i = 0; i < rewrite->count; i++) {
        const ga_node *node = rewrite->originals[i];
        const bool works =
            node->buffer || node->op == GA_OP_FETCH || (ga_node_is_op(node) && node->own_ops > 0);
        copied += rewrite->copies[i] != node && (works || !is_large);
    }
    return copied;
}

ga_node *ga_rewrite_graph(ga_rewrite *rewrite, ga_node *root) {
    rewrite->count = 0;
    ga_node *copy = copy_of(rewrite, root);
    // A copy for part of the value repeats only that part of its work.
    const int64_t parts = ga_size(&root->view) / ga_size(rewrite->result);
    const int copied = (int)ga_ceil_divide(count_copied(rewrite), ga_max(parts, 1));
    if (copy && !may_keep_copy(root, copied)) {
        ga_node_release(copy);
        copy = NULL;
    }
    for (int i = 0; copy && i < rewrite->count; i++) {
        ga_node *original = rewrite->originals[i];
        if (rewrite->copies[i] != original && !ga_node_is_cheap(original))
            original->computed = true;
    }
    if (copy && ga_node_is_op(root)) root->copied_nodes += copied;
    release_all(rewrite->copies, rewrite->count);
    return copy;
}
