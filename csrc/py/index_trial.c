#include "py/index_trial.h"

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

// The array broadcasts to the selection's first `ndim` axes.
static ga_array *part_of(ga_steps *s, const ga_trial *trial, bool is_tail, ga_array *whole,
                         int ndim) {
    const int axis = trial->axis - (ndim - whole->view.ndim);
    if (s->status < 0 || axis < 0 || whole->view.shape[axis] == 1) return whole;
    ga_stack_view storage;
    ga_view *view = ga_view_copy(&storage, &whole->view);
    if (is_tail) view->data += trial->head * view->strides[axis];
    view->shape[axis] = is_tail ? view->shape[axis] - trial->head : trial->head;
    ga_array *part = ga_next_step(s);
    s->status = ga_array_view(part, whole, view);
    return part;
}

static ga_plain_index index_part(ga_steps *s, const ga_trial *trial, bool is_tail) {
    ga_plain_index part = *trial->plain;
    const int later_axes = trial->x->view.ndim - part.first - part.count;
    for (int i = 0; i < part.count; i++)
        part.arrays[i] =
            part_of(s, trial, is_tail, part.arrays[i], trial->selection.view.ndim - later_axes);
    return part;
}

// What is done with the offsets of each part. `data` is a gather's result, or a scatter's values.
typedef struct attempt {
    int (*use)(const struct attempt *self, ga_steps *s, bool is_tail, ga_array *offsets);
    const ga_trial *trial;
    ga_array *data, *target;
    ga_op combine;
    ga_array flag, verdict;
} attempt;

static int check_tail(attempt *a) {
    ga_steps steps, *s = ga_start_steps(&steps, a->trial->x->device);
    const ga_plain_index tail = index_part(s, a->trial, true);
    ga_array *outside = ga_flag_outside(s, a->trial->x, &tail);
    const ga_array *any = s->status == 0 ? ga_any_step(s, outside) : NULL;
    if (s->status == 0 && any) s->status = ga_array_view(&a->flag, any, &any->view);
    return ga_finish_steps(s);
}

static int try_part(attempt *a, bool is_tail) {
    const ga_view *x = &a->trial->x->view;
    ga_steps steps, *s = ga_start_steps(&steps, a->flag.device);
    ga_plain_index part = index_part(s, a->trial, is_tail);
    for (int i = 0; i < part.count; i++)
        part.from_front[i] = GA_STEP(s, checked_index, GA_I64, ga_array_value(&a->flag),
                                     ga_array_value(part.arrays[i]),
                                     ga_integer_value(x->shape[part.first + i], GA_I64))
                                 .array;
    ga_array *offsets = ga_index_offsets(s, x, &part);
    if (s->status == 0) s->status = a->use(a, s, is_tail, offsets);
    return ga_finish_steps(s);
}

static int try_parts(attempt *a) {
    if (try_part(a, false) < 0 ||
        ga_request_total(&a->verdict, &a->flag, GA_OP_logical_or, GA_BOOL) < 0)
        return -1;
    return try_part(a, true);
}

static int conclude(attempt *a, int status) {
    ga_scalar outside = {{0, 0}};
    if (status == 0) status = ga_download_scalar(&a->verdict, &outside);
    if (status == 0 && !outside.integer) ga_cache_index_ranges(a->trial->x, a->trial->plain);
    ga_array_clear(&a->verdict);
    ga_array_clear(&a->flag);
    return status < 0 ? -1 : !outside.integer;
}

static int gather_part(const attempt *a, ga_steps *s, bool is_tail, ga_array *offsets) {
    ga_array *x = a->trial->x;
    ga_stack_view storage;
    ga_view *spec = ga_view_copy(&storage, &a->trial->selection.view);
    ga_pack_like(spec, (const ga_view *[]){&offsets->view}, 1);
    if (!is_tail && ga_array_new(a->data, x->device, spec, GA_MEMORY_DEVICE) < 0) return -1;
    ga_array *target = part_of(s, a->trial, is_tail, a->data, spec->ndim);
    const ga_value elements =
        GA_STEP(s, FETCH, x->view.dtype, ga_array_value(x), ga_array_value(offsets));
    return s->status < 0 ? -1 : ga_assign(target, elements);
}

int ga_gather_on_trial(const ga_trial *trial, ga_array *result) {
    attempt a = {gather_part, trial, result};
    return conclude(&a, check_tail(&a) < 0 ? -1 : try_parts(&a));
}

static int scatter_part(const attempt *a, ga_steps *s, bool is_tail, ga_array *offsets) {
    ga_array *values = part_of(s, a->trial, is_tail, a->data, offsets->view.ndim);
    return s->status < 0 ? -1 : ga_scatter(a->target, offsets, values, NULL, a->combine);
}

// The target changes only if no index was out of range, and needs no word from the host for that.
int ga_scatter_on_trial(const ga_trial *trial, ga_array *values, ga_op combine) {
    ga_array *x = trial->x;
    ga_steps steps, *s = ga_start_steps(&steps, x->device);
    attempt a = {scatter_part, trial, values, ga_next_step(s), combine};
    if (check_tail(&a) < 0 || ga_array_copy(a.target, x, &x->view) < 0 || try_parts(&a) < 0)
        s->status = -1;
    const ga_value kept = GA_STEP(s, where, x->view.dtype, ga_array_value(&a.flag),
                                  ga_array_value(x), ga_array_value(a.target));
    if (s->status == 0) s->status = ga_assign(x, kept);
    return conclude(&a, ga_finish_steps(s));
}
