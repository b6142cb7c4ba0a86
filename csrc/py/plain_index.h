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

// Reduces all of an array of bools, at once.
ga_array *ga_any_step(ga_steps *s, ga_array *flags);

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
    bool needs_check[GA_MAX_INDEX_ARRAYS];
} ga_plain_index;

bool ga_read_plain_index(ga_plain_index *plain, const ga_array *x, PyObject *index);
// The shape of x[index].
ga_view *ga_selection_shape(ga_stack_view *storage, const ga_view *x, const ga_plain_index *plain);

// Fills in the fields from `from_front` on. Returns the bytes of the indices that need a check.
double ga_prepare_index(ga_steps *s, const ga_array *x, ga_plain_index *plain);
// Checks a prepared index, which may take a pass and a wait. False if one is out of range, or the
// steps have failed.
bool ga_check_index(ga_steps *s, const ga_array *x, const ga_plain_index *plain);
// Pending bools, of which some is true if an index that needs a check is out of range.
ga_array *ga_flag_outside(ga_steps *s, const ga_array *x, const ga_plain_index *plain);
// Remembers that they are all in range.
void ga_cache_index_ranges(const ga_array *x, const ga_plain_index *plain);
// Pending, and made from `from_front`.
ga_array *ga_index_offsets(ga_steps *s, const ga_view *x, const ga_plain_index *plain);

#endif
