// The latest views that were pushed down (views.h), so that the y[0] of one expression, each a new
// view, share their steps. An entry holds no reference, and ends when either of its nodes does.
#ifndef GA_LAZY_RECENT_VIEWS_H
#define GA_LAZY_RECENT_VIEWS_H
#include "lazy/node.h"

// A new reference to the node that has the value of this view of the base, or NULL.
ga_node *ga_recall_view(const ga_node *base, const ga_view *view);
void ga_remember_view(ga_node *base, const ga_view *view, ga_node *pushed);
// For a node that `is_remembered`, as it is freed.
void ga_forget_views(const ga_node *node);

#endif
