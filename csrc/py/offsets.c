#include "py/offsets.h"

#include "base/overlap.h"
#include "lazy/claims.h"
#include "lazy/ranges.h"
#include "lazy/reduce.h"
#include "lazy/scatter.h"
#include "lazy/value_cache.h"
#include "py/index_trial.h"
#include "py/operands.h"
#include "py/ufunc.h"

enum { MOST_COUNTERS = 1 << 22 };
// For each byte of its result, a trial moves so many more. A gather's is stored and read again. A
// scatter's is copied from its target, and then takes that target's place.
enum { GATHER_TRIAL_COST = 2, SCATTER_TRIAL_COST = 5 };

static int gather_on_trial(const ga_trial *trial, PyObject **result) {
    PyObject *gathered = ga_ndarray_new();
    const int stands = gathered ? ga_gather_on_trial(trial, ga_array_of(gathered)) : -1;
    if (stands > 0) *result = ga_finish(gathered, 0);
    else Py_XDECREF(gathered);
    return stands < 0 ? -1 : 0;
}

// Makes *result from the offsets, or from the elements at them, unless the index is declined.
static int look_up(ga_array *x, PyObject *index, bool fetches, PyObject **result) {
    ga_plain_index plain;
    if (!ga_read_plain_index(&plain, x, index)) return 0;
    ga_steps steps, *s = ga_start_steps(&steps, x->device);
    const double unchecked_bytes = ga_prepare_index(s, x, &plain);
    const double cost = GATHER_TRIAL_COST * plain.selected * ga_itemsize(x->view.dtype);
    ga_trial trial;
    if (s->status == 0 && fetches && ga_plan_trial(&trial, x, &plain, unchecked_bytes, cost)) {
        s->status = gather_on_trial(&trial, result);
        return ga_finish_steps(s);
    }
    if (!ga_check_index(s, x, &plain)) return ga_finish_steps(s);
    const ga_value offsets = ga_array_value(ga_index_offsets(s, &x->view, &plain));
    *result = s->status == 0 ? ga_ndarray_new() : NULL;
    if (*result)
        *result = ga_finish(*result, fetches ? ga_apply(ga_array_of(*result), x->device,
                                                        GA_OP_FETCH, x->view.dtype,
                                                        (ga_value[]){ga_array_value(x), offsets})
                                             : ga_record_cast(ga_array_of(*result), x->device,
                                                              &offsets.array->view, offsets));
    s->status = *result ? 0 : -1;
    return ga_finish_steps(s);
}

PyObject *ga_checked_offsets(PyObject *module, PyObject *args) {
    ga_array *x;
    PyObject *index, *offsets = NULL;
    if (!PyArg_ParseTuple(args, "O&O", ga_array_converter, &x, &index) ||
        look_up(x, index, false, &offsets) < 0)
        return NULL;
    return offsets ? offsets : Py_NewRef(Py_None);
}

PyObject *ga_known_below(PyObject *module, PyObject *args) {
    ga_array *integers;
    long long length;
    if (!PyArg_ParseTuple(args, "O&L", ga_array_converter, &integers, &length)) return NULL;
    return PyBool_FromLong(ga_is_known_below(integers, length));
}

int ga_gather(ga_array *x, PyObject *index, PyObject **result) {
    return ga_is_aligned(&x->view, ga_itemsize(x->view.dtype)) ? look_up(x, index, true, result)
                                                               : 0;
}

// Counts how often each element of the axis is named. The indices are in range.
static int find_repeats(ga_array *index, int64_t length, ga_scalar *most) {
    int64_t stride = sizeof(int32_t);
    const ga_view spec = {NULL, GA_I32, 1, &length, &stride};
    ga_array counts = {0}, one = {.flags = GA_TRANSIENT};
    ga_steps steps, *s = ga_start_steps(&steps, index->device);
    const ga_value from_front =
        GA_STEP(s, wrap_index, GA_I64, ga_array_value(index), ga_integer_value(length, GA_I64));
    ga_array *offsets =
        GA_STEP(s, multiply, GA_I64, from_front, ga_integer_value(stride, GA_I64)).array;
    if (s->status < 0 ||
        ga_record_cast(&counts, s->device, &spec, ga_integer_value(0, GA_I32)) < 0 ||
        ga_record_cast(&one, s->device, &(ga_view){.dtype = GA_I32}, ga_integer_value(1, GA_I32)) <
            0 ||
        ga_scatter(&counts, offsets, &one, NULL, GA_OP_add) < 0 ||
        ga_reduce_to_host(most, &counts, GA_OP_maximum, GA_I32) < 0)
        s->status = -1;
    ga_array_clear(&one);
    ga_array_clear(&counts);
    return ga_finish_steps(s);
}

// Returns 1 if the index is known to name no element twice. Finding out takes a wait, so that is
// left to the second store through the same indices.
static int is_distinct(ga_array *index, int64_t length) {
    if (ga_are_distinct_positions(index)) return 1;
    if (!ga_has_cached_value(index) || index->cache.index_bound > length) return 0;
    if (index->cache.stored_length != length) {
        index->cache.stored_length = length;
        index->cache.repeats = GA_REPEATS_UNKNOWN;
        return 0;
    }
    const int64_t count = ga_size(&index->view);
    if (index->cache.repeats == GA_REPEATS_UNKNOWN && count <= INT32_MAX &&
        length <= ga_max(MOST_COUNTERS, count)) {
        const uint64_t version = ga_version(index);
        ga_scalar most = {{0, 0}};
        if (find_repeats(index, length, &most) < 0) return -1;
        if (version != ga_version(index) || index->cache.stored_length != length) return 0;
        index->cache.repeats = most.integer > 1 ? GA_REPEATS : GA_NO_REPEATS;
    }
    return index->cache.repeats == GA_NO_REPEATS;
}

// Returns 1 if it has merged the values, 0 to decline, or -1.
static int scatter(ga_array *x, ga_plain_index *plain, ga_value value, ga_op combine) {
    if (combine == GA_OP_CAST && value.array && ga_size(&value.array->view) != 1) {
        const int distinct = ga_may_overlap_itself(&x->view)
                                 ? 0
                                 : is_distinct(plain->arrays[0], x->view.shape[plain->first]);
        if (distinct <= 0) return distinct;
    }
    ga_stack_view selection;
    if (value.array &&
        !ga_broadcasts_to(&value.array->view, ga_selection_shape(&selection, &x->view, plain)))
        return 0;
    ga_steps steps, *s = ga_start_steps(&steps, x->device);
    const double unchecked_bytes = ga_prepare_index(s, x, plain);
    const double cost = SCATTER_TRIAL_COST * (double)ga_nbytes(&x->view);
    ga_array *values = value.array ? value.array : ga_next_step(s);
    if (s->status == 0 && !value.array)
        s->status = ga_record_cast(values, x->device, &(ga_view){.dtype = value.dtype}, value);
    ga_trial trial;
    int stores = 0;
    if (s->status == 0 && ga_plan_trial(&trial, x, plain, unchecked_bytes, cost) &&
        ga_is_contiguous(&x->view, 'C')) {
        stores = ga_scatter_on_trial(&trial, values, combine);
    } else if (ga_check_index(s, x, plain)) {
        ga_array *offsets = ga_index_offsets(s, &x->view, plain);
        stores = s->status < 0 || ga_scatter(x, offsets, values, NULL, combine) < 0 ? -1 : 1;
    }
    return ga_finish_steps(s) < 0 ? -1 : stores;
}

bool ga_is_simple_to_store(const ga_array *x, PyObject *value) {
    const bool is_simple =
        ga_is_ndarray(value)
            ? ga_array_of(value)->view.dtype == x->view.dtype
            : PyFloat_CheckExact(value) || PyLong_CheckExact(value) || PyBool_Check(value);
    return is_simple && ga_is_aligned(&x->view, ga_itemsize(x->view.dtype));
}

static int scatter_object(ga_array *x, ga_plain_index *plain, PyObject *value, ga_op combine) {
    ga_operand operand;
    if (ga_parse_assigned(value, x->view.dtype, x->device, &operand) < 0) return -1;
    ga_claim *claim;
    const int status =
        ga_claim_begin(&claim, &x, 1, 1) < 0 ? -1 : scatter(x, plain, operand.value, combine);
    ga_claim_end(claim);
    ga_release_operands(&operand, 1);
    return status;
}

int ga_store_at_indices(ga_array *x, PyObject *index, PyObject *value) {
    ga_plain_index plain;
    return ga_read_plain_index(&plain, x, index) ? scatter_object(x, &plain, value, GA_OP_CAST) : 0;
}

// Whether a ufunc would take the value as an assignment to x does.
static bool merges_as_assigned(const ga_array *x, PyObject *value) {
    if (!ga_is_simple_to_store(x, value)) return false;
    if (ga_is_ndarray(value)) return ga_array_of(value)->device == x->device;
    if (PyFloat_CheckExact(value)) return ga_dtype_in(x->view.dtype, GA_INEXACT);
    int overflow;
    const long number = PyLong_AsLongAndOverflow(value, &overflow);
    return x->view.dtype != GA_BOOL && number >= 0 && number <= INT8_MAX;
}

PyObject *ga_merge_at(PyObject *module, PyObject *args) {
    ga_ufunc *ufunc;
    ga_array *x;
    PyObject *index, *value;
    double most;
    if (!PyArg_ParseTuple(args, "O!O&OOd", ga_ufunc_type, &ufunc, ga_array_converter, &x, &index,
                          &value, &most))
        return NULL;
    ga_plain_index plain;
    if (!ga_scatters_atomically(ufunc->ops[0], x->view.dtype) || !merges_as_assigned(x, value) ||
        !ga_read_plain_index(&plain, x, index) || plain.selected > most || plain.selected == 0)
        Py_RETURN_FALSE;
    const int merged = scatter_object(x, &plain, value, ufunc->ops[0]);
    return merged < 0 ? NULL : PyBool_FromLong(merged);
}
