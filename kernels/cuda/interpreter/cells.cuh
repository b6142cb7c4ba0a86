// The image and the planes in shared memory, and values of any dtype.
#pragma once
#include "cuda/interpreter/abi.h"
#include "cuda/parts/memory.cuh"

namespace ga {

extern __shared__ uint4 block_memory[];

template <class T> GA_INLINE T *shared_at(u32 offset) {
    return reinterpret_cast<T *>(reinterpret_cast<char *>(block_memory) + offset);
}

GA_INLINE ga_interpreter_header &header() { return *shared_at<ga_interpreter_header>(0); }

// A value of any dtype, from its first byte. A bool is 0 or 1.
struct Cell {
    u64 low, high;

    template <class T> static GA_INLINE Cell of(T value) {
        Cell cell = {};
        memcpy(&cell, &value, sizeof value);
        return cell;
    }
    template <class T> GA_INLINE T as() const {
        if constexpr (is_bool<T>) return (low & 1) != 0;
        else return read_words<T>(this);
    }
};

// A thread's elements lie in units of 16 bytes, and neighbouring threads' units side by side.
constexpr int UNIT_STRIDE = 16 * GA_THREADS;

// `byte` counts through the thread's own.
GA_INLINE u32 offset_in_planes(u32 slot, int byte) {
    return (slot & ~GA_SLOT_FLAGS) + byte / 16 * UNIT_STRIDE + threadIdx.x * 16 + byte % 16;
}

GA_INLINE char *cell_at(u32 slot, int element) {
    if (slot & GA_SLOT_SCALAR) return shared_at<char>(slot & ~GA_SLOT_FLAGS);
    return (slot & GA_SLOT_SPILLED ? header().spill : shared_at<char>(0)) +
           offset_in_planes(slot, element << (slot & GA_SLOT_SIZE) + 1);
}

GA_INLINE Cell read_cell(u32 slot, int element) {
    const char *at = cell_at(slot, element);
    if ((slot & GA_SLOT_SIZE) == GA_SLOT_ONE_WORD) return {*reinterpret_cast<const u32 *>(at)};
    const u64 *words = reinterpret_cast<const u64 *>(at);
    return {words[0], (slot & GA_SLOT_SIZE) == GA_SLOT_FOUR_WORDS ? words[1] : 0};
}

GA_INLINE void write_cell(u32 slot, int element, Cell cell) {
    char *at = cell_at(slot, element);
    if ((slot & GA_SLOT_SIZE) == GA_SLOT_ONE_WORD) *reinterpret_cast<u32 *>(at) = u32(cell.low);
    else *reinterpret_cast<u64 *>(at) = cell.low;
    if ((slot & GA_SLOT_SIZE) == GA_SLOT_FOUR_WORDS) reinterpret_cast<u64 *>(at)[1] = cell.high;
}

#define GA_EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

// Four elements of up to 8 bytes, in registers. Their slot is not spilled.
template <class T> struct Quad {
    static constexpr int UNITS = sizeof(T) == 8 ? 2 : 1;
    If<sizeof(T) == 8, u64, u32> cells[4];

    GA_INLINE T get(int i) const { return Cell{cells[i]}.as<T>(); }
    GA_INLINE void set(int i, T value) { cells[i] = Cell::of(value).low; }

    static GA_INLINE Quad read(u32 slot, int number) {
        const u32 moves = slot & GA_SLOT_SCALAR ? 0 : 1;
        const u32 first = (slot & ~GA_SLOT_FLAGS) + moves * (threadIdx.x * 16);
        Quad quad;
        GA_EACH(i, UNITS) {
            const uint4 unit =
                *shared_at<uint4>(first + moves * ((number * UNITS + i) * UNIT_STRIDE));
            memcpy(quad.cells + 2 * i, &unit, sizeof unit);
        }
        return quad;
    }
    GA_INLINE void write(u32 slot, int number) const {
        GA_EACH(i, UNITS) {
            uint4 unit;
            memcpy(&unit, cells + 2 * i, sizeof unit);
            *shared_at<uint4>(offset_in_planes(slot, 0) + (number * UNITS + i) * UNIT_STRIDE) =
                unit;
        }
    }
};

template <class T> struct TypeTag {
    using type = T;
    T value;
};

// Calls `use` with the TypeTag of the dtype, which is one of the set Dtypes.
template <unsigned Dtypes = GA_ALL, class Use> GA_INLINE void with_type(int dtype, Use use) {
#define GA_TYPE_CASE(enumerator, type, numpy)                                                      \
    case enumerator:                                                                               \
        if constexpr (Dtypes >> enumerator & 1) use(TypeTag<type>());                              \
        break;
    switch (dtype) { GA_DTYPES(GA_TYPE_CASE) }
#undef GA_TYPE_CASE
}

} // namespace ga
