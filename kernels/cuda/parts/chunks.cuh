// A kernel's parameter, and how a thread finds a chunk of the space and its addresses.
// A chunk is up to WIDTH elements of one axis, STEP apart, that one thread handles together.
// That axis may stand for the JOINED axes that follow the space's own. The operands in the mask
// IRREGULAR do not step evenly along it, and find each of their elements by those axes.
// A skeleton that takes several chunks down one axis calls that the WALK_AXIS.
//
// Where the order of a sum is fixed, the axes are merged as if the program's value were stored. An
// input in the mask SPLIT_OPERANDS then steps unevenly along some of them. GA_SPLITS(X) lists
// X(split, axis): each time that the axis's coordinate passes a multiple of the split's extent,
// the input jumps by the split's stride.
#pragma once
#include "cuda/parts/block_shape.cuh"
#include "cuda/parts/memory.cuh"

namespace ga {

struct Axis : ga_divisor {
    i64 strides[OPERANDS];
};

struct Args {
    ga_launch_header header;
    char *data[OPERANDS];
    Axis axes[NDIM + JOINED + SPLITS];
    u64 scalars[SCALAR_WORDS + (NESTED ? OPERANDS : 1)];
};

// Takes the axis's coordinate off the end of `id`.
GA_INLINE Index split_off(Index &id, const Axis &axis) {
    const Index whole = id;
    id = quotient_by(axis, id);
    return whole - id * Index(axis.extent);
}

// A chunk in which nothing counts still points at an element, so that loads need no branch.
struct Chunk {
    Index offsets[OPERANDS] = {};
    Index coordinates[NDIM] = {};
    Index ahead = 0, moved = 0; // along WALK_AXIS: what is left, and what `offsets` leave out
    int present = WIDTH;        // the elements that exist where it points
    int count = WIDTH;          // and those of them that are this chunk's

    GA_INLINE void advance(const Axis &axis, Index coordinate) {
#pragma unroll
        for (int k = 0; k < OPERANDS; k++)
            offsets[k] += Wrapping<Index>(coordinate) * Index(axis.strides[k]);
    }

    // `left` elements lie between its first and the end of the chunk axis.
    GA_INLINE void cut_short(Index left) {
        if constexpr (WIDTH > 1)
            present =
                int(min(max(left + (STEP - 1), Index(STEP)), Index(WIDTH * STEP))) / u32(STEP);
        count = left > 0 ? min(count, present) : 0;
    }

    // Moves to index `id` of the axes from First to Last.
    template <int First, int Last> GA_INLINE void move_to(const Args &args, Index id) {
#pragma unroll
        for (int axis = Last; axis >= First; axis--) {
            Index coordinate = axis == First ? id : split_off(id, args.axes[axis]);
            if (axis == WALK_AXIS) {
                coordinate += (coordinate & ~Index(args.header.walk_mask)) * (UNROLL - 1);
                if (axis == CHUNK_AXIS) coordinate *= WIDTH;
                ahead = Index(args.header.walk_length) - coordinate;
            } else if (axis == CHUNK_AXIS && WIDTH > 1) {
                coordinate = (coordinate & ~(STEP - 1)) * WIDTH + (coordinate & (STEP - 1));
                const Index left = Index(args.header.length) - coordinate;
                cut_short(STEP > 1 ? left : max(left, Index(1)));
                if (STEP > 1 && left <= 0) coordinate = 0;
            }
            coordinates[axis] = coordinate;
            advance(args.axes[axis], coordinate);
        }
    }

    // As move_to, for an `id` that may not be below `total`.
    template <int First, int Last> GA_INLINE void locate(const Args &args, Index id, Index total) {
        if (id >= total) count = 0;
        move_to<First, Last>(args, min(id, total - 1));
    }

    // The chunk that is `steps` elements further along WALK_AXIS. It costs no division.
    GA_INLINE Chunk walked(Index steps) const {
        Chunk next = *this;
        if (WALK_AXIS == CHUNK_AXIS) next.cut_short(ahead - steps);
        if (steps >= ahead) next.count = 0;
        next.moved = WALK_AXIS != CHUNK_AXIS ? min(steps, ahead - 1) : steps < ahead ? steps : 0;
        return next;
    }
};

// The chunk of outputs that the thread's column has, in the given share of them.
GA_INLINE Chunk outputs_of(const Args &args, const Position &position, Index share) {
    Chunk chunk;
    chunk.locate<0, KEPT_NDIM - 1>(args, share * position.columns + position.column,
                                   Index(args.header.kept_chunks));
    if (position.is_idle()) chunk.count = 0;
    return chunk;
}

// A split operand's offset, `steps` elements into the chunk.
template <int Operand>
GA_INLINE Index split_offset(const Args &args, const Chunk &chunk, int steps) {
    using Offset = Wrapping<Index>;
    const auto stride = [&](int axis) { return Offset(args.axes[axis].strides[Operand]); };
    Offset offset = chunk.offsets[Operand] + steps * stride(CHUNK_AXIS);
    if constexpr (WALK_AXIS >= 0) offset += chunk.moved * stride(max(WALK_AXIS, 0));
#define GA_JUMP(split, axis)                                                                       \
    offset += stride(NDIM + split) *                                                               \
              quotient_by<Index>(args.axes[NDIM + split],                                          \
                                 chunk.coordinates[axis] + (axis == WALK_AXIS ? chunk.moved : 0) + \
                                     (axis == CHUNK_AXIS ? steps : 0));
    GA_SPLITS(GA_JUMP)
    return offset;
}

// An irregular operand's offset, `steps` after index `first` of the joined axes. Each of those has
// for its stride what a step adds to the strides of the axes after it, so quotients are enough.
// A chunk may cross the ends of the last SHORT_AXES often, but that of the axis before them only
// once. So all else is worked out twice for a chunk, not once for each element.
template <int Operand> GA_INLINE Index irregular_offset(const Args &args, Index first, int steps) {
    using Offset = Wrapping<Index>;
    constexpr int CARRYING = NDIM + JOINED - 1 - SHORT_AXES;
    const auto stride = [&](int axis) { return Offset(args.axes[axis].strides[Operand]); };
    Index id = min(first + steps, Index(args.header.length) - 1);
    Offset offset = id * stride(NDIM + JOINED - 1), outer[2] = {};
#pragma unroll
    for (int axis = NDIM + JOINED - 1; axis > CARRYING; axis--) {
        id = quotient_by(args.axes[axis], id);
        first = quotient_by(args.axes[axis], first);
        offset += id * stride(axis - 1);
    }
    if constexpr (CARRYING == NDIM) return offset;
    const Index row = quotient_by(args.axes[CARRYING], first);
#pragma unroll
    for (int i = 0; i < 2; i++) {
        Index rest = row + i;
#pragma unroll
        for (int axis = CARRYING - 1; axis >= NDIM; axis--) {
            outer[i] += rest * stride(axis);
            rest = quotient_by(args.axes[axis], rest);
        }
    }
    return offset + (id < (row + 1) * Index(args.axes[CARRYING].extent) ? outer[0] : outer[1]);
}

template <int Operand, class T, ga_access Access>
GA_INLINE char *address_of(const Args &args, const Chunk &chunk, int j) {
    const auto stride = [&](int axis) { return Index(args.axes[axis].strides[Operand]); };
    if constexpr ((IRREGULAR >> Operand & 1) != 0) {
        return args.data[Operand] +
               irregular_offset<Operand>(args, chunk.coordinates[CHUNK_AXIS], j * STEP);
    } else if constexpr ((SPLIT_OPERANDS >> Operand & 1) != 0) {
        // The planner gives these accesses only where no chunk straddles a jump.
        if (Access == GA_STRIDED || Access == GA_UNALIGNED || Access == GA_COUNTED)
            return args.data[Operand] + split_offset<Operand>(args, chunk, j * STEP);
        return args.data[Operand] + split_offset<Operand>(args, chunk, 0) +
               j * STEP * int(sizeof(T));
    } else if constexpr (Access == GA_COUNTED || Access == GA_NUMBERED ||
                         Access == GA_COUNTED_UNIFORM) {
        const Index moved = WALK_AXIS < 0 ? 0 : chunk.moved * stride(max(WALK_AXIS, 0));
        return args.data[Operand] + Index(Wrapping<Index>(j * STEP) * stride(CHUNK_AXIS) +
                                          chunk.offsets[Operand] + moved);
    } else {
        char *first = args.data[Operand] + chunk.offsets[Operand];
        if constexpr (WALK_AXIS >= 0) first = stepped(first, chunk.moved, stride(WALK_AXIS));
        if (Access == GA_STRIDED || Access == GA_UNALIGNED || Access == GA_INTERLEAVED)
            return j > 0 ? stepped(first, j * STEP, stride(CHUNK_AXIS)) : first;
        return first + j * STEP * int(sizeof(T));
    }
}

} // namespace ga
