#include "device/cuda/interpreter/codes.h"

// Among the inline ops, or -1.
static int inline_number(ga_op op, ga_dtype loop) {
    if (!ga_is_inline(op, loop, ga_ops[op].flags)) return -1;
    switch (op) {
#define INLINE_CASE(number, name)                                                                  \
    case GA_OP_##name: return number;
        GA_INLINE_OPS(INLINE_CASE)
    default: return -1;
    }
}

unsigned ga_op_code(ga_op op, ga_dtype loop) {
    if (loop == GA_BOOL && op == GA_OP_bitwise_and) op = GA_OP_logical_and;
    if (loop == GA_BOOL && op == GA_OP_bitwise_or) op = GA_OP_logical_or;
#define EXACT_CASE(number, name, dtype, type)                                                      \
    if (op == GA_OP_##name && loop == (dtype)) return GA_STEP_OP + 4 * (number);
    GA_INLINE_EXACT_OPS(EXACT_CASE)
    const int number = inline_number(op, loop);
    return number < 0 ? GA_STEP_END : GA_STEP_OP + 4 * number + (loop == GA_F64);
}

unsigned ga_fold_code(ga_op op, ga_dtype loop) {
    const int number = inline_number(op, loop);
    return number < 0 || number >= GA_FOLDING_OP_COUNT
               ? GA_STEP_END
               : GA_STEP_FOLD_ROW + 2 * number + (loop == GA_F64);
}

// Whether the operand's start, its jumps and one more stride are multiples of `bytes`.
static bool is_aligned(ga_image *image, const ga_interpreted_operand *operand, int64_t stride,
                       int bytes) {
    int64_t bits = (int64_t)operand->data | stride;
    const int64_t *jumps = ga_image_at(image, operand->jumps);
    for (int i = 0; i < operand->depth; i++) bits |= jumps[i];
    return bits % bytes == 0;
}

unsigned ga_access_code(ga_image *image, int k, unsigned first) {
    const ga_interpreter_header *header = &image->header;
    const ga_interpreted_operand *operands = ga_image_at(image, header->operands),
                                 *own = &operands[k];
    const int size = own->itemsize, run_bytes = size << header->run_log2;
    if (header->wide_index || own->unaligned || size > 8) return GA_STEP_END;
    if (first == GA_STEP_LOAD_ROW) {
        const bool vectors = own->nested_stride == size && is_aligned(image, own, own->stride, 16);
        return own->counted || size < 4 ? GA_STEP_END : first + 2 * vectors + (size == 8);
    }
    const bool vectors = run_bytes > size && run_bytes <= 16 && own->stride == size &&
                         is_aligned(image, own, 0, run_bytes);
    const bool repeats = first == GA_STEP_LOAD && run_bytes > size && own->stride == 0 && size >= 4;
    return first + header->run_log2 * GA_ACCESS_VARIANTS +
           (own->counted ? GA_COUNTING
            : repeats    ? GA_REPEATING + (size == 8)
                         : 2 * __builtin_ctz(size) + vectors);
}

// Among the typed dtypes, or -1.
static int typed_number(ga_dtype dtype) {
    switch (dtype) {
#define TYPED_CASE(number, enumerator, ...)                                                        \
    case enumerator: return number;
        GA_TYPED_DTYPES(TYPED_CASE)
    default: return -1;
    }
}

unsigned ga_function_for(const ga_call *call) {
    const ga_op op = call->op;
    const int loop = typed_number(call->loop), size = ga_itemsize(call->loop);
    if (op == GA_OP_LOAD || op == GA_OP_COUNT) return GA_CALL_GENERAL;
    if (op == GA_OP_FETCH)
        return call->argument > 8 ? GA_CALL_GENERAL : GA_CALL_FETCH + __builtin_ctz(call->argument);
    if (op == GA_OP_where) return size > 8 ? GA_CALL_GENERAL : GA_CALL_WHERE + (size == 8);
    if (loop < 0) return GA_CALL_GENERAL;
    if (op == GA_OP_CAST) {
        const int target = typed_number(call->argument);
        return target < 0 ? GA_CALL_GENERAL : GA_CALL_CAST + loop * GA_TYPED_DTYPE_COUNT + target;
    }
    if (!ga_has_typed_function(op, (int)call->loop, ga_ops[op].arity, ga_ops[op].flags))
        return GA_CALL_GENERAL;
    return GA_CALL_OP + (op - GA_FIRST_TABLE_OP) * GA_TYPED_DTYPE_COUNT + loop;
}
