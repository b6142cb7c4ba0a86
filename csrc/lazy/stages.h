// Runs the pending reductions that a launch reads: inside it where the device can, or else first.
//
// A map over the reductions' source, or over their results, becomes a task of GA_SKELETON_STAGES.
// Each load of a total is replaced by the reduction itself, whose source may read further totals.
// If none does, and the map is over the results, then siblings join the task: other pending
// reductions of the same inputs along the same axes. Every total is stored too.
// All of these may run other threads.
#ifndef GA_LAZY_STAGES_H
#define GA_LAZY_STAGES_H
#include "lazy/evaluate.h"

// For a launch that has lowered postponed nodes. Gives 0 if its task now has stages, or GA_RETRY.
int ga_meet_postponed(ga_launch *launch);
// The same, but it evaluates nothing. False, with the task unusable, if that would not give 0.
bool ga_try_stages(ga_launch *launch);

// Whether the node serves only reductions that the launch reads, and so will be gone after it.
bool ga_ends_with_launch(const ga_launch *launch, const ga_node *node);

// Completes the outputs of such a task, which has those of its map. `rooms` is for their views.
void ga_bind_totals(ga_launch *launch, ga_nested_view rooms[GA_MAX_RESULTS]);
// Takes what the device answered to it. GA_DECLINED becomes GA_RETRY.
int ga_finish_stages(ga_launch *launch, int status);

int ga_run_reduction(ga_node *node, ga_device *device);

#endif
