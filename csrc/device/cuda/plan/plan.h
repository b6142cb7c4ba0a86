// Chooses a kernel and a grid for a task. Pure: none of it needs a driver.
#ifndef GA_DEVICE_CUDA_PLAN_H
#define GA_DEVICE_CUDA_PLAN_H
#include "device/layout.h"

#include "cuda/abi.h"

enum { GA_PARTIALS_BYTES = 8 << 20 };

typedef enum {
    GA_FORM_MAP,
    GA_FORM_TILE,
    GA_FORM_REDUCE,
    GA_FORM_SCAN,
    GA_FORM_SCAN_COLUMNS,
    GA_FORM_SELECT,
    GA_FORM_SCATTER,
    GA_FORM_FOLD,
    GA_FORM_COUNT
} ga_form;

extern const char *const ga_form_names[GA_FORM_COUNT];

// All that a kernel's source depends on, besides its program. No size, pointer or scalar.
typedef struct {
    uint64_t irregular; // a bit for each operand that does not step evenly over the joined axes
    uint8_t form, wide_index, ndim, kept_ndim, chunk_axis, joined;
    uint8_t short_axes; // of the joined ones
    int8_t walk_axis;   // or -1
    uint8_t width, step, unroll, rows;
    uint8_t shared;     // several threads may work on one output
    uint8_t turned;     // a scan's rows are so short that its values go through shared memory
    uint8_t whole_rows; // and a block's outputs lie end to end
    uint8_t reducer, combine, seeded, rounds_to_half;
    // Of a reduction.
    uint8_t narrow;    // 1 or 2 if its values are integers of so many bytes, whatever their dtype
    uint8_t ascending; // positions grow along its walk
    uint8_t divides, running_dtype, quotient_dtype, output_dtype;
    uint8_t restarts, merge; // of a scan, and of a scatter
    uint8_t input_count, output_count;
    uint8_t access[GA_MAX_OPERANDS];
} ga_kernel_class;

typedef struct {
    ga_kernel_class kernel;
    ga_layout layout;                 // its last axes are the joined ones
    int64_t extents[GA_MAX_DIMS + 2]; // of each axis, in chunks or tiles
    ga_launch_header header;
    int64_t grid[2];
    size_t scratch_bytes; // of zeros, that the kernel finds at header.partials
} ga_plan;

void ga_plan_task(const ga_task *task, ga_plan *plan);
// Shares outputs or columns between blocks, given how many the GPU runs at once.
void ga_split_reduction(const ga_task *task, ga_plan *plan, int resident_blocks);
void ga_split_columns(const ga_task *task, ga_plan *plan, int resident_blocks);

// The register of the first result, or of the narrow integer that was cast to give it.
int ga_uncast_value(const ga_program *program);

// Where each scalar starts among the parameter's words. Gives their number.
int ga_scalar_words(const ga_program *program, uint16_t *starts);

// A str.
PyObject *ga_kernel_source(const ga_program *program, const ga_kernel_class *kernel);

#endif
