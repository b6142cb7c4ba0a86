// A queued task as a thread sees it: its values, and its elements in memory.
//
// No branch here depends on the thread, which spares a warp from regrouping. A thread that has no
// element repeats another's, and stores nothing.
#pragma once
#include <cuda_pipeline_primitives.h>

#include "cuda/interpreter/cells.cuh"
#include "cuda/interpreter/queue/abi.h"

namespace ga::queue {

// One load of 16 bytes each, whatever the fields.
template <class T> GA_INLINE T read_whole(u32 address) {
    uint4 pieces[sizeof(T) / 16];
    GA_EACH(i, sizeof(T) / 16) pieces[i] = at_address<uint4>(address)[i];
    return read_words<T>(pieces);
}

// One value of the program, for each of a thread's elements.
struct Value {
    u32 address, stride, second_word;

    GA_INLINE u64 &word(int element) const { return *at_address<u64>(address + element * stride); }
    GA_INLINE u64 &high_word(int element) const {
        return *at_address<u64>(address + element * stride + second_word);
    }
    template <class T> GA_INLINE T get(int element) const { return Cell{word(element)}.as<T>(); }
    GA_INLINE Cell cell(int element, bool is_double) const {
        return {word(element), is_double ? high_word(element) : 0};
    }
    GA_INLINE void set(int element, bool is_double, Cell cell) const {
        word(element) = cell.low;
        if (is_double) high_word(element) = cell.high;
    }
};

GA_INLINE Cell read_item(const char *at, u32 access) {
    if (access == 8) return {*global_at<u64>(at)};
    if (access == 4) return {*global_at<u32>(at)};
    if (access == 16) return {global_at<u64>(at)[0], global_at<u64>(at)[1]};
    if (access == 2) return {*global_at<u16>(at)};
    const u8 byte = *global_at<u8>(at);
    return {access == GA_QUEUED_BOOL ? u64(byte != 0) : byte};
}

// With no branch.
GA_INLINE f64 read_if(bool is_wanted, const char *at, f64 otherwise) {
    asm volatile("{ .reg .pred wanted; setp.ne.u32 wanted, %2, 0; @wanted ld.global.f64 %0, [%1]; }"
                 : "+d"(otherwise)
                 : "l"(at), "r"(u32(is_wanted))
                 : "memory");
    return otherwise;
}

GA_INLINE void write_item(char *at, u32 access, Cell cell) {
    if (access >= 8) *global_at<u64>(at) = cell.low;
    else if (access == 4) *global_at<u32>(at) = cell.low;
    else if (access == 2) *global_at<u16>(at) = cell.low;
    else *global_at<u8>(at) = cell.low;
    if (access == 16) global_at<u64>(at)[1] = cell.high;
}

constexpr u32 NO_ACCESS = ~0u;

// An item of 8 or 4 bytes, a bool, or nothing, with no branch.
GA_INLINE void write_word(char *at, u32 access, u64 word) {
    asm volatile("{ .reg .pred whole, part, byte; setp.eq.u32 whole, %3, 8;\n"
                 "setp.eq.u32 part, %3, 4; setp.eq.u32 byte, %3, %4;\n"
                 "@whole st.global.u64 [%0], %1; @part st.global.u32 [%0], %2;\n"
                 "@byte st.global.u8 [%0], %2; }"
                 :
                 : "l"(at), "l"(word), "r"(u32(word)), "r"(access), "n"(int(GA_QUEUED_BOOL))
                 : "memory");
}

struct Coordinates {
    int along[GA_QUEUED_AXES];

    GA_INLINE char *address_in(const ga_queued_operand &operand) const {
        int offset = 0;
        GA_EACH(axis, GA_QUEUED_AXES) offset += along[axis] * operand.strides[axis];
        return operand.data + offset;
    }
};

// The elements first, first + stride and so on, short of `end`, which is at least 1.
struct Line {
    int first, stride, end;

    GA_INLINE bool has(int element) const { return first + element * stride < end; }
    GA_INLINE int index(int element) const { return min(first + element * stride, end - 1); }
};

struct Task {
    u32 record, frame; // addresses
    u32 operands, input_count, output_count, plane_bytes;
    int iterations, deep_from;
    u32 axes, reduction;

    GA_INLINE Task(u32 record, u32 frame) : record(record), frame(frame) {
        const auto fields = read_whole<ga_queued_task>(record);
        operands = record + fields.operands;
        input_count = fields.input_count;
        output_count = fields.output_count;
        plane_bytes = fields.plane_bytes;
        iterations = fields.iterations;
        deep_from = fields.deep_from;
        axes = fields.axes;
        reduction = record + fields.reduction;
    }

    GA_INLINE ga_queued_operand operand(int k) const {
        return read_whole<ga_queued_operand>(operands + k * sizeof(ga_queued_operand));
    }

    GA_INLINE const ga_queued_step &first_step() const {
        return *at_address<ga_queued_step>(record + sizeof(ga_queued_task));
    }

    GA_INLINE Value slot(ga_place place) const {
        return {frame + place, plane_bytes, GA_QUEUE_SLOT_BYTES};
    }
    GA_INLINE Value value(ga_place place) const {
        return place < 0 ? Value{record - place, 0, 8} : slot(place);
    }

    template <int Count> GA_INLINE void locate(Line line, Coordinates (&at)[Count]) const {
        GA_EACH(i, Count) at[i] = {{line.index(i)}};
        GA_EACH(axis, GA_QUEUED_AXES - 1) {
            if (axis + 1 == axes) return;
            const auto by = at_address<ga_queued_task>(record)->divisors[axis];
            GA_EACH(i, Count) {
                int *along = at[i].along + axis;
                along[1] = quotient_by({by.extent, by.magic, by.shift}, along[0]);
                along[0] -= along[1] * by.extent;
            }
        }
    }
};

// All the loads are in flight together.
template <int Count> GA_INLINE void load_inputs(const Task &task, const Coordinates (&at)[Count]) {
    ga_queued_operand next = task.operand(0);
#pragma unroll 1
    for (int k = 1; k <= task.input_count; k++) {
        const ga_queued_operand input = next;
        next = task.operand(k);
        const Value to = task.slot(input.value);
        if (input.access == 8) {
            GA_EACH(i, Count) __pipeline_memcpy_async(&to.word(i), at[i].address_in(input), 8);
        } else if (input.access == 4) {
            GA_EACH(i, Count) __pipeline_memcpy_async(&to.word(i), at[i].address_in(input), 4);
        } else if (input.access == GA_QUEUED_COUNTED) {
            GA_EACH(i, Count) to.word(i) = u64(at[i].address_in(input));
        } else {
            Cell items[Count];
            GA_EACH(i, Count) items[i] = read_item(at[i].address_in(input), input.access);
            GA_EACH(i, Count) to.set(i, input.access == 16, items[i]);
        }
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
}

template <int Count>
GA_INLINE void store_outputs(const Task &task, Line line, const Coordinates (&at)[Count]) {
    int k = 0;
#pragma unroll 1
    do {
        const ga_queued_operand output = task.operand(task.input_count + k);
        const Value from = task.value(output.value);
        if (output.access == 8) {
            u64 words[Count];
            GA_EACH(i, Count) words[i] = from.word(i);
            GA_EACH(i, Count) {
                if (line.has(i)) *global_at<u64>(at[i].address_in(output)) = words[i];
            }
            continue;
        }
        GA_EACH(i, Count) {
            const Cell item = from.cell(i, output.access == 16);
            if (line.has(i)) write_item(at[i].address_in(output), output.access, item);
        }
    } while (++k < task.output_count);
}

template <int Count> GA_INLINE void scatter_outputs(const Task &task, Line line) {
    const ga_queued_operand target = task.operand(task.input_count);
#pragma unroll 1
    for (int i = 0; i < Count; i++)
        if (line.has(i) && task.value(target.scattered.is_selected).get<bool>(i))
            write_item(target.data + task.value(target.scattered.offset).get<i64>(i), target.access,
                       task.value(target.value).cell(i, target.access == 16));
}

} // namespace ga::queue
