// An operand's values along the axis of a nested reduction, for a chunk of one element.
#pragma once
#include "cuda/packs.cuh"

namespace ga {

template <class T, ga_access Access, int Length> struct NestedPack {
    Stored<T> items[Length];

    GA_INLINE T get(int turn) const { return convert<T>(items[turn]); }

    template <int Operand> GA_INLINE void load(const Args &args, const Chunk &chunk) {
        constexpr ga_access OUTER = Access == GA_COUNTED ? GA_COUNTED : GA_STRIDED;
        const char *first = address_of<Operand, T, OUTER>(args, chunk, 0);
        if constexpr (Access == GA_VECTOR) {
            constexpr int PIECE = GA_NESTED_PIECE(int(sizeof items));
#pragma unroll
            for (int i = 0; i < sizeof items / PIECE; i++) {
                const Bytes<PIECE> piece = reinterpret_cast<const Bytes<PIECE> *>(first)[i];
                memcpy(reinterpret_cast<char *>(items) + i * PIECE, &piece, PIECE);
            }
        } else {
            const i64 step = Access == GA_PACKED ? sizeof(T) : args.scalars[SCALAR_WORDS + Operand];
#pragma unroll
            for (int i = 0; i < Length; i++) items[i] = read_element<T, Access>(first + i * step);
        }
    }
};

} // namespace ga
