// The cpu device's loops for a sliding window. Values and weights have the dtype of its work.
#ifndef GA_CPU_WINDOW_LOOPS_H
#define GA_CPU_WINDOW_LOOPS_H
#include "base/dtype.h"
#include "window/rules.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    void (*start)(void *totals, int count, const ga_window_rules *rules);
    // Adds one tap to each total. `weight` may be NULL.
    void (*add)(void *totals, const void *values, const void *weight, int count,
                const ga_window_rules *rules);
    // Adds (values + symmetry * opposites) * weight.
    void (*add_pair)(void *totals, const void *values, const void *opposites, int symmetry,
                     const void *weight, int count);
    // 1 or -1 if a row of weights can be folded, and otherwise 0.
    int (*symmetry)(const char *weights, int64_t count, int64_t stride);
    void (*finish)(void *totals, int count, const ga_window_rules *rules);
} ga_window_loops;

ga_window_loops ga_window_loops_for(ga_dtype work);

#ifdef __cplusplus
}
#endif
#endif
