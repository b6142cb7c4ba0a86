#include "device/cuda/plan/parameter.h"

_Static_assert(sizeof(ga_launch_header) / 8 + (size_t)2 * GA_MAX_OPERANDS +
                       (size_t)(GA_MAX_DIMS + 2) * (3 + GA_MAX_OPERANDS) +
                       (size_t)2 * GA_MAX_SCALARS <
                   GA_MAX_PARAMETER_WORDS,
               "a kernel's parameter may have 32764 bytes");

ga_divisor ga_divisor_for(int64_t extent, bool wide_index) {
    const uint64_t divisor = extent;
    const int bits = divisor == 1 ? 0 : 64 - __builtin_clzll(divisor - 1);
    const uint64_t excess = ((uint64_t)1 << bits) - divisor;
    if (excess == 0)
        return (ga_divisor){extent, wide_index ? 1 : 1U << 31, wide_index ? bits : 31 + bits};
    if (!wide_index)
        return (ga_divisor){extent, ((uint64_t)1 << (31 + bits)) / divisor + 1, 31 + bits};
    return (ga_divisor){extent, (uint64_t)(((unsigned __int128)excess << 64) / divisor) + 1, bits};
}

static int words_of(const ga_instruction *scalar) { return scalar->dtype == GA_C128 ? 2 : 1; }

int ga_scalar_words(const ga_program *program, uint16_t *starts) {
    int words = 0;
    for (int i = 0; i < program->length; i++) {
        if (program->code[i].op != GA_OP_SCALAR) continue;
        starts[program->code[i].args[0]] = words;
        words += words_of(&program->code[i]);
    }
    return words;
}

uint64_t *ga_pack_scalars(const ga_task *task, uint64_t *words) {
    for (int i = 0; i < task->program.length; i++) {
        const ga_instruction *step = &task->program.code[i];
        if (step->op != GA_OP_SCALAR) continue;
        // A scalar's spare word is overwritten by the next.
        memcpy(words, &task->scalars[step->args[0]], sizeof(ga_scalar));
        words += words_of(step);
    }
    return words;
}

// Joined axes, and those of a tile's side, have for their strides what they add to the next one's.
static bool counts_with_the_next(const ga_plan *plan, int axis) {
    const ga_kernel_class *kernel = &plan->kernel;
    if (axis == plan->layout.ndim - 1) return false;
    if (kernel->kind != GA_KERNEL_TILE) return kernel->joined && axis >= kernel->ndim;
    return axis >= kernel->kept_ndim && axis != kernel->chunk_axis - 1;
}

void ga_pack_parameter(const ga_task *task, const ga_plan *plan, uint64_t *words) {
    const ga_layout *layout = &plan->layout;
    memcpy(words, &plan->header, sizeof plan->header);
    words += sizeof plan->header / sizeof *words;
    for (int k = 0; k < layout->operand_count; k++) *words++ = (uint64_t)layout->data[k];
    for (int axis = 0; axis < layout->ndim; axis++) {
        const ga_divisor divisor = ga_divisor_for(plan->extents[axis], plan->kernel.wide_index);
        memcpy(words, &divisor, sizeof divisor);
        words += sizeof divisor / sizeof *words;
        const ga_axis *own = &layout->axes[axis];
        const bool carries = counts_with_the_next(plan, axis);
        for (int k = 0; k < layout->operand_count; k++)
            *words++ = own->strides[k] - (carries ? own[1].length * own[1].strides[k] : 0);
    }
    words = ga_pack_scalars(task, words);
    for (int k = 0; task->nested && k < layout->operand_count; k++)
        words[k] = ga_nested_stride(task, k);
}
