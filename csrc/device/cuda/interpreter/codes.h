// Finds the code of an inline step, or the function of a call. See kernels/cuda/interpreter/abi.h.
#ifndef GA_DEVICE_CUDA_INTERPRETER_CODES_H
#define GA_DEVICE_CUDA_INTERPRETER_CODES_H
#include "device/cuda/interpreter/image.h"

// These give GA_STEP_END if there is no such step.
unsigned ga_op_code(ga_op op, ga_dtype loop);
unsigned ga_fold_code(ga_op op, ga_dtype loop);
// `first` is GA_STEP_LOAD, GA_STEP_STORE or GA_STEP_LOAD_ROW, and `k` numbers the operand.
unsigned ga_access_code(ga_image *image, int k, unsigned first);

unsigned ga_function_for(const ga_call *call);

#endif
