#include "py/index_trial.h"

#include "lazy/evaluate.h"
#include "lazy/reduce.h"
#include "lazy/scatter.h"
#include "lazy/store.h"
#include "lazy/transfer.h"

// With fewer, a pass over the indices costs less than a trial's further launches.
enum { FEWEST_TRIAL_BYTES = 32 << 20 };
// So many bytes of indices last about as long as the host takes to start its next launch.
enum { TAIL_BYTES = 16 << 20 };
// A cut at a multiple of this leaves the tail as well aligned as the head.
enum { SHORTEST_CUT_AXIS = 64, ALIGNED_CUT = 16 };

bool ga_plan_trial(ga_trial *trial, ga_array *x, const ga_plain_index *plain,
                   double unchecked_bytes, double cost) {
    if (unchecked_bytes < fmax(cost, FEWEST_TRIAL_BYTES) || ga_size(&x->view) == 0) return false;
    trial->x = x;
    trial->plain = plain;
    const ga_view *selection = ga_selection_shape(&trial->selection, &x->view, plain);
    const int block_end = selection->ndim - (x->view.ndim - plain->first - plain->count);
    for (trial->axis = plain->first; trial->axis < block_end; trial->axis++) {
        const int64_t length = selection->shape[trial->axis];
        if (length < SHORTEST_CUT_AXIS) continue;
        trial->head = length - (int64_t)ceil((double)length * TAIL_BYTES / unchecked_bytes);
        if (trial->axis == block_end - 1) trial->head -= trial->head % ALIGNED_CUT;
        return true;
    }
    return false;
}

enum { HEAD, TAIL };

typedef struct attempt {
    int (*use)(struct attempt *self, ga_steps *s, int part, ga_array *offsets);
    const ga_trial *trial;
    // All views are taken before the first launch, during which another thread may resize an array.
    ga_steps held;
    ga_array *x, *flag, *verdict;
    ga_plain_index indices[2];
    ga_array *target, *values[2]; // a gather's target is its result
    ga_op combine;
} attempt;

static ga_array *view_step(ga_steps *s, ga_array *source, const ga_view *view) {
    ga_array *result = ga_next_step(s);
    if (s->status == 0) s->status = ga_array_view(result, source, view);
    return result;
}

// The array broadcasts to the selection's first `ndim` axes.
static ga_array *part_of(ga_steps *s, const ga_trial *trial, int part, ga_array *whole, int ndim) {
    const int axis = trial->axis - (ndim - whole->view.ndim);
    ga_stack_view storage;
    ga_view *view = ga_view_copy(&storage, &whole->view);
    if (axis >= 0 && view->shape[axis] > 1) {
        if (part == TAIL) view->data += trial->head * view->strides[axis];
        view->shape[axis] = part == TAIL ? view->shape[axis] - trial->head : trial->head;
    }
    return view_step(s, whole, view);
}

static ga_steps *start_attempt(attempt *a, const ga_trial *trial) {
    const ga_plain_index *whole = trial->plain;
    const int ndim =
        trial->selection.view.ndim - (trial->x->view.ndim - whole->first - whole->count);
    ga_steps *s = ga_start_steps(&a->held, trial->x->device);
    a->trial = trial;
    a->x = view_step(s, trial->x, &trial->x->view);
    a->flag = ga_next_step(s);
    a->verdict = ga_next_step(s);
    for (int part = HEAD; part <= TAIL; part++) {
        a->indices[part] = *whole;
        for (int i = 0; i < whole->count; i++)
            a->indices[part].arrays[i] = part_of(s, trial, part, whole->arrays[i], ndim);
    }
    return s;
}

static int check_tail(attempt *a) {
    ga_steps steps, *s = ga_start_steps(&steps, a->x->device);
    ga_array *outside = ga_flag_outside(s, a->x, &a->indices[TAIL]);
    const ga_array *any = s->status == 0 ? ga_any_step(s, outside) : NULL;
    if (s->status == 0 && any) s->status = ga_array_view(a->flag, any, &any->view);
    return ga_finish_steps(s);
}

static int try_part(attempt *a, int part) {
    const ga_view *x = &a->x->view;
    ga_steps steps, *s = ga_start_steps(&steps, a->x->device);
    ga_plain_index index = a->indices[part];
    for (int i = 0; i < index.count; i++)
        index.from_front[i] = GA_STEP(s, checked_index, GA_I64, ga_array_value(a->flag),
                                      ga_array_value(index.arrays[i]),
                                      ga_integer_value(x->shape[index.first + i], GA_I64))
                                  .array;
    ga_array *offsets = ga_index_offsets(s, x, &index);
    if (s->status == 0) s->status = a->use(a, s, part, offsets);
    return ga_finish_steps(s);
}

static int try_parts(attempt *a) {
    if (try_part(a, HEAD) < 0 ||
        ga_request_total(a->verdict, a->flag, GA_OP_logical_or, GA_BOOL) < 0)
        return -1;
    return try_part(a, TAIL);
}

static int conclude(attempt *a) {
    ga_scalar outside = {{0, 0}};
    if (a->held.status == 0) a->held.status = ga_download_scalar(a->verdict, &outside);
    if (a->held.status == 0 && !outside.integer) ga_cache_index_ranges(a->x, a->trial->plain);
    return ga_finish_steps(&a->held) < 0 ? -1 : !outside.integer;
}

static int gather_part(attempt *a, ga_steps *s, int part, ga_array *offsets) {
    ga_stack_view storage;
    ga_view *spec = ga_view_copy(&storage, &a->trial->selection.view);
    ga_pack_like(spec, (const ga_view *[]){&offsets->view}, 1);
    if (part == HEAD && ga_array_new(a->target, s->device, spec, GA_MEMORY_DEVICE) < 0) return -1;
    ga_array *target = part_of(s, a->trial, part, a->target, spec->ndim);
    const ga_value elements =
        GA_STEP(s, FETCH, spec->dtype, ga_array_value(a->x), ga_array_value(offsets));
    return s->status < 0 ? -1 : ga_assign(target, elements);
}

int ga_gather_on_trial(const ga_trial *trial, ga_array *result) {
    attempt a;
    ga_steps *s = start_attempt(&a, trial);
    a.use = gather_part;
    a.target = result;
    if (s->status == 0) s->status = ga_evaluate(a.x) < 0 || check_tail(&a) < 0 ? -1 : try_parts(&a);
    return conclude(&a);
}

static int scatter_part(attempt *a, ga_steps *s, int part, ga_array *offsets) {
    return ga_scatter(a->target, offsets, a->values[part], NULL, a->combine);
}

// x changes only if no index was out of range, and needs no word from the host for that. The
// caller's claim keeps it from being resized.
int ga_scatter_on_trial(const ga_trial *trial, ga_array *values, ga_op combine) {
    ga_array *x = trial->x;
    attempt a;
    ga_steps *s = start_attempt(&a, trial);
    a.use = scatter_part;
    a.target = ga_next_step(s);
    a.combine = combine;
    for (int part = HEAD; part <= TAIL; part++)
        a.values[part] = part_of(s, trial, part, values, trial->selection.view.ndim);
    if (s->status == 0)
        s->status =
            check_tail(&a) < 0 || ga_array_copy(a.target, x, &x->view) < 0 ? -1 : try_parts(&a);
    const ga_value kept = GA_STEP(s, where, x->view.dtype, ga_array_value(a.flag),
                                  ga_array_value(x), ga_array_value(a.target));
    if (s->status == 0) s->status = ga_assign(x, kept);
    return conclude(&a);
}
