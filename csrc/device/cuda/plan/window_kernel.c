// Which kernel runs a window, and the parameter of one that is compiled with a program.
#include "device/cuda/plan/window.h"

#include "device/cuda/plan/parameter.h"

enum { SUM, ORDERED_SUM, EXTREME };
const char *const ga_window_reducer_names[] = {"Sum", "OrderedSum", "Extreme"};

_Static_assert(sizeof(ga_fused_window) / 8 + (size_t)GA_MAX_OPERANDS * (1 + GA_WINDOW_DIMS) +
                       (size_t)2 * GA_MAX_SCALARS <
                   GA_MAX_PARAMETER_WORDS,
               "a kernel's parameter may have 32764 bytes");

int ga_window_reducer_for(const ga_window_rules *rules) {
    if (rules->reducer != GA_WINDOW_SUM) return EXTREME;
    return rules->order == GA_ORDER_QUICK ? SUM : ORDERED_SUM;
}

ga_kernel_class ga_window_kernel_class(const ga_task *task, const ga_window *window) {
    ga_kernel_class kernel;
    memset(&kernel, 0, sizeof kernel);
    kernel.kind = GA_KERNEL_WINDOW;
    kernel.combine = GA_OP_CAST;
    kernel.ndim = window->ndim;
    kernel.reducer = ga_window_reducer_for(&window->rules);
    kernel.running_dtype = window->work;
    kernel.input_count = task->input_count;
    kernel.output_count = task->output_count;
    for (int k = 0; k < task->input_count; k++)
        kernel.access[k] = task->positions >> k & 1 ? GA_COUNTED : GA_STRIDED;
    return kernel;
}

static bool pack_indices(ga_window *window, bool is_input, ga_packed_indices *packed) {
    int shift = 0;
    for (int i = window->ndim - 1; i >= 0; i--) {
        ga_window_axis *axis = &window->axes[i];
        const int bits = 64 - __builtin_clzll(is_input ? axis->input_length : axis->output_length);
        if (shift + bits > 62) return false;
        *(is_input ? &axis->input_stride : &axis->output_stride) = (int64_t)1 << shift;
        packed->shifts[i] = shift;
        packed->bits[i] = bits;
        shift += bits;
    }
    return true;
}

bool ga_pack_window_indices(const ga_task *task, ga_window *window, ga_fused_window *header) {
    const ga_instruction *step = ga_window_step(&task->program);
    window->input = window->output = NULL;
    window->input_dtype = task->program.code[step->args[0]].dtype;
    window->output_dtype = step->dtype;
    header->slide_axis = ga_last_window_axis(window);
    return pack_indices(window, true, &header->input) &&
           pack_indices(window, false, &header->output);
}

void ga_pack_window_parameter(const ga_task *task, const ga_window *window,
                              const ga_fused_window *header, uint64_t *words) {
    memcpy(words, header, sizeof *header);
    words += sizeof *header / sizeof *words;
    for (int k = 0; k < task->input_count + task->output_count; k++) {
        *words++ = (uint64_t)task->operands[k]->data;
        for (int axis = 0; axis < window->ndim; axis++)
            *words++ = ga_window_stride(window, task->operands[k], axis);
    }
    ga_pack_scalars(task, words);
}
