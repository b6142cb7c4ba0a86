// The image and the frames in shared memory, and values of any dtype.
#pragma once
#include "cuda/interpreter/abi.h"
#include "cuda/parts/memory.cuh"

namespace ga {

extern __shared__ uint4 block_memory[];

template <class T> GA_INLINE T *shared_at(u32 offset) {
    return reinterpret_cast<T *>(reinterpret_cast<char *>(block_memory) + offset);
}

// An address is an offset plus the image's own, which a function would have to find anew.
GA_INLINE u32 image_address() { return __cvta_generic_to_shared(block_memory); }

template <class T> GA_INLINE T *at_address(u32 address) {
    return static_cast<T *>(__cvta_shared_to_generic(address));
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

GA_INLINE u32 frame_offset() { return header().frames + threadIdx.x * header().frame_bytes; }

GA_INLINE char *cell_at(u32 slot, int element) {
    const u32 offset = (slot & ~GA_SLOT_FLAGS) + (element << (slot & GA_SLOT_SIZE) + 1);
    if (slot & GA_SLOT_SCALAR) return shared_at<char>(slot & ~GA_SLOT_FLAGS);
    if (!header().spill_count) return shared_at<char>(frame_offset() + offset);
    return header().spill + threadIdx.x * (header().spill_bytes / GA_THREADS) + offset;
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

// The addresses from which slots count, where frames are not spilled.
struct Bases {
    u32 image, frame;

    GA_INLINE u32 of(u32 slot) const {
        return (slot & ~GA_SLOT_FLAGS) + (slot & GA_SLOT_SCALAR ? image : frame);
    }
};

GA_INLINE Bases bases() { return {image_address(), image_address() + frame_offset()}; }

// Count elements of up to 8 bytes, in registers.
template <int Count> struct Values {
    u32 words[2 * Count];

    template <class T> static constexpr int UNITS = (sizeof(T) == 8 ? 2 : 1) * Count / 4;

    template <class T> GA_INLINE T get(int i) const {
        if constexpr (sizeof(T) == 8) return bit_cast<T>(uint2{words[2 * i], words[2 * i + 1]});
        else return Cell{words[i]}.as<T>();
    }
    template <class T> GA_INLINE void set(int i, T value) {
        if constexpr (sizeof(T) == 8) memcpy(words + 2 * i, &value, 8);
        else words[i] = u32(Cell::of(value).low);
    }

    // The compiler would read `= {}` from global memory.
    GA_INLINE void clear() { GA_EACH(i, 2 * Count) words[i] = 0; }

    // `part` counts in Count elements.
    template <class T> GA_INLINE void read(u32 address, int part = 0) {
        GA_EACH(i, UNITS<T>) {
            const uint4 unit = at_address<uint4>(address)[part * UNITS<T> + i];
            memcpy(words + 4 * i, &unit, sizeof unit);
        }
    }
    template <class T> GA_INLINE void write(u32 address, int part = 0, int first = 0) const {
#pragma unroll
        for (int i = first; i < UNITS<T>; i++)
            at_address<uint4>(address)[part * UNITS<T> + i] = {words[4 * i], words[4 * i + 1],
                                                               words[4 * i + 2], words[4 * i + 3]};
    }
};

template <class T> GA_INLINE T *global_at(const char *at) {
    __builtin_assume(__isGlobal(at));
    return reinterpret_cast<T *>(const_cast<char *>(at));
}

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
