// Lets other Python threads run during a large task of the cpu device.
//
// The task's caller has lowered nodes to it, and will update them afterwards, as if it had kept the
// GIL. So the device is locked meanwhile. Other threads may record and drop pending arrays, but
// whatever would run a task, read a result, change a node or move an array waits for the lock.
#ifndef GA_DEVICE_CPU_GIL_H
#define GA_DEVICE_CPU_GIL_H
#include "device/device.h"

// Gives 0 if the device is not locked, and then has kept the GIL. Otherwise it waits, and gives
// GA_RETRY or -1. A caller that `will_lock` also lets all go first that wait already.
int ga_cpu_wait_for_lock(bool will_lock);

// Locks the device, and releases the GIL. `task` may be NULL, for a copy.
PyThreadState *ga_cpu_lock(const ga_task *task);
void ga_cpu_unlock(PyThreadState *thread);

bool ga_cpu_is_locked(void);
// Whether another thread's task is writing those elements, so that their old values are gone.
bool ga_cpu_is_writing(const ga_view *view);

// A fork, an exit or a resize must not come in the middle of another thread's call. The first of
// these lets the calls end that have the lock or wait for it, and has later ones keep the GIL until
// the second.
void ga_cpu_pin_gil(void);
void ga_cpu_unpin_gil(bool in_child);

// For any thread of a task, with the GIL or without. Whether the task should be given up for
// Ctrl-C, which stays pending.
bool ga_cpu_is_interrupted(void);

#endif
