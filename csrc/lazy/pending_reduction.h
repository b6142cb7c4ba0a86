// A large reduction is recorded as a node, so that it may share a launch (stages.h).
//
// Its result's memory is taken at its call, so running it later takes none, and frees its input.
// The node's operands are its source and a load of that memory. To its users it is that load, which
// must wait until the reduction has run. A view or a shift of it is a GA_OP_AWAIT node, whose
// operands are the reduction and the reindexed load.
#ifndef GA_LAZY_PENDING_REDUCTION_H
#define GA_LAZY_PENDING_REDUCTION_H
#include "lazy/reduction.h"

// What a reduction may still share a launch with. Each failure to share one lowers it.
typedef enum { GA_SHARES_NOTHING, GA_SHARES_A_PASS, GA_SHARES_ROWS } ga_sharing;

typedef struct ga_pending_reduction {
    ga_link link;
    ga_node *node;
    ga_reduction reduction;
    double divisor;
    ga_sharing sharing;
    // The source as it was at the call, which fixes the order of merging, and the result with the
    // reduced axes left in.
    ga_nested_view space, kept;
} ga_pending_reduction;

// The newest first.
extern ga_link *ga_pending_reductions;

// 1 if the reduction is to be left pending, 0 if not, or -1.
int ga_defers_reduction(const ga_view *space, const ga_array *source, const ga_reduction *r);
// The source is not a pending view. `kept` is `spec` with the reduced axes left in.
int ga_record_reduction(ga_array *result, const ga_view *spec, const ga_view *kept,
                        const ga_view *space, ga_array *source, const ga_reduction *r);

// Whether a recent one's launch could keep rows of this shape on chip.
bool ga_may_hold_rows_of(const ga_view *spec);

// Starts its plain task, and adds the result.
void ga_lower_reduction(ga_lowering *lowering, ga_node *node);
// A launch has stored its result, of which the node and its views now become loads.
void ga_finish_reduction(ga_node *node);

#endif
