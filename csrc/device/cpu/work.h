// Estimates of how long the cpu device takes, in the units of ga_program_weight: about 0.2 ns.
#ifndef GA_DEVICE_CPU_WORK_H
#define GA_DEVICE_CPU_WORK_H
#include "device/window.h"

// So much repays one more thread, and so much repays the wait to get the GIL back.
enum { GA_THREAD_WORK = 1 << 17, GA_WORK_WITHOUT_GIL = 1 << 20 };

// Moving an element of an operand counts as one, and so do a tap and a merge.
static inline double ga_work_of(const ga_task *task) {
    double steps = task->sliding || task->skeleton != GA_SKELETON_MAP;
    for (int axis = 0; task->sliding && axis < task->space->ndim; axis++)
        steps *= (double)task->sliding->axes[axis].taps;
    steps += ga_program_weight(&task->program) + task->input_count + task->output_count;
    return steps * (double)ga_size(task->space);
}

static inline double ga_work_of_copy(size_t nbytes) { return (double)nbytes / 4; }

static inline int ga_threads_for(double work, int most) {
    return work < 2 * GA_THREAD_WORK ? 1 : (int)fmin(work / GA_THREAD_WORK, most);
}

#endif
