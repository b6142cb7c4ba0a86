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

#endif
