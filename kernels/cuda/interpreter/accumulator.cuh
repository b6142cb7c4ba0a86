// The inline steps, which work on the accumulator. None has a wide index or an unaligned operand.
#pragma once
#include "cuda/interpreter/fast_paths.cuh"

namespace ga {

using Accumulator = Values<GA_ELEMENTS>;

// False, with nothing done, if some thread of the warp needs the op's slow path.
template <class Row, class T, bool Second, bool Fast = is_same<T, f32> && HAS_FAST_PATH<Row>>
GA_INLINE bool inline_op(Accumulator &own, u32 address) {
    Accumulator other = own, results = own;
    if constexpr (Row::arity == 2) other.read<T>(address);
    const Accumulator a = Second ? other : own, b = Second ? own : other;
    bool suited = true;
    GA_EACH(i, GA_ELEMENTS) {
        if constexpr (Fast) results.set(i, try_fast_path<Row>(suited, a.get<T>(i), b.get<T>(i)));
        else if constexpr (Row::arity == 1) results.set(i, Row::call(a.get<T>(i)));
        else results.set(i, Row::call(a.get<T>(i), b.get<T>(i)));
    }
    if (Fast && !__all_sync(__activemask(), suited)) return false;
    own = results;
    return true;
}

GA_INLINE void put_unless_none(const Accumulator &own, u32 frame, u32 slot) {
    const u32 address = frame + (slot & ~GA_SLOT_FLAGS);
    if (slot != 0) own.write<u32>(address);
    if (slot & GA_SLOT_TWO_WORDS) own.write<u64>(address, 0, own.UNITS<u32>);
}

template <class T> GA_INLINE void assign(const Accumulator &own, u32 variable, u32 mask) {
    Accumulator masks;
    masks.read<bool>(mask);
    GA_EACH(i, GA_ELEMENTS)
    if (masks.get<bool>(i)) at_address<T>(variable)[i] = own.get<T>(i);
}

// Turns the numbers of elements into their offsets in the operand.
template <int Count>
GA_INLINE void find_offsets(u32 image, const ga_interpreted_operand &operand,
                            u32 (&offsets)[Count]) {
    u32 quotients[Count];
    GA_EACH(i, Count) {
        quotients[i] = offsets[i];
        offsets[i] *= u32(operand.stride);
    }
#pragma unroll 1
    for (int axis = 0; axis < operand.depth; axis++) {
        const ga_divisor divisor = at_address<ga_divisor>(image + GA_DIVISORS)[axis];
        const u32 jump = u32(at_address<i64>(image + operand.jumps)[axis]);
        GA_EACH(i, Count) {
            quotients[i] = quotient_by(divisor, i32(quotients[i]));
            offsets[i] += quotients[i] * jump;
        }
    }
}

template <class T, int Count>
struct alignas(sizeof(T) * Count < 16 ? sizeof(T) * Count : 16) Vector {
    T items[Count];
};

template <int Run> using RunNumbers = Vector<u32, GA_ELEMENTS / Run>;

template <int Variant>
using Moved = If<(Variant < 2), u8,
                 If<(Variant < 4), u16, If<(Variant < 6 || Variant == GA_REPEATING), u32, u64>>>;

template <int Variant> constexpr bool MOVES_VECTORS = Variant < GA_COUNTING && Variant % 2 != 0;

// One instruction, where the compiler would take three.
GA_INLINE const char *stepped(const char *start, i32 count, i32 stride) {
    const char *at;
    asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(at) : "r"(count), "r"(stride), "l"(start));
    return at;
}

// A run that does not exist has the number 0, so loads need no test.
template <int Run, int Variant>
GA_INLINE void load_runs(Accumulator &own, Bases bases, u32 address, int iteration) {
    using T = Moved<Variant>;
    const ga_interpreted_operand operand = *at_address<ga_interpreted_operand>(address);
    RunNumbers<Run> offsets = *at_address<RunNumbers<Run>>(bases.frame);
    find_offsets(bases.image, operand, offsets.items);
    const char *data = operand.data;
    if constexpr (Run == 1) {
        data += u32(iteration) * operand.nested_stride;
        // Or the compiler would multiply again for each element.
        asm("" : "+l"(data));
    }
    GA_EACH(run, GA_ELEMENTS / Run) {
        const char *at = data + i32(offsets.items[run]);
        Vector<T, Run> values;
        if constexpr (MOVES_VECTORS<Variant>) values = *global_at<Vector<T, Run>>(at);
        GA_EACH(j, Run) {
            if (j > 0) at = stepped(at, 1, i32(operand.stride));
            if constexpr (Variant == GA_COUNTING) values.items[j] = reinterpret_cast<u64>(at);
            else if (Variant >= GA_REPEATING && j > 0) values.items[j] = values.items[0];
            else if (!MOVES_VECTORS<Variant>) values.items[j] = *global_at<T>(at);
            own.set(run * Run + j, values.items[j]);
        }
    }
}

template <int Run, int Variant>
GA_INLINE void store_runs(const Accumulator &own, Bases bases, u32 address, int count) {
    using T = Moved<Variant>;
    const ga_interpreted_operand operand = *at_address<ga_interpreted_operand>(address);
    RunNumbers<Run> offsets = *at_address<RunNumbers<Run>>(bases.frame);
    find_offsets(bases.image, operand, offsets.items);
    GA_EACH(run, GA_ELEMENTS / Run) {
        if (run * Run >= count) continue;
        Vector<T, Run> values;
        GA_EACH(j, Run) {
            values.items[j] = own.get<T>(run * Run + j);
            if constexpr (Variant % 2 == 0)
                *global_at<T>(operand.data + i32(offsets.items[run] + j * u32(operand.stride))) =
                    values.items[j];
        }
        if constexpr (Variant % 2 != 0)
            *global_at<Vector<T, Run>>(operand.data + i32(offsets.items[run])) = values;
    }
}

// How many values a nested reduction has merged, and by rows, of which element. It takes one
// register.
struct Nesting {
    u32 fields;

    static GA_INLINE Nesting of(int element, int length) {
        return {u32(element << 8 | length << 16)};
    }
    GA_INLINE int done() const { return fields & 255; }
    GA_INLINE int element() const { return fields >> 8 & 255; }
    GA_INLINE int length() const { return fields >> 16; } // 0 unless it goes by rows
    GA_INLINE int present() const { return min(length() - done(), int(GA_ELEMENTS)); }
    // The accumulator's values that exist, for a thread that has `count` elements.
    GA_INLINE int count_of(int count) const {
        return !length() ? count : element() < count ? present() : 0;
    }
    // False after the last.
    GA_INLINE bool go_to_next_row() {
        fields = done() + GA_ELEMENTS < length() ? fields + GA_ELEMENTS : (fields | 255) + 1;
        if (element() == GA_ELEMENTS) fields = 0;
        return fields != 0;
    }
};

// Runs have one element each. A vector that holds a value of the row may reach past its end.
template <class T, bool Vectors>
GA_INLINE void load_row(Accumulator &own, Bases bases, u32 address, Nesting nesting) {
    constexpr int EACH = Vectors ? 16 / sizeof(T) : 1;
    const ga_interpreted_operand operand = *at_address<ga_interpreted_operand>(address);
    u32 offset[] = {at_address<u32>(bases.frame)[nesting.element()]};
    find_offsets(bases.image, operand, offset);
    const i64 stride = Vectors ? sizeof(T) : operand.nested_stride;
    const char *first = operand.data + i32(offset[0]) + nesting.done() * stride;
    GA_EACH(i, GA_ELEMENTS / EACH) {
        if (i > 0 && i * EACH >= nesting.present()) continue;
        const auto values = *global_at<Vector<T, EACH>>(first + i * EACH * stride);
        GA_EACH(j, EACH) own.set(i * EACH + j, values.items[j]);
    }
}

template <class Row, class T>
GA_INLINE void fold_row(const Accumulator &own, u32 totals, Nesting nesting) {
    T *total = at_address<T>(totals) + nesting.element();
    T merged = *total;
    GA_EACH(i, GA_ELEMENTS)
    if (i == 0 || i < nesting.present()) merged = Row::call(merged, own.get<T>(i));
    *total = merged;
}

} // namespace ga
