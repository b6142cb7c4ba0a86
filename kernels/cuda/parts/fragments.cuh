// A fragment is a chunk's values of one operand, in registers. This loads and stores them.
#pragma once
#include "cuda/parts/chunks.cuh"

namespace ga {

template <class T, ga_access Access> struct Fragment {
    T items[WIDTH];
    GA_INLINE T get(int j) const { return items[j]; }
    GA_INLINE void set(int j, T value) { items[j] = value; }
};

template <class T> struct Fragment<T, GA_VECTOR> {
    Bytes<sizeof(T) * WIDTH> bytes;
    GA_INLINE T get(int j) const {
        Stored<T> value;
        memcpy(&value, reinterpret_cast<const char *>(&bytes) + j * sizeof(T), sizeof(T));
        return convert<T>(value);
    }
    GA_INLINE void set(int j, Stored<T> value) {
        memcpy(reinterpret_cast<char *>(&bytes) + j * sizeof(T), &value, sizeof(T));
    }
};

// The word that starts `skipped` bytes, modulo 4, into `low`.
GA_INLINE u32 word_across(u32 low, u32 high, int skipped) {
    u32 word;
    asm("shf.r.wrap.b32 %0, %1, %2, %3;" : "=r"(word) : "r"(low), "r"(high), "r"(8 * skipped));
    return word;
}

// The words are shifted only when they are used, so that nothing waits for them before.
template <class T> struct Fragment<T, GA_SHIFTED> {
    static constexpr int WORDS = sizeof(T) * WIDTH / 4;
    u32 words[WORDS + 1];
    int skipped; // bytes

    // Reads only words that hold a wanted byte, so it stays on pages that exist.
    GA_INLINE void read(const char *first, int count) {
        const size_t address = __cvta_generic_to_global(first);
        const u32 *aligned =
            static_cast<const u32 *>(__cvta_global_to_generic(address & ~size_t(3)));
        skipped = address & 3;
#pragma unroll
        for (int i = 0; i <= WORDS; i++)
            words[i] = i == 0 || 4 * i < skipped + count * int(sizeof(T)) ? aligned[i] : 0;
    }
    GA_INLINE u32 word(int at) const { return word_across(words[at], words[at + 1], skipped); }
    GA_INLINE T get(int j) const {
        return convert<T>(bit_cast<Stored<T>>(word(j * sizeof(T) / 4) >> j * sizeof(T) % 4 * 8));
    }
};

template <class T> struct Fragment<T, GA_REALIGNED> {
    Bytes<16> vectors[2];
    int skipped; // bytes

    // Reads only vectors that hold a wanted byte.
    GA_INLINE void read(const char *first, int count) {
        const size_t address = __cvta_generic_to_global(first);
        const Bytes<16> *aligned =
            static_cast<const Bytes<16> *>(__cvta_global_to_generic(address & ~size_t(15)));
        skipped = address & 15;
        vectors[0] = aligned[0];
        vectors[1] = skipped + count * int(sizeof(T)) > 16 ? aligned[1] : Bytes<16>{};
    }
    // Each bit of `skipped` makes a choice. The compiler would make an index of them, and so move
    // the vectors to local memory.
    GA_INLINE u32 word(int at) const {
        const auto loaded = [&](int i) {
            u32 word = vectors[i / 4].words[i % 4];
            asm("" : "+r"(word));
            return word;
        };
        const auto by_pairs = [&](int i) { return skipped & 8 ? loaded(i + 2) : loaded(i); };
        return sizeof(T) < 8 && skipped & 4 ? by_pairs(at + 1) : by_pairs(at);
    }
    GA_INLINE T get(int j) const {
        const int at = j * sizeof(T) / 4;
        u32 words[] = {word(at), word(at + 1)};
        if (sizeof(T) < 4)
            words[0] = word_across(words[0], words[1], skipped) >> j * sizeof(T) % 4 * 8;
        Stored<T> value;
        memcpy(&value, words, sizeof value);
        return convert<T>(value);
    }
};

template <class T> struct Fragment<T, GA_UNIFORM> {
    T item;
    GA_INLINE T get(int) const { return item; }
};

template <class T> struct Fragment<T, GA_COUNTED_UNIFORM> : Fragment<T, GA_UNIFORM> {};

// The mask changes nothing, but shows the compiler which bits the elements have in common.
// The elements that a short chunk lacks are numbered too.
template <class T> struct Fragment<T, GA_NUMBERED> {
    T first;
    GA_INLINE T get(int j) const { return (first & -WIDTH) | j; }
};

// Reads a short row that is aligned to its GA_NESTED_PIECE.
template <class Row> GA_INLINE void read_pieces(const char *first, Row &row) {
    constexpr int PIECE = GA_NESTED_PIECE(int(sizeof row));
#pragma unroll
    for (int i = 0; i < sizeof row / PIECE; i++) {
        const Bytes<PIECE> piece = reinterpret_cast<const Bytes<PIECE> *>(first)[i];
        memcpy(reinterpret_cast<char *>(row) + i * PIECE, &piece, PIECE);
    }
}

// What stands for the elements that a short chunk lacks may be anything. An aligned vector holds
// at least one that exists, and so is on a page that does.
template <int Operand, class T, ga_access Access>
GA_INLINE void load(const Args &args, const Chunk &chunk, Fragment<T, Access> &fragment) {
    const char *first = address_of<Operand, T, Access>(args, chunk, 0);
    if constexpr (Access == GA_VECTOR) {
        fragment.bytes = *reinterpret_cast<const decltype(fragment.bytes) *>(first);
    } else if constexpr (Access == GA_IN_PIECES) {
        Stored<T> row[WIDTH];
        read_pieces(first, row);
#pragma unroll
        for (int j = 0; j < WIDTH; j++) fragment.set(j, convert<T>(row[j]));
    } else if constexpr (Access == GA_SHIFTED || Access == GA_REALIGNED) {
        fragment.read(first, chunk.present);
    } else if constexpr (Access == GA_NUMBERED) {
        fragment.first = reinterpret_cast<i64>(first);
    } else if constexpr (Access == GA_UNIFORM) {
        fragment.item = read_element<T, Access>(first);
    } else if constexpr (Access == GA_COUNTED_UNIFORM) {
        fragment.item = reinterpret_cast<i64>(first);
    } else if constexpr (Access == GA_COUNTED) {
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            // This does the work of element_of, with one choice for all the counted operands.
            const int counted = TRUSTS && j >= chunk.present ? 0 : j;
            const bool is_even = !((IRREGULAR | SPLIT_OPERANDS) >> Operand & 1);
            const char *at = address_of<Operand, T, Access>(args, chunk, is_even ? counted : j);
            fragment.set(j, reinterpret_cast<i64>(is_even || counted == j ? at : first));
        }
    } else if constexpr (Access != GA_STAGED) {
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            const char *at = address_of<Operand, T, Access>(args, chunk, j);
            const bool safe = j == 0 || IRREGULAR >> Operand & 1 || j < chunk.present;
            fragment.set(j, safe ? read_element<T, Access>(at) : T{});
        }
    }
}

// A program that TRUSTS its operands, as a gather does its indices, sees only elements that exist.
template <class T, ga_access Access>
GA_INLINE T element_of(const Fragment<T, Access> &fragment, int j, int present) {
    if constexpr (TRUSTS && Access != GA_NUMBERED && Access != GA_COUNTED)
        return j < present ? fragment.get(j) : fragment.get(0);
    else return fragment.get(j);
}

// A byte as an integer, in one step where the compiler would take two. A bool stays as it is
// stored.
template <class T, ga_access Access>
GA_INLINE i32 byte_of(const Fragment<T, Access> &fragment, int j) {
    if constexpr (WIDTH >= 4 && (Access == GA_VECTOR || Access == GA_SHIFTED)) {
        u32 word;
        if constexpr (Access == GA_VECTOR) word = fragment.bytes.words[j / 4];
        else word = fragment.word(j / 4);
        // The other three bytes are copies of its sign, or zeros.
        const u32 selector = is_signed<T> ? 0x8880 + j % 4 * 0x1111 : 0x4440 + j % 4;
        i32 wide;
        asm("prmt.b32 %0, %1, 0, %2;" : "=r"(wide) : "r"(word), "r"(selector));
        return wide;
    } else {
        return fragment.get(j);
    }
}

// Element j goes to `address(j)`.
template <class T, ga_access Access, class Address>
GA_INLINE void store_fragment(const Fragment<T, Access> &fragment, int count, Address address) {
    if constexpr (Access == GA_VECTOR) {
        if (count == WIDTH) {
            *reinterpret_cast<decltype(fragment.bytes) *>(address(0)) = fragment.bytes;
            return;
        }
    }
#pragma unroll
    for (int j = 0; j < WIDTH - (Access == GA_VECTOR); j++)
        if (j < count) write_element<T, Access>(address(j), fragment.get(j));
}

template <int Operand, class T, ga_access Access>
GA_INLINE void store(const Args &args, const Chunk &chunk, const Fragment<T, Access> &fragment) {
    store_fragment(fragment, chunk.count,
                   [&](int j) { return address_of<Operand, T, Access>(args, chunk, j); });
}

} // namespace ga
