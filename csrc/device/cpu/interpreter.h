// Runs a program over consecutive blocks of a walk through the space.
#ifndef GA_DEVICE_CPU_INTERPRETER_H
#define GA_DEVICE_CPU_INTERPRETER_H
#include "device/cpu/walk.h"
#include "program/loops.h"

// The elements in a block. Rows shorter than GA_SHORT_ROW are gathered, many to a block.
enum { GA_BLOCK = 1024, GA_SHORT_ROW = 128 };

// The bytes of an element of the program's first result.
static inline size_t ga_value_size(const ga_task *task) {
    return ga_itemsize(ga_program_result_dtype(&task->program, 0));
}

// Stores to the one output of a reduction or a scan, which is that operand of the layout.
void ga_store_results(const ga_walk *walk, const ga_task *task, const ga_layout *layout,
                      int operand, const void *results, int count);

typedef struct {
    const ga_task *task;
    const ga_layout *layout;
    ga_walk walk;
    int64_t remaining;
    int64_t segment, left_in_segment;
    int capacity; // the elements that a block can hold
    int count;    // the elements in the current block
    int length;   // how many of the program's instructions run
    // A step that is the same all along a row is computed for one element, and repeated through its
    // register only if a varying step or a result needs that.
    enum __attribute__((packed)) { GA_VARIES, GA_UNIFORM, GA_REPEATED } kinds[GA_MAX_INSTRUCTIONS];
    char *memory;
    ga_loop loops[GA_MAX_INSTRUCTIONS];
    char *scratch[GA_MAX_INSTRUCTIONS];
    const void *registers[GA_MAX_INSTRUCTIONS];
    _Alignas(16) char room[8 << 10]; // the `memory` of a small task
} ga_interpreter;

// Walks all the layout's axes, in the order of ga_walk_start. The walk is divided into
// segments of `segment` elements, or into its rows if that is 0. A block holds whole segments, or
// part of one that is cut every GA_BLOCK elements. Gives -1 if memory is short.
int ga_interpreter_start(ga_interpreter *it, const ga_task *task, const ga_layout *layout,
                         int inner_ndim, int64_t segment);
// Has it take only the elements from `first`, short of `end`.
void ga_interpreter_seek(ga_interpreter *it, int64_t first, int64_t end);
void ga_interpreter_finish(ga_interpreter *it);
// Steps to the next block. False at the end.
bool ga_interpreter_next(ga_interpreter *it);
// The operand's own memory for this block, if it is packed and aligned there; otherwise NULL.
char *ga_interpreter_direct(const ga_interpreter *it, int operand);
// Takes more of the row into the block, if the program only reads packed memory.
void ga_interpreter_lengthen(ga_interpreter *it);
// Computes the block. If `target` is given, the last instruction may write or load there.
void ga_interpreter_run(ga_interpreter *it, char *target);

static inline const char *ga_interpreter_result(const ga_interpreter *it, int result) {
    return it->registers[it->task->program.results[result]];
}

#endif
