#include "lazy/element_store.h"

#include "base/overlap.h"
#include "lazy/node.h"

// The readers of the target's buffer that are looked through.
enum { MOST_READERS = 16 };

typedef struct {
    ga_formula formula;
    // It is on the loads that serve nothing but this value.
    uint64_t mark;
    int op_count;
    ga_node *ops[GA_MAX_TERMS];
} element_store;

static inline bool has_room(const ga_formula *formula, ga_dtype dtype) {
    return formula->count < GA_MAX_TERMS && dtype != GA_C128;
}

// These give a term's number, or -1 if no formula will do.
static inline int add_load(ga_formula *formula, const ga_buffer *buffer, const ga_view *view) {
    return has_room(formula, view->dtype) && ga_is_plain_element(buffer, view)
               ? ga_add_leaf(formula, GA_OP_LOAD, view->dtype, (int64_t)view->data)
               : -1;
}

static inline int add_scalar(ga_formula *formula, ga_scalar scalar, ga_dtype dtype) {
    return has_room(formula, dtype) ? ga_add_leaf(formula, GA_OP_SCALAR, dtype, scalar.integer)
                                    : -1;
}

static inline int add_cast(ga_formula *formula, int term, ga_dtype dtype) {
    if (term < 0 || formula->terms[term].dtype == dtype) return term;
    if (!has_room(formula, dtype)) return -1;
    return ga_add_term(formula, GA_OP_CAST, formula->terms[term].dtype, dtype, term, term, 0);
}

// Lowering stores a costly op at its second use.
static bool fits_a_term(const ga_node *node) {
    return ga_may_be_a_term(node->op) && !(node->computed && !ga_node_is_cheap(node));
}

static inline bool is_shared(const ga_node *operand) {
    return operand->users->next || (operand->holder && ga_node_is_op(operand));
}

static int add_op(element_store *s, ga_node *node, bool is_own);

// `is_own` says that no one else can need the node's value.
static inline __attribute__((always_inline)) int add_node(element_store *s, ga_node *node,
                                                          bool is_own) {
    if (node->view.ndim > 0) return -1;
    if (node->op == GA_OP_SCALAR) return add_scalar(&s->formula, node->scalar, node->view.dtype);
    ga_node *load = node->op == GA_OP_LOAD ? node : ga_copied_load(node);
    if (!load) return add_op(s, node, is_own);
    if (is_own && (load == node || !is_shared(load))) load->mark = s->mark;
    return add_load(&s->formula, load->buffer, &load->view);
}

static int add_op(element_store *s, ga_node *node, bool is_own) {
    ga_formula *formula = &s->formula;
    if (!fits_a_term(node) || s->op_count == GA_MAX_TERMS) return -1;
    s->ops[s->op_count++] = node;
    int args[2] = {-1, -1};
    for (int k = 0; k < node->arity; k++) {
        ga_node *operand = node->uses[k].operand;
        args[k] = args[1] = add_cast(
            formula, add_node(s, operand, is_own && !is_shared(operand)),
            node->op == GA_OP_CAST ? node->loop : ga_operand_dtype(node->op, node->loop, k));
        if (args[k] < 0) return -1;
    }
    if (node->op == GA_OP_CAST) return args[0];
    if (!has_room(formula, node->view.dtype)) return -1;
    return ga_add_term(formula, node->op, node->loop, node->view.dtype, args[0], args[1], 0);
}

static inline int add_source(element_store *s, ga_value source) {
    const ga_array *array = source.array;
    if (!array) return source.positions ? -1 : add_scalar(&s->formula, source.scalar, source.dtype);
    if (array->base || array->view.ndim > 0) return -1;
    return array->buffer ? add_load(&s->formula, array->buffer, &array->view)
                         : add_node(s, array->node, true);
}

int ga_count_lost_loads(const ga_buffer *buffer, const ga_view *target, uint64_t mark) {
    int lost = 0, seen = 0;
    for (const ga_link *link = buffer->readers; link; link = link->next) {
        const ga_node *reader = GA_OWNER(link, ga_node, link);
        if (++seen > MOST_READERS) return -1;
        if (!reader->users || !ga_may_overlap(&reader->view, target)) continue;
        if (reader->mark != mark) return -1;
        lost++;
    }
    return lost;
}

int ga_try_element_store(ga_array *array, ga_value source) {
    ga_buffer *buffer = array->buffer;
    const ga_view *target = &array->view;
    if (!buffer || !ga_may_store_element(buffer, target)) return 0;
    element_store s;
    s.formula.target = target->data;
    s.formula.count = s.op_count = 0;
    s.mark = ga_new_mark();
    if (add_cast(&s.formula, add_source(&s, source), target->dtype) < 0) return 0;
    const int lost = ga_count_lost_loads(buffer, target, s.mark);
    if (lost < 0 || (lost > 0 && source.array->view.dtype != target->dtype)) return 0;
    // A value whose inputs are lost is read back from the target.
    ga_node *readback = lost ? ga_node_reading(GA_OP_LOAD, buffer, target) : NULL;
    if (lost && !readback) return -1;
    const int status = ga_device_run_formula(buffer->device, &s.formula);
    if (status != 0) {
        if (readback) ga_node_release(readback);
        return status < 0 ? -1 : 0;
    }
    buffer->writes++;
    for (int i = 0; i < s.op_count; i++) s.ops[i]->computed = true;
    if (readback) ga_node_become_copy(source.array->node, readback);
    return 1;
}
