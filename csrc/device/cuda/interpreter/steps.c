// Turns a program's instructions into steps. A value stays in the accumulator for as long as it
// can, and gets a slot only if it must outlast that. Slots are assigned by a linear scan.
#include "device/cuda/interpreter/steps.h"

#include "device/cuda/interpreter/codes.h"

enum {
    PIECE_BYTES = 4 * GA_ELEMENTS, // a value takes 1, 2 or 4 pieces of a frame
    MAX_PIECES = 4 * (GA_MAX_INSTRUCTIONS + 3),
    NONE = UINT8_MAX,
    // A guess, for the estimate of a launch's cost.
    LOOP_ITERATIONS = 30,
    SHORTEST_ROW = 6,
    // In inline steps.
    TYPED_CALL_WORK = 2,
    GENERAL_CALL_WORK = 20,
};

_Static_assert(GA_MAX_INSTRUCTIONS < UINT8_MAX, "an instruction's number fits a byte");

typedef struct {
    const ga_task *task;
    const ga_instruction *code;
    ga_image *image;
    unsigned first; // the offset of the first piece
    bool spilled;
    int held;                              // the register in the accumulator, or NONE
    unsigned slots[GA_MAX_INSTRUCTIONS];   // or 0
    uint8_t last_use[GA_MAX_INSTRUCTIONS]; // of each register
    unsigned offsets[GA_MAX_INSTRUCTIONS]; // of a loop's first step, or of a jump out of it
    bool taken[MAX_PIECES];
    int piece_count;
    // The open nested reduction, if `iterations` is over 1.
    int iterations;
    unsigned body;
    bool by_rows;
} encoder;

static unsigned size_code(ga_dtype dtype) {
    const int size = ga_itemsize(dtype);
    return size <= 4 ? GA_SLOT_ONE_WORD : size == 8 ? GA_SLOT_TWO_WORDS : GA_SLOT_FOUR_WORDS;
}

static int pieces_in(unsigned slot) { return 1 << (slot & GA_SLOT_SIZE) >> 1; }
static bool is_wide(unsigned slot) { return (slot & GA_SLOT_SIZE) == GA_SLOT_TWO_WORDS; }

static void mark_slot(encoder *e, unsigned slot, bool taken) {
    if (slot && !(slot & GA_SLOT_SCALAR))
        memset(&e->taken[(slot - e->first) / PIECE_BYTES], taken, pieces_in(slot));
}

static unsigned take_slot(encoder *e, ga_dtype dtype) {
    const int count = pieces_in(size_code(dtype));
    int piece = 0;
    while (memchr(&e->taken[piece], true, count)) piece++;
    const unsigned slot = (e->first + piece * PIECE_BYTES) | size_code(dtype);
    mark_slot(e, slot, true);
    e->piece_count = (int)ga_max(e->piece_count, piece + count);
    return slot;
}

static int arity_of(const ga_instruction *instruction) { return ga_ops[instruction->op].arity; }

static void free_operands(encoder *e, int i) {
    for (int k = 0; k < arity_of(&e->code[i]); k++)
        if (e->last_use[e->code[i].args[k]] == i) mark_slot(e, e->slots[e->code[i].args[k]], false);
}

static void append_bytes(encoder *e, const void *record, size_t size, int work) {
    memcpy(ga_image_at(e->image, ga_image_extend(e->image, size)), record, size);
    e->image->work += e->iterations * work;
}

// `place` is a slot, or an offset in the image.
static void append(encoder *e, unsigned code, unsigned place, unsigned argument) {
    const bool in_frame = place & GA_SLOT_SIZE && !(place & GA_SLOT_SCALAR);
    append_bytes(e, &(ga_step){code, place & ~GA_SLOT_FLAGS, in_frame, argument}, sizeof(ga_step),
                 1);
}

// A register that has no slot is in the accumulator.
static unsigned slot_of(encoder *e, int r) {
    if (!e->slots[r]) {
        e->slots[r] = take_slot(e, e->code[r].dtype);
        append(e, GA_STEP_PUT + is_wide(e->slots[r]), e->slots[r], 0);
    }
    return e->slots[r];
}

// Comes before a step that overwrites the accumulator, for registers that outlive instruction i.
static void vacate(encoder *e, int i) {
    if (e->held != NONE && e->last_use[e->held] > i) slot_of(e, e->held);
    e->held = NONE;
}

// Vacates the accumulator for a get or a load, which does the put itself. Gives its argument.
static unsigned vacate_within_step(encoder *e, int i) {
    const int r = e->held;
    e->held = NONE;
    if (r == NONE || e->last_use[r] <= i || e->slots[r]) return 0;
    return e->slots[r] = take_slot(e, e->code[r].dtype);
}

// Brings an operand of instruction i into the accumulator.
static void hold(encoder *e, int r, int i) {
    if (e->held == r) return;
    append(e, GA_STEP_GET + is_wide(e->slots[r]), e->slots[r], vacate_within_step(e, i - 1));
    e->held = r;
}

// The accumulator has been vacated. It then holds the result as `r`, unless that is NONE.
static void append_call(encoder *e, ga_call call, int r) {
    const bool gets = r != NONE && !e->spilled && pieces_in(call.result) <= 2;
    const unsigned function = e->spilled ? GA_CALL_GENERAL : ga_function_for(&call);
    append(e, gets ? GA_STEP_CALL_AND_GET + is_wide(call.result) : GA_STEP_CALL, call.result,
           function);
    append_bytes(e, &call, sizeof call,
                 function == GA_CALL_GENERAL ? GENERAL_CALL_WORK : TYPED_CALL_WORK);
    e->held = gets ? r : NONE;
}

static void append_cast(encoder *e, unsigned result, unsigned source, ga_dtype from, ga_dtype to,
                        int r) {
    append_call(e, (ga_call){result, {source}, GA_OP_CAST, from, to}, r);
}

// A call reads an element before it writes it, so its result may replace an operand of equal size.
static void encode_call(encoder *e, int i) {
    const ga_instruction *own = &e->code[i];
    ga_call call = {.op = ga_op_is_leaf(own->op) ? GA_OP_LOAD : own->op, .loop = own->loop};
    call.argument = ga_op_is_leaf(own->op)   ? own->args[0]
                    : own->op == GA_OP_FETCH ? ga_itemsize(own->dtype)
                                             : own->dtype;
    for (int k = 0; k < arity_of(own); k++) {
        call.operands[k] = slot_of(e, own->args[k]);
        if (e->last_use[own->args[k]] == i &&
            (call.operands[k] & GA_SLOT_FLAGS) == size_code(own->dtype))
            call.result = call.operands[k];
    }
    vacate(e, i);
    if (!call.result) call.result = take_slot(e, own->dtype);
    free_operands(e, i);
    mark_slot(e, e->slots[i] = call.result, true);
    append_call(e, call, i);
}

static void encode_inline_op(encoder *e, int i, unsigned code) {
    const ga_instruction *own = &e->code[i];
    const bool binary = arity_of(own) == 2;
    const bool second = binary && e->held == own->args[1] && e->held != own->args[0];
    hold(e, own->args[second], i);
    const unsigned other = binary ? slot_of(e, own->args[!second]) : 0;
    vacate(e, i);
    append(e, code + 2 * second, other, 0);
    free_operands(e, i);
    e->held = i;
}

static unsigned access_code(const encoder *e, int k, unsigned first) {
    return e->spilled ? GA_STEP_END : ga_access_code(e->image, k, first);
}

static unsigned operand_offset(const encoder *e, int k) {
    return e->image->header.operands + k * sizeof(ga_interpreted_operand);
}

static void encode_instruction(encoder *e, int i) {
    const ga_instruction *own = &e->code[i];
    const bool loads = ga_op_is_leaf(own->op);
    const unsigned code =
        loads        ? access_code(e, own->args[0], e->by_rows ? GA_STEP_LOAD_ROW : GA_STEP_LOAD)
        : e->spilled ? GA_STEP_END
                     : ga_op_code(own->op, own->loop);
    if (code == GA_STEP_END) {
        encode_call(e, i);
    } else if (loads) {
        append(e, code, operand_offset(e, own->args[0]), vacate_within_step(e, i));
        e->held = i;
    } else {
        encode_inline_op(e, i, code);
    }
    // A bool in memory may be any byte.
    if (own->dtype == GA_BOOL && (loads || own->op == GA_OP_FETCH))
        append_cast(e, slot_of(e, i), slot_of(e, i), GA_U8, GA_BOOL, i);
}

// Worth it where some operand is packed along a nested axis that fills most of the accumulator.
static bool suits_rows(const encoder *e, int start, int end) {
    const ga_instruction *nested = &e->code[end];
    if (e->spilled || nested->args[2] < SHORTEST_ROW ||
        ga_fold_code(nested->combine, nested->loop) == GA_STEP_END)
        return false;
    bool packed = false;
    for (const ga_instruction *own = &e->code[start]; own < nested; own++) {
        if (own->op != GA_OP_LOAD && own->op != GA_OP_POSITION) continue;
        if (access_code(e, own->args[0], GA_STEP_LOAD_ROW) == GA_STEP_END) return false;
        packed |= ga_nested_stride(e->task, own->args[0]) == ga_itemsize(own->dtype);
    }
    return packed;
}

// Opens the loop of the nested reduction that starts from the register, if there is one.
static void open_nested(encoder *e, int start) {
    for (int i = start; i < e->task->program.length; i++) {
        const ga_instruction *nested = &e->code[i];
        if (nested->op != GA_OP_NESTED || nested->args[1] != start) continue;
        vacate(e, start);
        e->slots[i] = take_slot(e, nested->dtype);
        append_cast(e, e->slots[i], e->slots[start], nested->dtype, nested->dtype, NONE);
        e->by_rows = suits_rows(e, start, i);
        if (e->by_rows) append(e, GA_STEP_START_ROWS, 0, nested->args[2]);
        e->iterations = nested->args[2];
        e->body = e->image->size;
    }
}

static void close_nested(encoder *e, int i) {
    const ga_instruction *nested = &e->code[i];
    const unsigned total = e->slots[i],
                   code = e->spilled ? GA_STEP_END : ga_op_code(nested->combine, nested->loop);
    if (code != GA_STEP_END) hold(e, nested->args[0], i);
    if (e->by_rows) {
        append(e, ga_fold_code(nested->combine, nested->loop), total, e->body);
    } else {
        if (code == GA_STEP_END) {
            append_call(
                e,
                (ga_call){
                    total, {total, slot_of(e, nested->args[0])}, nested->combine, nested->loop},
                NONE);
        } else {
            append(e, code + 2, total, 0);
            append(e, GA_STEP_PUT + is_wide(total), total, 0);
        }
        append(e, GA_STEP_REPEAT, e->body, e->iterations);
    }
    free_operands(e, i);
    e->held = NONE;
    e->iterations = 1;
    e->by_rows = false;
}

// Elements may go on with their mask off, so of a loop's exits by one mask, the last is enough.
static bool is_taken_exit(const encoder *e, int i) {
    if (e->code[i].op != GA_OP_LEAVE_UNLESS) return false;
    const int end = ga_loop_end(&e->task->program, i);
    for (int later = i + 1; later < end; later++)
        if (e->code[later].op == GA_OP_LEAVE_UNLESS &&
            e->code[later].args[0] == e->code[i].args[0] &&
            ga_loop_end(&e->task->program, later) == end)
            return false;
    return true;
}

// Points the loop's exits at the step after it, and frees what only its iterations kept alive.
static void close_loop(encoder *e, int end) {
    const ga_program *program = &e->task->program;
    const int start = ga_loop_start(program, end);
    append(e, GA_STEP_JUMP, e->offsets[start], 0);
    for (int i = start; i < end; i++)
        if (is_taken_exit(e, i) && ga_loop_end(program, i) == end)
            ((ga_step *)ga_image_at(e->image, e->offsets[i]))->offset = e->image->size;
    for (int r = 0; r < start; r++)
        if (e->last_use[r] == end) mark_slot(e, e->slots[r], false);
}

static void encode_inline_assignment(encoder *e, int i) {
    const uint8_t *args = e->code[i].args;
    const unsigned mask = slot_of(e, args[0]);
    hold(e, args[1], i);
    append(e, GA_STEP_ASSIGN + is_wide(e->slots[args[2]]), e->slots[args[2]], mask);
    vacate(e, i);
    free_operands(e, i);
}

// Variables are always in their slots, and no jump carries the accumulator along.
static void encode_control(encoder *e, int i) {
    const ga_instruction *own = &e->code[i];
    if (own->op == GA_OP_LEAVE_UNLESS && !is_taken_exit(e, i)) return;
    if (own->op == GA_OP_ASSIGN && !e->spilled && ga_itemsize(own->loop) <= 8) {
        encode_inline_assignment(e, i);
        return;
    }
    unsigned slots[GA_MAX_ARITY] = {0};
    for (int k = 0; k < arity_of(own); k++) slots[k] = slot_of(e, own->args[k]);
    vacate(e, i);
    e->offsets[i] = e->image->size;
    switch (own->op) {
    case GA_OP_VARIABLE:
        e->slots[i] = take_slot(e, own->dtype);
        append_cast(e, e->slots[i], slots[0], own->dtype, own->dtype, NONE);
        break;
    case GA_OP_ASSIGN:
        append_call(e, (ga_call){slots[2], {slots[0], slots[1], slots[2]}, GA_OP_where, own->loop},
                    NONE);
        break;
    case GA_OP_LEAVE_UNLESS: append(e, GA_STEP_JUMP_IF_NONE, 0, slots[0]); break;
    case GA_OP_REPEAT: close_loop(e, i); break;
    default: break;
    }
    free_operands(e, i);
}

static unsigned encode_scalar(ga_image *image, const ga_scalar *scalar, ga_dtype dtype) {
    const size_t size = ga_itemsize(dtype), cell = size < 4 ? 4 : size;
    // Only the general function takes complex128, and it looks at the first element alone.
    const size_t nbytes = size > 8 ? size : GA_ELEMENTS * cell;
    const unsigned offset = ga_image_extend(image, nbytes);
    char *cells = memset(ga_image_at(image, offset), 0, nbytes);
    for (size_t at = 0; at < nbytes; at += cell) memcpy(cells + at, scalar, size);
    return offset | GA_SLOT_SCALAR | size_code(dtype);
}

static void encode_store(encoder *e, int result) {
    const ga_task *task = e->task;
    const int r = task->program.results[result], k = task->input_count + result;
    const unsigned code = access_code(e, k, GA_STEP_STORE);
    if (code == GA_STEP_END) {
        const unsigned slot = slot_of(e, r);
        vacate(e, task->program.length);
        append_call(e, (ga_call){0, {slot}, GA_OP_COUNT, 0, k}, NONE);
    } else {
        hold(e, r, task->program.length);
        append(e, code, operand_offset(e, k), 0);
    }
}

// A map stores its results. The other skeletons find theirs in the header's slots, except that the
// kernel for lines takes its value from the accumulator.
static void encode_results(encoder *e) {
    const ga_program *program = &e->task->program;
    ga_interpreter_header *header = &e->image->header;
    if (e->task->skeleton == GA_SKELETON_MAP) {
        for (int i = 0; i < program->result_count; i++) encode_store(e, i);
        return;
    }
    for (int i = 1; i < program->result_count; i++)
        header->results[i] = slot_of(e, program->results[i]);
    const int value = program->results[0];
    if (e->code[value].dtype != header->dtype) {
        const unsigned source = slot_of(e, value);
        header->results[0] = take_slot(e, header->dtype);
        append_cast(e, header->results[0], source, e->code[value].dtype, header->dtype, value);
    } else if (e->image->kernel == GA_INTERPRET_LINES) {
        hold(e, value, program->length);
    } else {
        header->results[0] = slot_of(e, value);
    }
}

unsigned ga_encode_steps(const ga_task *task, ga_image *image, unsigned first, bool spilled) {
    const ga_program *program = &task->program;
    encoder e = {task, program->code, image, first, spilled, NONE, .iterations = 1};
    ga_find_last_uses(program, e.last_use);
    for (int i = 0; i < program->length; i++)
        if (e.code[i].op == GA_OP_SCALAR)
            e.slots[i] = encode_scalar(image, &task->scalars[e.code[i].args[0]], e.code[i].dtype);
    const bool folds = task->skeleton == GA_SKELETON_FOLD;
    if (folds) image->header.carried = take_slot(&e, image->header.dtype);
    image->header.steps = image->size;
    image->work = 0;
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *own = &e.code[i];
        if (own->op == GA_OP_SCALAR) open_nested(&e, i);
        else if (own->op == GA_OP_NESTED) close_nested(&e, i);
        else if (ga_op_is_control(own->op)) encode_control(&e, i);
        else if (folds && ga_op_is_leaf(own->op) && own->args[0] == 0)
            e.slots[i] = image->header.carried;
        else encode_instruction(&e, i);
        if (e.last_use[i] == i) mark_slot(&e, e.slots[i], false);
    }
    encode_results(&e);
    append(&e, GA_STEP_END, 0, 0);
    if (ga_has_loop(program)) image->work *= LOOP_ITERATIONS;
    return first + e.piece_count * PIECE_BYTES;
}
