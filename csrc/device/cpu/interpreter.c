#include "device/cpu/interpreter.h"

#include "device/cpu/numpy_loops.h"

// A search reads its block twice, so even a long one fits the first cache.
enum { LONG_BLOCK_BYTES = 32 << 10 };

static ga_loop loop_for(const ga_instruction *step) {
    if (step->op == GA_OP_ASSIGN) return ga_op_loop(GA_OP_where, step->loop);
    if (ga_op_is_control(step->op)) return NULL;
    if (step->op == GA_OP_CAST) return ga_cast_loop(step->loop, step->dtype);
    return step->op == GA_OP_FETCH ? ga_fetch_loop(step->dtype)
                                   : ga_op_loop(ga_arithmetic_of(step), step->loop);
}

static int64_t row_length(const ga_walk *walk) { return walk->axes[walk->ndim - 1]->length; }

static bool is_uniform(const ga_interpreter *it, const ga_instruction *step) {
    if (step->op == GA_OP_LOAD || step->op == GA_OP_POSITION)
        return it->walk.axes[it->walk.ndim - 1]->strides[step->args[0]] == 0;
    for (int k = 0; k < ga_ops[step->op].arity; k++)
        if (it->kinds[step->args[k]] == GA_VARIES) return false;
    return step->op != GA_OP_NESTED;
}

static void classify_steps(ga_interpreter *it) {
    const ga_program *program = &it->task->program;
    const bool keeps_to_rows = it->capacity >= GA_SHORT_ROW && it->capacity <= it->segment &&
                               row_length(&it->walk) % it->segment == 0 && !ga_has_loop(program);
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        const bool is_scalar = step->op == GA_OP_SCALAR;
        it->kinds[i] = !keeps_to_rows ? (is_scalar ? GA_REPEATED : GA_VARIES)
                       : !ga_op_is_control(step->op) && is_uniform(it, step) ? GA_UNIFORM
                                                                             : GA_VARIES;
        for (int k = 0; keeps_to_rows && it->kinds[i] == GA_VARIES && k < ga_ops[step->op].arity;
             k++)
            if (it->kinds[step->args[k]] == GA_UNIFORM) it->kinds[step->args[k]] = GA_REPEATED;
    }
    for (int n = 0; n < program->result_count; n++)
        if (it->kinds[program->results[n]] == GA_UNIFORM)
            it->kinds[program->results[n]] = GA_REPEATED;
}

// Shares slots between registers that are never alive together, to stay in the cache.
static int assign_slots(const ga_program *program, int *slots) {
    int busy_until[GA_MAX_INSTRUCTIONS], slot_count = 0;
    uint8_t last_use[GA_MAX_INSTRUCTIONS];
    ga_find_last_uses(program, last_use);
    for (int i = 0; i < program->length; i++) {
        // A scalar is broadcast to its slot once, for all blocks.
        bool scalar = program->code[i].op == GA_OP_SCALAR;
        int slot = scalar ? slot_count : 0;
        // A nested total lives through all of its body.
        const int first = program->code[i].op == GA_OP_NESTED ? program->code[i].args[1] : i;
        while (slot < slot_count && busy_until[slot] >= first) slot++;
        if (slot == slot_count) slot_count++;
        busy_until[slot] = scalar ? INT_MAX : last_use[i];
        slots[i] = slot;
    }
    return slot_count;
}

void ga_store_results(const ga_walk *walk, const ga_task *task, const ga_layout *layout,
                      int operand, const void *results, int count) {
    uint16_t halves[GA_BLOCK];
    const bool rounds = ga_rounds_to_half(task);
    if (rounds) ga_cast_loop(GA_F32, GA_F16)(halves, &results, count);
    ga_walk_store(walk, layout, operand, ga_itemsize(task->operands[task->input_count]->dtype),
                  rounds ? halves : results, count);
}

static int widest_itemsize(const ga_program *program) {
    int widest = 1;
    for (int i = 0; i < program->length; i++)
        widest = ga_max(widest, ga_itemsize(program->code[i].dtype));
    return widest;
}

// Whether each row of the walk starts where the last one ended, in all that the program loads.
static bool rows_adjoin(const ga_interpreter *it) {
    if (it->walk.ndim < 2) return false;
    const ga_axis *row = it->walk.axes[it->walk.ndim - 1],
                  *column = it->walk.axes[it->walk.ndim - 2];
    for (int i = 0; i < it->length; i++) {
        const ga_instruction *step = &it->task->program.code[i];
        const int operand = step->args[0];
        if (step->op == GA_OP_LOAD &&
            column->strides[operand] != row->length * row->strides[operand])
            return false;
    }
    return true;
}

static int block_capacity(const ga_interpreter *it, int widest) {
    const int64_t segment = it->segment;
    // A map of narrow elements takes more at a time, so that each step is still worth its call.
    // One of wide elements takes fewer, so that its scalars stay in the first cache.
    const int length = it->task->skeleton == GA_SKELETON_MAP
                           ? GA_BLOCK * 4 / (widest == 8 ? 4 : widest)
                           : GA_BLOCK;
    const int most = (int)ga_min(it->remaining, length);
    if (segment >= most) return most;
    // A block of one row is read in place.
    const bool one_row =
        segment >= GA_SHORT_ROW && segment == row_length(&it->walk) && !rows_adjoin(it);
    return (int)(one_row ? segment : most / segment * segment);
}

static int allocate_registers(ga_interpreter *it, int widest) {
    const ga_task *task = it->task;
    const ga_program *program = &task->program;
    int slots[GA_MAX_INSTRUCTIONS];
    classify_steps(it);
    const size_t slot_count = assign_slots(program, slots);
    // Slots never touch, lest a loop of NumPy's take its scalar path for overlapping operands.
    size_t slot_size = (size_t)it->capacity * widest + GA_MAX_ITEMSIZE;
    const bool is_small = slot_count * slot_size <= sizeof it->room;
    // The padding keeps slots from competing for the same cache sets.
    slot_size += is_small ? 0 : 1088 - GA_MAX_ITEMSIZE;
    it->memory = is_small ? it->room : malloc(slot_count * slot_size);
    if (!it->memory) return -1;
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        it->registers[i] = it->scratch[i] = it->memory + slots[i] * slot_size;
        it->loops[i] = ga_op_is_leaf(step->op) ? NULL : loop_for(step);
        if (step->op == GA_OP_SCALAR)
            ga_repeat_element(it->scratch[i], &task->scalars[step->args[0]],
                              ga_itemsize(step->dtype),
                              it->kinds[i] == GA_REPEATED ? it->capacity : 1);
    }
    return 0;
}

int ga_interpreter_start(ga_interpreter *it, const ga_task *task, const ga_layout *layout,
                         int inner_ndim, int64_t segment) {
    it->task = task;
    it->layout = layout;
    it->remaining = layout->kept_size * layout->reduced_size;
    it->count = 0;
    it->length = task->program.length;
    ga_walk_start(&it->walk, layout, layout->ndim, inner_ndim);
    it->segment = it->left_in_segment = segment ? segment : row_length(&it->walk);
    const int widest = widest_itemsize(&task->program);
    it->capacity = block_capacity(it, widest);
    return allocate_registers(it, widest);
}

void ga_interpreter_seek(ga_interpreter *it, int64_t first, int64_t end) {
    memset(it->walk.index, 0, it->walk.ndim * sizeof *it->walk.index);
    ga_walk_advance(&it->walk, first);
    it->count = 0;
    it->remaining = end - first;
    it->left_in_segment = it->segment - first % it->segment;
}

void ga_interpreter_finish(ga_interpreter *it) {
    if (it->memory != it->room) free(it->memory);
}

static int64_t left_in_row(const ga_walk *walk) {
    return row_length(walk) - walk->index[walk->ndim - 1];
}

bool ga_interpreter_next(ga_interpreter *it) {
    ga_walk_advance(&it->walk, it->count);
    it->remaining -= it->count;
    it->left_in_segment -= it->count;
    if (it->left_in_segment <= 0) it->left_in_segment = it->segment;
    it->count = (int)ga_min(ga_min(it->capacity, it->remaining),
                            it->segment >= it->capacity ? it->left_in_segment : it->remaining);
    return it->remaining > 0;
}

char *ga_interpreter_direct(const ga_interpreter *it, int operand) {
    const ga_walk *walk = &it->walk;
    int itemsize = ga_itemsize(it->task->operands[operand]->dtype);
    // Takes in one more axis until the span that they cover holds the block.
    int64_t span = 1, behind = 0;
    for (int i = walk->ndim - 1; span - behind < it->count; i--) {
        if (walk->axes[i]->strides[operand] != span * itemsize) return NULL;
        behind += walk->index[i] * span;
        span *= walk->axes[i]->length;
    }
    char *at = it->layout->data[operand] + ga_walk_offset(walk, operand);
    return ((uintptr_t)at & (itemsize - 1)) == 0 ? at : NULL;
}

void ga_interpreter_lengthen(ga_interpreter *it) {
    const ga_instruction *step = &it->task->program.code[0];
    const int64_t left = ga_min(ga_min(left_in_row(&it->walk), it->left_in_segment), it->remaining);
    if (it->length > 1 || step->op != GA_OP_LOAD || left <= it->count) return;
    if (ga_interpreter_direct(it, step->args[0]))
        it->count = (int)ga_min(left, LONG_BLOCK_BYTES / ga_itemsize(step->dtype));
}

// Gives where the block's values are: in `scratch`, or in the operand itself.
static char *read_operand(const ga_interpreter *it, const ga_instruction *step, int iteration,
                          char *scratch) {
    const int operand = step->args[0], itemsize = ga_itemsize(step->dtype);
    const int64_t shift = iteration * ga_nested_stride(it->task, operand);
    if (step->op == GA_OP_POSITION) {
        ga_walk_count(&it->walk, it->layout, operand, shift, scratch, it->count);
        return scratch;
    }
    char *direct = ga_interpreter_direct(it, operand);
    if (direct && (shift & (itemsize - 1)) == 0) return direct + shift;
    ga_walk_load(&it->walk, it->layout, operand, shift, itemsize, scratch, it->count);
    return scratch;
}

// Gives the instruction before the next one to run.
static int run_control(ga_interpreter *it, int i) {
    const ga_program *program = &it->task->program;
    const ga_instruction *step = &program->code[i];
    const void *operands[] = {it->registers[step->args[0]], it->registers[step->args[1]],
                              it->registers[step->args[2]]};
    switch (step->op) {
    case GA_OP_VARIABLE:
        it->registers[i] =
            memcpy(it->scratch[i], operands[0], (size_t)it->count * ga_itemsize(step->dtype));
        return i;
    case GA_OP_ASSIGN: it->loops[i](it->scratch[step->args[2]], operands, it->count); return i;
    case GA_OP_LEAVE_UNLESS:
        return memchr(operands[0], true, it->count) ? i : ga_loop_end(program, i);
    case GA_OP_REPEAT: return ga_loop_start(program, i);
    default: return i;
    }
}

static void run_op(const ga_interpreter *it, int i, char *result, int count) {
    const ga_instruction *step = &it->task->program.code[i];
    const void *operands[GA_MAX_ARITY];
    for (int k = 0; k < GA_MAX_ARITY; k++) operands[k] = it->registers[step->args[k]];
    if (!ga_run_numpy_loop(step, result, operands, count, it->kinds[step->args[1]] != GA_VARIES))
        it->loops[i](result, operands, count);
}

static void run_uniform(const ga_interpreter *it, int i, int iteration, char *result) {
    const ga_instruction *step = &it->task->program.code[i];
    const int itemsize = ga_itemsize(step->dtype);
    if (ga_op_is_leaf(step->op)) {
        const int operand = step->args[0];
        const int64_t at = (int64_t)it->layout->data[operand] + ga_walk_offset(&it->walk, operand) +
                           iteration * ga_nested_stride(it->task, operand);
        ga_copy_element(result, step->op == GA_OP_LOAD ? (const void *)at : &at, itemsize);
    } else {
        run_op(it, i, result, 1);
    }
    if (it->kinds[i] == GA_REPEATED) ga_repeat_element(result, result, itemsize, it->count);
}

void ga_interpreter_run(ga_interpreter *it, char *target) {
    const ga_program *program = &it->task->program;
    for (int i = 0, iteration = 0; i < it->length; i++) {
        const ga_instruction *step = &program->code[i];
        if (step->op == GA_OP_SCALAR) continue;
        if (ga_op_is_control(step->op)) {
            i = run_control(it, i);
            continue;
        }
        char *result = target && i == program->length - 1 ? target : it->scratch[i];
        if (it->kinds[i] != GA_VARIES) {
            run_uniform(it, i, iteration, result);
        } else if (ga_op_is_leaf(step->op)) {
            result = read_operand(it, step, iteration, result);
        } else if (step->op == GA_OP_NESTED) {
            const void *total = iteration == 0 ? it->registers[step->args[1]] : result;
            it->loops[i](result, (const void *[]){total, it->registers[step->args[0]]}, it->count);
            iteration = (iteration + 1) % step->args[2];
        } else {
            run_op(it, i, result, it->count);
        }
        it->registers[i] = result;
        if (step->op == GA_OP_NESTED && iteration > 0) i = step->args[1];
    }
}
