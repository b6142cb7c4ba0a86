// The log behind profile(). While no profile is open, a span costs one test of a flag.
//
// A span is the time of one kernel, library call, copy or compile. None of these functions runs
// Python code or lets other threads in, and none but ga_profile_close fails: that one raises what
// went wrong in the others.
#ifndef GA_DEVICE_PROFILE_H
#define GA_DEVICE_PROFILE_H
#include "device/device.h"

typedef int64_t ga_span; // its number, or 0 for none

extern int ga_open_profiles;

// `views` ends with NULL. The first gives the shape and the dtype, and all count towards the bytes.
ga_span ga_log_call(ga_device *device, const char *kind, const char *name,
                    const ga_view *const *views);
#define GA_SPAN(device, kind, name, ...)                                                           \
    (ga_open_profiles ? ga_log_call(device, kind, name, (const ga_view *[]){__VA_ARGS__, NULL}) : 0)

void ga_log_end(ga_span span, bool succeeded);

// Passes `status` on. A call that failed leaves no entry.
static inline int ga_span_end(ga_span span, int status) {
    if (span) ga_log_end(span, status >= 0);
    return status;
}

// Runs the task, and logs its kernel and any compile.
int ga_log_task(ga_device *device, const ga_task *task);

// Gives the number that the next span will have.
ga_span ga_profile_open(void);
// A list of the fields of gpuarr's profile records, for the spans from `first` on. A
// span's time leaves out that of the spans inside it.
PyObject *ga_profile_close(ga_span first);

#endif
