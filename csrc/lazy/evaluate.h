// Launches pending work. All of these may run other threads.
//
// Every skeleton is launched by ga_run_launch. It lowers the task, and stores whatever should not
// be inlined in it: a value that would be computed for the second time, or part of a graph that is
// too large. That changes the graph, so the task is then lowered again.
#ifndef GA_LAZY_EVALUATE_H
#define GA_LAZY_EVALUATE_H
#include "lazy/lower.h"

int ga_evaluate_node(ga_node *node, ga_device *device);

// Gives the array memory. It does not wait for the launch.
static inline int ga_evaluate(ga_array *array) {
    // Another thread may give a pending array a new node while the old one is evaluated.
    while (ga_is_pending(array))
        if (ga_evaluate_node(ga_pending_op(array), array->device) < 0) return -1;
    array->buffer->is_shared |= !pthread_equal(array->buffer->maker, pthread_self());
    return 0;
}

// Arrays of one shape share a launch, whether or not they share ops.
int ga_evaluate_together(ga_array *const *arrays, int count);
// The row values, or the stacks, that the array's graph has.
int ga_evaluate_held(ga_array *array, ga_op op);
int ga_evaluate_everything(void);

// A task's outputs are its `targets`, and then, in a map, new buffers for the `stored` ops.
typedef struct {
    ga_device *device;
    int target_count, stored_count;
    const ga_view *targets[GA_MAX_RESULTS];
    ga_node *stored[GA_MAX_RESULTS];
    bool stores_repeats; // whether ops that it would compute for the second time are stored
    bool must_wait;      // it uses exported memory
    bool tried_reclaiming;
    // For stages.h: the reductions that it holds, whether it returns from totals to elements, and
    // the space of its map if that is over their results.
    ga_node *totals[GA_MAX_TOTALS];
    bool holds_rows;
    const ga_view *map_over_results;
    // For row_values.h: the rows by which its map is to be lowered, and whether that has failed.
    ga_rows rows;
    bool tried_rows;
    ga_lowering lowering;
} ga_launch;

static inline void ga_start_launch(ga_launch *launch, ga_device *device) {
    launch->device = device;
    launch->stores_repeats = true;
    launch->must_wait = launch->tried_reclaiming = launch->tried_rows = false;
    launch->rows.space = NULL;
}

// Starts the launch's lowering, and adds its results and targets. Returns 0 to launch it, GA_RETRY
// to be called again, GA_SKIP_LAUNCH or -1.
typedef int (*ga_task_builder)(ga_launch *launch, void *context);
enum { GA_SKIP_LAUNCH = GA_RETRY + 1 };

// Returns 0, GA_SKIP_LAUNCH or -1. From the builder's last call to the return, no other thread
// launches on the device, and on a GPU the GIL is held.
int ga_run_launch(ga_launch *launch, ga_task_builder build, void *context);
static inline int ga_build_afresh(ga_launch *launch, ga_task_builder build, void *context) {
    launch->target_count = launch->stored_count = 0;
    return build(launch, context);
}
// Waits if the launch used exported memory. Passes on a negative status, and otherwise returns 0.
int ga_finish_launch(ga_launch *launch, int status);

// For builders.
static inline void ga_start_map(ga_launch *launch, const ga_view *space) {
    ga_lowering_start(&launch->lowering, GA_SKELETON_MAP, space);
    if (launch->rows.space) ga_lower_by_rows(&launch->lowering, launch->rows);
}
// Starts a map that computes the node, by parts if it holds a stack.
void ga_lower_whole(ga_launch *launch, ga_node *node);
// Returns the register that holds the array's value. It is not a pending view.
int ga_lower_array(ga_launch *launch, ga_array *array);
static inline void ga_add_target(ga_launch *launch, const ga_view *target) {
    launch->targets[launch->target_count++] = target;
}
// Adds the op as a result to be stored, if it fits the map.
bool ga_store_too(ga_launch *launch, ga_node *node);

#endif
