// The last step of a launch: its outputs get memory, the device runs it, and the graph takes note.
#ifndef GA_LAZY_RUN_H
#define GA_LAZY_RUN_H
#include "lazy/evaluate.h"

// Returns 0, GA_RETRY, GA_DECLINED or -1.
int ga_run_built(ga_launch *launch);

#endif
