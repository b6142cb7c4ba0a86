// A formula (csrc/program/formula.h) as a warp sees it, with a lane for each term.
#pragma once
#include "cuda/interpreter/queue/steps.cuh"
#include "cuda/parts/warp.cuh"

namespace ga::queue {

struct Formula {
    u32 address;
    ga_queued_term term;
    char *target;
    u32 access;         // to the target, which only the last term's lane has
    u32 ops, heavy_ops; // a bit for each term

    GA_INLINE Formula(u32 address, int count) : address(address) {
        const int lane = lane_number(), last = count - 1;
        const ga_queued_formula fields = read_whole<ga_queued_formula>(address);
        term = read_whole<ga_queued_term>(address + sizeof fields + min(lane, last) * sizeof term);
        target = fields.target;
        access = lane == last ? fields.access : NO_ACCESS;
        ops = __ballot_sync(ALL_LANES, (lane <= last) & (term.code != GA_QUEUED_END));
        heavy_ops = __ballot_sync(ALL_LANES, (lane <= last) & (term.code > GA_QUEUED_END));
    }

    // The lane's element or scalar. It is read by halves, since lanes would branch apart for a
    // choice of two sizes.
    GA_INLINE u64 leaf() const {
        u32 low = term.word, high = term.word >> 32;
        asm volatile("{ .reg .pred some, all; setp.ge.u32 some, %3, 4; setp.eq.u32 all, %3, 8;\n"
                     "@some ld.global.u32 %0, [%2]; @all ld.global.u32 %1, [%2 + 4]; }"
                     : "+r"(low), "+r"(high)
                     : "l"(term.word), "r"(u32(term.access))
                     : "memory");
        return u64(high) << 32 | low;
    }

    GA_INLINE Registers<1> operands(u64 value) const {
        return {{__shfl_sync(ALL_LANES, value, term.args[0])},
                {__shfl_sync(ALL_LANES, value, term.args[1])}};
    }

    GA_INLINE u64 after_light_step(u64 value, const Registers<1> &own) const {
        const u64 result = light_step(term.code, *own.first, *own.second);
        return term.code < GA_QUEUED_END ? result : value;
    }

    // A round for each op. Light ops are repeated in every round, which costs less than a choice.
    GA_INLINE u64 compute(u64 value) const {
        const Task unused(address, image_address());
        u32 left = ops;
#pragma unroll 1
        for (; left & heavy_ops; left &= left - 1) {
            Registers<1> own = operands(value);
            value = after_light_step(value, own);
            if (left & -left & heavy_ops & 1 << lane_number()) {
                register_step(unused, term.code, address, own);
                value = *own.first;
            }
        }
#pragma unroll 1
        for (; left; left &= left - 1) value = after_light_step(value, operands(value));
        return value;
    }

    GA_INLINE void store(u64 value) const { write_word(target, access, value); }
};

} // namespace ga::queue
