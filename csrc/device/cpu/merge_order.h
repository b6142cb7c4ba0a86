// The order in which a reduction merges its values.
//
// Where the fastest axis in memory is reduced, the walk goes by rows: it finishes one output before
// it starts the next. Otherwise it goes by columns: a slab of outputs is reduced side by side.
// Either way the values are taken in short pieces, whose states are merged pairwise.
//
// That order shows in a result's bits. So it follows from the layout that the operand has when
// stored (task->space), and never from the program's inputs or the number of threads.
#ifndef GA_DEVICE_CPU_MERGE_ORDER_H
#define GA_DEVICE_CPU_MERGE_ORDER_H
#include "device/layout.h"

// By columns, a piece ends when each state has had this many values.
enum { GA_COLUMN_PIECE = 64 };

typedef struct {
    bool by_rows;
    // The positions of an argmax or argmin are those of the walk, so the program need not give
    // them.
    bool implicit_positions;
    int64_t segment; // by rows: no piece crosses a multiple of this many values
    int slab_ndim;   // by columns: the last kept axes, which a slab spans
    int64_t lanes;   // the states of each column. Few columns have several, so that loops stay long
    int64_t pieces;  // of a row or a slab
} ga_merge_order;

// May split one of the layout's kept axes in two.
ga_merge_order ga_choose_merge_order(const ga_task *task, ga_layout *layout);

// The columns of a slab, or 1 by rows.
int64_t ga_slab_width(const ga_merge_order *order, const ga_layout *layout);
// How many values of a row or a slab come before a piece. All do, for a number past the last.
int64_t ga_piece_start(const ga_merge_order *order, const ga_layout *layout, int64_t piece);

#endif
