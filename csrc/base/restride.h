// Takes a view of an elementwise result down to one of its operands.
#ifndef GA_BASE_RESTRIDE_H
#define GA_BASE_RESTRIDE_H
#include "base/view.h"

// `view` selects elements of the dense `base`, and its `data` is the byte offset of its first.
// `operand` broadcasts to `base`. Returns the view that selects the same indices of `operand`, with
// length 1 wherever it does not move. Returns NULL if no strides can, as when `view` flattens a
// base that the operand is broadcast along.
ga_view *ga_restride(ga_stack_view *storage, const ga_view *operand, const ga_view *base,
                     const ga_view *view);

#endif
