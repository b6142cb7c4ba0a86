// Chooses a kernel and a grid for a task. None of it needs a driver.
#ifndef GA_DEVICE_CUDA_PLAN_H
#define GA_DEVICE_CUDA_PLAN_H
#include "device/layout.h"

#include "cuda/abi.h"

extern const char *const ga_kernel_names[GA_KERNEL_KINDS];

// All that a kernel's source depends on, besides its program: no size, pointer or scalar. The files
// of kernels/cuda/ explain these under the same names, in capitals.
typedef struct {
    uint64_t irregular;      // a bit for each operand that does not step evenly over joined axes
    uint64_t split_operands; // and for each that jumps at a split
    uint64_t splits;         // see ga_split_axis
    uint64_t per_row;        // of stages: a bit for each operand that has one element for a row
    uint8_t kind, wide_index, ndim, kept_ndim, chunk_axis, joined;
    uint8_t short_axes; // of the joined ones
    int8_t walk_axis;   // or -1
    uint8_t width, step, unroll, part, rows;
    uint8_t shared; // several threads may work on one output
    uint8_t reducer, combine, seeded, scaled, rounds_to_half;
    // Of a reduction.
    uint8_t narrow;    // 1 or 2 if its values are integers of so many bytes, whatever their dtype
    uint8_t ascending; // positions grow along its walk
    uint8_t load_bound;
    uint8_t divides, running_dtype, quotient_dtype, output_dtype;
    // Of a scan.
    uint8_t restarts, radix;
    uint8_t transposed; // its rows are so short that its values go through shared memory
    uint8_t whole_rows; // and a block's outputs lie end to end
    uint8_t merge;      // of a scatter
    uint8_t input_count, output_count;
    uint8_t access[GA_MAX_OPERANDS];
} ga_kernel_class;

typedef struct {
    ga_kernel_class kernel;
    ga_layout layout;                 // the joined axes, or the splits, follow the kernel's own
    int64_t extents[GA_MAX_DIMS + 2]; // of each axis, in chunks or tiles
    ga_launch_header header;
    int64_t grid[2];
    size_t scratch_bytes; // of zeros, that the kernel finds at header.partials
    int multiprocessors;
} ga_plan;

void ga_plan_task(const ga_task *task, int multiprocessors, ga_plan *plan);

// For a task of GA_SKELETON_STAGES. False if no one kernel would run it well, and with the same
// bits.
bool ga_plan_stages(const ga_task *task, int multiprocessors, ga_plan *plan);

// Plans a reduction or a scan as if its program's value were stored. That plan fixes the order in
// which floats are merged, whatever the program. Each of its axes is a run of those of `fine`,
// which has the task's own operands.
void ga_plan_order(const ga_task *task, int multiprocessors, ga_plan *plan, ga_layout *fine);

// Up to this size a reduction is all latency. It takes one value at a time, in an order that
// depends on its two sizes alone, and that the queue keeps too.
enum { GA_SMALL_REDUCTION = 1 << 16 };

// How many lanes of a block share each output of a small reduction, and how many blocks.
typedef struct {
    int lanes_log2, splits_log2;
} ga_sharing;

ga_sharing ga_small_sharing(int64_t kept_size, int64_t reduced_size);

// kernel->splits has a bit for each axis of `fine` that is not the fastest of its run. This gives
// the plan's axis for the n-th of them.
static inline int ga_split_axis(const ga_kernel_class *kernel, int n) {
    uint64_t rest = kernel->splits;
    for (int i = 0; i < n; i++) rest &= rest - 1;
    return __builtin_ctzll(rest) - n;
}

static inline int ga_split_count(const ga_kernel_class *kernel) {
    return __builtin_popcountll(kernel->splits);
}

// The register of the first result, or of the narrow integer that was cast to give it.
int ga_uncast_value(const ga_program *program);

// All levels of kernels/cuda/parts/look_back.cuh. An entry takes 8 bytes for every 4 of a state.
static inline size_t ga_look_back_bytes(int64_t entries, int group, int state_size) {
    return entries > 1 ? (entries + entries / (group - 1)) * ga_ceil_divide(state_size, 4) * 8 : 0;
}

#endif
