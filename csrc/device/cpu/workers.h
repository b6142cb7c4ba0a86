// Runs a program on several threads, each with an interpreter of its own.
#ifndef GA_DEVICE_CPU_WORKERS_H
#define GA_DEVICE_CPU_WORKERS_H
#include "device/cpu/interpreter.h"

typedef struct {
    int count; // 0 where threads would not repay their start
    ga_interpreter *members;
    // The blocks that have been computed ahead of the leader: where each starts, and its results.
    int64_t *starts;
    int block_count, taken;
    char *results;
} ga_workers;

// The leader has been started, and has run no block yet. Of the work for each element, the workers
// take over the program, and `weight` more.
int ga_workers_start(ga_workers *workers, const ga_interpreter *leader, int weight);
void ga_workers_finish(ga_workers *workers);

// As ga_interpreter_run, for a leader that goes through all of its blocks and reads only their
// results. It still takes them in order, so the number of threads cannot show in what it computes.
void ga_workers_run(ga_workers *workers, ga_interpreter *leader);

#endif
