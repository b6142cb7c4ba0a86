#include "device/cpu/workers.h"

#include "device/cpu/threads.h"

enum {
    // In elements times their weight: what repays waking a thread.
    THREAD_WORK = 1 << 19,
    // A lighter program takes less time than handing its results over does.
    LIGHTEST_PROGRAM = 2,
    // For each thread. Their results stay in its cache.
    BLOCKS_AHEAD = 64,
};

static size_t result_bytes(const ga_interpreter *it, int result) {
    return (size_t)it->capacity * ga_itemsize(ga_program_result_dtype(&it->task->program, result));
}

// A multiple of any itemsize.
static size_t room_for(const ga_interpreter *it, int results) {
    size_t nbytes = 0;
    for (int i = 0; i < results; i++) nbytes += (result_bytes(it, i) + 63) / 64 * 64;
    return nbytes;
}

int ga_workers_start(ga_workers *workers, const ga_interpreter *leader, int weight) {
    *workers = (ga_workers){0};
    if (ga_cpu_threads == 1 || leader->remaining <= leader->capacity) return 0;
    const ga_program *program = &leader->task->program;
    weight += ga_program_weight(program);
    const double worthwhile = (double)leader->remaining * weight / THREAD_WORK;
    if (weight < LIGHTEST_PROGRAM || worthwhile < 2) return 0;
    const int count = worthwhile < ga_cpu_threads ? (int)worthwhile : ga_cpu_threads;
    const size_t blocks =
        leader->task->skeleton == GA_SKELETON_MAP ? 0 : (size_t)count * BLOCKS_AHEAD;
    workers->members = PyMem_New(ga_interpreter, count);
    workers->starts = PyMem_New(int64_t, blocks + 1);
    workers->results = PyMem_Malloc(blocks * room_for(leader, program->result_count));
    int status =
        workers->members && workers->starts && workers->results ? 0 : ga_fail_host_memory();
    while (status == 0 && workers->count < count) {
        status = ga_interpreter_copy(&workers->members[workers->count], leader);
        workers->count += status == 0;
    }
    if (status < 0) ga_workers_finish(workers);
    return status;
}

void ga_workers_finish(ga_workers *workers) {
    for (int i = 0; i < workers->count; i++) ga_interpreter_finish(&workers->members[i]);
    PyMem_Free(workers->members);
    PyMem_Free(workers->starts);
    PyMem_Free(workers->results);
    *workers = (ga_workers){0};
}

static char *result_of_block(const ga_workers *workers, int64_t block, int result) {
    const ga_interpreter *any = workers->members;
    return workers->results + block * room_for(any, any->task->program.result_count) +
           room_for(any, result);
}

static void compute_block(void *context, int thread, int64_t block) {
    const ga_workers *workers = context;
    ga_interpreter *it = &workers->members[thread];
    const ga_program *program = &it->task->program;
    ga_interpreter_seek(it, workers->starts[block], workers->starts[block + 1]);
    ga_interpreter_next(it);
    ga_interpreter_run(
        it, program->results[0] == program->length - 1 ? result_of_block(workers, block, 0) : NULL);
    for (int i = 0; i < program->result_count; i++) {
        char *kept = result_of_block(workers, block, i);
        if (program->results[i] < it->length && ga_interpreter_result(it, i) != kept)
            memcpy(kept, ga_interpreter_result(it, i),
                   result_bytes(it, i) / it->capacity * it->count);
    }
}

static void compute_ahead(ga_workers *workers, const ga_interpreter *leader) {
    const int64_t size = leader->layout->kept_size * leader->layout->reduced_size;
    int64_t *start = workers->starts;
    *start = size - leader->remaining;
    for (; *start < size && start - workers->starts < (ptrdiff_t)workers->count * BLOCKS_AHEAD;
         start++)
        start[1] = *start + ga_block_length(leader, leader->segment - *start % leader->segment,
                                            size - *start);
    workers->block_count = (int)(start - workers->starts);
    workers->taken = 0;
    ga_share_parts(workers->count, workers->block_count, compute_block, workers);
}

void ga_workers_run(ga_workers *workers, ga_interpreter *leader) {
    if (workers->count == 0) {
        ga_interpreter_run(leader, NULL);
        return;
    }
    if (workers->taken == workers->block_count) compute_ahead(workers, leader);
    const ga_program *program = &leader->task->program;
    for (int i = 0; i < program->result_count; i++)
        leader->registers[program->results[i]] = result_of_block(workers, workers->taken, i);
    workers->taken++;
}
