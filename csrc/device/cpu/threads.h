// The cpu device's pool of threads, which share the parts of one job at a time. It uses no Python.
#ifndef GA_DEVICE_CPU_THREADS_H
#define GA_DEVICE_CPU_THREADS_H
#include <stdbool.h>
#include <stdint.h>

enum { GA_MAX_CPU_THREADS = 256 };

typedef enum {
    // Each thread starts on a stretch of its own, and then helps with the others'. So a loop finds
    // its data in the same core's cache, and threads fault in different pages of a new output.
    GA_BY_STRETCHES,
    // Parts start in the order of their numbers, and each takes one turn; see ga_begin_turn.
    GA_IN_ORDER,
} ga_dealing;

// What one thread has of a job.
typedef struct {
    struct ga_job *job;
    int thread, stretches_emptied;
    int64_t part; // the current one, or -1 before the first
} ga_worker;

// Takes parts until there are none. A status other than 0 stops the job, and becomes its result.
// But a thread that fails before its first part only leaves the parts to the others.
typedef int (*ga_work)(void *context, ga_worker *worker);

// Calls `work` on up to `threads` threads, of which the caller's is one.
int ga_share_parts(int threads, int64_t parts, ga_dealing dealing, ga_work work, void *context);
bool ga_next_part(ga_worker *worker);
bool ga_job_is_stopped(const ga_worker *worker);

// Code between these two runs for one part after another. It must not be skipped.
void ga_begin_turn(const ga_worker *worker);
void ga_end_turn(const ga_worker *worker);

#endif
