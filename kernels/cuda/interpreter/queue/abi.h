// What the host's side of the queue and its kernel agree on. Valid as C and as C++.
// csrc/device/cuda/queue/queue.c explains the protocol.
#ifndef GA_CUDA_INTERPRETER_QUEUE_ABI_H
#define GA_CUDA_INTERPRETER_QUEUE_ABI_H
#include "cuda/abi.h"
#include "program/ops.h"

#define GA_ALIGNED(bytes) __attribute__((aligned(bytes)))

enum {
    GA_QUEUE_THREADS = 2 * GA_THREADS,
    GA_RING_BYTES = 1 << 19,
    // What the kernel fetches at once.
    GA_WINDOW_BYTES = 16 * GA_QUEUE_THREADS,
    GA_LONGEST_RECORD = GA_WINDOW_BYTES / 2,
    GA_LONGEST_REPLY = 1024,
    GA_QUEUED_AXES = 4,
    GA_QUEUED_DEPTH = 4,
    // A block's shared memory has the window, a note, reductions' states, and then the slots. A
    // slot has 8 bytes for each thread, and a complex128 takes two.
    GA_QUEUED_STATE_BYTES = 32,
    GA_QUEUE_NOTE = GA_WINDOW_BYTES + 128, // the kernel reads a little past a record's end
    GA_QUEUE_STATES = GA_QUEUE_NOTE + 128,
    GA_QUEUE_SLOTS = GA_QUEUE_STATES +
        (GA_QUEUE_THREADS + GA_QUEUE_THREADS / GA_WARP) * GA_QUEUED_STATE_BYTES,
    GA_QUEUE_SLOT_BYTES = 8 * GA_QUEUE_THREADS,
};

// In pinned memory. Positions count bytes from the first record ever, modulo 2^32.
typedef struct {
    // From the host: the present serial number, over the position at which the records end.
    unsigned long long published GA_ALIGNED(128);
    // From the GPU: the serial number of the last kernel that ended of its own accord, and the
    // position before which the host may write again.
    unsigned leaving GA_ALIGNED(128);
    unsigned taken GA_ALIGNED(128);
    // Each word has a request's ticket over 4 bytes of its reply, so that no fence need follow it.
    unsigned long long reply[GA_LONGEST_REPLY / 4] GA_ALIGNED(128);
    // A record that wraps round is written in one piece, and its end is then moved.
    char records[GA_RING_BYTES + GA_LONGEST_RECORD] GA_ALIGNED(128);
} ga_ring;

typedef enum {
    GA_RECORD_MAP,
    GA_RECORD_SCATTER, // which overwrites
    GA_RECORD_SELECT,
    GA_RECORD_REDUCE,
    // A reduction that sums one float64 input, or the products of two, along one axis.
    GA_RECORD_DOT,
    GA_RECORD_COPY,
    GA_RECORD_REPLY,
    GA_RECORD_FORMULA,
} ga_record_kind;

// Who runs a record: the first block, the whole cluster, the first block by the way of brief.cuh,
// or one of that block's warps in rotation.
typedef enum { GA_RUNS_NARROW, GA_RUNS_WIDE, GA_RUNS_BRIEF, GA_RUNS_ROTATED } ga_record_mode;

typedef struct GA_ALIGNED(16) {
    unsigned serial;
    unsigned short bytes; // a multiple of 16
    unsigned char kind;
    unsigned char mode;
    int size;        // in elements, in bytes for a transfer, or in terms for a formula
    unsigned ticket; // of a reply
} ga_record_header;

typedef struct {
    ga_record_header header;
    char *target;
    const char *source; // NULL if the bytes follow
} ga_queued_transfer;

// The terms follow.
typedef struct {
    ga_record_header header;
    char *target;
    unsigned access;
} ga_queued_formula;

typedef struct GA_ALIGNED(16) {
    unsigned long long word; // a scalar, or the address of a load
    unsigned short code;     // of a step, or GA_QUEUED_END for those two
    unsigned char access;    // of a load, or else GA_QUEUED_COUNTED
    unsigned char args[2];
} ga_queued_term;

// The steps follow at once, and then the scalars, the operands and a reduction's details.
// Elements are numbered through the whole space, the reduced axes fastest.
//
// A step takes as long as its instructions do, one after another, so every field is a whole word
// that is ready for use.
typedef struct {
    ga_record_header header;
    unsigned operands, input_count, output_count; // the first is an offset in the record
    unsigned plane_bytes;                         // of the slots that one element takes
    int iterations;                               // the elements that a thread takes
    int deep_from;      // so many of those or more go GA_QUEUED_DEPTH at a time
    unsigned axes;      // at least 1
    unsigned reduction; // an offset in the record
    // For a brief task: its threads, in groups that share a row of elements. A map has one row.
    struct GA_ALIGNED(16) {
        int threads, lanes_log2, row_length;
        unsigned state; // of a reduction, or 0
    } brief;
    struct GA_ALIGNED(16) {
        unsigned extent, magic, shift;
    } divisors[GA_QUEUED_AXES - 1]; // the fastest axis first
} ga_queued_task;

// Where a value is: the offset of its slot in shared memory; or minus that of a scalar in the
// record; or 0 for the result of the step before, which is still in registers.
typedef int ga_place;

// Otherwise an operand's access is its itemsize.
enum { GA_QUEUED_BOOL = 3, GA_QUEUED_COUNTED = 0 };

typedef struct GA_ALIGNED(16) {
    char *data;
    ga_place value; // what it is loaded to, or stored from
    unsigned access;
    union {
        int strides[GA_QUEUED_AXES];
        struct {
            ga_place offset, is_selected;
        } scattered;
        struct {
            int capacity;
            ga_place is_selected;
        } packed;
    };
} ga_queued_operand;

typedef struct GA_ALIGNED(16) {
    unsigned code;
    ga_place first, second, result; // the result is 0 if only the next step needs it
    ga_place third, fourth;
    unsigned char op, loop, dtype, access;
    unsigned double_slots; // a bit for each operand that takes two, and then for the result
} ga_queued_step;

// X(number, op) and X(number, dtype, type, ...): these ops are inline, in those of these dtypes
// that they have. Any other step calls the interpreter's general functions.
// clang-format off
#define GA_QUEUED_OPS(X)                                                                           \
    X(0, add) X(1, subtract) X(2, multiply) X(3, divide) X(4, negative) X(5, square)               \
    X(6, absolute) X(7, sqrt) X(8, maximum) X(9, minimum) X(10, less) X(11, less_equal)            \
    X(12, greater) X(13, greater_equal) X(14, equal) X(15, not_equal) X(16, where)                 \
    X(17, wrap_index) X(18, bitwise_and) X(19, bitwise_or) X(20, invert)
// These are called directly, in float64.
#define GA_QUEUED_FUNCTIONS(X) X(0, exp) X(1, log) X(2, sin) X(3, cos) X(4, tanh) X(5, power)
#define GA_QUEUED_DTYPES(X, ...)                                                                   \
    X(0, GA_F64, f64, __VA_ARGS__) X(1, GA_F32, f32, __VA_ARGS__)                                  \
    X(2, GA_I64, i64, __VA_ARGS__) X(3, GA_I32, i32, __VA_ARGS__)                                  \
    X(4, GA_U32, u32, __VA_ARGS__) X(5, GA_BOOL, bool, __VA_ARGS__)
// clang-format on

enum {
    GA_QUEUED_DTYPE_COUNT = 6,
    GA_QUEUED_FUNCTION_COUNT = 6,
    // The light steps, in float64, need no jump.
    GA_QUEUED_ADD = 0,
    GA_QUEUED_SUBTRACT,
    GA_QUEUED_MULTIPLY,
    GA_QUEUED_END,
    GA_QUEUED_CALL,
    GA_QUEUED_FETCH,
    GA_QUEUED_COMPLEX_ADD,
    GA_QUEUED_COMPLEX_SUBTRACT,
    GA_QUEUED_COMPLEX_MULTIPLY,
    GA_QUEUED_FUNCTION, // plus its number
    // Plus from * GA_QUEUED_DTYPE_COUNT + to.
    GA_QUEUED_CAST = GA_QUEUED_FUNCTION + GA_QUEUED_FUNCTION_COUNT,
    // Plus the op's number * GA_QUEUED_DTYPE_COUNT + the dtype's.
    GA_QUEUED_OP = GA_QUEUED_CAST + GA_QUEUED_DTYPE_COUNT * GA_QUEUED_DTYPE_COUNT,
};

enum { GA_QUEUED_SUM_F64 = 1, GA_QUEUED_MAX_F64 = 4, GA_QUEUED_LAST_WORD_STATE = 9 };

// X(number, reducer, op, dtype, type, state): the reductions that have typed code, first those
// whose state fits a word. Number 0 takes any op that may be reordered.
#define GA_QUEUED_WORD_STATES(X)                                                                   \
    X(GA_QUEUED_SUM_F64, OP, add, GA_F64, f64, Combined<f64, Row_add>)                             \
    X(2, OP, add, GA_F32, f32, Combined<f32, Row_add>)                                             \
    X(3, OP, add, GA_I64, i64, Combined<i64, Row_add>)                                             \
    X(GA_QUEUED_MAX_F64, OP, maximum, GA_F64, f64, Combined<f64, Row_maximum>)                     \
    X(5, OP, minimum, GA_F64, f64, Combined<f64, Row_minimum>)                                     \
    X(6, OP, maximum, GA_F32, f32, Combined<f32, Row_maximum>)                                     \
    X(7, OP, minimum, GA_F32, f32, Combined<f32, Row_minimum>)                                     \
    X(8, OP, logical_or, GA_BOOL, bool, Combined<bool, Row_logical_or>)                            \
    X(GA_QUEUED_LAST_WORD_STATE, OP, logical_and, GA_BOOL, bool, Combined<bool, Row_logical_and>)
#define GA_QUEUED_STATES(X)                                                                        \
    GA_QUEUED_WORD_STATES(X)                                                                       \
    X(10, ARGMAX, maximum, GA_F64, f64, Extremum<f64, i32, true>)                                  \
    X(11, ARGMIN, minimum, GA_F64, f64, Extremum<f64, i32, false>)                                 \
    X(12, ARGMAX, maximum, GA_F32, f32, Extremum<f32, i32, true>)                                  \
    X(13, ARGMIN, minimum, GA_F32, f32, Extremum<f32, i32, false>)                                 \
    X(14, VARIANCE, add, GA_F64, f64, Variance<f64>)                                               \
    X(15, VARIANCE, add, GA_F32, f32, Variance<f32>)                                               \
    X(16, OP, add, GA_C128, c128, Combined<c128, Row_add>)

// From one thread to the next, a lane counts up, then a split, and then an output. The lanes and
// splits are those of the reduction's own kernel, whose order the queue keeps.
typedef struct GA_ALIGNED(16) {
    int lanes_log2, splits_log2, kept_size, reduced_size;
    unsigned long long start[2], divisor[2]; // the second in the quotient's dtype
    void *partials;
    unsigned state;
    ga_place positions; // of a search
    unsigned char combine, divides, casts;
    unsigned char dtype, total_dtype, quotient_dtype, output_dtype;
} ga_queued_reduction;

#endif
