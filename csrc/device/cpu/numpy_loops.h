// NumPy's own inner loops, for the functions at which they beat the scalar ones. Most are
// vectorised for the processor at hand. They give NumPy's bits, and need no GIL.
#ifndef GA_DEVICE_CPU_NUMPY_LOOPS_H
#define GA_DEVICE_CPU_NUMPY_LOOPS_H
#include "program/program.h"

enum { GA_MAX_LOOP_OPERANDS = 4 };

typedef struct {
    void (*function)(char **data, const intptr_t *length, const intptr_t *strides, void *own);
    void *own;
    // It has the scalar function's bits, at any strides. Such a loop serves only a lone ufunc. Any
    // other serves every use of its op, and always gets packed operands.
    bool is_exact;
} ga_numpy_loop;

// Tests clear this, to run the scalar functions that a GPU has in their place.
extern bool ga_uses_numpy_loops;

int ga_find_numpy_loops(void);

// NULL if there is none to use. The second is for a ufunc with two results.
const ga_numpy_loop *ga_numpy_loop_for(ga_op op, ga_dtype dtype);
const ga_numpy_loop *ga_numpy_loop_for_pair(ga_op first, ga_op second, ga_dtype dtype);
void ga_call_numpy_loop(const ga_numpy_loop *loop, char **data, const intptr_t *strides,
                        intptr_t length);

// For a step among others. False, with nothing done, if NumPy has no loop to use for it.
bool ga_run_numpy_loop(const ga_instruction *step, void *result, const void *const *operands,
                       int count, bool second_is_uniform);

#endif
