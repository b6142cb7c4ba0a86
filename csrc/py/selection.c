#include "py/selection.h"

#include "lazy/evaluate.h"
#include "lazy/readers.h"
#include "lazy/scan.h"
#include "lazy/value_cache.h"

static ga_link *selections;

// The selected rows take the place of the mask's axes.
static ga_view *spec_of(ga_stack_view *storage, const struct ga_selection *s, int64_t rows) {
    const ga_view *values = &ga_array_of(s->values)->view;
    ga_view *spec = ga_view_init(storage, NULL, values->dtype);
    ga_append_axis(spec, rows, 0);
    for (int axis = ga_array_of(s->origin)->view.ndim; axis < values->ndim; axis++)
        ga_append_axis(spec, values->shape[axis], 0);
    ga_pack(spec, 'C');
    return spec;
}

static void retain_arrays(const struct ga_selection *s) {
    Py_INCREF(s->values);
    Py_INCREF(s->mask);
    Py_INCREF(s->origin);
}

void ga_release_selected_arrays(const struct ga_selection *s) {
    Py_DECREF(s->values);
    Py_DECREF(s->mask);
    Py_DECREF(s->origin);
}

int ga_become_selection(PyObject *object, const struct ga_selection *model, PyObject *values) {
    struct ga_selection *s = PyMem_Malloc(sizeof *s);
    if (!s) return ga_fail_host_memory();
    *s = *model;
    s->owner = object;
    s->values = values;
    ga_array *array = ga_array_of(object);
    ga_stack_view storage;
    if (ga_view_keep(&array->view, array->axes, spec_of(&storage, s, -1)) < 0) {
        PyMem_Free(s);
        return -1;
    }
    array->device = ga_array_of(values)->device;
    ga_array_of(values)->flags |= GA_NOT_A_SIBLING;
    retain_arrays(s);
    ga_list_push(&selections, &s->link);
    ((ga_ndarray *)object)->selection = s;
    return 0;
}

void ga_forget_selection(PyObject *object) {
    struct ga_selection *s = ((ga_ndarray *)object)->selection;
    if (!s) return;
    ((ga_ndarray *)object)->selection = NULL;
    ga_list_remove(&s->link);
    ga_release_selected_arrays(s);
    PyMem_Free(s);
}

static int64_t count_rows(const struct ga_selection *s) {
    ga_array *origin = ga_array_of(s->origin);
    if (ga_version(origin) == s->origin_version) {
        const int64_t count = ga_count_true(origin);
        if (count < 0 || ga_version(origin) == s->origin_version) return count;
    }
    return ga_count_true(ga_array_of(s->mask));
}

static int select_rows(ga_array *vector, const struct ga_selection *s, const ga_view *spec) {
    ga_array *values = ga_array_of(s->values), mask = {.flags = GA_TRANSIENT};
    ga_stack_view storage;
    int status =
        ga_record_cast(&mask, values->device, ga_spec_like(&storage, &values->view, GA_BOOL, 'C'),
                       ga_array_value(ga_array_of(s->mask)));
    if (status == 0) status = ga_select(vector, &mask, values, ga_size(spec));
    ga_array_clear(&mask);
    return status;
}

// Another thread may update or resolve the selection meanwhile, and the work is then dropped.
static int try_to_resolve(ga_ndarray *self) {
    const struct ga_selection s = *self->selection;
    retain_arrays(&s);
    const int64_t rows = count_rows(&s);
    ga_stack_view storage;
    const ga_view *spec = spec_of(&storage, &s, rows);
    ga_array vector = {0};
    const int status = rows < 0 ? -1 : select_rows(&vector, &s, spec);
    if (status == 0 && self->selection && self->selection->values == s.values) {
        ga_array *array = &self->array;
        memcpy(array->view.shape, spec->shape, spec->ndim * sizeof(int64_t));
        memcpy(array->view.strides, spec->strides, spec->ndim * sizeof(int64_t));
        array->view.data = vector.view.data;
        array->buffer = vector.buffer;
        array->buffer->arrays++;
        ga_forget_selection((PyObject *)self);
    }
    ga_array_clear(&vector);
    ga_release_selected_arrays(&s);
    return status;
}

int ga_resolve_selection(PyObject *object) {
    while (ga_is_selection(object))
        if (try_to_resolve((ga_ndarray *)object) < 0) return -1;
    return 0;
}

static bool holds_much_memory(const struct ga_selection *s) {
    ga_array *values = ga_array_of(s->values);
    const int64_t allowed = GA_ORPHAN_BYTES / GA_SELECTIONS;
    if (!ga_is_pending(values)) return (int64_t)values->buffer->nbytes > allowed;
    return ga_orphan_bytes > allowed && ga_pinned_bytes(values->node) > (double)allowed;
}

// Resolves all but the `kept` newest of those that hold little memory.
static int resolve_beyond(int kept) {
    // An allocation that fails in here comes back to reclaim memory.
    static _Thread_local bool resolving;
    if (resolving) return 0;
    resolving = true;
    int status = 0;
    while (status == 0) {
        const ga_link *link = selections;
        for (int i = 0; link && i < kept; i++, link = link->next)
            if (holds_much_memory(GA_OWNER(link, struct ga_selection, link))) break;
        if (!link) break;
        PyObject *owner = Py_NewRef(GA_OWNER(link, struct ga_selection, link)->owner);
        status = ga_resolve_selection(owner);
        Py_DECREF(owner);
    }
    resolving = false;
    return status;
}

int ga_resolve_selections(void) {
    if (resolve_beyond(0) == 0) return 0;
    if (!PyErr_ExceptionMatches(ga_OutOfMemoryError)) return -1;
    PyErr_Clear();
    return 0;
}

int ga_limit_selections(void) { return resolve_beyond(GA_SELECTIONS); }

int ga_launch_everything(void) { return resolve_beyond(0) < 0 ? -1 : ga_evaluate_everything(); }
