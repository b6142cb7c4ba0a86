// The inline steps, which work on the accumulator. None has a wide index or an unaligned operand.
#pragma once
#include "cuda/interpreter/general.cuh"

namespace ga {

using Accumulator = Values<GA_ELEMENTS>;

// A long function is there once for four elements. The two halves swap places as they go through
// it.
template <class Row, class T> GA_INLINE void inline_function(Accumulator &own) {
#pragma unroll 1
    for (int half = 0; half < 2; half++) {
        GA_EACH(i, GA_ELEMENTS / 2) {
            const T result = Row::call(own.get<T>(i));
            own.set(i, own.get<T>(i + GA_ELEMENTS / 2));
            own.set(i + GA_ELEMENTS / 2, result);
        }
    }
}

template <class Row, class T, bool Second> GA_INLINE void inline_op(Accumulator &own, u32 address) {
    if constexpr (Row::traits & GA_COSTLY) return inline_function<Row, T>(own);
    Accumulator other, result = own;
    other.read<T>(address);
    GA_EACH(i, GA_ELEMENTS) {
        const T a = own.get<T>(i), b = other.get<T>(i);
        if constexpr (Row::arity == 1) result.set(i, Row::call(a));
        else result.set(i, Second ? Row::call(b, a) : Row::call(a, b));
    }
    own = result;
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
using Moved = If < Variant < 2,
      u8, If < Variant<4, u16, If<Variant<6, u32, u64>>>;

// A run that does not exist has the number 0, so loads need no test.
template <int Run, int Variant>
GA_INLINE void load_runs(Accumulator &own, Bases bases, u32 address, int iteration) {
    using T = Moved<Variant>;
    const ga_interpreted_operand operand = *at_address<ga_interpreted_operand>(address);
    RunNumbers<Run> offsets = *at_address<RunNumbers<Run>>(bases.frame);
    find_offsets(bases.image, operand, offsets.items);
    const char *data = operand.data + u32(iteration) * operand.nested_stride;
    GA_EACH(run, GA_ELEMENTS / Run) {
        Vector<T, Run> values;
        if constexpr (Variant % 2 != 0)
            values = *global_at<Vector<T, Run>>(data + i32(offsets.items[run]));
        GA_EACH(j, Run) {
            const char *at = data + i32(offsets.items[run] + j * u32(operand.stride));
            if constexpr (Variant == GA_COUNTING) values.items[j] = reinterpret_cast<u64>(at);
            else if constexpr (Variant % 2 == 0) values.items[j] = *global_at<T>(at);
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
