// Runs the pending reductions that a launch reads: inside it where the device can, or else first.
//
// A map over the reductions' source, or over their results, becomes a task of GA_SKELETON_STAGES.
// Each load of a total is replaced by the reduction itself, whose source may read further totals.
// If none does, and the map is over the results, then siblings join the task: other pending
// reductions of the same inputs along the same axes. Every total is stored too.
#ifndef GA_LAZY_STAGES_H
#define GA_LAZY_STAGES_H
#include "lazy/evaluate.h"

// For a launch that has lowered postponed nodes. Returns 0 if its task now has stages. Otherwise it
// returns GA_RETRY, and *first, unless it is NULL, must be evaluated before that.
int ga_meet_postponed(ga_launch *launch, ga_node **first);
// False, with the task unusable, if that would not return 0.
bool ga_try_stages(ga_launch *launch);

// Whether the node serves only reductions that the launch reads, and so will be gone after it.
bool ga_ends_with_launch(const ga_launch *launch, const ga_node *node);

// Completes the outputs of such a task, which has those of its map. `rooms` is for their views.
void ga_bind_totals(ga_launch *launch, ga_nested_view rooms[GA_MAX_RESULTS]);
// Takes what the device answered to it. GA_DECLINED becomes GA_RETRY.
int ga_finish_stages(ga_launch *launch, int status);

bool ga_may_have_siblings(const ga_node *reduction);

#endif
