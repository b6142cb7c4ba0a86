// The rows of a short reduction, and the shapes of the values that go with them.
#ifndef GA_LAZY_ROWS_H
#define GA_LAZY_ROWS_H
#include "lazy/node.h"

// A view of up to GA_NESTED_DIMS axes, with room for one more.
typedef struct {
    ga_view view;
    int64_t shape[GA_NESTED_DIMS + 1], strides[GA_NESTED_DIMS + 1];
} ga_nested_view;

typedef struct {
    const ga_view *space;
    int axis;
} ga_rows;

static inline ga_rows ga_rows_of(const ga_node *nested) {
    return (ga_rows){&nested->uses[0].operand->view, nested->axis};
}

// Whether it has the shape of the rows' totals, with or without keepdims.
static inline bool ga_has_one_for_each_row(const ga_view *view, ga_rows rows) {
    const bool keeps_axis = view->ndim == rows.space->ndim;
    if (keeps_axis ? view->shape[rows.axis] != 1 : view->ndim != rows.space->ndim - 1) return false;
    for (int axis = 0; axis < rows.space->ndim; axis++)
        if (axis != rows.axis &&
            view->shape[axis - (!keeps_axis && axis > rows.axis)] != rows.space->shape[axis])
            return false;
    return true;
}

// `view` broadcasts to the totals without keepdims. This gives it their axis back, at length 1.
static inline const ga_view *ga_restore_row_axis(const ga_view *view, ga_rows rows,
                                                 ga_nested_view *room) {
    const ga_view *space = rows.space;
    room->view = (ga_view){view->data, view->dtype, 0, room->shape, room->strides};
    for (int axis = 0; axis < space->ndim; axis++) {
        const int64_t stride = axis == rows.axis ? 0
                                                 : ga_broadcast_stride(view, space->ndim - 1,
                                                                       axis - (axis > rows.axis));
        ga_append_axis(&room->view, stride ? space->shape[axis] : 1, stride);
    }
    return &room->view;
}

// The same for a view of the totals' shape, which may have the axis already.
static inline const ga_view *ga_with_row_axis(const ga_view *view, ga_rows rows,
                                              ga_nested_view *room) {
    return view->ndim == rows.space->ndim ? view : ga_restore_row_axis(view, rows, room);
}

#endif
