// The commonest advanced index, x[i], x[i, j] or x[:, i] with arrays on the device, is checked and
// turned into byte offsets here. gpuarr/_indexing has the general case, and words the errors.
#ifndef GA_PY_PLAIN_INDEX_H
#define GA_PY_PLAIN_INDEX_H
#include "py/ndarray.h"

#include "lazy/record.h"

enum { GA_MAX_INDEX_ARRAYS = 4 };

// Intermediate values. After a failure, further steps do nothing.
typedef struct {
    ga_device *device;
    int count, status;
    ga_array steps[6 * GA_MAX_INDEX_ARRAYS];
} ga_steps;

static inline ga_steps *ga_start_steps(ga_steps *s, ga_device *device) {
    s->device = device;
    s->count = s->status = 0;
    return s;
}

static inline ga_array *ga_next_step(ga_steps *s) {
    ga_array *result = &s->steps[s->count++];
    ga_array_init(result, GA_TRANSIENT);
    return result;
}

static inline ga_value ga_apply_step(ga_steps *s, ga_op op, ga_dtype loop,
                                     const ga_value *operands) {
    ga_array *result = ga_next_step(s);
    if (s->status == 0) s->status = ga_apply(result, s->device, op, loop, operands);
    return ga_array_value(result);
}

#define GA_STEP(s, op, loop, ...) ga_apply_step(s, GA_OP_##op, loop, (ga_value[]){__VA_ARGS__})

static inline int ga_finish_steps(ga_steps *s) {
    while (s->count > 0) ga_array_clear(&s->steps[--s->count]);
    return s->status;
}

static inline ga_value ga_integer_value(int64_t value, ga_dtype dtype) {
    return ga_scalar_value((ga_scalar){.integer = value}, dtype);
}

// Integer arrays that broadcast together, for neighbouring axes from `first` on. All other axes are
// taken whole.
typedef struct {
    int first, count;
    double selected; // elements
    ga_array *arrays[GA_MAX_INDEX_ARRAYS];
    ga_array
        *from_front[GA_MAX_INDEX_ARRAYS];   // pending, and so safe from later writes to the arrays
    uint64_t versions[GA_MAX_INDEX_ARRAYS]; // of those whose range is not cached, or 0
    ga_array *flag, *verdict;               // see ga_index_offsets
} ga_plain_index;

bool ga_read_plain_index(ga_plain_index *plain, const ga_array *x, PyObject *index);

// The offsets, as one of the steps. NULL if those have failed, or an index is out of range.
//
// A check takes a pass of its own over the indices. If they have at least `trial_bytes`, that is
// spared: the offsets are then safe to use but may be wrong, and computing them sets plain->flag
// if so. The caller tries them on memory that it can discard, and then makes the next two calls.
ga_array *ga_index_offsets(ga_steps *s, const ga_array *x, ga_plain_index *plain,
                           double trial_bytes);
// Sends the flag to the host, ahead of any work that follows.
void ga_request_verdict(ga_steps *s, ga_plain_index *plain);
// Waits for it. False if the trial does not stand, or the steps have failed.
bool ga_confirm_trial(ga_steps *s, const ga_array *x, const ga_plain_index *plain);

#endif
