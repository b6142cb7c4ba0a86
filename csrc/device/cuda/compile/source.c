// Writes the few lines that turn a skeleton of kernels/cuda/skeletons/ into one kernel.
#include "device/cuda/compile/source.h"

#include "device/cuda/cuda.h"
#include "device/cuda/plan/parameter.h"
#include "device/cuda/plan/window.h"
#include "program/stages.h"

// Of ga_program_weight, in which the window counts as one costly op.
enum { HEAVY_WINDOW_PROGRAM = 60 };

#define GA_TYPE_NAME(enumerator, type, numpy) #type,
static const char *const type_names[] = {GA_DTYPES(GA_TYPE_NAME)};
static const char *const access_names[] = {
    "GA_STRIDED", "GA_VECTOR",   "GA_SHIFTED", "GA_PACKED",   "GA_UNIFORM",        "GA_UNALIGNED",
    "GA_COUNTED", "GA_NUMBERED", "GA_STAGED",  "GA_ABUTTING", "GA_COUNTED_UNIFORM"};

// After a failure *text is NULL, and further calls do nothing.
static void emit(PyObject **text, const char *format, ...) {
    if (!*text) return;
    va_list arguments;
    va_start(arguments, format);
    PyUnicode_AppendAndDel(text, PyUnicode_FromFormatV(format, arguments));
    va_end(arguments);
}

static void emit_includes(PyObject **text, const ga_program *program, ga_op combine) {
    const char *included[GA_OP_COUNT];
    int count = 0;
    for (int i = 0; i <= program->length; i++) {
        const char *file =
            ga_ops[i < program->length ? ga_arithmetic_of(&program->code[i]) : combine].file;
        int at = 0;
        while (at < count && strcmp(included[at], file) != 0) at++;
        if (at < count) continue;
        included[count++] = file;
        emit(text, "#include \"scalar/%s.h\"\n", file);
    }
}

// float16 is widened for an op, and its result rounded back.
static void emit_call(PyObject **text, ga_op op, ga_dtype loop, const char *const *operands) {
    bool widens = loop == GA_F16 && !(ga_ops[op].flags & GA_RAW);
    if (widens) emit(text, "convert<%s>(", type_names[ga_result_dtype(op, loop)]);
    emit(text, "op_%s(", ga_ops[op].name);
    for (int k = 0; k < ga_ops[op].arity; k++)
        emit(text, widens ? "%swiden(%s)" : "%s%s", k ? ", " : "", operands[k]);
    emit(text, widens ? "))" : ")");
}

static void emit_instruction(PyObject **text, const ga_instruction *step, const uint16_t *words) {
    const char *type = type_names[step->dtype], *operands[GA_MAX_ARITY];
    char names[GA_MAX_ARITY][8];
    for (int k = 0; k < GA_MAX_ARITY; k++) {
        PyOS_snprintf(names[k], sizeof names[k], "r%d", step->args[k]);
        operands[k] = names[k];
    }
    switch (step->op) {
    case GA_OP_LOAD:
    case GA_OP_POSITION:
        emit(text, step->args[1] ? "GA_LOAD_NESTED_AT(%d)" : "GA_LOAD(%d)", step->args[0]);
        break;
    case GA_OP_SCALAR:
        if (step->args[2]) emit(text, "%d", step->args[2] - 1);
        else emit(text, "GA_SCALAR(%s, %d)", type, words[step->args[0]]);
        break;
    case GA_OP_VARIABLE: emit(text, "%s", names[0]); break;
    case GA_OP_CAST: emit(text, "convert<%s>(%s)", type, names[0]); break;
    case GA_OP_WINDOW: emit(text, "convert<%s>(GA_WINDOW_TOTAL)", type); break;
    case GA_OP_FETCH: emit(text, "fetch<%s>(%s, %s)", type, names[0], names[1]); break;
    default: emit_call(text, step->op, step->loop, operands);
    }
}

// Opens the loop of the nested reduction that starts from the register, if there is one.
static void open_nested(PyObject **text, const ga_program *program, int start) {
    for (int i = start; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        if (step->op == GA_OP_NESTED && step->args[1] == start)
            emit(text, "    %s r%d = r%d; GA_NESTED_LOOP(%d) { \\\n", type_names[step->dtype], i,
                 start, step->args[2]);
    }
}

static void close_nested(PyObject **text, const ga_instruction *step, int result) {
    char total[8], value[8];
    PyOS_snprintf(total, sizeof total, "r%d", result);
    PyOS_snprintf(value, sizeof value, "r%d", step->args[0]);
    emit(text, "    %s = ", total);
    emit_call(text, step->combine, step->loop, (const char *const[GA_MAX_ARITY]){total, value});
    emit(text, "; } \\\n");
}

static void emit_statement(PyObject **text, const ga_instruction *step, int i,
                           const uint16_t *words) {
    const uint8_t *args = step->args;
    switch (step->op) {
    case GA_OP_ASSIGN: emit(text, "    if (r%d) r%d = r%d;", args[0], args[2], args[1]); break;
    case GA_OP_LOOP: emit(text, "    for (;;) {"); break;
    case GA_OP_LEAVE_UNLESS: emit(text, "    if (!r%d) break;", args[0]); break;
    case GA_OP_REPEAT: emit(text, "    }"); break;
    default:
        emit(text, "    %s r%d = ", type_names[step->dtype], i);
        emit_instruction(text, step, words);
        emit(text, ";");
    }
    emit(text, " \\\n");
}

// Whether a reduction's values are bytes as they are stored. Only any and all can take bools so.
static bool takes_bare_bytes(const ga_instruction *value, const ga_kernel_class *kernel) {
    return kernel->narrow == 1 && value->op == GA_OP_LOAD &&
           (value->dtype != GA_BOOL || kernel->running_dtype == GA_U32);
}

// The registers are not const. NVRTC would try to fold each integer, in a time that doubles with
// every step that uses a value twice.
static void emit_program(PyObject **text, const ga_program *program, const ga_kernel_class *kernel,
                         const uint16_t *words) {
    const int value = kernel->narrow ? ga_uncast_value(program) : program->results[0];
    emit(text, "\n#define GA_PROGRAM \\\n");
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        if (step->op == GA_OP_NESTED) {
            close_nested(text, step, i);
            continue;
        }
        if (i == value && takes_bare_bytes(step, kernel))
            emit(text, "    i32 r%d = GA_LOAD_BYTE(%d); \\\n", i, step->args[0]);
        else emit_statement(text, step, i, words);
        if (step->op == GA_OP_SCALAR) open_nested(text, program, i);
    }
    emit(text, "    GA_RETURN(r%d", value);
    for (int i = 1; i < program->result_count; i++) emit(text, ", r%d", program->results[i]);
    emit(text, ")\n");
}

static ga_dtype output_dtype(const ga_program *program, const ga_kernel_class *kernel, int i) {
    if (kernel->kind == GA_KERNEL_REDUCE) return kernel->output_dtype;
    return kernel->rounds_to_half ? GA_F16 : ga_program_result_dtype(program, i);
}

// Lists the plain inputs or the nested ones, and says whether there were any.
static bool emit_inputs(PyObject **text, const ga_program *program, const ga_kernel_class *kernel,
                        bool nested) {
    uint64_t listed = 0;
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        const int k = step->args[0], iterations = step->args[1];
        if ((step->op != GA_OP_LOAD && step->op != GA_OP_POSITION) || (iterations > 0) != nested ||
            listed >> k & 1)
            continue;
        listed |= (uint64_t)1 << k;
        emit(text, nested ? " X(%d, %s, %s, %d)" : " X(%d, %s, %s)", k, type_names[step->dtype],
             access_names[kernel->access[k]], iterations);
    }
    return listed != 0;
}

static void emit_outputs(PyObject **text, const ga_program *program,
                         const ga_kernel_class *kernel) {
    emit(text, "\n#define GA_OUTPUTS(X)");
    for (int i = 0, k = kernel->input_count; i < kernel->output_count; i++, k++)
        emit(text, " X(%d, %s, %s)", k, type_names[output_dtype(program, kernel, i)],
             access_names[kernel->access[k]]);
}

static void emit_operands(PyObject **text, const ga_program *program,
                          const ga_kernel_class *kernel) {
    emit(text, "#define GA_INPUTS(X)");
    emit_inputs(text, program, kernel, false);
    emit(text, "\n#define GA_NESTED_INPUTS(X)");
    emit(text, "\nconstexpr bool NESTED = %d;", emit_inputs(text, program, kernel, true));
    emit_outputs(text, program, kernel);
}

static const char *state_name(const ga_kernel_class *kernel) {
    if (kernel->narrow && kernel->reducer == GA_REDUCE_VARIANCE) return "Moments";
    if (kernel->scaled) return "Product<Value>";
    return ga_reducers[kernel->kind == GA_KERNEL_REDUCE ? kernel->reducer : GA_REDUCE_OP].state;
}

static bool trusts_its_operands(const ga_program *program) {
    for (int i = 0; i < program->length; i++)
        if (ga_ops[program->code[i].op].flags & GA_TRUSTS) return true;
    return false;
}

static void emit_combine(PyObject **text, ga_op combine, ga_dtype dtype) {
    emit(text,
         "struct Combine {\n    template <class T> static GA_INLINE T call(T a, T b) { return ");
    if (combine == GA_OP_CAST) emit(text, "b");
    else emit_call(text, combine, dtype, (const char *const[GA_MAX_ARITY]){"a", "b"});
    emit(text, "; }\n};\n");
}

static void emit_reducer(PyObject **text, const ga_program *program,
                         const ga_kernel_class *kernel) {
    const bool reduces = kernel->kind == GA_KERNEL_REDUCE;
    const ga_dtype dtype = reduces ? kernel->running_dtype : ga_program_result_dtype(program, 0);
    if (reduces)
        emit(text,
             "constexpr int NARROW = %d, ASCENDING = %d, DIVIDES = %d;\nusing Quotient = %s;\n",
             kernel->narrow, kernel->ascending, kernel->divides,
             type_names[kernel->quotient_dtype]);
    else
        emit(text, "constexpr int RESTARTS = %d, RADIX = %d, MERGE = %d;\n", kernel->restarts,
             kernel->radix, kernel->merge);
    emit(text, "using Value = %s;\n", type_names[dtype]);
    emit(text, "constexpr bool ORDERED = %d, TRANSPOSED = %d, WHOLE_ROWS = %d;\n",
         kernel->reducer == GA_REDUCE_ORDERED, kernel->transposed, kernel->whole_rows);
    emit(text, "constexpr bool SHARED = %d, SEEDED = %d, SCALED = %d;\n", kernel->shared,
         kernel->seeded, kernel->scaled);
    emit(text, kernel->restarts ? "#define GA_STATE Segmented<%s>\n" : "#define GA_STATE %s\n",
         state_name(kernel));
    emit_combine(text, kernel->combine, dtype);
}

static void emit_splits(PyObject **text, const ga_kernel_class *kernel) {
    emit(text, "constexpr int SPLITS = %d;\nconstexpr u64 SPLIT_OPERANDS = %llu;\n",
         ga_split_count(kernel), (unsigned long long)kernel->split_operands);
    emit(text, "#define GA_SPLITS(X)");
    for (int n = 0; n < ga_split_count(kernel); n++)
        emit(text, " X(%d, %d)", n, ga_split_axis(kernel, n));
    emit(text, "\n");
}

// The window's body, or the rest of its program, with the inputs that it loads. A thread loads a
// batch of their elements before it computes any.
static void emit_window_part(PyObject **text, const ga_program *program,
                             const ga_kernel_class *kernel, const uint16_t *words, bool is_body) {
    const ga_instruction *window = ga_window_step(program);
    const char *prefix = is_body ? "BODY_" : "";
    PyObject *steps = PyUnicode_FromString("");
    int bytes = 4 * !is_body;
    emit(text, "#define GA_%sINPUTS(X)", prefix);
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        if (is_body != (i >= window->args[1] && step < window)) continue;
        emit_statement(&steps, step, i, words);
        if (step->op != GA_OP_LOAD && step->op != GA_OP_POSITION) continue;
        emit(text, " X(%d, %s, %s)", step->args[0], type_names[step->dtype],
             access_names[kernel->access[step->args[0]]]);
        bytes += (int)ga_max(ga_itemsize(step->dtype), 4);
    }
    const int most = ga_program_weight(program) > HEAVY_WINDOW_PROGRAM ? 2 : 8;
    emit(text, "\nconstexpr int %sBATCH = %d;\n", prefix,
         (int)ga_min(ga_ceil_divide(32, ga_max(bytes, 1)), most));
    if (!steps) Py_CLEAR(*text);
    emit(text, "#define GA_%s \\\n%U    GA_RETURN(", is_body ? "BODY" : "PROGRAM", steps);
    Py_XDECREF(steps);
    for (int i = 0; i < (is_body ? 1 : program->result_count); i++)
        emit(text, i ? ", r%d" : "r%d", is_body ? window->args[0] : program->results[i]);
    emit(text, ")\n");
}

static PyObject *window_source(const ga_program *program, const ga_kernel_class *kernel) {
    uint16_t words[GA_MAX_SCALARS];
    const ga_instruction *input = &program->code[ga_window_step(program)->args[0]];
    PyObject *text = PyUnicode_FromString("");
    emit_includes(&text, program, kernel->combine);
    emit(&text, "\nusing namespace ga;\nusing Work = %s;\n#define GA_REDUCER %s\n",
         type_names[kernel->running_dtype], ga_window_reducer_names[kernel->reducer]);
    emit(&text, "constexpr int NDIM = %d, OPERANDS = %d, SCALAR_WORDS = %d;\n", kernel->ndim,
         kernel->input_count + kernel->output_count, ga_scalar_words(program, words));
    emit(&text, "#define GA_BODY_COPIES %d\n",
         input->op == GA_OP_LOAD && input->dtype == kernel->running_dtype);
    emit_window_part(&text, program, kernel, words, true);
    emit_window_part(&text, program, kernel, words, false);
    emit_outputs(&text, program, kernel);
    emit(&text, "\n\n#include \"cuda/skeletons/window.cuh\"\n");
    return text;
}

static void emit_totals(PyObject **text, const ga_program *program, const ga_schedule *schedule) {
    emit(text, "#include \"cuda/parts/states.cuh\"\n");
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        if (step->op != GA_OP_REDUCE) continue;
        const ga_reducer reducer = ga_reducer_of(step);
        emit(text, "namespace total_%d {\nusing Value = %s;\n", i, type_names[step->loop]);
        emit_combine(text, step->combine, step->loop);
        emit(text, "using State = %s;\n}\n",
             ga_is_scaled_product(reducer, step->combine, step->loop) ? "Product<Value>"
                                                                      : ga_reducers[reducer].state);
    }
    emit(text, "#define GA_TOTALS(X)");
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        if (step->op == GA_OP_REDUCE)
            emit(text, " \\\n    X(%d, %s, %d, total_%d::State, %d, %d, %d, %d)", i,
                 type_names[step->dtype], schedule->steps[i].stage, i, step->args[0], step->args[1],
                 ga_total_is_divided(step), step->args[2]);
    }
}

// See kernels/cuda/parts/stages.cuh.
static void emit_stages(PyObject **text, const ga_program *program, const ga_kernel_class *kernel,
                        const uint16_t *words) {
    ga_schedule schedule;
    ga_schedule_stages(program, kernel->per_row, &schedule);
    emit(text, "\nconstexpr int LAST_STAGE = %d, NARROW = 0, ASCENDING = 0;\n",
         schedule.last_stage);
    emit(text, "constexpr bool ORDERED = 0, SHARED = %d;\n", kernel->shared);
    emit_totals(text, program, &schedule);
    emit(text, "\n#define GA_PROGRAM\n#define GA_STEPS(X)");
    for (int at = 0; at < schedule.length; at++) {
        const int i = schedule.order[at];
        if (program->code[i].op == GA_OP_REDUCE) continue;
        emit(text, " \\\n    X(%d, %s, %d, %d, ", i, type_names[program->code[i].dtype],
             schedule.steps[i].stage, schedule.steps[i].varies);
        emit_instruction(text, &program->code[i], words);
        emit(text, ")");
    }
    emit(text, "\n#define GA_RESULTS(X)");
    for (int i = 0, k = kernel->input_count; i < kernel->output_count; i++, k++)
        emit(text, " X(%d, %s, %s, %d, %d)", k, type_names[ga_program_result_dtype(program, i)],
             access_names[kernel->access[k]], (int)(kernel->per_row >> k & 1), program->results[i]);
    emit(text, "\n");
}

PyObject *ga_kernel_source(const ga_program *program, const ga_kernel_class *kernel) {
    if (kernel->kind == GA_KERNEL_WINDOW) return window_source(program, kernel);
    uint16_t words[GA_MAX_SCALARS];
    PyObject *text = PyUnicode_FromString("");
    emit_includes(&text, program, kernel->combine);
    emit(&text, "\nusing namespace ga;\nusing Index = %s;\n", kernel->wide_index ? "i64" : "i32");
    emit(&text, "constexpr int NDIM = %d, KEPT_NDIM = %d, CHUNK_AXIS = %d, WALK_AXIS = %d;\n",
         kernel->ndim, kernel->kept_ndim, kernel->chunk_axis, kernel->walk_axis);
    emit(&text, "constexpr int JOINED = %d, SHORT_AXES = %d;\nconstexpr u64 IRREGULAR = %llu;\n",
         kernel->joined, kernel->short_axes, (unsigned long long)kernel->irregular);
    emit_splits(&text, kernel);
    emit(&text, "constexpr bool TRUSTS = %d;\n", trusts_its_operands(program));
    emit(&text, "constexpr int WIDTH = %d, STEP = %d, UNROLL = %d, PART = %d, ROWS = %d;\n",
         kernel->width, kernel->step, kernel->unroll, kernel->part, kernel->rows);
    emit(&text, "constexpr int OPERANDS = %d, SCALAR_WORDS = %d;\n",
         kernel->input_count + kernel->output_count, ga_scalar_words(program, words));
    const bool has_stages = kernel->kind == GA_KERNEL_SIBLINGS || kernel->kind == GA_KERNEL_ROWS;
    if (kernel->kind >= GA_KERNEL_REDUCE && !has_stages) emit_reducer(&text, program, kernel);
    emit_operands(&text, program, kernel);
    if (has_stages) emit_stages(&text, program, kernel, words);
    else emit_program(&text, program, kernel, words);
    emit(&text, "\n#include \"cuda/skeletons/%s.cuh\"\n", ga_kernel_names[kernel->kind]);
    return text;
}

PyObject *ga_kernel_source_for(const ga_task *task) {
    if (task->sliding) {
        ga_window window;
        if (!ga_bind_window(task, &window)) Py_RETURN_NONE;
        const ga_kernel_class kernel = ga_window_kernel_class(task, &window);
        return window_source(&task->program, &kernel);
    }
    ga_plan plan;
    if (task->skeleton != GA_SKELETON_STAGES) ga_plan_task(task, 1, &plan);
    else if (!ga_plan_stages(task, 1, &plan)) Py_RETURN_NONE;
    return ga_kernel_source(&task->program, &plan.kernel);
}
