// Turns a program's instructions into steps, and its registers into planes by a linear scan.
#include "device/cuda/interpreter/steps.h"

enum { MAX_PLANES = 4 * (GA_MAX_INSTRUCTIONS + 2), GENERAL_STEP_WORK = 10, NEVER = UINT8_MAX };

_Static_assert((int)GA_MAX_INSTRUCTIONS < NEVER, "an instruction's number fits a byte");

typedef struct {
    const ga_task *task;
    ga_image *image;
    unsigned slots[GA_MAX_INSTRUCTIONS];
    uint8_t last_use[GA_MAX_INSTRUCTIONS]; // of each register, or NEVER if it stays to the end
    bool taken[MAX_PLANES];
    int plane_count;
    // The open nested reduction, if `iterations` is over 1.
    int iterations;
    unsigned body;
} encoder;

static unsigned size_code(ga_dtype dtype) {
    const int size = ga_itemsize(dtype);
    return size <= 4 ? GA_SLOT_ONE_WORD : size == 8 ? GA_SLOT_TWO_WORDS : GA_SLOT_FOUR_WORDS;
}

static int planes_in(unsigned slot) { return 1 << (slot & GA_SLOT_SIZE) >> 1; }

static void mark_planes(encoder *e, unsigned slot, bool taken) {
    if (!(slot & GA_SLOT_SCALAR)) memset(&e->taken[slot / GA_PLANE_BYTES], taken, planes_in(slot));
}

static unsigned take_planes(encoder *e, ga_dtype dtype) {
    const int count = planes_in(size_code(dtype));
    int first = 0;
    while (memchr(&e->taken[first], true, count)) first += count;
    const unsigned slot = first * GA_PLANE_BYTES | size_code(dtype);
    mark_planes(e, slot, true);
    e->plane_count = (int)ga_max(e->plane_count, first + count);
    return slot;
}

static int arity_of(const ga_instruction *instruction) {
    if (ga_op_is_leaf(instruction->op)) return 0;
    return instruction->op == GA_OP_NESTED ? 1 : ga_ops[instruction->op].arity;
}

static void find_last_uses(encoder *e) {
    const ga_program *program = &e->task->program;
    for (int i = 0; i < program->length; i++) {
        e->last_use[i] = i;
        for (int k = 0; k < arity_of(&program->code[i]); k++)
            e->last_use[program->code[i].args[k]] = i;
    }
    for (int i = 0; i < program->result_count; i++) e->last_use[program->results[i]] = NEVER;
}

// A step reads an element before it writes it, so its result may replace an operand of equal size.
// Planes of another size hold their elements elsewhere, and are freed only afterwards.
static unsigned slot_for_result(encoder *e, int i) {
    const ga_instruction *instruction = &e->task->program.code[i];
    unsigned slot = 0;
    for (int k = 0; k < arity_of(instruction); k++) {
        const unsigned operand = e->slots[instruction->args[k]];
        if (e->last_use[instruction->args[k]] == i &&
            (operand & GA_SLOT_FLAGS) == size_code(instruction->dtype))
            slot = operand;
    }
    if (!slot) slot = take_planes(e, instruction->dtype);
    for (int k = 0; k < arity_of(instruction); k++)
        if (e->last_use[instruction->args[k]] == i)
            mark_planes(e, e->slots[instruction->args[k]], false);
    mark_planes(e, slot, true);
    return slot;
}

static void append(encoder *e, ga_step step) {
    memcpy(ga_image_at(e->image, ga_image_extend(e->image, sizeof step)), &step, sizeof step);
    e->image->work += e->iterations * (step.handler == GA_HANDLER_GENERAL ? GENERAL_STEP_WORK : 1);
}

// The dtype's number among the quick ones, or -1.
static int quick_dtype(ga_dtype dtype) {
    switch (dtype) {
#define QUICK_CASE(number, enumerator, ...)                                                        \
    case enumerator: return number;
        GA_QUICK_DTYPES(QUICK_CASE)
    default: return -1;
    }
}

static int log2_of(int size) { return __builtin_ctz(size); }

static unsigned op_handler(ga_op op, ga_dtype loop) {
    if (op == GA_OP_where && ga_itemsize(loop) <= 8)
        return GA_HANDLER_WHERE + (ga_itemsize(loop) == 8);
    if (quick_dtype(loop) < 0 || !ga_has_quick_step(op, loop, ga_ops[op].arity, ga_ops[op].flags))
        return GA_HANDLER_GENERAL;
    return GA_HANDLER_OP + (op - GA_FIRST_TABLE_OP) * GA_QUICK_DTYPE_COUNT + quick_dtype(loop);
}

static void append_cast(encoder *e, unsigned result, unsigned source, ga_dtype from, ga_dtype to) {
    const int row = quick_dtype(from), column = quick_dtype(to);
    const unsigned handler = row < 0 || column < 0
                                 ? GA_HANDLER_GENERAL
                                 : GA_HANDLER_CAST + row * GA_QUICK_DTYPE_COUNT + column;
    append(e, (ga_step){result, {source}, handler, GA_OP_CAST, from, to});
}

// Whether each run of the operand is one aligned vector.
static bool moves_vectors(ga_image *image, const ga_interpreted_operand *operand) {
    const int bytes = operand->itemsize << image->header.run_log2;
    if (image->header.run_log2 == 0 || bytes > 16 || operand->stride != operand->itemsize)
        return false;
    int64_t bits = (int64_t)operand->data | operand->nested_stride;
    const int64_t *jumps = ga_image_at(image, operand->jumps);
    for (int i = 0; i < operand->depth; i++) bits |= jumps[i];
    return bits % bytes == 0;
}

// `first` is GA_HANDLER_LOAD or GA_HANDLER_STORE.
static unsigned access_handler(ga_image *image, int k, unsigned first) {
    const ga_interpreted_operand *operands = ga_image_at(image, image->header.operands),
                                 *own = &operands[k];
    if (image->header.wide_index || own->unaligned || own->itemsize > 8) return GA_HANDLER_GENERAL;
    return first + image->header.run_log2 * GA_ACCESS_VARIANTS +
           (own->counted ? GA_COUNTING : 2 * log2_of(own->itemsize) + moves_vectors(image, own));
}

static void encode_instruction(encoder *e, int i) {
    const ga_instruction *instruction = &e->task->program.code[i];
    const int size = ga_itemsize(instruction->dtype);
    ga_step step = {.op = instruction->op, .loop = instruction->loop};
    for (int k = 0; k < arity_of(instruction); k++)
        step.operands[k] = e->slots[instruction->args[k]];
    step.result = e->slots[i] = slot_for_result(e, i);
    if (step.op == GA_OP_CAST) {
        append_cast(e, step.result, step.operands[0], instruction->loop, instruction->dtype);
        return;
    }
    if (ga_op_is_leaf(step.op)) {
        step.op = GA_OP_LOAD;
        step.argument = instruction->args[0];
        step.handler = access_handler(e->image, instruction->args[0], GA_HANDLER_LOAD);
    } else if (step.op == GA_OP_FETCH) {
        step.argument = size;
        step.handler = size > 8 ? GA_HANDLER_GENERAL : GA_HANDLER_FETCH + log2_of(size);
    } else {
        step.handler = op_handler(step.op, step.loop);
    }
    append(e, step);
    // A bool in memory may be any byte.
    if (step.op < GA_FIRST_TABLE_OP && instruction->dtype == GA_BOOL)
        append_cast(e, step.result, step.result, GA_U8, GA_BOOL);
}

// Opens the loop of the nested reduction that starts from the register, if there is one.
static void open_nested(encoder *e, int start) {
    const ga_program *program = &e->task->program;
    for (int i = start; i < program->length; i++) {
        const ga_instruction *nested = &program->code[i];
        if (nested->op != GA_OP_NESTED || nested->args[1] != start) continue;
        e->slots[i] = take_planes(e, nested->dtype);
        append_cast(e, e->slots[i], e->slots[start], nested->dtype, nested->dtype);
        e->iterations = nested->args[2];
        e->body = e->image->size;
    }
}

static void close_nested(encoder *e, int i) {
    const ga_instruction *nested = &e->task->program.code[i];
    const unsigned total = e->slots[i], value = e->slots[nested->args[0]];
    append(e, (ga_step){total,
                        {total, value},
                        op_handler(nested->combine, nested->loop),
                        nested->combine,
                        nested->loop});
    append(e, (ga_step){e->body, .handler = GA_HANDLER_REPEAT, .argument = e->iterations});
    mark_planes(e, value, false);
    e->iterations = 1;
}

static unsigned encode_scalar(ga_image *image, const ga_scalar *scalar, ga_dtype dtype) {
    const unsigned offset = ga_image_extend(image, 16), size = ga_itemsize(dtype);
    char *cells = memset(ga_image_at(image, offset), 0, 16);
    for (unsigned at = 0; at < 16; at += size < 4 ? 4 : size) memcpy(cells + at, scalar, size);
    return offset | GA_SLOT_SCALAR | size_code(dtype);
}

// A map stores its results. The other skeletons find theirs in the header's slots.
static void encode_results(encoder *e) {
    const ga_task *task = e->task;
    ga_interpreter_header *header = &e->image->header;
    for (int i = 0; i < task->program.result_count; i++) {
        const unsigned slot = e->slots[task->program.results[i]], k = task->input_count + i;
        if (task->skeleton != GA_SKELETON_MAP) header->results[i] = slot;
        else
            append(e, (ga_step){0,
                                {slot},
                                access_handler(e->image, (int)k, GA_HANDLER_STORE),
                                GA_OP_COUNT,
                                0,
                                k});
    }
    const ga_dtype dtype = ga_program_result_dtype(&task->program, 0);
    if (dtype == header->dtype) return;
    const unsigned widened = take_planes(e, header->dtype);
    append_cast(e, widened, header->results[0], dtype, header->dtype);
    header->results[0] = widened;
}

unsigned ga_encode_steps(const ga_task *task, ga_image *image) {
    const ga_program *program = &task->program;
    encoder e = {task, image, .iterations = 1};
    find_last_uses(&e);
    for (int i = 0; i < program->length; i++)
        if (program->code[i].op == GA_OP_SCALAR)
            e.slots[i] = encode_scalar(image, &task->scalars[program->code[i].args[0]],
                                       program->code[i].dtype);
    const bool folds = task->skeleton == GA_SKELETON_FOLD;
    if (folds) image->header.carried = take_planes(&e, image->header.dtype);
    image->header.steps = image->size;
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *instruction = &program->code[i];
        if (instruction->op == GA_OP_SCALAR) open_nested(&e, i);
        else if (instruction->op == GA_OP_NESTED) close_nested(&e, i);
        else if (folds && ga_op_is_leaf(instruction->op) && instruction->args[0] == 0)
            e.slots[i] = image->header.carried;
        else encode_instruction(&e, i);
        if (e.last_use[i] == i) mark_planes(&e, e.slots[i], false);
    }
    encode_results(&e);
    append(&e, (ga_step){.handler = GA_HANDLER_END});
    return e.plane_count * GA_PLANE_BYTES;
}

static void place(unsigned *slot, unsigned start) {
    if (*slot && !(*slot & GA_SLOT_SCALAR)) *slot += start;
}

void ga_place_planes(ga_image *image, unsigned start) {
    ga_interpreter_header *header = &image->header;
    for (ga_step *step = ga_image_at(image, header->steps); step->handler != GA_HANDLER_END;
         step++) {
        if (step->handler == GA_HANDLER_REPEAT) continue;
        place(&step->result, start);
        for (int k = 0; k < GA_MAX_ARITY; k++) place(&step->operands[k], start);
        if (start == GA_SLOT_SPILLED) step->handler = GA_HANDLER_GENERAL;
    }
    for (size_t i = 0; i < sizeof header->results / sizeof *header->results; i++)
        place(&header->results[i], start);
    place(&header->carried, start);
}
