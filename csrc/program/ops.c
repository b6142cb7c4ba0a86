#include "program/ops.h"

#include <math.h>

#include "program/loops.h"

_Static_assert(GA_OP_COUNT <= 256, "an instruction keeps its op in one byte");

const ga_op_info ga_ops[GA_OP_COUNT] = {
    [GA_OP_LOAD] = {"load", ">T", "types", 0, GA_ALL, GA_INTERNAL, GA_NEUTRAL_ORDERED},
    [GA_OP_POSITION] = {"position", ">l", "types", 0, GA_ALL, GA_INTERNAL, GA_NEUTRAL_ORDERED},
    [GA_OP_SCALAR] = {"scalar", ">T", "types", 0, GA_ALL, GA_INTERNAL, GA_NEUTRAL_ORDERED},
    [GA_OP_ADDRESS] = {"address", ">l", "types", 0, GA_ALL, GA_INTERNAL, GA_NEUTRAL_ORDERED},
    [GA_OP_CAST] = {"cast", "T>T", "types", 1, GA_ALL, GA_INTERNAL, GA_NEUTRAL_ORDERED},
    [GA_OP_NESTED] = {"nested", "TT>T", "types", 2, GA_ALL, GA_INTERNAL | GA_COSTLY,
                      GA_NEUTRAL_ORDERED},
    [GA_OP_WINDOW] = {"window", "Tp>T", "types", 2, GA_ALL, GA_INTERNAL | GA_COSTLY,
                      GA_NEUTRAL_ORDERED},
    [GA_OP_REDUCE] = {"reduce", "TT>T", "types", 2, GA_ALL, GA_INTERNAL, GA_NEUTRAL_ORDERED},
    [GA_OP_AWAIT] = {"await", "TT>T", "types", 2, GA_ALL, GA_INTERNAL, GA_NEUTRAL_ORDERED},
    [GA_OP_ROW_VALUE] = {"row_value", "T>T", "types", 1, GA_ALL, GA_INTERNAL, GA_NEUTRAL_ORDERED},
    [GA_OP_STACK] = {"stack", ">T", "types", 0, GA_ALL, GA_INTERNAL, GA_NEUTRAL_ORDERED},
    [GA_OP_ROUTINE] = {"routine", ">T", "types", 0, GA_ALL, GA_INTERNAL | GA_COSTLY | GA_TRUSTS,
                       GA_NEUTRAL_ORDERED},
    [GA_OP_VARIABLE] = {"variable", "T>T", "types", 1, GA_ALL, GA_INTERNAL, GA_NEUTRAL_ORDERED},
    [GA_OP_ASSIGN] = {"assign", "?TT>?", "types", 3, GA_ALL, GA_INTERNAL, GA_NEUTRAL_ORDERED},
    [GA_OP_LOOP] = {"loop", ">?", "types", 0, GA_ALL, GA_INTERNAL | GA_TRUSTS, GA_NEUTRAL_ORDERED},
    [GA_OP_LEAVE_UNLESS] = {"leave_unless", "?>?", "types", 1, GA_ALL, GA_INTERNAL,
                            GA_NEUTRAL_ORDERED},
    [GA_OP_REPEAT] = {"repeat", ">?", "types", 0, GA_ALL, GA_INTERNAL, GA_NEUTRAL_ORDERED},
    [GA_OP_FETCH] = {"fetch", "pl>T", "types", 2, GA_ALL, GA_INTERNAL | GA_COSTLY | GA_TRUSTS,
                     GA_NEUTRAL_ORDERED},
#define GA_OP(name, signature, types, file, neutral, flags)                                        \
    {#name, signature, #file, (int)sizeof(signature) - 3, types, flags, GA_NEUTRAL_##neutral},
#include "program/ops.def"
#undef GA_OP
};

ga_scalar ga_cast_scalar(ga_scalar value, ga_dtype from, ga_dtype to) {
    if (from == to) return value;
    ga_scalar result = {{0, 0}};
    const void *operand = &value;
    ga_cast_loop(from, to)(&result, &operand, 1);
    return result;
}

ga_scalar ga_scalar_from_integer(int64_t value, ga_dtype dtype) {
    return ga_cast_scalar((ga_scalar){.integer = value}, GA_I64, dtype);
}

static ga_scalar extreme_scalar(ga_dtype dtype, bool highest, bool nan) {
    if (ga_dtype_in(dtype, GA_INEXACT)) {
        double part = nan ? NAN : highest ? INFINITY : -INFINITY;
        return ga_cast_scalar((ga_scalar){.parts = {part, part}}, GA_C128, dtype);
    }
    if (!ga_dtype_in(dtype, GA_SIGNED)) return ga_scalar_from_integer(highest ? -1 : 0, dtype);
    int64_t largest = INT64_MAX >> (64 - 8 * ga_itemsize(dtype));
    return ga_scalar_from_integer(highest ? largest : -largest - 1, dtype);
}

ga_scalar ga_neutral_scalar(ga_op op, ga_dtype dtype) {
    switch (ga_ops[op].neutral) {
    case GA_NEUTRAL_ONE: return ga_scalar_from_integer(1, dtype);
    case GA_NEUTRAL_ALL_BITS: return ga_scalar_from_integer(-1, dtype);
    case GA_NEUTRAL_LOWEST: return extreme_scalar(dtype, false, false);
    case GA_NEUTRAL_HIGHEST: return extreme_scalar(dtype, true, false);
    case GA_NEUTRAL_NAN_LOW: return extreme_scalar(dtype, false, true);
    case GA_NEUTRAL_NAN_HIGH: return extreme_scalar(dtype, true, true);
    default: return ga_scalar_from_integer(0, dtype);
    }
}
