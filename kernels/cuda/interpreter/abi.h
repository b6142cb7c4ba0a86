// What the host's encoder and the interpreter agree on. Valid as C and as C++.
//
// A launch has an image: a header, and the tables and steps that it points to. Each block copies
// the image to the start of its shared memory, so an offset into one is an offset into the other.
// After it comes a frame for each thread, which holds the program's values for GA_ELEMENTS
// elements. A frame is an odd multiple of 16 bytes long, which puts neighbouring threads in
// different banks.
//
// The machine has an accumulator in registers. The commonest steps work on that, and are inline.
// The others are calls from slots to a slot: typed ones for common dtypes, and one general one.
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
    GA_INLINE_IMAGE_BYTES = 4000,
    GA_INTERPRETER_RESIDENT = 4, // blocks on a multiprocessor, as far as registers decide
};

// A slot says where a value is: a byte offset in the frame, which is a multiple of 16, plus these.
// An element of fewer than 4 bytes takes a whole word.
enum {
    GA_SLOT_ONE_WORD = 1,
    GA_SLOT_TWO_WORDS = 2,
    GA_SLOT_FOUR_WORDS = 3,
    GA_SLOT_SIZE = 3,
    GA_SLOT_SCALAR = 4, // in the image, repeated for each element
    GA_SLOT_FLAGS = 15,
};

typedef struct {
    unsigned code;
    unsigned offset, in_frame; // of its value or its operand; in the image, if not in the frame
    // For a get or a load: 0, or a slot in which the accumulator's old value is put first.
    unsigned argument;
} ga_step;

// This follows a step that is a call.
typedef struct {
    unsigned result, operands[GA_MAX_ARITY]; // slots, or 0
    // The rest is for the general function. GA_OP_LOAD also counts positions; GA_OP_COUNT stores.
    unsigned op, loop;
    unsigned argument; // a cast's dtype, a fetch's itemsize, or the operand to load or store
} ga_call;

// X(number, op): these are inline, in the dtypes that ga_is_inline says.
// clang-format off
#define GA_FOLDING_OPS(X) X(0, add) X(1, multiply) X(2, maximum) X(3, minimum)
#define GA_INLINE_OPS(X)                                                                           \
    GA_FOLDING_OPS(X) X(4, subtract) X(5, divide) X(6, less) X(7, less_equal) X(8, greater)        \
    X(9, greater_equal) X(10, negative) X(11, square) X(12, absolute) X(13, sqrt) X(14, exp)         \
    X(15, log) X(16, sin) X(17, cos) X(18, tanh) X(19, erf)
// X(number, op, dtype, type): so are these, which masks and loops' counters are made of.
#define GA_INLINE_EXACT_OPS(X)                                                                     \
    X(20, logical_and, GA_BOOL, bool) X(21, logical_or, GA_BOOL, bool)                             \
    X(22, logical_not, GA_BOOL, bool) X(23, add, GA_I64, i64) X(24, less, GA_I64, i64)
// clang-format on
enum { GA_FOLDING_OP_COUNT = 4, GA_INLINE_OP_COUNT = 25 };

// How a load or a store reaches memory: 2 * log2(itemsize), plus 1 for vectors. Or a load counts,
// or it repeats one element through each run, which adds 1 for a wide one.
enum { GA_COUNTING = 8, GA_REPEATING = 9, GA_ACCESS_VARIANTS = 11, GA_RUN_LENGTHS = 3 };

// A step's code. "Wide" adds 1 for elements of 8 bytes.
enum {
    GA_STEP_END,
    // Ends a nested reduction's loop of `argument` iterations, which starts at `offset`.
    GA_STEP_REPEAT,
    GA_STEP_JUMP,                  // to `offset`
    GA_STEP_JUMP_IF_NONE,          // of the warp's elements has the mask in the slot `argument`
    GA_STEP_GET,                   // wide; the accumulator takes a value
    GA_STEP_PUT = GA_STEP_GET + 2, // wide
    // Wide; a put of the elements that have the mask in the slot `argument`.
    GA_STEP_ASSIGN = GA_STEP_PUT + 2,
    GA_STEP_CALL = GA_STEP_ASSIGN + 2, // of the function `argument`
    GA_STEP_CALL_AND_GET,              // wide
    // Plus log2(run) * GA_ACCESS_VARIANTS, plus the variant.
    GA_STEP_LOAD = GA_STEP_CALL_AND_GET + 2,
    GA_STEP_STORE = GA_STEP_LOAD + GA_RUN_LENGTHS * GA_ACCESS_VARIANTS,
    // Wide, plus 2 if the accumulator is the second operand, plus 4 times the op's number.
    GA_STEP_OP = GA_STEP_STORE + GA_RUN_LENGTHS * GA_ACCESS_VARIANTS,

    // A long, packed nested axis is taken by rows: each iteration has GA_ELEMENTS values along it,
    // for one element. This comes first, with the axis's length.
    GA_STEP_START_ROWS = GA_STEP_OP + 4 * GA_INLINE_OP_COUNT,
    GA_STEP_LOAD_ROW, // wide, plus 2 for vectors
    // Merges the row into its total, and goes on from `argument` while there is another. Wide, plus
    // twice the op's number.
    GA_STEP_FOLD_ROW = GA_STEP_LOAD_ROW + 4,
};

enum { GA_TYPED_DTYPE_COUNT = 6 };

// The functions that a step may call.
enum {
    GA_CALL_GENERAL,
    GA_CALL_WHERE,                     // wide
    GA_CALL_FETCH = GA_CALL_WHERE + 2, // plus log2(itemsize)
    GA_CALL_CAST = GA_CALL_FETCH + 4,  // plus from * GA_TYPED_DTYPE_COUNT + to
    // Plus the op's row * GA_TYPED_DTYPE_COUNT + its loop.
    GA_CALL_OP = GA_CALL_CAST + GA_TYPED_DTYPE_COUNT * GA_TYPED_DTYPE_COUNT,
};

// X(number, dtype, type, ...): the dtypes that have typed functions.
#define GA_TYPED_DTYPES(X, ...)                                                                    \
    X(0, GA_BOOL, bool, __VA_ARGS__)                                                               \
    X(1, GA_U8, u8, __VA_ARGS__)                                                                   \
    X(2, GA_I32, i32, __VA_ARGS__)                                                                 \
    X(3, GA_I64, i64, __VA_ARGS__)                                                                 \
    X(4, GA_F32, f32, __VA_ARGS__)                                                                 \
    X(5, GA_F64, f64, __VA_ARGS__)

// Long ones call helpers in float64, across which the machine would not fit its registers.
GA_CONSTEXPR bool ga_is_inline(int op, int loop, unsigned flags) {
    return loop == GA_F32 ||
           (loop == GA_F64 && !(flags & GA_COSTLY) && op != GA_OP_divide && op != GA_OP_sqrt);
}

// A typed function holds its op four times over, so long ops have one only where they are
// commonest.
GA_CONSTEXPR bool ga_has_typed_function(int op, int loop, int arity, unsigned flags) {
    if (arity > 3 || op == GA_OP_where || op == GA_OP_from_parts) return false;
    return !(flags & GA_COSTLY) || (arity == 1 && (loop == GA_F32 || op < GA_OP_gamma));
}

// Elements are numbered through the whole space, the reduced axes fastest. Element n of an operand
// is at n * stride, plus a jump for each time that n has passed the end of an axis.
typedef struct __attribute__((aligned(16))) {
    char *data;
    long long stride, nested_stride;
    unsigned jumps; // the offset of `depth` int64 values, for the fastest axes first
    unsigned char depth, itemsize, counted, unaligned;
} ga_interpreted_operand;

// The interpreter's kernels. The first two take the commonest work, with the machine inline: a call
// saves half of the registers, which costs more than a light program.
typedef enum {
    GA_INTERPRET_MAP,
    GA_INTERPRET_LINES, // a typed reduction along one axis of its plan, with a 32-bit index
    GA_INTERPRET_ANY,
    GA_INTERPRETER_KERNELS
} ga_interpreter_kernel;

// A reduced axis of the plan that fixes a reduction's order.
typedef struct {
    long long length, extent; // in elements, and in chunks or batches
} ga_planned_axis;

// X(name, dtype, type, op): the reductions that have typed code of their own. Scans have it
// for the sums.
#define GA_TYPED_SUMS(X)                                                                           \
    X(SUM_F32, GA_F32, f32, add)                                                                   \
    X(SUM_F64, GA_F64, f64, add)                                                                   \
    X(SUM_I64, GA_I64, i64, add)
#define GA_TYPED_REDUCTIONS(X)                                                                     \
    GA_TYPED_SUMS(X)                                                                               \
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
    // The rest are typed.
    GA_STATE_ARGMAX_F64,
    GA_STATE_ARGMIN_F64,
#define GA_TYPED_STATE(name, dtype, type, op) GA_STATE_##name,
    GA_TYPED_REDUCTIONS(GA_TYPED_STATE)
#undef GA_TYPED_STATE
} ga_state_kind;

// The bytes of a scan's state, of whichever kind.
enum { GA_LARGEST_SCAN_STATE = 32 };

typedef struct {
    ga_launch_header launch;
    long long size, kept_size;
    // If shared memory has no room for the values, a block takes one of `spill_count` areas for its
    // frames, and the kernel points its copy of `spill` there. Each step is then a general call.
    char *spill;
    unsigned *spill_locks;
    long long spill_bytes, spill_count;
    unsigned steps, operands, planned_axes, exchange, frames; // offsets
    // The kernel for lines has a table here of the runs of a batch: an int for each, which says how
    // far it lies from the first, or is the largest if it pads the last pass.
    unsigned batch_runs, passes;
    // A frame in shared memory starts with the number of each run's first element. In the kernel
    // for lines, it ends with 16 bytes for the totals of earlier passes.
    unsigned frame_bytes;
    unsigned results[3], carried; // the slots of the program's results, and a fold's present value
    unsigned short width, unroll;
    unsigned char kind, state, combine, merge, output;
    unsigned char dtype, total_dtype, quotient_dtype, output_dtype;
    // A run is 1, 2 or 4 consecutive elements that lie evenly in every operand. It is 1 with a
    // wide index, or a nested reduction.
    unsigned char run_log2, wide_index;
    unsigned char clustered; // in a map, a warp takes consecutive elements
    unsigned char shared, seeded, divides, restarts, transposed, radix;
    unsigned char planned_ndim;
    signed char walk_axis, chunk_axis; // among the planned axes; the second is -1 if it is kept
} ga_interpreter_header;

// The offset of a divisor for each axis but the slowest, the fastest first.
enum { GA_DIVISORS = (sizeof(ga_interpreter_header) + 15) / 16 * 16 };

typedef struct {
    const unsigned long long *image; // in global memory, if it is too long to be inline
    long long words;
    union {
        unsigned long long inline_image[GA_INLINE_IMAGE_BYTES / 8];
        ga_interpreter_header header; // also of a long image
    };
} ga_interpreter_parameter;

#endif
