// The skeletons that choose where each value goes: select, scatter and fold.
//
// Threads compute the parts of a selection or a scatter side by side, and take turns to place them.
#include "device/cpu/cpu.h"

#include "device/cpu/interpreter.h"
#include "device/cpu/threads.h"

enum { PART = 16 * GA_BLOCK };

typedef struct {
    const ga_task *task;
    int64_t size;
    int64_t placed; // by the parts of a selection that have had their turn
    ga_layout layout;
} placement;

// The selected values of a part, with room for one more. A scatter's have offsets too.
typedef struct {
    char *values;
    int64_t *offsets;
    int count;
} packed_part;

// Writing every value, to be overwritten if it is masked out, spares a random branch.
static int pack(char *to, const char *values, size_t size, const char *mask, int count) {
    if (!memchr(mask, false, count)) {
        memcpy(to, values, count * size);
        return count;
    }
    int kept = 0;
#define PACK(size)                                                                                 \
    case size:                                                                                     \
        _Pragma("GCC unroll 4") for (int i = 0; i < count; i++) {                                  \
            memcpy(to + (size_t)kept * size, values + (size_t)i * size, size);                     \
            kept += mask[i] != 0;                                                                  \
        }                                                                                          \
        break;
    switch (size) {
    default: PACK(1) PACK(2) PACK(4) PACK(8) PACK(16)
    }
#undef PACK
    return kept;
}

static void pack_part(ga_interpreter *it, packed_part *part) {
    const size_t size = ga_value_size(it->task);
    part->count = 0;
    while (ga_interpreter_next(it)) {
        ga_interpreter_run(it, NULL);
        const char *mask = ga_interpreter_result(it, it->task->program.result_count - 1);
        if (it->task->skeleton == GA_SKELETON_SCATTER)
            pack((char *)(part->offsets + part->count), ga_interpreter_result(it, 1),
                 sizeof(int64_t), mask, it->count);
        part->count += pack(part->values + part->count * size, ga_interpreter_result(it, 0), size,
                            mask, it->count);
    }
}

static void append_part(placement *p, const packed_part *part, const ga_worker *worker) {
    const size_t size = ga_value_size(p->task);
    ga_begin_turn(worker);
    const int64_t first = p->placed, count = ga_min(part->count, p->task->capacity - first);
    p->placed += count;
    ga_end_turn(worker);
    memcpy(p->layout.data[p->task->input_count] + first * size, part->values, count * size);
}

static void scatter_part(const placement *p, const packed_part *part, const ga_worker *worker) {
    const ga_task *task = p->task;
    const ga_dtype dtype = ga_program_result_dtype(&task->program, 0);
    const size_t size = ga_itemsize(dtype);
    char *target = p->layout.data[task->input_count];
    const char *values = part->values;
    const int64_t *offsets = part->offsets;
    const int count = part->count;
#define ADD_EACH(type)                                                                             \
    for (int i = 0; i < count; i++) {                                                              \
        type total;                                                                                \
        memcpy(&total, target + offsets[i], sizeof total);                                         \
        total += ((const type *)values)[i];                                                        \
        memcpy(target + offsets[i], &total, sizeof total);                                         \
    }
    const bool adds = task->combine == GA_OP_add;
    ga_begin_turn(worker);
    if (task->combine == GA_OP_CAST) {
        for (int i = 0; i < count; i++)
            ga_copy_element(target + offsets[i], values + i * size, size);
    } else if (adds && dtype == GA_F32) {
        ADD_EACH(float)
    } else if (adds && dtype == GA_F64) {
        ADD_EACH(double)
    } else if (adds && (dtype == GA_I32 || dtype == GA_U32)) {
        ADD_EACH(uint32_t)
    } else if (adds && (dtype == GA_I64 || dtype == GA_U64)) {
        ADD_EACH(uint64_t)
    } else {
        const ga_loop combine = ga_op_loop(task->combine, dtype);
        for (int i = 0; i < count; i++)
            combine(target + offsets[i], (const void *[]){target + offsets[i], values + i * size},
                    1);
    }
    ga_end_turn(worker);
#undef ADD_EACH
}

static int place_parts(void *context, ga_worker *worker) {
    placement *p = context;
    const bool scatters = p->task->skeleton == GA_SKELETON_SCATTER;
    const size_t room = ga_min(PART, p->size) + 1;
    packed_part part = {malloc(room * ga_value_size(p->task)),
                        malloc((scatters ? room : 1) * sizeof(int64_t))};
    ga_interpreter it;
    const int status =
        part.values && part.offsets ? ga_interpreter_start(&it, p->task, &p->layout, 0, 0) : -1;
    while (status == 0 && ga_next_part(worker)) {
        ga_interpreter_seek(&it, worker->part * PART, ga_min((worker->part + 1) * PART, p->size));
        pack_part(&it, &part);
        if (scatters) scatter_part(p, &part, worker);
        else append_part(p, &part, worker);
    }
    if (status == 0) ga_interpreter_finish(&it);
    free(part.values);
    free(part.offsets);
    return status;
}

int ga_cpu_place(const ga_task *task, int threads) {
    placement p;
    p.task = task;
    p.placed = 0;
    ga_lay_out(task, &p.layout);
    p.size = p.layout.kept_size * p.layout.reduced_size;
    return ga_share_parts(threads, ga_ceil_divide(p.size, PART), GA_IN_ORDER, place_parts, &p);
}

// Each value may depend on the one before, so a block is one element.
int ga_cpu_fold(const ga_task *task) {
    ga_layout layout;
    ga_lay_out(task, &layout);
    ga_interpreter it;
    if (ga_interpreter_start(&it, task, &layout, 0, 0) < 0) return -1;
    const size_t size = ga_value_size(task);
    while (ga_interpreter_next(&it)) {
        it.count = 1;
        const int64_t *offset = (const int64_t *)(layout.data[1] + ga_walk_offset(&it.walk, 1));
        char *element = layout.data[task->input_count] + *offset;
        ga_copy_element(layout.data[0], element, size);
        ga_interpreter_run(&it, NULL);
        ga_copy_element(element, ga_interpreter_result(&it, 0), size);
    }
    ga_interpreter_finish(&it);
    return 0;
}
