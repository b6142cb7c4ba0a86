#include "device/cpu/interpreter.h"

// Shorter rows are gathered, many to a block.
enum { SHORT_ROW = 128 };
// A search reads its block twice, so even a long one fits the first cache.
enum { LONG_BLOCK_BYTES = 32 << 10 };

void ga_walk_start(ga_walk *walk, const ga_layout *layout, int first, int ndim) {
    walk->ndim = 0;
    for (int i = 0; i < ndim; i++) {
        const ga_axis *axis = &layout->axes[(first + i) % layout->ndim];
        if (axis->length == 1 && (walk->ndim > 0 || i < ndim - 1)) continue;
        walk->axes[walk->ndim] = axis;
        walk->index[walk->ndim++] = 0;
    }
}

void ga_walk_advance(ga_walk *walk, int64_t count) {
    for (int i = walk->ndim - 1; i >= 0 && count != 0; i--) {
        count += walk->index[i];
        if (count < walk->axes[i]->length) {
            // The usual case, which needs no division.
            walk->index[i] = count;
            return;
        }
        walk->index[i] = count % walk->axes[i]->length;
        count /= walk->axes[i]->length;
    }
}

int64_t ga_walk_offset(const ga_walk *walk, int operand) {
    int64_t offset = 0;
    for (int i = 0; i < walk->ndim; i++) offset += walk->index[i] * walk->axes[i]->strides[operand];
    return offset;
}

// Rows of elements in memory.
typedef struct {
    char *data;
    int64_t step, pitch; // the bytes from an element, and from a row, to the next
} tile;

static void repeat_element(char *to, const void *element, size_t itemsize, int count) {
    ga_copy_element(to, element, itemsize);
    for (size_t done = itemsize, all = count * itemsize; done < all; done *= 2)
        memcpy(to + done, to, ga_min(done, all - done));
}

static void copy_tile(tile to, tile from, int itemsize, int rows, int length) {
#define EACH_ROW for (; rows > 0; rows--, to.data += to.pitch, from.data += from.pitch)
#define COPY_ITEMS(size)                                                                           \
    case size:                                                                                     \
        EACH_ROW for (int i = 0; i < length; i++)                                                  \
            memcpy(to.data + i * to.step, from.data + i * from.step, size);                        \
        break;
    if (to.step == itemsize && from.step == itemsize && length >= 8) {
        EACH_ROW memmove(to.data, from.data, (size_t)length * itemsize);
    } else if (to.step == itemsize && from.step == 0 && length >= SHORT_ROW) {
        EACH_ROW repeat_element(to.data, from.data, itemsize, length);
    } else {
        switch (itemsize) {
        default: COPY_ITEMS(1) COPY_ITEMS(2) COPY_ITEMS(4) COPY_ITEMS(8) COPY_ITEMS(16)
        }
    }
#undef COPY_ITEMS
#undef EACH_ROW
}

static void count_tile(int64_t *to, tile from, int rows, int length) {
    for (int64_t at = (int64_t)from.data; rows > 0; rows--, at += from.pitch)
        for (int i = 0; i < length; i++) *to++ = at + i * from.step;
}

typedef enum { READ, WRITE, COUNT } motion;

// Moves between a packed block and an operand's next `count` places, as many rows at a time as
// are evenly spaced.
static inline void move_block(const ga_walk *walk, const ga_layout *layout, int operand,
                              int itemsize, char *block, int count, motion kind) {
    const int last = walk->ndim - 1;
    const ga_axis *row = walk->axes[last], *column = walk->axes[ga_max(last - 1, 0)];
    int64_t index[GA_MAX_DIMS + 2];
    memcpy(index, walk->index, walk->ndim * sizeof(int64_t));
    // An integer, since positions count from a null pointer.
    int64_t at = (int64_t)layout->data[operand] + ga_walk_offset(walk, operand);
    while (true) {
        const int length = (int)ga_min(count, row->length - index[last]);
        const int rows = last > 0 && length == row->length
                             ? (int)ga_min(count / length, column->length - index[last - 1])
                             : 1;
        const tile packed = {block, itemsize, (int64_t)length * itemsize};
        const tile strided = {(char *)at, row->strides[operand], column->strides[operand]};
        if (kind == READ) copy_tile(packed, strided, itemsize, rows, length);
        else if (kind == WRITE) copy_tile(strided, packed, itemsize, rows, length);
        else count_tile((int64_t *)block, strided, rows, length);
        block += rows * packed.pitch;
        count -= rows * length;
        if (count == 0) return;
        for (int i = last, steps = rows; i > 0; i--, steps = 1) {
            at += steps * walk->axes[i - 1]->strides[operand] -
                  index[i] * walk->axes[i]->strides[operand];
            index[i] = 0;
            index[i - 1] += steps;
            if (index[i - 1] < walk->axes[i - 1]->length) break;
        }
    }
}

void ga_walk_store(const ga_walk *walk, const ga_layout *layout, int operand, int itemsize,
                   const void *values, int count) {
    move_block(walk, layout, operand, itemsize, (char *)values, count, WRITE);
}

static ga_loop loop_for(const ga_instruction *step) {
    if (step->op == GA_OP_CAST) return ga_cast_loop(step->loop, step->dtype);
    return step->op == GA_OP_FETCH ? ga_fetch_loop(step->dtype) : ga_op_loop(step->op, step->loop);
}

// Shares slots between registers that are never alive together, to stay in the cache.
static int assign_slots(const ga_program *program, int *slots) {
    int last_use[GA_MAX_INSTRUCTIONS], busy_until[GA_MAX_INSTRUCTIONS], slot_count = 0;
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        last_use[i] = i;
        for (int k = 0; k < ga_ops[step->op].arity; k++) last_use[step->args[k]] = i;
    }
    for (int i = 0; i < program->result_count; i++) last_use[program->results[i]] = INT_MAX;
    for (int i = 0; i < program->length; i++) {
        // A scalar is spread over its slot once, for all blocks.
        bool scalar = program->code[i].op == GA_OP_SCALAR;
        int slot = scalar ? slot_count : 0;
        while (slot < slot_count && busy_until[slot] >= i) slot++;
        if (slot == slot_count) slot_count++;
        busy_until[slot] = scalar ? INT_MAX : last_use[i];
        slots[i] = slot;
    }
    return slot_count;
}

void ga_store_results(const ga_walk *walk, const ga_task *task, const ga_layout *layout,
                      const void *results, int count) {
    uint16_t halves[GA_BLOCK];
    const bool rounds = ga_rounds_to_half(task);
    if (rounds) ga_cast_loop(GA_F32, GA_F16)(halves, &results, count);
    const int output = task->input_count;
    ga_walk_store(walk, layout, output, ga_itemsize(task->operands[output]->dtype),
                  rounds ? halves : results, count);
}

int ga_interpreter_start(ga_interpreter *it, const ga_task *task, const ga_layout *layout,
                         int first_axis) {
    const ga_program *program = &task->program;
    it->task = task;
    it->layout = layout;
    it->remaining = layout->kept_size * layout->reduced_size;
    it->count = 0;
    it->length = program->length;
    ga_walk_start(&it->walk, layout, first_axis, layout->ndim);

    int slots[GA_MAX_INSTRUCTIONS], block = (int)ga_min(it->remaining, GA_BLOCK);
    // The padding keeps slots from competing for the same cache sets.
    size_t slot_size = (size_t)block * GA_MAX_ITEMSIZE + 1088;
    it->memory = PyMem_Malloc(assign_slots(program, slots) * slot_size);
    if (!it->memory) return ga_fail_host_memory();
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        it->registers[i] = it->scratch[i] = it->memory + slots[i] * slot_size;
        it->loops[i] = ga_op_is_leaf(step->op) ? NULL : loop_for(step);
        if (step->op == GA_OP_SCALAR)
            repeat_element(it->scratch[i], &task->scalars[step->args[0]], ga_itemsize(step->dtype),
                           block);
    }
    return 0;
}

void ga_interpreter_finish(ga_interpreter *it) { PyMem_Free(it->memory); }

static int64_t left_in_row(const ga_walk *walk) {
    return walk->axes[walk->ndim - 1]->length - walk->index[walk->ndim - 1];
}

bool ga_interpreter_next(ga_interpreter *it) {
    ga_walk_advance(&it->walk, it->count);
    it->remaining -= it->count;
    bool long_rows = it->walk.axes[it->walk.ndim - 1]->length >= SHORT_ROW;
    it->count = (int)ga_min(GA_BLOCK, long_rows ? left_in_row(&it->walk) : it->remaining);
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
    if (it->length > 1 || step->op != GA_OP_LOAD || left_in_row(&it->walk) <= it->count) return;
    if (ga_interpreter_direct(it, step->args[0]))
        it->count =
            (int)ga_min(left_in_row(&it->walk), LONG_BLOCK_BYTES / ga_itemsize(step->dtype));
}

void ga_interpreter_run(ga_interpreter *it, char *target) {
    const ga_program *program = &it->task->program;
    for (int i = 0; i < it->length; i++) {
        const ga_instruction *step = &program->code[i];
        if (step->op == GA_OP_SCALAR) continue;
        char *place = it->scratch[i];
        if (step->op == GA_OP_POSITION) {
            move_block(&it->walk, it->layout, step->args[0], 8, place, it->count, COUNT);
        } else if (step->op == GA_OP_LOAD) {
            char *direct = ga_interpreter_direct(it, step->args[0]);
            if (direct) place = direct;
            else
                move_block(&it->walk, it->layout, step->args[0], ga_itemsize(step->dtype), place,
                           it->count, READ);
        } else {
            const void *operands[GA_MAX_ARITY];
            for (int k = 0; k < GA_MAX_ARITY; k++) operands[k] = it->registers[step->args[k]];
            if (target && i == program->length - 1) place = target;
            it->loops[i](place, operands, it->count);
        }
        it->registers[i] = place;
    }
}
