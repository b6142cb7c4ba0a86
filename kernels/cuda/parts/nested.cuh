// An operand's values along the axis of a nested reduction, for each element of a chunk.
#pragma once
#include "cuda/parts/fragments.cuh"

namespace ga {

template <class T, ga_access Access, int Length> struct NestedFragment {
    Stored<T> items[WIDTH][Length];

    GA_INLINE T get(int j, int iteration) const { return convert<T>(items[j][iteration]); }

    // The elements that a short chunk lacks repeat its first, unless the rows abut.
    template <int Operand> GA_INLINE void load(const Args &args, const Chunk &chunk) {
        constexpr ga_access OUTER = Access == GA_COUNTED ? GA_COUNTED : GA_STRIDED;
        const auto row = [&](int j) { return address_of<Operand, T, OUTER>(args, chunk, j); };
        if constexpr (Access == GA_ABUTTING && !TRUSTS) {
            const Bytes<16> *pieces = reinterpret_cast<const Bytes<16> *>(row(0));
#pragma unroll
            for (int i = 0; i < sizeof items / 16; i++) {
                const bool exists = i == 0 || i * 16 < chunk.present * int(sizeof *items);
                const Bytes<16> piece = exists ? pieces[i] : Bytes<16>{};
                memcpy(reinterpret_cast<char *>(items) + i * 16, &piece, 16);
            }
        } else {
#pragma unroll
            for (int j = 0; j < WIDTH; j++)
                load_row<Operand>(args, row(j > 0 && j < chunk.present ? j : 0), items[j]);
        }
    }

    template <int Operand>
    static GA_INLINE void load_row(const Args &args, const char *first, Stored<T> (&row)[Length]) {
        if constexpr (Access == GA_VECTOR) {
            read_pieces(first, row);
        } else {
            const i64 step = Access == GA_PACKED ? sizeof(T) : args.scalars[SCALAR_WORDS + Operand];
#pragma unroll
            for (int i = 0; i < Length; i++) row[i] = read_element<T, Access>(first + i * step);
        }
    }
};

} // namespace ga
