#include "device/cpu/gil.h"

#include <pthread.h>
#include <semaphore.h>
#include <time.h>

#include "base/list.h"
#include "base/overlap.h"

// Looking for Ctrl-C takes the GIL, which a busy thread keeps for 5 ms.
enum { MILLISECONDS_BETWEEN_LOOKS = 50 };

typedef struct {
    ga_link link;
    sem_t wake;
} waiter;

// The GIL guards all of these.
static bool locked;
static const ga_task *running;
static ga_link *waiters; // the newest first
// The last to have waited, until it locks. It need not wait for those that came after it.
static PyThreadState *next_in_line;
static int pins, waiting_calls;

static void wake_oldest(void) {
    ga_link *link = waiters;
    if (!link || locked) return;
    while (link->next) link = link->next;
    (void)sem_post(&GA_OWNER(link, waiter, link)->wake);
}

// False if a signal has cut it short.
static bool wait_in_line(void) {
    waiter self;
    if (sem_init(&self.wake, 0, 0) != 0) return false;
    ga_list_push(&waiters, &self.link);
    wake_oldest();
    bool woken;
    do {
        PyThreadState *thread = PyEval_SaveThread();
        woken = sem_wait(&self.wake) == 0;
        PyEval_RestoreThread(thread);
    } while (woken && locked);
    ga_list_remove(&self.link);
    (void)sem_destroy(&self.wake);
    next_in_line = PyThreadState_Get();
    wake_oldest();
    return woken;
}

int ga_cpu_wait_for_lock(bool will_lock) {
    if (!locked && !(will_lock && waiters && !pins && next_in_line != PyThreadState_Get()))
        return 0;
    waiting_calls++;
    const bool woken = wait_in_line();
    waiting_calls--;
    return woken || PyErr_CheckSignals() == 0 ? GA_RETRY : -1;
}

PyThreadState *ga_cpu_lock(const ga_task *task) {
    if (pins) return NULL;
    locked = true;
    running = task;
    next_in_line = NULL;
    return PyEval_SaveThread();
}

void ga_cpu_unlock(PyThreadState *thread) {
    if (!thread) return;
    PyEval_RestoreThread(thread);
    locked = false;
    running = NULL;
    wake_oldest();
}

bool ga_cpu_is_locked(void) { return locked; }

bool ga_cpu_is_writing(const ga_view *view) {
    for (int i = 0; running && i < running->output_count; i++)
        if (ga_may_overlap(view, running->operands[running->input_count + i])) return true;
    return false;
}

void ga_cpu_pin_gil(void) {
    pins++;
    while (locked || waiting_calls > 0) wait_in_line();
}

void ga_cpu_unpin_gil(bool in_child) {
    pins = in_child ? 0 : (int)ga_max(pins - 1, 0);
    if (!in_child) return;
    waiters = NULL;
    waiting_calls = 0;
}

bool ga_cpu_is_interrupted(void) {
    static _Thread_local int64_t last_look;
    struct timespec now;
    if (!PyGILState_GetThisThreadState() || clock_gettime(CLOCK_MONOTONIC, &now) != 0) return false;
    const int64_t milliseconds = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (milliseconds - last_look < MILLISECONDS_BETWEEN_LOOKS) return false;
    last_look = milliseconds;
    const PyGILState_STATE before = PyGILState_Ensure();
    const bool interrupted = PyOS_InterruptOccurred();
    if (interrupted) PyErr_SetInterrupt();
    PyGILState_Release(before);
    return interrupted;
}
