// What the host has learnt of a buffer's contents, until the next write to it.
//
// A loop over the rows of a table reads its elements one by one, and indexes with its slices, or
// with sums of them. Each step would wait for the device. So once such waits repeat, one of them
// answers for many.
#ifndef GA_LAZY_CONTENTS_H
#define GA_LAZY_CONTENTS_H
#include "lazy/array.h"

// Downloads the value of an array of one element. A second read from the same kilobyte of a buffer
// downloads all of that. Gives 1, or 0 if the array is not such an element, or -1.
int ga_read_element(ga_array *array, ga_scalar *value);

// Bounds on all of a buffer's elements, taken as integers of one dtype.
typedef struct {
    int64_t low, high;
} ga_value_extent;

// NULL unless it has been measured since the last write.
const ga_value_extent *ga_measured_extent(const ga_buffer *buffer, ga_dtype dtype);
// Call this before each check of indices that come from the buffer, with their size. It measures
// the extent, and gives 1, once those checks have cost as much. Otherwise it gives 0, or -1.
int ga_measure_extent(ga_buffer *buffer, ga_dtype dtype, int64_t checked_bytes);

#endif
