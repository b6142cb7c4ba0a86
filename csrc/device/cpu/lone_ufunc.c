// A map that is one ufunc over a line of elements goes to NumPy's loop whole. That spares it the
// blocks, and copies of a scalar or of strided operands, and uses the widest vectors there are.
#include "device/cpu/cpu.h"

#include "device/cpu/boxes.h"
#include "device/cpu/numpy_loops.h"
#include "device/cpu/threads.h"

// Less would gain nothing.
enum { SHORTEST = 2048, LONGEST_PART = 1 << 16 };

typedef struct {
    const ga_numpy_loop *loop;
    int count; // of the operands, the outputs last
    char *data[GA_MAX_LOOP_OPERANDS];
    intptr_t strides[GA_MAX_LOOP_OPERANDS];
    int64_t length, part_length;
} call;

// False unless the operand is aligned, and lies as the loop needs.
static bool add_operand(call *c, char *data, int64_t stride, ga_dtype dtype) {
    c->data[c->count] = data;
    c->strides[c->count++] = stride;
    return (((int64_t)data | stride) & (ga_itemsize(ga_real_dtype(dtype)) - 1)) == 0 &&
           (c->loop->is_exact || stride == ga_itemsize(dtype));
}

static bool add_input(call *c, const ga_task *task, const ga_layout *layout, int value) {
    const ga_instruction *step = &task->program.code[value];
    const int k = step->args[0];
    if (step->op == GA_OP_SCALAR) return add_operand(c, (char *)&task->scalars[k], 0, step->dtype);
    return step->op == GA_OP_LOAD &&
           add_operand(c, layout->data[k], layout->axes[0].strides[k], step->dtype);
}

static bool have_same_operands(const ga_task *task, const ga_instruction *a,
                               const ga_instruction *b) {
    for (int k = 0; k < ga_ops[a->op].arity; k++) {
        const ga_instruction *x = &task->program.code[a->args[k]],
                             *y = &task->program.code[b->args[k]];
        const bool are_scalars =
            x->op == GA_OP_SCALAR && y->op == GA_OP_SCALAR && x->dtype == y->dtype;
        if (x != y &&
            !(are_scalars && memcmp(&task->scalars[x->args[0]], &task->scalars[y->args[0]],
                                    ga_itemsize(x->dtype)) == 0))
            return false;
    }
    return true;
}

static bool describe_call(call *c, const ga_task *task, const ga_layout *layout) {
    const ga_program *program = &task->program;
    const int outputs = task->output_count;
    const ga_instruction *first = &program->code[program->results[0]],
                         *last = &program->code[program->results[outputs - 1]];
    if (outputs > 2 || first->loop != last->loop) return false;
    c->loop = outputs == 1 ? ga_numpy_loop_for(first->op, first->loop)
                           : ga_numpy_loop_for_pair(first->op, last->op, first->loop);
    c->count = 0;
    bool fits = c->loop && have_same_operands(task, first, last);
    for (int k = 0; fits && k < ga_ops[first->op].arity; k++)
        fits = add_input(c, task, layout, first->args[k]);
    for (int k = task->input_count; fits && k < task->input_count + outputs; k++)
        fits =
            add_operand(c, layout->data[k], layout->axes[0].strides[k], task->operands[k]->dtype);
    return fits;
}

static void run_part(const call *c, int64_t first, int64_t length) {
    char *data[GA_MAX_LOOP_OPERANDS];
    for (int k = 0; k < c->count; k++) data[k] = c->data[k] + first * c->strides[k];
    ga_call_numpy_loop(c->loop, data, c->strides, length);
}

static int run_parts(void *context, ga_worker *worker) {
    const call *c = context;
    while (ga_next_part(worker)) {
        const int64_t first = worker->part * c->part_length;
        run_part(c, first, ga_min(c->part_length, c->length - first));
    }
    return 0;
}

int ga_cpu_lone_ufunc(const ga_task *task, const ga_layout *layout, int threads) {
    call c;
    if (layout->kept_size < SHORTEST || layout->ndim > 1 || !describe_call(&c, task, layout))
        return GA_DECLINED;
    c.length = layout->kept_size;
    if (threads == 1) {
        run_part(&c, 0, c.length);
        return 0;
    }
    const int64_t share = ga_ceil_divide(c.length, (int64_t)threads * GA_PARTS_FOR_A_THREAD);
    c.part_length = ga_min(ga_ceil_divide(share, SHORTEST) * SHORTEST, LONGEST_PART);
    return ga_share_parts(threads, ga_ceil_divide(c.length, c.part_length), GA_BY_STRETCHES,
                          run_parts, &c);
}
