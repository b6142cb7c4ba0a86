// Writes a program's steps as C++. `words` has each scalar's place in the kernel's parameter.
#ifndef GA_DEVICE_CUDA_PROGRAM_TEXT_H
#define GA_DEVICE_CUDA_PROGRAM_TEXT_H
#include "device/cuda/plan/plan.h"

extern const char *const ga_type_names[];

// These append to *text. After a failure that is NULL, and further calls do nothing.
void ga_write(PyObject **text, const char *format, ...);
void ga_write_includes(PyObject **text, const ga_program *program, ga_op combine);
void ga_write_call(PyObject **text, ga_op op, ga_dtype loop, const char *const *operands);
// The step's expression. `index` follows each register's name.
void ga_write_instruction(PyObject **text, const ga_instruction *step, const uint16_t *words,
                          const char *index);
// The line of a macro that sets register i.
void ga_write_statement(PyObject **text, const ga_instruction *step, int i, const uint16_t *words);
// The macros of kernels/cuda/parts/run_program.cuh.
void ga_write_program(PyObject **text, const ga_program *program, const ga_kernel_class *kernel,
                      const uint16_t *words);

#endif
