#include "lazy/run.h"

#include "lazy/row_values.h"
#include "lazy/stages.h"

// The error is raised later than the line that made the array, so it names the array.
static void name_pending_array(const ga_view *view) {
    if (!PyErr_ExceptionMatches(ga_OutOfMemoryError)) return;
    PyObject *type, *cause, *traceback;
    PyErr_Fetch(&type, &cause, &traceback);
    PyObject *shape = ga_integer_tuple(view->shape, view->ndim);
    if (shape)
        PyErr_Format(
            type, "%S. The bytes are for a pending array of shape %S, which had to be stored now",
            cause, shape);
    Py_XDECREF(shape);
    Py_DECREF(type);
    Py_XDECREF(cause);
    Py_XDECREF(traceback);
}

// Runs the task, and notes which ops it has computed.
static int run_task(ga_launch *launch) {
    ga_lowering *lowering = &launch->lowering;
    for (int i = 0; launch->device->has_streams && i < lowering->node_count; i++)
        if (lowering->nodes[i]->op == GA_OP_ADDRESS &&
            ga_device_record_access(launch->device, &lowering->nodes[i]->view, false) < 0)
            return -1;
    for (int i = 0; i < lowering->node_count; i++)
        launch->must_wait |= lowering->nodes[i]->buffer && lowering->nodes[i]->buffer->exports > 0;
    if (launch->must_wait) ga_device_follow_default_stream(launch->device);
    const int status = ga_device_run(launch->device, &lowering->task);
    for (int i = 0; status == 0 && i < lowering->node_count; i++)
        lowering->nodes[i]->computed = ga_node_is_op(lowering->nodes[i]);
    return status;
}

// Allocates for the stored ops, runs the task, and turns those ops into loads.
static int run_with_outputs(ga_launch *launch) {
    ga_task *task = &launch->lowering.task;
    const ga_view **outputs = task->operands + task->input_count;
    for (int i = 0; i < launch->target_count; i++) *outputs++ = launch->targets[i];
    task->output_count = launch->target_count + launch->stored_count;

    ga_buffer *buffers[GA_MAX_RESULTS];
    ga_view views[GA_MAX_RESULTS];
    int made = 0, status = 0;
    while (status == 0 && made < launch->stored_count) {
        views[made] = launch->stored[made]->view;
        // Another thread may evaluate and drop the node while memory is reclaimed.
        ga_node *node = ga_node_retain(launch->stored[made]);
        status = ga_buffer_new(&buffers[made], launch->device, ga_nbytes(&views[made]),
                               GA_MEMORY_DEVICE, &launch->tried_reclaiming);
        if (status < 0) name_pending_array(&node->view);
        ga_node_release(node);
        if (status != 0) break;
        views[made].data = buffers[made]->data;
        outputs[made] = &views[made];
        made++;
    }
    ga_nested_view rooms[GA_MAX_RESULTS];
    if (status == 0 && launch->lowering.stack) ga_bind_parts(&launch->lowering, rooms);
    if (status == 0 && task->total_count) ga_bind_totals(launch, rooms);
    if (status == 0 && launch->lowering.rows.space) ga_bind_rows(&launch->lowering, rooms);
    if (status == 0) status = run_task(launch);
    if (task->total_count) status = ga_finish_stages(launch, status);
    if (status != 0) {
        while (made > 0) ga_buffer_drop_array(buffers[--made]);
        return status;
    }
    // A stored op's only reference may be that of another stored op.
    for (int i = 0; i < made; i++) ga_node_retain(launch->stored[i]);
    for (int i = 0; i < made; i++) ga_node_become_load(launch->stored[i], buffers[i]);
    for (int i = 0; i < made; i++) ga_node_release(launch->stored[i]);
    return 0;
}

// The cpu device lets other threads run during the task, and they may drop what it computes.
static int run_retained(ga_launch *launch) {
    ga_lowering *lowering = &launch->lowering;
    lowering->task.may_release_gil = true;
    for (int i = 0; i < lowering->node_count; i++) ga_node_retain(lowering->nodes[i]);
    for (int n = 0; n < lowering->task.total_count; n++) ga_node_retain(launch->totals[n]);
    const int status = run_with_outputs(launch);
    for (int n = 0; n < lowering->task.total_count; n++) ga_node_release(launch->totals[n]);
    for (int i = 0; i < lowering->node_count; i++) ga_node_release(lowering->nodes[i]);
    return status;
}

int ga_run_built(ga_launch *launch) {
    return ga_is_gpu(launch->device) ? run_with_outputs(launch) : run_retained(launch);
}
