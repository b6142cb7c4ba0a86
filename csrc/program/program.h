// A program is plain data: instruction i sets register i. It holds no pointer or scalar value,
// and no size but a nested reduction's, so its bytes serve as a cache key.
#ifndef GA_PROGRAM_PROGRAM_H
#define GA_PROGRAM_PROGRAM_H
#include <stddef.h>

#include "program/ops.h"

enum { GA_MAX_INSTRUCTIONS = 250, GA_MAX_RESULTS = 12, GA_HALVES_BIAS = 29 };

// A nested reduction merges register args[0] into a total that starts from register args[1], in
// args[2] iterations. The instructions between that start and itself are its body, which runs at
// each iteration and shares no register with the rest.
//
// A window slides over register args[0]. Its body starts at instruction args[1], and likewise
// shares no register.
//
// A total (GA_OP_REDUCE) reduces register args[0] from the start in register args[1], by the
// reducer args[3]. It is divided by register args[2], unless that is the start's. A program with
// totals need not list a step after its operands; see stages.h.
//
// A routine, which vectorize() makes, also has control flow:
//   VARIABLE(first)              a register that may change
//   ASSIGN(mask, value, variable)
//   LOOP ... REPEAT              goes round until it is left; only variables carry values out
//   LEAVE_UNLESS(mask)           leaves the innermost loop
// A device may take elements together, and leave only when none has the mask. So an element that
// could have left must assign nothing more in that loop.
typedef struct {
    uint8_t op;
    uint8_t dtype;   // of the result
    uint8_t loop;    // the signature's T; for a cast, the source's dtype
    uint8_t combine; // the op of a nested reduction or a total
    // Earlier registers. For a leaf, args[0] numbers the operand or the scalar, and args[1] is the
    // number of iterations if the operand has an element for each. For a routine's small
    // constant, which a compiler may fold, args[2] is the scalar plus 1. For a small exponent,
    // args[3] is twice the scalar plus GA_HALVES_BIAS.
    uint8_t args[GA_MAX_ARITY];
} ga_instruction;

typedef struct {
    uint16_t length, result_count;
    uint8_t results[GA_MAX_RESULTS]; // unused entries are zero
    ga_instruction code[GA_MAX_INSTRUCTIONS];
} ga_program;

static inline ga_op ga_arithmetic_of(const ga_instruction *step) {
    return (ga_op)(step->op == GA_OP_NESTED || step->op == GA_OP_REDUCE ? step->combine : step->op);
}

typedef enum {
#define GA_REDUCER(enumerator, ...) GA_REDUCE_##enumerator,
#include "program/reducers.def"
#undef GA_REDUCER
} ga_reducer;

typedef struct {
    const char *name, *state;
    int state_values;
    char result;
    bool shares;
} ga_reducer_info;

extern const ga_reducer_info ga_reducers[];

static inline bool ga_finds_position(ga_reducer reducer) {
    return ga_reducers[reducer].result == 'l';
}

// Of what the reducer finds among values of the dtype.
static inline ga_dtype ga_reduced_dtype(ga_reducer reducer, ga_dtype values) {
    return ga_signature_dtype(ga_reducers[reducer].result, values);
}

static inline const char *ga_reducer_name(ga_reducer reducer, ga_op combine) {
    return ga_reducers[reducer].name ? ga_reducers[reducer].name : ga_ops[combine].name;
}

// Whether a reduction or a scan keeps its exponent apart (Product, in kernels/scalar/reducers.h).
// A device multiplies in an order of its own, which could overflow where NumPy's does not.
static inline bool ga_is_scaled_product(ga_reducer reducer, ga_op combine, ga_dtype values) {
    return reducer == GA_REDUCE_OP && combine == GA_OP_multiply && ga_dtype_in(values, GA_INEXACT);
}

// The number of leading bytes that identify the program; a multiple of 8.
static inline size_t ga_program_bytes(const ga_program *program) {
    return offsetof(ga_program, code) + program->length * sizeof(ga_instruction);
}

static inline ga_dtype ga_program_result_dtype(const ga_program *program, int result) {
    return (ga_dtype)program->code[program->results[result]].dtype;
}

// Whether a scatter may combine with the op in any order, and stay quick when many values go to
// one element: a GPU has an instruction for it, or else few of the values change the element.
bool ga_scatters_atomically(ga_op op, ga_dtype dtype);

// Whether any of its ops has one of these flags of ops.def.
bool ga_has_op_flagged(const ga_program *program, unsigned flags);
bool ga_has_loop(const ga_program *program);
// The LOOP and the REPEAT around an instruction. For a REPEAT, that is its own loop.
int ga_loop_start(const ga_program *program, int i);
int ga_loop_end(const ga_program *program, int i);

enum { GA_LIVE_TO_THE_END = UINT8_MAX };
// Gives each register the last instruction that needs it, which is its own if none does.
void ga_find_last_uses(const ga_program *program, uint8_t *last_use);

// A rough count of machine instructions an element.
int ga_program_weight(const ga_program *program);

#endif
