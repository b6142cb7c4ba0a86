// The cpu device interprets programs a block at a time.
#ifndef GA_DEVICE_CPU_CPU_H
#define GA_DEVICE_CPU_CPU_H
#include "device/layout.h"
#include "device/window.h"

extern ga_device ga_cpu;
// The most that one task uses, with the caller's own.
extern int ga_cpu_threads;

// The skeletons use up to `threads` threads, whose number changes no bit of a result. They may run
// without the GIL, so they set no exception: -1 means that memory was short, and GA_RETRY that they
// gave up for Ctrl-C.
int ga_cpu_map(const ga_task *task, int threads);
// The same, but it takes the program as it is.
int ga_cpu_plain_map(const ga_task *task, int threads);
// Gives GA_DECLINED for any other map.
int ga_cpu_lone_ufunc(const ga_task *task, const ga_layout *layout, int threads);
int ga_cpu_reduce(const ga_task *task, int threads);
// Reductions over one space, in one pass. `values` is a reduction whose results and outputs are
// those of the `totals`, in order.
int ga_cpu_reduce_together(const ga_task *values, const ga_task *totals, int threads);
int ga_cpu_stages(const ga_task *task, int threads);
int ga_cpu_short_rows(const ga_task *task, int threads);
int ga_cpu_scan(const ga_task *task, int threads);
int ga_cpu_place(const ga_task *task, int threads); // a selection or a scatter
int ga_cpu_fold(const ga_task *task);
int ga_cpu_window(const ga_task *task, int threads);
int ga_cpu_slide(const ga_window *window, int threads);

bool ga_cpu_takes_formulas(const ga_device *device);
int ga_cpu_run_formula(ga_device *device, const ga_formula *formula);

#endif
