#include "device/interrupt.h"

#include <signal.h>

static volatile int host_flag;
// One block of pinned memory serves every GPU, and is never freed.
static volatile int *volatile pinned_flag;
static int watchers;
static struct sigaction python_s;

static void on_interrupt(int number) {
    host_flag = 1;
    if (pinned_flag) *pinned_flag = 1;
    python_s.sa_handler(number);
}

// Where SIGINT is ignored, or ends the process, it goes on doing so.
static bool python_handles_it(void) {
    return python_s.sa_handler != SIG_DFL && python_s.sa_handler != SIG_IGN &&
           !(python_s.sa_flags & SA_SIGINFO);
}

const volatile int *ga_watch_for_interrupt(ga_device *device) {
    if (ga_is_gpu(device) && !pinned_flag) {
        void *block;
        if (device->methods->allocate(device, sizeof(int), GA_MEMORY_PINNED, &block) < 0)
            return NULL;
        if (!block) return (int *)PyErr_NoMemory();
        *(int *)block = host_flag;
        if (pinned_flag) device->methods->release(device, block, sizeof(int), GA_MEMORY_PINNED);
        else pinned_flag = block;
    }
    if (watchers == 0) {
        if (sigaction(SIGINT, NULL, &python_s) < 0) return (int *)PyErr_SetFromErrno(PyExc_OSError);
        struct sigaction own = python_s;
        own.sa_handler = on_interrupt;
        if (python_handles_it() && sigaction(SIGINT, &own, NULL) < 0)
            return (int *)PyErr_SetFromErrno(PyExc_OSError);
    }
    watchers++;
    return ga_is_gpu(device) ? pinned_flag : &host_flag;
}

bool ga_stop_watching(void) {
    if (--watchers > 0) return host_flag;
    struct sigaction present;
    // The program may have set another handler meanwhile.
    if (sigaction(SIGINT, NULL, &present) == 0 && present.sa_handler == on_interrupt)
        (void)sigaction(SIGINT, &python_s, NULL);
    const bool interrupted = host_flag;
    host_flag = 0;
    if (pinned_flag) *pinned_flag = 0;
    return interrupted;
}
