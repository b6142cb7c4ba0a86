// A value of one element, from single elements and numbers. Unlike a task, it needs no space, no
// layout and no plan, so a loop over elements spends little on it.
#ifndef GA_PROGRAM_FORMULA_H
#define GA_PROGRAM_FORMULA_H
#include "program/ops.h"

enum { GA_MAX_TERMS = 32 };

// A GA_OP_LOAD, a GA_OP_SCALAR, a cast from `loop`, or an op of one or two operands.
typedef struct {
    ga_op op;
    ga_dtype loop, dtype; // of at most 8 bytes
    uint8_t args[2];      // earlier terms; the same one twice for one operand
    union {
        const char *address; // which is aligned
        int64_t bits;        // of a scalar
    };
} ga_term;

// Lowering gives a power's exponent a form of its own. A formula may run terms that no one wants.
static inline bool ga_may_be_a_term(ga_op op) {
    return op == GA_OP_CAST || (op >= GA_FIRST_TABLE_OP && op != GA_OP_power &&
                                ga_ops[op].arity <= 2 && !(ga_ops[op].flags & GA_TRUSTS));
}

// The last term is the value.
typedef struct {
    char *target;
    int count;
    ga_term terms[GA_MAX_TERMS];
} ga_formula;

// Returns the term's number. `word` is a load's address, or a scalar's bits. The fields are written
// in place, since a copy of a struct that has just been built stalls on its stores.
static inline int ga_add_term(ga_formula *formula, ga_op op, ga_dtype loop, ga_dtype dtype,
                              int first, int second, int64_t word) {
    ga_term *term = &formula->terms[formula->count];
    term->op = op;
    term->loop = loop;
    term->dtype = dtype;
    term->args[0] = first;
    term->args[1] = second;
    term->bits = word;
    return formula->count++;
}

static inline int ga_add_leaf(ga_formula *formula, ga_op op, ga_dtype dtype, int64_t word) {
    return ga_add_term(formula, op, dtype, dtype, 0, 0, word);
}

#endif
