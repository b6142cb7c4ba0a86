// NumPy's own inner loops, for the functions at which they beat the scalar ones. Most are
// vectorised for the processor at hand. They give NumPy's bits, and need no GIL.
#ifndef GA_DEVICE_CPU_NUMPY_LOOPS_H
#define GA_DEVICE_CPU_NUMPY_LOOPS_H
#include "program/program.h"

// Tests clear this, to run the scalar functions that a GPU has in their place.
extern bool ga_uses_numpy_loops;

int ga_find_numpy_loops(void);

// False, with nothing done, if NumPy has no loop to use for the step.
bool ga_run_numpy_loop(const ga_instruction *step, void *result, const void *const *operands,
                       int count, bool second_is_uniform);

#endif
