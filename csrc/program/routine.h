// A routine is a function of elements, which vectorize() has translated. It is a program whose
// loads are its parameters, and lowering copies it into the program that calls it.
#ifndef GA_PROGRAM_ROUTINE_H
#define GA_PROGRAM_ROUTINE_H
#include "program/program.h"

enum {
    GA_MAX_PARAMETERS = 16,
    // A call still fits a program once its arguments are stored, with room for a skeleton's needs.
    GA_MAX_ROUTINE_LENGTH = GA_MAX_INSTRUCTIONS - GA_MAX_PARAMETERS - 8,
    GA_MAX_ROUTINE_SCALARS = 96,
};

// The operands of its instructions have the dtypes that their ops ask for.
typedef struct {
    ga_scalar scalars[GA_MAX_ROUTINE_SCALARS];
    ga_program program;
} ga_routine;

#endif
