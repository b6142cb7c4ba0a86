#include "device/cuda/queue/records.h"

#include "device/cuda/plan/parameter.h"
#include "device/cuda/queue/order.h"
#include "device/cuda/queue/steps.h"

// Work is elements times light steps.
enum {
    LARGEST_SIZE = 1 << 17,
    // One block takes all of a selection, an element a thread at a time.
    LARGEST_SELECTION = 8 * GA_QUEUE_THREADS,
    // With more, waking the whole cluster repays its barriers.
    MOST_WORK_ALONE = 9000,
    // With more for each block, a kernel of its own is quicker, even with a launch on either side.
    MOST_WORK_A_BLOCK = 50000,
    // One pass of GA_QUEUED_DEPTH elements is quicker than this many passes of one.
    DEEP_FROM = 3,
    // A reduction spends less on so many passes than it saves by the short way.
    MOST_BRIEF_PASSES = 4,
};

bool ga_may_be_queued(const ga_task *task) {
    switch (task->skeleton) {
    case GA_SKELETON_MAP: break;
    case GA_SKELETON_REDUCE:
        if (task->reducer == GA_REDUCE_ORDERED) return false;
        break;
    case GA_SKELETON_SELECT:
        if (ga_size(task->space) > LARGEST_SELECTION) return false;
        break;
    case GA_SKELETON_SCATTER:
        if (task->combine != GA_OP_CAST) return false;
        break;
    default: return false;
    }
    return !task->nested && !task->sliding && ga_size(task->space) <= LARGEST_SIZE;
}

// The layout's axes that are longer than 1, the fastest first. False if they are too many.
static bool list_axes(const ga_layout *layout, const ga_axis **axes, ga_queued_task *record) {
    int count = 0;
    for (int axis = layout->ndim - 1; axis >= 0; axis--) {
        if (layout->axes[axis].length == 1) continue;
        if (count == GA_QUEUED_AXES) return false;
        axes[count++] = &layout->axes[axis];
    }
    for (int i = 0; i < count - 1; i++) {
        const ga_divisor by = ga_divisor_for(axes[i]->length, false);
        record->divisors[i].extent = by.extent;
        record->divisors[i].magic = by.magic;
        record->divisors[i].shift = by.shift;
    }
    record->axes = ga_max(count, 1);
    for (; count < GA_QUEUED_AXES; count++) axes[count] = NULL;
    return true;
}

// False if an element is not aligned, or too far from the first for a 32-bit offset. `reach` is the
// sum of the axes' spans in bytes, and `bits` the union of their strides.
static inline bool set_access(const ga_task *task, int k, int64_t reach, int64_t bits,
                              ga_queued_operand *operand) {
    const ga_dtype dtype = task->operands[k]->dtype;
    const bool counted = task->positions >> k & 1;
    operand->access = counted ? GA_QUEUED_COUNTED : ga_queued_access(dtype);
    bits |= (int64_t)operand->data;
    return reach <= INT32_MAX && (counted || (bits & (ga_itemsize(dtype) - 1)) == 0);
}

// A space of one element, or of one axis that runs forward, is laid out as it is.
static bool write_line(const ga_task *task, ga_queued_task *record, ga_queued_operand *operands) {
    const int64_t length = record->header.size;
    record->axes = 1;
    for (int k = 0; k < task->input_count + task->output_count; k++) {
        const ga_view *view = task->operands[k];
        const int64_t stride = length > 1 ? ga_broadcast_stride(view, 1, 0) : 0;
        operands[k] = (ga_queued_operand){view->data, .strides = {(int)stride}};
        if (!set_access(task, k, llabs(stride) * length, stride, &operands[k])) return false;
    }
    return true;
}

static bool write_layout(const ga_task *task, ga_queued_task *record, ga_queued_operand *operands) {
    ga_layout layout;
    ga_lay_out(task, &layout);
    const ga_axis *axes[GA_QUEUED_AXES];
    if (!list_axes(&layout, axes, record)) return false;
    for (int k = 0; k < layout.operand_count; k++) {
        operands[k] = (ga_queued_operand){layout.data[k]};
        int64_t bits = 0, reach = 0;
        for (int i = 0; i < GA_QUEUED_AXES && axes[i]; i++) {
            const int64_t stride = axes[i]->strides[k];
            operands[k].strides[i] = (int)stride;
            bits |= stride;
            reach += llabs(stride) * axes[i]->length;
        }
        if (!set_access(task, k, reach, bits, &operands[k])) return false;
    }
    return true;
}

static bool write_operands(const ga_task *task, const ga_queued_program *program,
                           ga_queued_task *record) {
    ga_queued_operand *operands = (ga_queued_operand *)((char *)record + record->operands);
    const ga_view *space = task->space;
    const bool is_line = record->header.size == 1 || (space->ndim == 1 && space->strides[0] >= 0);
    if (!(is_line ? write_line : write_layout)(task, record, operands)) return false;
    ga_queued_operand *outputs = operands + task->input_count;
    for (int k = 0; k < task->input_count; k++) operands[k].value = program->inputs[k];
    for (int k = 0; k < task->output_count; k++) outputs[k].value = program->results[k];
    if (task->skeleton == GA_SKELETON_SCATTER) {
        outputs->scattered.offset = program->results[1];
        outputs->scattered.is_selected = program->results[2];
    } else if (task->skeleton == GA_SKELETON_SELECT) {
        outputs->packed.capacity = (int)ga_min(task->capacity, record->header.size);
        outputs->packed.is_selected = program->results[1];
    }
    return true;
}

static ga_record_kind kind_of(const ga_task *task) {
    if (task->skeleton == GA_SKELETON_MAP) return GA_RECORD_MAP;
    if (task->skeleton == GA_SKELETON_SELECT) return GA_RECORD_SELECT;
    return task->skeleton == GA_SKELETON_REDUCE ? GA_RECORD_REDUCE : GA_RECORD_SCATTER;
}

static bool writes_words(const ga_task *task) {
    for (int k = 0; k < task->output_count; k++) {
        const unsigned access = ga_queued_access(task->operands[task->input_count + k]->dtype);
        if (access != 8 && access != 4 && access != GA_QUEUED_BOOL) return false;
    }
    return true;
}

static const ga_queued_reduction *reduction_in(const ga_queued_task *record) {
    return (const void *)((const char *)record + record->reduction);
}

static bool is_dot(const ga_queued_program *program, const ga_queued_task *record) {
    const ga_queued_reduction *r = reduction_in(record);
    const int fastest = record->axes > 1 ? (int)record->divisors[0].extent : record->header.size;
    return program->is_load_or_product && r->state == GA_QUEUED_SUM_F64 &&
           fastest == r->reduced_size;
}

// Has a narrow task take the kernel's short way, if it may.
static void make_brief(const ga_task *task, const ga_queued_program *program,
                       ga_queued_task *record) {
    if (!program->reads_words || !writes_words(task)) return;
    const int size = record->header.size;
    if (task->skeleton == GA_SKELETON_MAP && record->iterations < record->deep_from) {
        record->brief.threads = size;
        record->brief.lanes_log2 = __builtin_ctz(GA_QUEUE_THREADS);
        record->brief.row_length = size;
        record->brief.state = 0;
    } else if (record->header.kind == GA_RECORD_DOT ||
               (task->skeleton == GA_SKELETON_REDUCE && record->iterations <= MOST_BRIEF_PASSES)) {
        const ga_queued_reduction *r = reduction_in(record);
        record->brief.threads = r->kept_size << r->lanes_log2;
        record->brief.lanes_log2 = r->lanes_log2;
        record->brief.row_length = r->reduced_size;
        record->brief.state = r->state;
        if (r->state == 0 || r->state > GA_QUEUED_LAST_WORD_STATE || r->splits_log2 > 0 ||
            record->brief.threads > GA_QUEUE_THREADS)
            return;
    } else {
        return;
    }
    record->header.mode = GA_RUNS_BRIEF;
}

int ga_write_record(ga_gpu *gpu, const ga_task *task, ga_record_header *header) {
    ga_queue *queue = &gpu->queue;
    const ga_queued_program *program = ga_queued_program_of(&queue->steps, &task->program);
    if (!program) return -1;
    const bool reduces = task->skeleton == GA_SKELETON_REDUCE;
    const size_t scalars = sizeof(ga_queued_task) + program->count * sizeof(ga_queued_step),
                 operands = scalars + task->scalar_count * sizeof(ga_scalar),
                 reduction = operands +
                             (task->input_count + task->output_count) * sizeof(ga_queued_operand),
                 bytes = reduction + (reduces ? sizeof(ga_queued_reduction) : 0);
    // The kernel loads each input to one slot.
    if (program->load_count != task->input_count || program->slots > queue->slots ||
        bytes > GA_LONGEST_RECORD)
        return GA_NOT_QUEUED;

    const bool selects = task->skeleton == GA_SKELETON_SELECT;
    const bool may_go_deep = !selects && program->slots * GA_QUEUED_DEPTH <= queue->slots;
    const int size = (int)ga_size(task->space);
    const int64_t work = (int64_t)size * program->work * (may_go_deep ? 1 : 2);
    if (work > (int64_t)(selects ? 1 : queue->blocks) * MOST_WORK_A_BLOCK) return GA_NOT_QUEUED;
    bool is_wide = !selects && work > MOST_WORK_ALONE && size > GA_QUEUE_THREADS;
    int iterations;
    if (reduces) {
        ga_queued_reduction *r = (ga_queued_reduction *)((char *)header + reduction);
        if (!ga_describe_reduction(gpu, task, r)) return GA_NOT_QUEUED;
        r->positions = program->results[task->program.result_count - 1];
        const int sharing_log2 = r->lanes_log2 + r->splits_log2;
        is_wide = r->kept_size << sharing_log2 > GA_QUEUE_THREADS;
        iterations = ((r->reduced_size - 1) >> sharing_log2) + 1;
    } else {
        iterations = (size - 1) / GA_QUEUE_THREADS / (is_wide ? queue->blocks : 1) + 1;
    }

    ga_queued_task *record = (ga_queued_task *)header;
    *header =
        (ga_record_header){.bytes = bytes,
                           .kind = kind_of(task),
                           .mode = is_wide && queue->blocks > 1 ? GA_RUNS_WIDE : GA_RUNS_NARROW,
                           .size = size};
    record->operands = operands;
    record->input_count = task->input_count;
    record->output_count = task->output_count;
    record->plane_bytes = program->slots * GA_QUEUE_SLOT_BYTES;
    record->iterations = iterations;
    record->deep_from = may_go_deep ? DEEP_FROM : INT_MAX;
    record->reduction = reduction;
    memcpy(record + 1, program->steps, program->count * sizeof(ga_queued_step));
    memcpy((char *)record + scalars, task->scalars, task->scalar_count * sizeof(ga_scalar));
    if (!write_operands(task, program, record)) return GA_NOT_QUEUED;
    if (reduces && is_dot(program, record)) header->kind = GA_RECORD_DOT;
    if (header->mode == GA_RUNS_NARROW) make_brief(task, program, record);
    return 0;
}

int ga_write_formula(const ga_formula *formula, ga_queued_formula *record) {
    ga_queued_term *terms = (ga_queued_term *)(record + 1);
    unsigned access = 0;
    for (int i = 0; i < formula->count; i++) {
        const ga_term *term = &formula->terms[i];
        access = ga_queued_access(term->dtype);
        if (ga_op_is_leaf(term->op)) {
            const bool loads = term->op == GA_OP_LOAD;
            if (loads && access < 4) return GA_NOT_QUEUED;
            terms[i] =
                (ga_queued_term){term->bits, GA_QUEUED_END, loads ? access : GA_QUEUED_COUNTED};
            continue;
        }
        const int code = ga_queued_code(&(ga_instruction){term->op, term->dtype, term->loop});
        if (code >= GA_QUEUED_END && code < GA_QUEUED_FUNCTION) return GA_NOT_QUEUED;
        terms[i] = (ga_queued_term){0, code, GA_QUEUED_COUNTED, {term->args[0], term->args[1]}};
    }
    *record = (ga_queued_formula){{.bytes = sizeof *record + formula->count * sizeof *terms,
                                   .kind = GA_RECORD_FORMULA,
                                   .mode = GA_RUNS_BRIEF,
                                   .size = formula->count},
                                  formula->target,
                                  access};
    return access >= GA_QUEUED_BOOL ? 0 : GA_NOT_QUEUED;
}
