// What the host's launch code and the skeletons agree on. Valid as C and as C++.
#ifndef GA_CUDA_ABI_H
#define GA_CUDA_ABI_H

enum { GA_THREADS = 256, GA_WARP = 32, GA_SEGMENT_GROUP = 16, GA_VECTOR_BYTES = 16 };
// The scratch that a stream's reductions share: counters, and then the states of blocks.
enum { GA_MAX_TICKETS = 1 << 16, GA_PARTIALS_BYTES = 12 << 20, GA_LARGEST_STATE = 48 };

typedef enum {
    GA_KERNEL_MAP,
    GA_KERNEL_TILE,
    GA_KERNEL_REDUCE,
    GA_KERNEL_SCAN,
    GA_KERNEL_SCAN_COLUMNS,
    GA_KERNEL_SELECT,
    GA_KERNEL_SCATTER,
    GA_KERNEL_FOLD,
    GA_KERNEL_WINDOW,
    // These have stages.
    GA_KERNEL_SIBLINGS,
    GA_KERNEL_ROWS,
    GA_KERNEL_SHORT_ROWS,
    GA_KERNEL_KINDS
} ga_kernel_kind;

// Divides by `extent` with a multiplication, after Granlund and Montgomery. For n below 2^31,
// n / extent is (n * magic) >> shift. For a wide n it is (the high half of n * magic, plus n) >>
// shift.
typedef struct {
    long long extent;
    unsigned long long magic;
    long long shift;
} ga_divisor;

// How a thread reaches the elements of its chunk of an operand.
typedef enum {
    GA_STRIDED,
    GA_VECTOR,          // packed and aligned: one access
    GA_SHIFTED,         // packed small items, cut out of the aligned words that hold them
    GA_PACKED,          // side by side, but not aligned as a whole
    GA_UNIFORM,         // all the same element
    GA_UNALIGNED,       // byte by byte
    GA_COUNTED,         // the offsets are the values
    GA_NUMBERED,        // and are consecutive, from a multiple of the width
    GA_STAGED,          // transposed through shared memory
    GA_ABUTTING,        // short rows lie end to end, and a chunk's or a warp's are aligned vectors
    GA_COUNTED_UNIFORM, // counted, and all the same offset
    GA_IN_PIECES,       // a whole short row, aligned to its GA_NESTED_PIECE
    GA_INTERLEAVED,     // a map's outputs make up the short rows of a packed and aligned matrix
    GA_REALIGNED,       // 16 packed bytes, cut out of the two aligned vectors that hold them
} ga_access;

// The most bytes that one load takes of a nested reduction's packed values.
#define GA_NESTED_PIECE(bytes) (((bytes) | 16) & -((bytes) | 16))

// How a scatter merges a value into its element.
typedef enum {
    GA_MERGE_OVERWRITE,
    GA_MERGE_ADD,
    GA_MERGE_MAX,
    GA_MERGE_MIN,
    GA_MERGE_AND,
    GA_MERGE_OR,
    GA_MERGE_XOR,
    GA_MERGE_SWAP, // compare and swap
} ga_merge;

// Flags for where a scan starts afresh.
enum { GA_AT_FLAGS = 1, GA_AT_EACH_ROW = 2 };

// How a block's threads form columns, which have outputs of their own, and lanes, which share them.
// From one thread to the next, these four count up in this order. Any threads left over are idle.
typedef struct {
    int near_lanes_log2; // within a warp
    int near_columns, far_lanes, far_columns;
    int by_near_columns, by_far_lanes; // 65536 over each, rounded up
} ga_block_shape;

// A kernel's one parameter is this, a pointer for each operand, the axes, the scalars, and
// then each operand's stride along a nested reduction's axis, if any has one.
// An axis is a divisor for its extent in chunks, and a stride for each operand.
typedef struct {
    long long length;       // of the axis that chunks run along, in elements
    long long cross_length; // of a tile's other axis, or of a column's segment
    long long walk_length;  // in elements
    long long walk_gap;     // between the chunks of a thread's batch, in elements
    long long kept_chunks;
    long long reduced_chunks; // or batches of them
    ga_block_shape block;
    int walk_mask;     // the bits of a batch's number that count within a gap
    int group_log2;    // blocks whose states one of them merges
    int rows_first;    // neighbouring blocks take tiles down the rows
    void *partials;    // states of the blocks that share an output, or those of a look-back
    unsigned *tickets; // how many of those have finished
    unsigned long long start[2];
    long long capacity;     // of a selection's output
    long long reduced_size; // the values that each of a reduction's outputs has
    double divisor;         // of its totals
} ga_launch_header;

#endif
