#ifndef GA_DEVICE_CUDA_INTERPRETER_STEPS_H
#define GA_DEVICE_CUDA_INTERPRETER_STEPS_H
#include "device/cuda/interpreter/image.h"

// Appends the program's scalars and steps to an image that has its operands. Gives the bytes of the
// planes that they use. Their slots count from the first plane, until ga_place_planes.
unsigned ga_encode_steps(const ga_task *task, ga_image *image);

// `start` is the first plane's offset in shared memory, or GA_SLOT_SPILLED.
void ga_place_planes(ga_image *image, unsigned start);

#endif
