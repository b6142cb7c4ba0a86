// Stores a chunk for each lane of a warp, in as few sectors of memory as its alignment allows.
#pragma once
#include "cuda/parts/fragments.cuh"
#include "cuda/parts/warp.cuh"

namespace ga {

// Among the branches of a long program, the compiler would merge a plain store of a vector with
// those of a short chunk, and so split it.
GA_INLINE void store_vector(char *first, const Bytes<16> &vector) {
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(first)),
                 "r"(vector.words[0]), "r"(vector.words[1]), "r"(vector.words[2]),
                 "r"(vector.words[3])
                 : "memory");
}

constexpr int LARGEST_PARCEL = 32;

struct alignas(16) Exchange {
    char parcels[GA_WARP * LARGEST_PARCEL];
    struct alignas(16) {
        char *first;
        int count;
    } places[GA_WARP];
};

// All outputs take turns in it.
GA_INLINE Exchange &exchange_of_warp() {
    __shared__ Exchange exchanges[WARPS];
    return exchanges[warp_number()];
}

// Chunks that are no vectors are dealt out again, so that neighbouring lanes store neighbours.
template <class T>
GA_INLINE void store_transposed(char *first, int count, const Fragment<T, GA_PACKED> &fragment) {
    struct alignas(sizeof fragment < 16 ? sizeof fragment : 16) Parcel {
        Stored<T> items[WIDTH];
    };
    Exchange &exchange = exchange_of_warp();
    Parcel *parcels = reinterpret_cast<Parcel *>(exchange.parcels), own;
#pragma unroll
    for (int j = 0; j < WIDTH; j++) own.items[j] = fragment.get(j);
    __syncwarp();
    parcels[lane_number()] = own;
    exchange.places[lane_number()] = {first, count};
    __syncwarp();
    const int j = lane_number() % WIDTH;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
        const int owner = (i * GA_WARP + lane_number()) / WIDTH;
        const auto place = exchange.places[owner];
        __builtin_assume(__isGlobal(place.first));
        if (j < place.count)
            write_element<T, GA_PACKED>(place.first + j * sizeof(T),
                                        convert<T>(parcels[owner].items[j]));
    }
}

// The lanes' rows lie end to end. They are cut up again into vectors.
template <class Row> GA_INLINE void store_abutting(char *first, const Row &row) {
    constexpr int BYTES = sizeof row, PIECE = GA_NESTED_PIECE(BYTES),
                  VECTORS = GA_WARP * BYTES / 16;
    __shared__ Bytes<16> of_warps[WARPS][VECTORS];
    Bytes<16> *vectors = of_warps[warp_number()];
    __syncwarp();
#pragma unroll
    for (int i = 0; i < BYTES / PIECE; i++) {
        Bytes<PIECE> piece;
        memcpy(&piece, reinterpret_cast<const char *>(row) + i * PIECE, PIECE);
        reinterpret_cast<Bytes<PIECE> *>(vectors)[lane_number() * (BYTES / PIECE) + i] = piece;
    }
    __syncwarp();
    first += lane_number() * (16 - BYTES);
#pragma unroll
    for (int i = 0; i < VECTORS; i += GA_WARP)
        if (i + lane_number() < VECTORS) store_vector(first + i * 16, vectors[i + lane_number()]);
}

// Every lane of the warp calls this.
template <int Operand, class T, ga_access Access>
GA_INLINE void store_by_warp(const Args &args, const Chunk &chunk,
                             const Fragment<T, Access> &fragment) {
    char *first = address_of<Operand, T, Access>(args, chunk, 0);
    if constexpr (Access == GA_PACKED && sizeof fragment <= LARGEST_PARCEL) {
        store_transposed(first, chunk.count, fragment);
    } else if constexpr (Access == GA_ABUTTING) {
        Stored<T> row[WIDTH];
#pragma unroll
        for (int j = 0; j < WIDTH; j++) row[j] = fragment.get(j);
        if (__all_sync(ALL_LANES, chunk.count > 0)) store_abutting(first, row);
        else store<Operand>(args, chunk, fragment);
    } else if constexpr (Access == GA_VECTOR && sizeof fragment == 16) {
        if (chunk.count == WIDTH) store_vector(first, fragment.bytes);
        else store<Operand>(args, chunk, fragment);
    } else {
        store<Operand>(args, chunk, fragment);
    }
}

} // namespace ga
