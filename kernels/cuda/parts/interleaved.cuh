// Stores outputs that are the columns of one matrix, as those of stack(..., axis=-1) are. Apart,
// each would write a part of every sector. So too one output whose chunks are whole, short rows.
#pragma once
#include "cuda/parts/outputs.cuh"
#include "cuda/parts/warp_stores.cuh"

namespace ga {

constexpr ga_access OUTPUT_ACCESSES[] = {
#define GA_LIST_ACCESS(operand, type, access) access,
    GA_OUTPUTS(GA_LIST_ACCESS)};
constexpr int COLUMNS = sizeof OUTPUT_ACCESSES / sizeof(ga_access);
constexpr bool INTERLEAVES = OUTPUT_ACCESSES[0] == GA_INTERLEAVED;

template <class T, ga_access Access, class... Others>
GA_INLINE void store_columns(char *first, const Fragment<T, Access> &column,
                             const Others &...others) {
    if constexpr (Access == GA_INTERLEAVED) {
        const Fragment<T, Access> columns[] = {column, others...};
        Stored<T> rows[WIDTH * COLUMNS];
#pragma unroll
        for (int i = 0; i < WIDTH * COLUMNS; i++) rows[i] = columns[i % COLUMNS].get(i / COLUMNS);
        store_abutting(first, rows);
    }
}

// Every lane of the warp calls this, and has a whole chunk.
GA_INLINE void compute_and_interleave(const Args &args, const Chunk &chunk, const Inputs &inputs) {
    Outputs outputs = {};
    outputs.compute_from(args, inputs);
    constexpr int FIRST = OPERANDS - COLUMNS;
#define GA_COLUMN(operand, type, access) , outputs.operand_##operand
    store_columns(args.data[FIRST] + chunk.offsets[FIRST] GA_OUTPUTS(GA_COLUMN));
}

} // namespace ga
