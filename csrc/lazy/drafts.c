#include "lazy/drafts.h"

#include "base/settings.h"
#include "lazy/claims.h"
#include "lazy/element_store.h"
#include "lazy/node.h"

int ga_draft_count;

// Terms stay until the next store, or until no draft is left.
static ga_formula formula;
static ga_device *formula_device;
// That of each term that is a load, which counts as an array on it.
static ga_buffer *buffers[GA_DRAFTED_TERMS];
// NULL for a term that no draft holds, or that is not in use.
static ga_array *holders[GA_DRAFTED_TERMS];

static inline int add_load(ga_buffer *buffer, const char *address, ga_dtype dtype) {
    buffers[formula.count] = buffer;
    buffer->arrays++;
    return ga_add_leaf(&formula, GA_OP_LOAD, dtype, (int64_t)address);
}

static inline void hold(ga_array *array, int term) {
    holders[term] = array;
    array->term = term;
    array->flags |= GA_DRAFT;
    array->device = formula_device;
    array->view = (ga_view){NULL, formula.terms[term].dtype, 0, array->axes, array->axes};
    ga_draft_count++;
}

static inline void clear_formula(void) {
    while (formula.count > 0)
        if (formula.terms[--formula.count].op == GA_OP_LOAD)
            ga_buffer_drop_array(buffers[formula.count]);
}

void ga_drop_draft(ga_array *draft) {
    holders[draft->term] = NULL;
    draft->flags &= ~GA_DRAFT;
    if (--ga_draft_count == 0) clear_formula();
}

static inline bool has_room(const ga_device *device, int terms) {
    return formula.count + terms <= GA_DRAFTED_TERMS && device == formula_device &&
           ga_setting_get(GA_SETTING_FUSION) > 0;
}

bool ga_draft_element(ga_array *result, const ga_array *source, int64_t offset) {
    const ga_view element = {source->view.data + offset, source->view.dtype};
    if (ga_draft_count == 0) formula_device = source->device;
    // A call that has a claim may go on to write with no further look at the drafts.
    if (!has_room(source->device, 1) || !ga_is_plain_element(source->buffer, &element) ||
        ga_has_claims() || !ga_reserve_nodes())
        return false;
    hold(result, add_load(source->buffer, element.data, element.dtype));
    return true;
}

// -1 if it can be no term.
static inline int add_operand(const ga_value *value, ga_dtype loop) {
    const ga_array *array = value->array;
    if (!array) return ga_add_leaf(&formula, GA_OP_SCALAR, loop, value->scalar.integer);
    if (array->view.dtype != loop || array->view.ndim > 0 || array->base) return -1;
    if (array->flags & GA_DRAFT) return array->term;
    // An element that was read earlier, such as a pivot.
    const ga_node *load = array->buffer ? NULL : ga_copied_load(array->node);
    return load && load->buffer->arrays > 0 && ga_is_plain_element(load->buffer, &load->view)
               ? add_load(load->buffer, load->view.data, loop)
               : -1;
}

bool ga_draft_op(ga_array *result, ga_device *device, ga_op op, ga_dtype loop,
                 const ga_value *operands) {
    const ga_dtype dtype = ga_result_dtype(op, loop);
    if (!has_room(device, 3) || loop == GA_C128 || dtype == GA_C128 || !ga_may_be_a_term(op))
        return false;
    const int first = ga_operand_dtype(op, loop, 0) == loop ? add_operand(&operands[0], loop) : -1;
    const int second = first < 0 || ga_ops[op].arity == 1      ? first
                       : ga_operand_dtype(op, loop, 1) == loop ? add_operand(&operands[1], loop)
                                                               : -1;
    if (second < 0) return false;
    hold(result, ga_add_term(&formula, op, loop, dtype, first, second, 0));
    return true;
}

// Sets a bit for each term that the other drafts need. False if the store would change one of them.
static bool spares_other_drafts(const ga_array *draft, const ga_view *target, uint32_t *needed) {
    for (int i = formula.count - 1; i >= 0; i--) {
        const ga_term *term = &formula.terms[i];
        if (holders[i] && holders[i] != draft) *needed |= 1U << i;
        if (!(*needed >> i & 1)) continue;
        if (!ga_op_is_leaf(term->op)) *needed |= 1U << term->args[0] | 1U << term->args[1];
        // Aligned items overlap only within one word.
        if (term->op == GA_OP_LOAD && (uint64_t)(term->bits ^ (int64_t)target->data) < 8)
            return false;
    }
    return __builtin_popcount(*needed) < GA_DRAFTED_TERMS;
}

static void keep_only(uint32_t needed) {
    uint8_t numbers[GA_DRAFTED_TERMS] = {0};
    const int count = formula.count;
    formula.count = 0;
    for (int i = 0; i < count; i++) {
        const ga_term term = formula.terms[i];
        if (!(needed >> i & 1)) {
            if (term.op == GA_OP_LOAD) ga_buffer_drop_array(buffers[i]);
            continue;
        }
        ga_array *holder = holders[i];
        const int number = ga_add_term(&formula, term.op, term.loop, term.dtype,
                                       numbers[term.args[0]], numbers[term.args[1]], term.bits);
        numbers[i] = number;
        buffers[number] = buffers[i];
        holders[i] = NULL;
        holders[number] = holder;
        if (holder) holder->term = number;
    }
}

int ga_store_draft(const ga_array *target, int64_t offset, ga_array *draft) {
    const ga_view element = {target->view.data + offset, target->view.dtype};
    uint32_t needed = 0;
    if ((ga_draft_count > 1 && !spares_other_drafts(draft, &element, &needed)) ||
        !ga_may_store_element(target->buffer, &element) ||
        (target->buffer->readers &&
         ga_count_lost_loads(target->buffer, &element, ga_new_mark()) != 0))
        return 0;
    const int count = formula.count;
    formula.target = element.data;
    formula.count = draft->term + 1;
    const int status = ga_device_run_formula(formula_device, &formula);
    formula.count = count;
    if (status != 0) return status < 0 ? -1 : 0;
    target->buffer->writes++;
    // Its inputs may be lost, so it is read back from the target.
    ga_drop_draft(draft);
    if (needed) keep_only(needed);
    hold(draft, add_load(target->buffer, element.data, element.dtype));
    return 1;
}

static ga_node *node_of(const ga_term *term, ga_node *const *earlier, ga_buffer *buffer) {
    if (term->op == GA_OP_SCALAR)
        return ga_node_of_scalar((ga_scalar){.integer = term->bits}, term->dtype);
    if (term->op == GA_OP_LOAD)
        return ga_node_reading(GA_OP_LOAD, buffer, &(ga_view){(char *)term->address, term->dtype});
    ga_node *node = ga_node_new(term->op, term->loop, &(ga_view){.dtype = term->dtype});
    ga_node *operands[] = {earlier[term->args[0]], earlier[term->args[1]]};
    for (int k = 0; k < ga_node_arity(node); k++) ga_node_retain(operands[k]);
    ga_node_set_operands(node, operands, 1);
    return node;
}

// A pending array holds an op.
static ga_node *op_for(ga_node *node) {
    ga_node_retain(node);
    if (ga_node_is_op(node)) return node;
    ga_node *copy =
        ga_node_new(GA_OP_CAST, node->view.dtype, &(ga_view){.dtype = node->view.dtype});
    ga_node_set_operands(copy, &node, 1);
    return copy;
}

void ga_give_drafts_nodes(void) {
    ga_node *nodes[GA_DRAFTED_TERMS];
    const int count = formula.count;
    ga_use_reserved_nodes(true);
    for (int i = 0; i < count; i++) {
        nodes[i] = node_of(&formula.terms[i], nodes, buffers[i]);
        if (!holders[i]) continue;
        ga_node_hold(holders[i], op_for(nodes[i]));
        holders[i]->flags &= ~GA_DRAFT;
        holders[i] = NULL;
    }
    ga_use_reserved_nodes(false);
    ga_draft_count = 0;
    clear_formula();
    for (int i = 0; i < count; i++) ga_node_release(nodes[i]);
}
