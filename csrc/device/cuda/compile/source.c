// Writes the few lines that turn a skeleton of kernels/cuda/skeletons/ into one kernel.
#include "device/cuda/compile/source.h"

#include "device/cuda/compile/program_text.h"
#include "device/cuda/cuda.h"
#include "device/cuda/plan/parameter.h"
#include "device/cuda/plan/window.h"
#include "program/stages.h"

// Of ga_program_weight, in which the window counts as one costly op.
enum { HEAVY_WINDOW_PROGRAM = 60 };

static const char *const access_names[] = {
    "GA_STRIDED",         "GA_VECTOR",    "GA_SHIFTED",     "GA_PACKED",   "GA_UNIFORM",
    "GA_UNALIGNED",       "GA_COUNTED",   "GA_NUMBERED",    "GA_STAGED",   "GA_ABUTTING",
    "GA_COUNTED_UNIFORM", "GA_IN_PIECES", "GA_INTERLEAVED", "GA_REALIGNED"};

static ga_dtype output_dtype(const ga_program *program, const ga_kernel_class *kernel, int i) {
    if (kernel->kind == GA_KERNEL_REDUCE) return kernel->output_dtype;
    return kernel->rounds_to_half ? GA_F16 : ga_program_result_dtype(program, i);
}

// Lists the plain inputs or the nested ones, and says whether there were any.
static bool write_inputs(PyObject **text, const ga_program *program, const ga_kernel_class *kernel,
                         bool nested) {
    uint64_t listed = 0;
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        const int k = step->args[0], iterations = step->args[1];
        if ((step->op != GA_OP_LOAD && step->op != GA_OP_POSITION) || (iterations > 0) != nested ||
            listed >> k & 1)
            continue;
        listed |= (uint64_t)1 << k;
        ga_write(text, nested ? " X(%d, %s, %s, %d)" : " X(%d, %s, %s)", k,
                 ga_type_names[step->dtype], access_names[kernel->access[k]], iterations);
    }
    return listed != 0;
}

static void write_outputs(PyObject **text, const ga_program *program,
                          const ga_kernel_class *kernel) {
    ga_write(text, "\n#define GA_OUTPUTS(X)");
    for (int i = 0, k = kernel->input_count; i < kernel->output_count; i++, k++)
        ga_write(text, " X(%d, %s, %s)", k, ga_type_names[output_dtype(program, kernel, i)],
                 access_names[kernel->access[k]]);
}

static void write_operands(PyObject **text, const ga_program *program,
                           const ga_kernel_class *kernel) {
    ga_write(text, "#define GA_INPUTS(X)");
    write_inputs(text, program, kernel, false);
    ga_write(text, "\n#define GA_NESTED_INPUTS(X)");
    ga_write(text, "\nconstexpr bool NESTED = %d;", write_inputs(text, program, kernel, true));
    write_outputs(text, program, kernel);
}

static const char *state_name(const ga_kernel_class *kernel) {
    if (kernel->narrow && kernel->reducer == GA_REDUCE_VARIANCE) return "Moments";
    if (kernel->scaled) return "Product<Value>";
    return ga_reducers[kernel->kind == GA_KERNEL_REDUCE ? kernel->reducer : GA_REDUCE_OP].state;
}

static void write_combine(PyObject **text, ga_op combine, ga_dtype dtype) {
    ga_write(
        text,
        "struct Combine {\n    template <class T> static GA_INLINE T call(T a, T b) { return ");
    if (combine == GA_OP_CAST) ga_write(text, "b");
    else ga_write_call(text, combine, dtype, (const char *const[GA_MAX_ARITY]){"a", "b"});
    ga_write(text, "; }\n};\n");
}

static void write_reducer(PyObject **text, const ga_program *program,
                          const ga_kernel_class *kernel) {
    const bool reduces = kernel->kind == GA_KERNEL_REDUCE;
    const ga_dtype dtype = reduces ? kernel->running_dtype : ga_program_result_dtype(program, 0);
    if (reduces)
        ga_write(text,
                 "constexpr int NARROW = %d, ASCENDING = %d, DIVIDES = %d, LOAD_BOUND = %d;\n"
                 "using Quotient = %s;\n",
                 kernel->narrow, kernel->ascending, kernel->divides, kernel->load_bound,
                 ga_type_names[kernel->quotient_dtype]);
    else
        ga_write(text, "constexpr int RESTARTS = %d, RADIX = %d, MERGE = %d;\n", kernel->restarts,
                 kernel->radix, kernel->merge);
    ga_write(text, "using Value = %s;\n", ga_type_names[dtype]);
    ga_write(text, "constexpr bool ORDERED = %d, TRANSPOSED = %d, WHOLE_ROWS = %d;\n",
             kernel->reducer == GA_REDUCE_ORDERED, kernel->transposed, kernel->whole_rows);
    ga_write(text, "constexpr bool SHARED = %d, SEEDED = %d, SCALED = %d;\n", kernel->shared,
             kernel->seeded, kernel->scaled);
    ga_write(text, kernel->restarts ? "#define GA_STATE Segmented<%s>\n" : "#define GA_STATE %s\n",
             state_name(kernel));
    write_combine(text, kernel->combine, dtype);
}

static void write_splits(PyObject **text, const ga_kernel_class *kernel) {
    ga_write(text, "constexpr int SPLITS = %d;\nconstexpr u64 SPLIT_OPERANDS = %llu;\n",
             ga_split_count(kernel), (unsigned long long)kernel->split_operands);
    ga_write(text, "#define GA_SPLITS(X)");
    for (int n = 0; n < ga_split_count(kernel); n++)
        ga_write(text, " X(%d, %d)", n, ga_split_axis(kernel, n));
    ga_write(text, "\n");
}

// The window's body, or the rest of its program, with the inputs that it loads. A thread loads a
// batch of their elements before it computes any.
static void write_window_part(PyObject **text, const ga_program *program,
                              const ga_kernel_class *kernel, const uint16_t *words, bool is_body) {
    const ga_instruction *window = ga_window_step(program);
    const char *prefix = is_body ? "BODY_" : "";
    PyObject *steps = PyUnicode_FromString("");
    int bytes = 4 * !is_body;
    ga_write(text, "#define GA_%sINPUTS(X)", prefix);
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        if (is_body != (i >= window->args[1] && step < window)) continue;
        ga_write_statement(&steps, step, i, words);
        if (step->op != GA_OP_LOAD && step->op != GA_OP_POSITION) continue;
        ga_write(text, " X(%d, %s, %s)", step->args[0], ga_type_names[step->dtype],
                 access_names[kernel->access[step->args[0]]]);
        bytes += (int)ga_max(ga_itemsize(step->dtype), 4);
    }
    const int most = ga_program_weight(program) > HEAVY_WINDOW_PROGRAM ? 2 : 8;
    ga_write(text, "\nconstexpr int %sBATCH = %d;\n", prefix,
             (int)ga_min(ga_ceil_divide(32, ga_max(bytes, 1)), most));
    if (!steps) Py_CLEAR(*text);
    ga_write(text, "#define GA_%s \\\n%U    GA_RETURN(", is_body ? "BODY" : "PROGRAM", steps);
    Py_XDECREF(steps);
    for (int i = 0; i < (is_body ? 1 : program->result_count); i++)
        ga_write(text, i ? ", r%d" : "r%d", is_body ? window->args[0] : program->results[i]);
    ga_write(text, ")\n");
}

static PyObject *window_source(const ga_program *program, const ga_kernel_class *kernel) {
    uint16_t words[GA_MAX_SCALARS];
    const ga_instruction *input = &program->code[ga_window_step(program)->args[0]];
    PyObject *text = PyUnicode_FromString("");
    ga_write_includes(&text, program, kernel->combine);
    ga_write(&text, "\nusing namespace ga;\nusing Work = %s;\n#define GA_REDUCER %s\n",
             ga_type_names[kernel->running_dtype], ga_window_reducer_names[kernel->reducer]);
    ga_write(&text, "constexpr int NDIM = %d, OPERANDS = %d, SCALAR_WORDS = %d;\n", kernel->ndim,
             kernel->input_count + kernel->output_count, ga_scalar_words(program, words));
    ga_write(&text, "#define GA_BODY_COPIES %d\n",
             input->op == GA_OP_LOAD && input->dtype == kernel->running_dtype);
    write_window_part(&text, program, kernel, words, true);
    write_window_part(&text, program, kernel, words, false);
    write_outputs(&text, program, kernel);
    ga_write(&text, "\n\n#include \"cuda/skeletons/window.cuh\"\n");
    return text;
}

static void write_totals(PyObject **text, const ga_program *program, const ga_schedule *schedule,
                         bool in_order) {
    ga_write(text, "#include \"cuda/parts/states.cuh\"\n");
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        if (step->op != GA_OP_REDUCE) continue;
        const ga_reducer reducer = ga_reducer_of(step);
        ga_write(text, "namespace total_%d {\nusing Value = %s;\n", i, ga_type_names[step->loop]);
        write_combine(text, step->combine, step->loop);
        ga_write(text, "using State = %s;\n}\n",
                 !in_order && ga_is_scaled_product(reducer, step->combine, step->loop)
                     ? "Product<Value>"
                     : ga_reducers[reducer].state);
    }
    ga_write(text, "#define GA_TOTALS(X)");
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        if (step->op == GA_OP_REDUCE)
            ga_write(text, " \\\n    X(%d, %s, %d, total_%d::State, %d, %d, %d, %d)", i,
                     ga_type_names[step->dtype], schedule->steps[i].stage, i, step->args[0],
                     step->args[1], ga_total_is_divided(step), step->args[2]);
    }
}

// See kernels/cuda/parts/stages.cuh.
static void write_stages(PyObject **text, const ga_program *program, const ga_kernel_class *kernel,
                         const uint16_t *words) {
    ga_schedule schedule;
    ga_schedule_stages(program, kernel->per_row, &schedule);
    ga_write(text, "\nconstexpr int LAST_STAGE = %d, NARROW = 0, ASCENDING = 0;\n",
             schedule.last_stage);
    ga_write(text, "constexpr bool ORDERED = 0, SHARED = %d;\n", kernel->shared);
    write_totals(text, program, &schedule, kernel->kind == GA_KERNEL_SHORT_ROWS);
    ga_write(text, "\n#define GA_PROGRAM\n#define GA_STEPS(X)");
    for (int at = 0; at < schedule.length; at++) {
        const int i = schedule.order[at];
        if (program->code[i].op == GA_OP_REDUCE) continue;
        ga_write(text, " \\\n    X(%d, %s, %d, %d, ", i, ga_type_names[program->code[i].dtype],
                 schedule.steps[i].stage, schedule.steps[i].varies);
        ga_write_instruction(text, &program->code[i], words, "");
        ga_write(text, ")");
    }
    ga_write(text, "\n#define GA_RESULTS(X)");
    for (int i = 0, k = kernel->input_count; i < kernel->output_count; i++, k++)
        ga_write(
            text, " X(%d, %s, %s, %d, %d)", k, ga_type_names[ga_program_result_dtype(program, i)],
            access_names[kernel->access[k]], (int)(kernel->per_row >> k & 1), program->results[i]);
    ga_write(text, "\n");
}

PyObject *ga_kernel_source(const ga_program *program, const ga_kernel_class *kernel) {
    if (kernel->kind == GA_KERNEL_WINDOW) return window_source(program, kernel);
    uint16_t words[GA_MAX_SCALARS];
    PyObject *text = PyUnicode_FromString("");
    ga_write_includes(&text, program, kernel->combine);
    ga_write(&text, "\nusing namespace ga;\nusing Index = %s;\n",
             kernel->wide_index ? "i64" : "i32");
    ga_write(&text, "constexpr int NDIM = %d, KEPT_NDIM = %d, CHUNK_AXIS = %d, WALK_AXIS = %d;\n",
             kernel->ndim, kernel->kept_ndim, kernel->chunk_axis, kernel->walk_axis);
    ga_write(&text,
             "constexpr int JOINED = %d, SHORT_AXES = %d;\nconstexpr u64 IRREGULAR = %llu;\n",
             kernel->joined, kernel->short_axes, (unsigned long long)kernel->irregular);
    write_splits(&text, kernel);
    ga_write(&text, "constexpr bool TRUSTS = %d;\n", ga_has_op_flagged(program, GA_TRUSTS));
    ga_write(&text, "constexpr int WIDTH = %d, STEP = %d, UNROLL = %d, PART = %d, ROWS = %d;\n",
             kernel->width, kernel->step, kernel->unroll, kernel->part, kernel->rows);
    ga_write(&text, "constexpr int OPERANDS = %d, SCALAR_WORDS = %d;\n",
             kernel->input_count + kernel->output_count, ga_scalar_words(program, words));
    const bool has_stages = kernel->kind >= GA_KERNEL_SIBLINGS;
    if (kernel->kind >= GA_KERNEL_REDUCE && !has_stages) write_reducer(&text, program, kernel);
    write_operands(&text, program, kernel);
    if (has_stages) write_stages(&text, program, kernel, words);
    else ga_write_program(&text, program, kernel, words);
    ga_write(&text, "\n#include \"cuda/skeletons/%s.cuh\"\n", ga_kernel_names[kernel->kind]);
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
