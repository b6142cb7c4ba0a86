// Large stacks of a few computed parts. A choice among them (join.h) would compute every part for
// each element, so they are a GA_OP_STACK node, whose operands lack the new axis.
//
// To the rules of recording, such a node is an array that is already stored. Elementwise work on it
// is evaluated by parts: the launch has the parts' shape, and a result for each. Any other use
// stores the stack first.
#ifndef GA_LAZY_STACK_H
#define GA_LAZY_STACK_H
#include "lazy/node.h"

// The parts have the shape of `spec` without `axis`. Returns 1, 0 if they do not suit, or -1.
int ga_record_stack(ga_array *result, const ga_view *spec, ga_array *const *parts, int count,
                    int axis);

#endif
