// Chooses a program's steps and gives its values their slots, once for each program.
#include "device/cuda/queue/steps.h"

enum { MAX_CACHED = 4096, MAX_SLOTS = 62, CALL_WORK = 6, COSTLY_WORK = 16 };

typedef struct {
    const ga_program *program;
    ga_place places[GA_MAX_INSTRUCTIONS];
    int origins[GA_MAX_INSTRUCTIONS]; // the instruction whose bits each one has
    int last_uses[GA_MAX_INSTRUCTIONS];
    uint64_t taken; // a bit for each slot
    ga_queued_program *encoded;
} encoder;

static int typed_number(ga_dtype dtype) {
#define NUMBER(number, typed, ...)                                                                 \
    if (dtype == (typed)) return number;
    GA_QUEUED_DTYPES(NUMBER, )
#undef NUMBER
    return -1;
}

int ga_queued_code(const ga_instruction *step) {
    if (step->op == GA_OP_FETCH) return GA_QUEUED_FETCH;
    if (step->loop == GA_F64) {
        if (step->op == GA_OP_add) return GA_QUEUED_ADD;
        if (step->op == GA_OP_subtract) return GA_QUEUED_SUBTRACT;
        if (step->op == GA_OP_multiply || step->op == GA_OP_square) return GA_QUEUED_MULTIPLY;
#define FUNCTION(number, name)                                                                     \
    if (step->op == GA_OP_##name) return GA_QUEUED_FUNCTION + (number);
        GA_QUEUED_FUNCTIONS(FUNCTION)
#undef FUNCTION
    }
    if (step->loop == GA_C128) {
        if (step->op == GA_OP_add) return GA_QUEUED_COMPLEX_ADD;
        if (step->op == GA_OP_subtract) return GA_QUEUED_COMPLEX_SUBTRACT;
        if (step->op == GA_OP_multiply) return GA_QUEUED_COMPLEX_MULTIPLY;
    }
    const bool only_moves = step->op == GA_OP_where && step->loop != GA_C128;
    const int loop = typed_number(only_moves ? GA_I64 : step->loop),
              result = typed_number(step->dtype);
    if (loop < 0) return GA_QUEUED_CALL;
    if (step->op == GA_OP_CAST && result >= 0)
        return GA_QUEUED_CAST + loop * GA_QUEUED_DTYPE_COUNT + result;
#define CODE(number, name)                                                                         \
    if (step->op == GA_OP_##name) return GA_QUEUED_OP + (number) * GA_QUEUED_DTYPE_COUNT + loop;
    GA_QUEUED_OPS(CODE)
#undef CODE
    return GA_QUEUED_CALL;
}

// A value is read from its first bytes, so an integer is narrowed by no step at all.
static bool only_narrows(const ga_instruction *step) {
    return step->op == GA_OP_CAST && ga_dtype_in(step->loop, GA_INTEGERS) &&
           ga_dtype_in(step->dtype, GA_INTEGERS) &&
           ga_itemsize(step->dtype) <= ga_itemsize(step->loop);
}

static bool is_step(const ga_instruction *step) {
    return !ga_op_is_leaf(step->op) && !only_narrows(step);
}

static bool is_double(const encoder *e, int value) {
    return e->program->code[value].dtype == GA_C128;
}

static uint64_t slot_bits(const encoder *e, int value, int slot) {
    return (uint64_t)(is_double(e, value) ? 3 : 1) << slot;
}

static void take_slot(encoder *e, int value) {
    int slot = 0;
    while (slot < MAX_SLOTS && e->taken & slot_bits(e, value, slot)) slot++;
    e->taken |= slot_bits(e, value, slot);
    e->places[value] = GA_QUEUE_SLOTS + slot * GA_QUEUE_SLOT_BYTES;
    const int end = slot == MAX_SLOTS ? INT_MAX : slot + 1 + is_double(e, value);
    e->encoded->slots = (int)ga_max(e->encoded->slots, end);
}

static void free_slot(encoder *e, int value) {
    if (e->places[value] > 0)
        e->taken &= ~slot_bits(e, value, (e->places[value] - GA_QUEUE_SLOTS) / GA_QUEUE_SLOT_BYTES);
}

// The next instruction that is a step, or the program's length.
static int step_after(const ga_program *program, int at) {
    do at++;
    while (at < program->length && !is_step(&program->code[at]));
    return at;
}

static bool works_in_slots(const ga_instruction *step) {
    const int code = ga_queued_code(step);
    return code == GA_QUEUED_CALL ||
           (code >= GA_QUEUED_COMPLEX_ADD && code <= GA_QUEUED_COMPLEX_MULTIPLY);
}

// Whether a result needs no slot: only the next step uses it, and takes it from registers.
static bool is_passed_on(const encoder *e, int at) {
    const int next = step_after(e->program, at);
    if (e->last_uses[at] != next || works_in_slots(&e->program->code[at])) return false;
    const ga_instruction *user = &e->program->code[next];
    return !works_in_slots(user) &&
           !(ga_ops[user->op].arity > 2 && e->origins[user->args[2]] == at);
}

static void add_step(encoder *e, int at) {
    const ga_instruction *from = &e->program->code[at];
    const int code = ga_queued_code(from);
    ga_queued_step step = {code, .op = from->op, .loop = from->loop, .dtype = from->dtype,
                           .access = ga_queued_access(from->dtype)};
    ga_place *operands[] = {&step.first, &step.second, &step.third, &step.fourth};
    for (int k = 0; k < ga_ops[from->op].arity; k++) {
        const int operand = e->origins[from->args[k]];
        *operands[k] = e->places[operand];
        step.double_slots |= is_double(e, operand) << k;
        if (e->last_uses[operand] == at) free_slot(e, operand);
    }
    if (from->op == GA_OP_square && code == GA_QUEUED_MULTIPLY) step.second = step.first;
    if (!is_passed_on(e, at)) take_slot(e, at);
    step.result = e->places[at];
    step.double_slots |= is_double(e, at) << GA_MAX_ARITY;
    e->encoded->steps[e->encoded->count++] = step;
    const bool is_long =
        code == GA_QUEUED_CALL || from->op == GA_OP_divide || from->op == GA_OP_sqrt;
    e->encoded->work += ga_ops[from->op].flags & GA_COSTLY ? COSTLY_WORK : is_long ? CALL_WORK : 1;
}

// Every input is loaded before the first step.
static void place_leaves(encoder *e, int step_count) {
    const size_t scalars = sizeof(ga_queued_task) + step_count * sizeof(ga_queued_step);
    for (int i = 0; i < e->program->length; i++) {
        const ga_instruction *step = &e->program->code[i];
        if (step->op == GA_OP_SCALAR) {
            e->places[i] = -(int)(scalars + step->args[0] * sizeof(ga_scalar));
        } else if (ga_op_is_leaf(step->op)) {
            take_slot(e, i);
            e->encoded->inputs[step->args[0]] = e->places[i];
            e->encoded->load_count++;
            e->encoded->reads_words &=
                ga_itemsize(step->dtype) == 4 || ga_itemsize(step->dtype) == 8;
            e->encoded->work++;
        }
    }
}

static bool is_load_or_product(const ga_program *program) {
    const ga_instruction *code = program->code, *last = &code[program->length - 1];
    if (program->length > 3 || program->result_count > 1 ||
        program->results[0] != program->length - 1 || code[0].op != GA_OP_LOAD)
        return false;
    if (program->length < 3)
        return last == code || last->op == GA_OP_square || last->op == GA_OP_multiply;
    return code[1].op == GA_OP_LOAD && last->op == GA_OP_multiply && last->args[0] != last->args[1];
}

static void encode(const ga_program *program, int step_count, ga_queued_program *encoded) {
    encoder e = {.program = program, .encoded = encoded};
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        // Nested reductions, windows and control flow lie between these two.
        if (step->op > GA_OP_CAST && step->op < GA_OP_FETCH) {
            encoded->slots = INT_MAX;
            return;
        }
        e.origins[i] = only_narrows(step) ? e.origins[step->args[0]] : i;
        for (int k = 0; is_step(step) && k < ga_ops[step->op].arity; k++)
            e.last_uses[e.origins[step->args[k]]] = i;
    }
    for (int k = 0; k < program->result_count; k++)
        e.last_uses[e.origins[program->results[k]]] = INT_MAX;
    encoded->slots = 1;
    encoded->reads_words = true;
    encoded->is_load_or_product = is_load_or_product(program);
    encoded->work = program->result_count;
    place_leaves(&e, step_count);
    for (int i = 0; i < program->length; i++)
        if (is_step(&program->code[i])) add_step(&e, i);
    encoded->steps[encoded->count++].code = GA_QUEUED_END;
    for (int k = 0; k < program->result_count; k++)
        encoded->results[k] = e.places[e.origins[program->results[k]]];
}

const ga_queued_program *ga_queued_program_of(ga_table *cache, const ga_program *program) {
    const ga_key key = {program, program, ga_program_bytes(program), 0};
    ga_queued_program *encoded = ga_table_find(cache, &key);
    if (encoded) return encoded;
    if (cache->count == MAX_CACHED) ga_table_clear(cache);
    int step_count = 1;
    for (int i = 0; i < program->length; i++) step_count += is_step(&program->code[i]);
    encoded = ga_table_insert(cache, &key, sizeof *encoded + step_count * sizeof *encoded->steps);
    if (encoded) encode(program, step_count, encoded);
    return encoded;
}
