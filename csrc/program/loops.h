// The scalar functions as host loops over packed, aligned elements. kernels/cpu/ builds them.
#ifndef GA_PROGRAM_LOOPS_H
#define GA_PROGRAM_LOOPS_H
#ifdef __cplusplus
extern "C" {
#endif

#include "program/program.h"

// `result` may be the very same memory as an operand of its type.
typedef void (*ga_loop)(void *result, const void *const *operands, int count);

// Reduces each of `rows` consecutive runs of `length` values to a state. The positions in a run
// count up from `first`. Where that is not 0, argmax and argmin go on from the state that is there.
typedef void (*ga_row_loop)(void *states, const void *values, int rows, int length, int64_t first);

// Adds one value to each of `count` states, or starts them from it if they are `fresh`. The values'
// positions count up from `first`.
typedef void (*ga_column_loop)(void *states, const void *values, int count, int64_t first,
                               bool fresh);

// For a plain op the state is the value, and there is only `rows` and `merge`.
typedef struct {
    int state_size;
    ga_row_loop rows;
    ga_loop start;  // (values, positions) to states, for argmax and argmin
    ga_loop merge;  // (states, states) to states
    ga_loop finish; // states to results
    ga_column_loop columns;
} ga_reducer_loops;

ga_loop ga_op_loop(ga_op op, ga_dtype loop);
ga_loop ga_cast_loop(ga_dtype from, ga_dtype to);
ga_loop ga_fetch_loop(ga_dtype dtype);
ga_reducer_loops ga_reduce_loops(ga_reducer reducer, ga_op combine, ga_dtype dtype);
// For `add` or `multiply` of an inexact dtype: slower loops, whose partial results cannot overflow.
ga_reducer_loops ga_scaled_loops(ga_op combine, ga_dtype dtype);

#ifdef __cplusplus
}
#endif
#endif
