#ifndef GA_DEVICE_CUDA_INTERPRETER_STEPS_H
#define GA_DEVICE_CUDA_INTERPRETER_STEPS_H
#include "device/cuda/interpreter/image.h"

// Appends the program's scalars and steps to an image that has its operands. Values start at
// `first` in a frame, and this gives where they end. Frames that are `spilled` allow only general
// calls.
unsigned ga_encode_steps(const ga_task *task, ga_image *image, unsigned first, bool spilled);

#endif
