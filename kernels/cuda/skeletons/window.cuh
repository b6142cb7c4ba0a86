// A window between two parts of a program: GA_BODY gives its input, and GA_PROGRAM takes its
// results.
//
// The job's offsets are packed indices here, from which each operand finds its own address.
// GA_BODY_INPUTS(X), GA_INPUTS(X) and GA_OUTPUTS(X) list X(operand, type, access).
#include "cuda/parts/memory.cuh"
#include "window/window.cuh"

struct Args {
    ga_fused_window window;
    struct {
        char *data;
        i64 strides[NDIM];
    } operands[OPERANDS];
    u64 scalars[SCALAR_WORDS + 1];
};

// Steps through an operand's elements along a strand.
struct Cursor {
    char *at;
    i64 stride;

    GA_INLINE Cursor(const Args &args, int operand, const ga_packed_indices &packed,
                     const Strand &strand) {
        const auto &own = args.operands[operand];
        const int slide = args.window.slide_axis;
        at = own.data;
        stride = (strand.stride >> packed.shifts[slide]) * own.strides[slide];
#pragma unroll
        for (int axis = 0; axis < NDIM; axis++)
            at += (strand.offset >> packed.shifts[axis] & (1ll << packed.bits[axis]) - 1) *
                  own.strides[axis];
    }

    GA_INLINE char *next() { return (at += stride) - stride; }
};

#define GA_CURSOR(operand, type, access) Cursor cursor_##operand(args, operand, packed, strand);
#define GA_EACH_OF_BATCH(j) _Pragma("unroll") for (int j = 0; j < BATCH; j++) if (j < left)
#define GA_READ_BATCH(operand, type, access)                                                       \
    type batch_##operand[BATCH] = {};                                                              \
    GA_EACH_OF_BATCH(j) batch_##operand[j] = read_element<type, access>(cursor_##operand.next());
#define GA_LOAD(operand) batch_##operand[j]
#define GA_SCALAR(type, word) read_words<type>(args.scalars + word)

struct ComputedSource {
    const Args &args;

    GA_INLINE void read(const Strand &strand) const {
        const ga_packed_indices &packed = args.window.input;
        GA_BODY_INPUTS(GA_CURSOR)
#if GA_BODY_COPIES
#define GA_COPY(operand, type, access)                                                             \
    start_copy<Work>(cursor_##operand.at, cursor_##operand.stride, strand);
        GA_BODY_INPUTS(GA_COPY)
#else
        constexpr int BATCH = BODY_BATCH;
        Work *to = shared_elements<Work>() + strand.index;
#pragma unroll 1
        for (int left = strand.count; left > 0; left -= BATCH, to += BATCH * strand.index_stride) {
            GA_BODY_INPUTS(GA_READ_BATCH)
#define GA_RETURN(value) to[j * strand.index_stride] = convert<Work>(value);
            GA_EACH_OF_BATCH(j) { GA_BODY }
#undef GA_RETURN
        }
#endif
    }
};

struct ComputedSink {
    const Args &args;

    GA_INLINE void write(const Strand &strand) const {
        const ga_packed_indices &packed = args.window.output;
        GA_INPUTS(GA_CURSOR)
        GA_OUTPUTS(GA_CURSOR)
#define GA_PARAMETER(operand, type, access) type result_##operand,
#define GA_WRITE(operand, type, access)                                                            \
    write_element<type, access>(cursor_##operand.next(), result_##operand);
        const auto store = [&](GA_OUTPUTS(GA_PARAMETER) int) { GA_OUTPUTS(GA_WRITE) };
        const Work *from = shared_elements<Work>() + strand.index;
#pragma unroll 1
        for (int left = strand.count; left > 0;
             left -= BATCH, from += BATCH * strand.index_stride) {
            GA_INPUTS(GA_READ_BATCH)
#define GA_WINDOW_TOTAL from[j * strand.index_stride]
#define GA_RETURN(...) store(__VA_ARGS__, 0);
            GA_EACH_OF_BATCH(j) { GA_PROGRAM }
        }
    }
};

extern "C" __global__ __launch_bounds__(GA_WINDOW_THREADS,
                                        3) void gpuarr_window(const __grid_constant__ Args args) {
    const Job &job = args.window.job;
    slide_window<Work>(job, GA_REDUCER<Work>{job}, ComputedSource{args}, ComputedSink{args});
}
