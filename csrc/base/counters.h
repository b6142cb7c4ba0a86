// What counters() reports, summed over all devices. The GIL guards them.
#ifndef GA_BASE_COUNTERS_H
#define GA_BASE_COUNTERS_H
#include <stdint.h>

typedef struct {
    int64_t launches, queued, submissions, interpreted, compiles, compile_waits, uploads, downloads,
        waits, element_accesses, bytes_in_use, peak_bytes;
} ga_counter_set;

extern ga_counter_set ga_counters;

#endif
