// The general function: every op in every dtype, and every access to memory, for one element at a
// time.
#pragma once
#include "scalar/all_ops.h"

#include "cuda/interpreter/cells.cuh"
#include "scalar/op_table.h"

namespace ga {

// The fourth operand of an op lies in the high words of `c` and `b`, which the others leave free.
template <class Row> GA_OUTLINE Cell apply_row(int loop, Cell a, Cell b, Cell c) {
    Cell result = {};
    with_type<Row::dtypes>(loop, [&](auto tag) {
        using T = typename decltype(tag)::type;
        using Op = Rounded<Row, ResultOf<Row, T>>;
        const auto first = a.as<OperandOf<Row, T, 0>>();
        const auto second = b.as<OperandOf<Row, T, 1>>();
        const auto third = c.as<OperandOf<Row, T, 2>>();
        if constexpr (Row::arity == 1) result = Cell::of(Op::call(first));
        else if constexpr (Row::arity == 2) result = Cell::of(Op::call(first, second));
        else if constexpr (Row::arity == 3) result = Cell::of(Op::call(first, second, third));
        else
            result = Cell::of(
                Op::call(first, second, third, Cell{c.high, b.high}.as<OperandOf<Row, T, 3>>()));
    });
    return result;
}

GA_OUTLINE Cell apply(int op, int loop, Cell a, Cell b, Cell c = {}) {
    switch (op) {
#define GA_OP(name, signature, types, file, neutral, flags)                                        \
    case GA_OP_##name: return apply_row<Row_##name>(loop, a, b, c);
#include "program/ops.def"
#undef GA_OP
    default: return {};
    }
}

GA_OUTLINE Cell cast(Cell value, int from, int to) {
    Cell result = {};
    with_type(from, [&](auto source) {
        const auto typed = value.as<typename decltype(source)::type>();
        with_type(to, [&](auto target) {
            result = Cell::of(convert<typename decltype(target)::type>(typed));
        });
    });
    return result;
}

// The op of the launch's reduction, scan or scatter.
struct LaunchOp {
    template <class T> static GA_INLINE T call(T a, T b) {
        return apply(header().combine, header().dtype, Cell::of(a), Cell::of(b)).template as<T>();
    }
};

GA_INLINE const ga_interpreted_operand &operand_at(int number) {
    return shared_at<ga_interpreted_operand>(header().operands)[number];
}

GA_OUTLINE char *address_of(int number, u64 index) {
    const ga_interpreted_operand &operand = operand_at(number);
    u64 offset = index * operand.stride;
#pragma unroll 1
    for (int axis = 0; axis < operand.depth; axis++) {
        const ga_divisor &divisor = shared_at<ga_divisor>(GA_DIVISORS)[axis];
        index = header().wide_index ? quotient_by(divisor, i64(index))
                                    : quotient_by(divisor, i32(index));
        offset += index * shared_at<i64>(operand.jumps)[axis];
    }
    return operand.data + offset;
}

constexpr unsigned ONE_OF_EACH_SIZE = GA_UNSIGNED | GA_ONLY(GA_C128);

GA_INLINE int dtype_of_size(int size) {
    return size == 1   ? GA_U8
           : size == 2 ? GA_U16
           : size == 4 ? GA_U32
           : size == 8 ? GA_U64
                       : GA_C128;
}

GA_OUTLINE Cell read_bytes(const char *at, int size, bool unaligned) {
    Cell cell = {};
    with_type<ONE_OF_EACH_SIZE>(dtype_of_size(size), [&](auto tag) {
        using T = typename decltype(tag)::type;
        cell = Cell::of(unaligned ? read_element<T, GA_UNALIGNED>(at)
                                  : read_element<T, GA_STRIDED>(at));
    });
    return cell;
}

GA_OUTLINE void write_bytes(char *at, int size, bool unaligned, Cell cell) {
    with_type<ONE_OF_EACH_SIZE>(dtype_of_size(size), [&](auto tag) {
        using T = typename decltype(tag)::type;
        if (unaligned) write_element<T, GA_UNALIGNED>(at, cell.as<T>());
        else write_element<T, GA_STRIDED>(at, cell.as<T>());
    });
}

GA_INLINE Cell load_element(int number, i64 index, int iteration = 0) {
    const ga_interpreted_operand &operand = operand_at(number);
    const char *at = address_of(number, index) + iteration * operand.nested_stride;
    return operand.counted ? Cell::of(at) : read_bytes(at, operand.itemsize, operand.unaligned);
}

GA_INLINE void store_element(int number, i64 index, Cell value) {
    const ga_interpreted_operand &operand = operand_at(number);
    write_bytes(address_of(number, index), operand.itemsize, operand.unaligned, value);
}

GA_INLINE i64 index_of(int element) {
    const int run_log2 = header().run_log2, run = element >> run_log2;
    const u32 frame = frame_offset();
    return (header().wide_index ? shared_at<u64>(frame)[run] : shared_at<u32>(frame)[run]) +
           (element - (run << run_log2));
}

GA_OUTLINE void general_call(u32 address, Bases, int count, int iteration) {
    const ga_call &call = *at_address<ga_call>(address);
#pragma unroll 1
    for (int element = 0; element < count; element++) {
        const auto operand = [&](int k) {
            return call.operands[k] ? read_cell(call.operands[k], element) : Cell{};
        };
        const Cell a = operand(0);
        Cell b = operand(1), result;
        if (call.op == GA_OP_COUNT) {
            store_element(call.argument, index_of(element), a);
            continue;
        } else if (call.op == GA_OP_LOAD) {
            result = load_element(call.argument, index_of(element), iteration);
        } else if (call.op == GA_OP_FETCH) {
            result = read_bytes(reinterpret_cast<char *>(a.low + b.low), call.argument, false);
        } else if (call.op == GA_OP_CAST) {
            result = cast(a, call.loop, call.argument);
        } else {
            Cell c = operand(2);
            if (call.operands[3]) {
                const Cell fourth = operand(3);
                c.high = fourth.low, b.high = fourth.high;
            }
            result = apply(call.op, call.loop, a, b, c);
        }
        write_cell(call.result, element, result);
    }
}

} // namespace ga
