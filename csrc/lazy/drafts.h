// Elements, and arithmetic on them, in loops such as v[i] = 0.5 * (v[i - 1] + w[i]).
//
// Nodes would take longer to make than NumPy takes for the statement. So such a value starts as a
// draft: a pending array with no node, which is a term of one shared formula. Nothing else knows of
// drafts, not even the write barrier. So all of them are settled, which gives them their nodes,
// before anything else is done with any array: in ga_array_of, before a write, and when all pending
// work is launched.
#ifndef GA_LAZY_DRAFTS_H
#define GA_LAZY_DRAFTS_H
#include "lazy/record.h"

extern int ga_draft_count;

void ga_give_drafts_nodes(void);
// Cannot fail, and keeps the GIL.
static inline void ga_settle_drafts(void) {
    if (__builtin_expect(ga_draft_count > 0, 0)) ga_give_drafts_nodes();
}

// These two make `result`, which is empty, a draft. False if it has to be recorded as usual.
// The source is stored.
bool ga_draft_element(ga_array *result, const ga_array *source, int64_t offset);
// Some draft exists. The operands are on `device`, and a scalar has the loop's dtype.
bool ga_draft_op(ga_array *result, ga_device *device, ga_op op, ga_dtype loop,
                 const ga_value *operands);

// Writes the draft to an element of a stored array of its device and dtype. Gives 1, or 0 if
// nothing was done, or -1.
int ga_store_draft(const ga_array *target, int64_t offset, ga_array *draft);
void ga_drop_draft(ga_array *draft);

#endif
