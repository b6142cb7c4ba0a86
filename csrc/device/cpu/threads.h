// The cpu device's pool of threads. They run no Python, and only the holder of the GIL uses them.
#ifndef GA_DEVICE_CPU_THREADS_H
#define GA_DEVICE_CPU_THREADS_H
#include <stdint.h>

enum { GA_MAX_CPU_THREADS = 256 };

// With the caller's own.
extern int ga_cpu_threads;

// Calls work(context, thread, part) for each part, on up to `threads` threads, of which the
// caller's is number 0. It takes the parts that the others do not, so it cannot fail.
typedef void (*ga_part_worker)(void *context, int thread, int64_t part);
void ga_share_parts(int threads, int64_t parts, ga_part_worker work, void *context);

#endif
