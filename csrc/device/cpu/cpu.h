// The cpu device interprets programs a block at a time. It holds the GIL throughout, also
// while its own threads work.
#ifndef GA_DEVICE_CPU_CPU_H
#define GA_DEVICE_CPU_CPU_H
#include "device/window.h"

extern ga_device ga_cpu;

int ga_cpu_map(const ga_task *task);
int ga_cpu_reduce(const ga_task *task);
int ga_cpu_stages(const ga_task *task);
int ga_cpu_scan(const ga_task *task);
int ga_cpu_select(const ga_task *task);
int ga_cpu_scatter(const ga_task *task);
int ga_cpu_fold(const ga_task *task);
int ga_cpu_window(const ga_task *task);
int ga_cpu_slide(const ga_window *window);

#endif
