// Takes one reduction's values, block by block. Values become states, states merge, and the last
// state of each output becomes its result.
#ifndef GA_DEVICE_CPU_ACCUMULATOR_H
#define GA_DEVICE_CPU_ACCUMULATOR_H
#include "device/cpu/interpreter.h"
#include "device/cpu/merge_order.h"

typedef struct {
    const ga_task *task; // says how to reduce and to store
    const ga_merge_order *order;
    const ga_layout *layout;
    ga_reducer_loops loops;
    size_t size;   // of a state
    int64_t width; // the columns of a slab, or 1

    char *memory;
    char *states;   // one for each output
    char *slab;     // the current slab's states, lane by lane
    int64_t output; // the state that the next value belongs to
    // Among the values of a row or a slab: the first that it takes, the next, and the end.
    int64_t first, seen, end;
    int64_t in_piece; // the values that a slab's current piece has had
    // Pairwise summation: level k holds the states of 2^k pieces if bit k of `pieces` is set.
    uint64_t pieces;
    char *levels;
} ga_accumulator;

// It will serve layouts of no more outputs, and no wider slabs, than `largest` has.
int ga_accumulator_start(ga_accumulator *a, const ga_task *task, ga_reducer_loops loops,
                         const ga_merge_order *order, const ga_layout *largest);
void ga_accumulator_finish(ga_accumulator *a);

// Readies it for all of a layout's values.
void ga_accumulator_reset(ga_accumulator *a, const ga_layout *layout);
// Takes the interpreter's result of that number.
void ga_accumulate(ga_accumulator *a, const ga_interpreter *it, int result);
// Stores to the layout's operand of that number.
void ga_store_totals(ga_accumulator *a, int operand);

// A layout of one row or one slab may be taken in ranges of 2^k pieces. This has it take only the
// values from `first`, short of `end`.
static inline void ga_accumulator_seek(ga_accumulator *a, int64_t first, int64_t end) {
    a->first = a->seen = first;
    a->end = end;
}
// A range leaves this many bytes of `states`.
static inline size_t ga_range_bytes(const ga_accumulator *a) {
    return a->order->lanes * a->width * a->size;
}
// Takes those states, in order. They merge just as the pieces would have.
void ga_accumulate_range(ga_accumulator *a, const char *states, bool last);

#endif
