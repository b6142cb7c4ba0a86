// What the host's encoder and the interpreter agree on. Valid as C and as C++.
//
// A launch has an image: a header, and the tables and steps that it points to. Each block copies
// the image to the start of its shared memory, so an offset into one is an offset into the other.
// After it come the planes, which are the program's registers. A plane holds 4 bytes for each
// element of each thread, and a wider value takes two or four.
#ifndef GA_CUDA_INTERPRETER_ABI_H
#define GA_CUDA_INTERPRETER_ABI_H
#include "cuda/abi.h"
#include "program/ops.h"

#ifdef __cplusplus
#define GA_CONSTEXPR constexpr
#else
#define GA_CONSTEXPR static inline
#endif

enum {
    // What a thread computes at once, which spreads the cost of decoding a step.
    GA_ELEMENTS = 8,
    GA_PLANE_BYTES = 4 * GA_ELEMENTS * GA_THREADS,
    GA_INLINE_IMAGE_BYTES = 4000,
    GA_INTERPRETER_RESIDENT = 4, // blocks on a multiprocessor, as far as registers decide
};

// A slot says where a value is: a byte offset, which is a multiple of 16, plus these.
enum {
    GA_SLOT_ONE_WORD = 1,
    GA_SLOT_TWO_WORDS = 2,
    GA_SLOT_FOUR_WORDS = 3,
    GA_SLOT_SIZE = 3,
    GA_SLOT_SCALAR = 4,  // in the image: one value for all elements, repeated to fill 16 bytes
    GA_SLOT_SPILLED = 8, // in global memory
    GA_SLOT_FLAGS = 15,
};

// A quick step has a handler of its own, which takes four elements at a time. All other steps go
// through GA_HANDLER_GENERAL, which looks at `op` and `loop` for each element.
typedef struct {
    unsigned result, operands[GA_MAX_ARITY]; // slots, or 0
    unsigned handler;
    unsigned short op, loop; // GA_OP_LOAD also counts positions, and GA_OP_COUNT stores
    // A cast's dtype, a fetch's itemsize, the operand to load or store, or a loop's iterations.
    unsigned argument;
} ga_step;

// How a quick load or store reaches memory: 2 * log2(itemsize), plus 1 for a vector; or counted.
enum { GA_COUNTING = 8, GA_ACCESS_VARIANTS = 9, GA_RUN_LENGTHS = 3 };
enum { GA_QUICK_DTYPE_COUNT = 6 };

enum {
    GA_HANDLER_END,
    GA_HANDLER_REPEAT, // goes back to the step at the offset `result`
    GA_HANDLER_GENERAL,
    GA_HANDLER_WHERE,                        // plus 1 for 8 bytes
    GA_HANDLER_FETCH = GA_HANDLER_WHERE + 2, // plus log2(itemsize)
    // Plus log2(run) * GA_ACCESS_VARIANTS, plus the variant.
    GA_HANDLER_LOAD = GA_HANDLER_FETCH + 4,
    GA_HANDLER_STORE = GA_HANDLER_LOAD + GA_RUN_LENGTHS * GA_ACCESS_VARIANTS,
    // Plus from * GA_QUICK_DTYPE_COUNT + to.
    GA_HANDLER_CAST = GA_HANDLER_STORE + GA_RUN_LENGTHS * GA_ACCESS_VARIANTS,
    // Plus the op's row * GA_QUICK_DTYPE_COUNT + its loop.
    GA_HANDLER_OP = GA_HANDLER_CAST + GA_QUICK_DTYPE_COUNT * GA_QUICK_DTYPE_COUNT,
};

// X(number, dtype, type, ...): the dtypes that have quick steps.
#define GA_QUICK_DTYPES(X, ...)                                                                    \
    X(0, GA_BOOL, bool, __VA_ARGS__)                                                               \
    X(1, GA_U8, u8, __VA_ARGS__)                                                                   \
    X(2, GA_I32, i32, __VA_ARGS__)                                                                 \
    X(3, GA_I64, i64, __VA_ARGS__)                                                                 \
    X(4, GA_F32, f32, __VA_ARGS__)                                                                 \
    X(5, GA_F64, f64, __VA_ARGS__)

// A quick step holds its op four times over, so long ops have one only where they are commonest.
GA_CONSTEXPR bool ga_has_quick_step(int op, int loop, int arity, unsigned flags) {
    if (arity > 2 || op == GA_OP_from_parts) return false;
    return !(flags & GA_COSTLY) || (arity == 1 && (loop == GA_F32 || op < GA_OP_gamma));
}

// Elements are numbered through the whole space, the reduced axes fastest. Element n of an operand
// is at n * stride, plus a jump for each time that n has passed the end of an axis.
typedef struct {
    char *data;
    long long stride, nested_stride;
    unsigned jumps; // the offset of `depth` int64 values, for the fastest axes first
    unsigned char depth, itemsize, counted, unaligned;
} ga_interpreted_operand;

// A reduced axis of the plan that fixes a reduction's order.
typedef struct {
    long long length, extent; // in elements, and in chunks or batches
} ga_planned_axis;

// X(name, dtype, type, op): the reductions that have a state of their own.
#define GA_QUICK_REDUCTIONS(X)                                                                     \
    X(SUM_F32, GA_F32, f32, add)                                                                   \
    X(SUM_F64, GA_F64, f64, add)                                                                   \
    X(SUM_I64, GA_I64, i64, add)                                                                   \
    X(MAX_F32, GA_F32, f32, maximum)                                                               \
    X(MAX_F64, GA_F64, f64, maximum)                                                               \
    X(MIN_F32, GA_F32, f32, minimum)                                                               \
    X(MIN_F64, GA_F64, f64, minimum)

typedef enum {
    GA_STATE_COMBINED,
    GA_STATE_IN_ORDER,
    GA_STATE_ARGMAX, // these two take int64, uint64, float64 or complex128
    GA_STATE_ARGMIN,
    GA_STATE_VARIANCE,
    GA_STATE_MOMENTS, // of float64 values that are narrow integers
    GA_STATE_PRODUCT,
#define GA_QUICK_STATE(name, dtype, type, op) GA_STATE_##name,
    GA_QUICK_REDUCTIONS(GA_QUICK_STATE)
#undef GA_QUICK_STATE
} ga_state_kind;

// The bytes of a scan's state, of whichever kind.
enum { GA_LARGEST_SCAN_STATE = 32 };

typedef struct {
    ga_launch_header launch;
    long long size, kept_size;
    // Planes that shared memory has no room for. A block takes one of `spill_count` areas, and the
    // kernel points its copy of `spill` there.
    char *spill;
    unsigned *spill_locks;
    long long spill_bytes, spill_count;
    unsigned steps, divisors, operands, planned_axes, exchange; // offsets
    // The offset of the runs' numbers: a word for each thread and run, and a plane later, if the
    // index is wide, their high words.
    unsigned indices;
    unsigned results[3], carried; // the slots of the program's results, and a fold's present value
    unsigned short width, unroll;
    unsigned char kind, state, combine, merge, output;
    unsigned char dtype, total_dtype, quotient_dtype, output_dtype;
    // A run is 1, 2 or 4 consecutive elements that lie evenly in every operand.
    unsigned char run_log2, wide_index;
    unsigned char shared, seeded, divides, restarts, transposed, radix;
    unsigned char planned_ndim;
    signed char walk_axis, chunk_axis; // among the planned axes; the second is -1 if it is kept
} ga_interpreter_header;

typedef struct {
    const unsigned long long *image; // in global memory, if it is too long to be inline
    long long words;
    unsigned long long inline_image[GA_INLINE_IMAGE_BYTES / 8];
} ga_interpreter_parameter;

#endif
