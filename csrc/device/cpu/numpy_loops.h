// NumPy's own inner loops for the transcendental functions and the remainders of floats. They are
// vectorised for the processor at hand, and give NumPy's bits. They need no GIL.
#ifndef GA_DEVICE_CPU_NUMPY_LOOPS_H
#define GA_DEVICE_CPU_NUMPY_LOOPS_H
#include "program/program.h"

// Tests clear this, to run the scalar functions that a GPU has in their place.
extern bool ga_uses_numpy_loops;

int ga_find_numpy_loops(void);

// False, with nothing done, if NumPy has no loop to use for the step.
bool ga_run_numpy_loop(const ga_instruction *step, void *result, const void *const *operands,
                       int count);

#endif
