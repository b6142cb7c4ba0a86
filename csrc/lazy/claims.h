// Locks on arrays, which make a call's reads and its write atomic with respect to other threads.
//
// Between the two a call may release the GIL: to wait, to compile, to reclaim memory or in a hook.
// If another thread wrote the array then, the call would store a result made from the old values,
// and that write would be lost. So a call that writes first claims the arrays that it uses. Claims
// conflict if one writes memory that the other uses, and are granted in the order of asking.
//
// A thread that has a claim never waits for a second, so claims cannot deadlock.
#ifndef GA_LAZY_CLAIMS_H
#define GA_LAZY_CLAIMS_H
#include "lazy/array.h"

typedef struct ga_claim ga_claim;

// The first `written` of the arrays will be written. Any may be NULL, and the others must outlive
// the claim. Releases the GIL while it waits. Unless it fails, *claim goes to
// ga_claim_end.
int ga_claim_begin(ga_claim **claim, ga_array *const *arrays, int count, int written);
// Keeps the GIL. Takes NULL too.
void ga_claim_end(ga_claim *claim);

// Whether any thread has one, or waits for one.
bool ga_has_claims(void);
// Whether another thread has a claim on this very array, or waits for one.
bool ga_is_claimed_elsewhere(const ga_array *array);

// Counts one more reader that this thread's writes have had to detach, and gives the count for its
// present claim, or 0 if it has none.
int ga_count_detached_reader(void);

#endif
