// What the host has learnt of a buffer's contents, until the next write to it.
//
// A loop over the rows of a table reads its elements one by one, and indexes with its slices. Each
// step would wait for the device. So once such waits repeat, one of them answers for many.
#ifndef GA_LAZY_CONTENTS_H
#define GA_LAZY_CONTENTS_H
#include "lazy/array.h"

// Downloads the value of an array of one element. A second read from the same kilobyte of a buffer
// downloads all of that. Gives 1, or 0 if the array is not such an element, or -1.
int ga_read_element(ga_array *array, ga_scalar *value);

// 1 if all the integers in the array's buffer are valid indices for this length, 0 if that is not
// known, or -1. It finds out once checking the parts would have cost as much.
int ga_is_part_of_valid_index(ga_array *index, int64_t length);

#endif
