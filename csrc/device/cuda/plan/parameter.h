// The one parameter of a compiled kernel: Args, in kernels/cuda/parts/chunks.cuh.
#ifndef GA_DEVICE_CUDA_PLAN_PARAMETER_H
#define GA_DEVICE_CUDA_PLAN_PARAMETER_H
#include "device/cuda/plan/plan.h"

enum { GA_MAX_PARAMETER_WORDS = 4000 };

ga_divisor ga_divisor_for(int64_t extent, bool wide_index);

// Where each scalar starts among the scalars' words. Gives their number.
int ga_scalar_words(const ga_program *program, uint16_t *starts);
// Gives the word after them, which it may also write.
uint64_t *ga_pack_scalars(const ga_task *task, uint64_t *words);

void ga_pack_parameter(const ga_task *task, const ga_plan *plan, uint64_t *words);

#endif
