// The instructions of a program: a few built in, and one for each row of ops.def.
#ifndef GA_PROGRAM_OPS_H
#define GA_PROGRAM_OPS_H
#include "base/dtype.h"

typedef enum {
    GA_OP_LOAD,     // an element of an operand
    GA_OP_POSITION, // the offset that a load with the operand's strides would use, as int64
    GA_OP_SCALAR,   // a scalar argument
    GA_OP_ADDRESS,  // a node whose value is where its array starts; a scalar in a program
    GA_OP_CAST,
    GA_OP_NESTED,    // a short reduction; see ga_instruction
    GA_OP_WINDOW,    // a sliding window, with the address of any weights; see ga_instruction
    GA_OP_REDUCE,    // a pending reduction; see ga_instruction
    GA_OP_AWAIT,     // a node for a view of one, and in no program
    GA_OP_ROW_VALUE, // likewise a node only; see lazy/row_values.h
    GA_OP_STACK,     // likewise; see lazy/stack.h
    // A node that is a routine, and the instructions of its control flow; see ga_instruction.
    GA_OP_ROUTINE,
    GA_OP_VARIABLE,
    GA_OP_ASSIGN,
    GA_OP_LOOP,
    GA_OP_LEAVE_UNLESS,
    GA_OP_REPEAT,
    GA_OP_FETCH, // the element at an address plus a byte offset
#define GA_OP(name, signature, types, file, neutral, flags) GA_OP_##name,
#include "program/ops.def"
#undef GA_OP
    GA_OP_COUNT,
    GA_FIRST_TABLE_OP = GA_OP_FETCH + 1,
} ga_op;

enum { GA_WIDE_INEXACT = GA_WIDE_FLOATS | GA_COMPLEXES };
enum { GA_MAX_ARITY = 4 };
enum {
    GA_COSTLY = 1,
    GA_RAW = 2,
    GA_INTERNAL = 4,
    GA_SHARES = 8,
    GA_TRUSTS = 16,
    GA_FAST_PATH = 32
};

typedef enum {
    GA_NEUTRAL_ORDERED,
    GA_NEUTRAL_ZERO,
    GA_NEUTRAL_ONE,
    GA_NEUTRAL_ALL_BITS,
    GA_NEUTRAL_LOWEST,
    GA_NEUTRAL_HIGHEST,
    GA_NEUTRAL_NAN_LOW, // NaN, or the lowest value of a dtype that has no NaN
    GA_NEUTRAL_NAN_HIGH,
} ga_neutral;

typedef struct {
    const char *name, *signature, *file;
    int arity;
    unsigned types, flags;
    ga_neutral neutral;
} ga_op_info;

extern const ga_op_info ga_ops[GA_OP_COUNT];

static inline bool ga_op_is_leaf(ga_op op) { return op < GA_OP_CAST; }

static inline bool ga_op_is_control(ga_op op) { return op >= GA_OP_VARIABLE && op <= GA_OP_REPEAT; }

// The dtype that a letter of a signature stands for.
static inline ga_dtype ga_signature_dtype(char letter, ga_dtype loop) {
    switch (letter) {
    case 'T': return loop;
    case 'R': return ga_real_dtype(loop);
    case 'C': return loop == GA_F32 ? GA_C64 : GA_C128;
    case '?': return GA_BOOL;
    case 'b': return GA_I8;
    case 'B': return GA_U8;
    case 'i': return GA_I32;
    case 'p':
    case 'l': return GA_I64;
    case 'L': return GA_U64;
    default: return GA_F64;
    }
}

static inline ga_dtype ga_operand_dtype(ga_op op, ga_dtype loop, int operand) {
    return ga_signature_dtype(ga_ops[op].signature[operand], loop);
}

static inline ga_dtype ga_result_dtype(ga_op op, ga_dtype loop) {
    return ga_operand_dtype(op, loop, ga_ops[op].arity + 1);
}

ga_scalar ga_cast_scalar(ga_scalar value, ga_dtype from, ga_dtype to);
ga_scalar ga_scalar_from_integer(int64_t value, ga_dtype dtype);
ga_scalar ga_neutral_scalar(ga_op op, ga_dtype dtype);

#endif
