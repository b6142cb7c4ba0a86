// Runs a program over consecutive blocks of a walk through the space.
#ifndef GA_DEVICE_CPU_INTERPRETER_H
#define GA_DEVICE_CPU_INTERPRETER_H
#include "device/layout.h"
#include "program/loops.h"

enum { GA_BLOCK = 1024 };

// A place in a row-major walk over some axes.
typedef struct {
    int ndim;
    const ga_axis *axes[GA_MAX_DIMS + 2];
    int64_t index[GA_MAX_DIMS + 2];
} ga_walk;

// Starts a walk of `ndim` axes from axis `first` of the layout, wrapping round to axis 0.
void ga_walk_start(ga_walk *walk, const ga_layout *layout, int first, int ndim);
void ga_walk_advance(ga_walk *walk, int64_t count);
// The byte offset of an operand at the walk's place.
int64_t ga_walk_offset(const ga_walk *walk, int operand);
// Copies packed values to the operand's next `count` places. The walk stays where it is.
void ga_walk_store(const ga_walk *walk, const ga_layout *layout, int operand, int itemsize,
                   const void *values, int count);
// The same for the one output of a reduction or a scan.
void ga_store_results(const ga_walk *walk, const ga_task *task, const ga_layout *layout,
                      const void *results, int count);

typedef struct {
    const ga_task *task;
    const ga_layout *layout;
    ga_walk walk;
    int64_t remaining;
    int count;  // elements in the current block
    int length; // how many of the program's instructions run
    char *memory;
    ga_loop loops[GA_MAX_INSTRUCTIONS];
    char *scratch[GA_MAX_INSTRUCTIONS];
    const void *registers[GA_MAX_INSTRUCTIONS];
} ga_interpreter;

// Walks all the layout's axes, from `first_axis`.
int ga_interpreter_start(ga_interpreter *it, const ga_task *task, const ga_layout *layout,
                         int first_axis);
void ga_interpreter_finish(ga_interpreter *it);
// Steps to the next block. False at the end.
bool ga_interpreter_next(ga_interpreter *it);
// The operand's own memory for this block, if it is packed and aligned there; otherwise NULL.
char *ga_interpreter_direct(const ga_interpreter *it, int operand);
// Takes more of the row into the block, if the program only reads packed memory.
void ga_interpreter_lengthen(ga_interpreter *it);
// Computes the block. If `target` is given, the last instruction may write there.
void ga_interpreter_run(ga_interpreter *it, char *target);

static inline const char *ga_interpreter_result(const ga_interpreter *it, int result) {
    return it->registers[it->task->program.results[result]];
}

// With the size known in each branch, this is a move rather than a call.
static inline void ga_copy_element(void *to, const void *from, size_t size) {
    switch (size) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    case 8: memcpy(to, from, 8); break;
    default: memcpy(to, from, GA_MAX_ITEMSIZE);
    }
}

#endif
