// Launches pending work. All of these may run other threads.
#ifndef GA_LAZY_EVALUATE_H
#define GA_LAZY_EVALUATE_H
#include "lazy/lower.h"

int ga_evaluate_node(ga_node *node, ga_device *device);

// Gives the array memory. It does not wait for the launch.
static inline int ga_evaluate(ga_array *array) {
    // Another thread may give a pending array a new node while the old one is compiled.
    while (ga_is_pending(array))
        if (ga_evaluate_node(array->node, array->device) < 0) return -1;
    return 0;
}

// Arrays of one shape share a launch, linked or not.
int ga_evaluate_together(ga_array *const *arrays, int count);
int ga_evaluate_everything(void);
// Evaluates all below the node, an op a launch, and gives GA_RETRY.
int ga_evaluate_operands_in_steps(ga_node *node, ga_device *device);

// A map whose results are ops to be stored, after an optional first that goes to `target`.
typedef struct {
    ga_device *device;
    const ga_array *target;
    int stored_count;
    ga_node *stored[GA_MAX_RESULTS];
    bool tried_reclaiming, must_wait;
    ga_lowering lowering;
} ga_map;

// Adds the op as a result, if it has the map's shape and fits.
bool ga_map_store(ga_map *map, ga_node *node);
void ga_map_store_repeated(ga_map *map);
// What a nested reduction repeats has another shape. Gives GA_RETRY if it had to evaluate some.
int ga_map_settle_nested(ga_map *map);
// Launches it, and turns the stored ops into loads. The caller waits afterwards if `must_wait`.
int ga_map_launch(ga_map *map);

#endif
