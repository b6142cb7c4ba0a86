#include "device/cuda/compile/program_text.h"

#define GA_TYPE_NAME(enumerator, type, numpy) #type,
const char *const ga_type_names[] = {GA_DTYPES(GA_TYPE_NAME)};

void ga_write(PyObject **text, const char *format, ...) {
    if (!*text) return;
    va_list arguments;
    va_start(arguments, format);
    PyUnicode_AppendAndDel(text, PyUnicode_FromFormatV(format, arguments));
    va_end(arguments);
}

void ga_write_includes(PyObject **text, const ga_program *program, ga_op combine) {
    const char *included[GA_OP_COUNT];
    int count = 0;
    for (int i = 0; i <= program->length; i++) {
        const char *file =
            ga_ops[i < program->length ? ga_arithmetic_of(&program->code[i]) : combine].file;
        int at = 0;
        while (at < count && strcmp(included[at], file) != 0) at++;
        if (at < count) continue;
        included[count++] = file;
        ga_write(text, "#include \"scalar/%s.h\"\n", file);
    }
}

// float16 is widened for an op, and its result rounded back.
void ga_write_call(PyObject **text, ga_op op, ga_dtype loop, const char *const *operands) {
    bool widens = loop == GA_F16 && !(ga_ops[op].flags & GA_RAW);
    if (widens) ga_write(text, "convert<%s>(", ga_type_names[ga_result_dtype(op, loop)]);
    ga_write(text, "op_%s(", ga_ops[op].name);
    for (int k = 0; k < ga_ops[op].arity; k++)
        ga_write(text, widens ? "%swiden(%s)" : "%s%s", k ? ", " : "", operands[k]);
    ga_write(text, widens ? "))" : ")");
}

void ga_write_instruction(PyObject **text, const ga_instruction *step, const uint16_t *words,
                          const char *index) {
    const char *type = ga_type_names[step->dtype], *operands[GA_MAX_ARITY];
    char names[GA_MAX_ARITY][12];
    for (int k = 0; k < GA_MAX_ARITY; k++) {
        PyOS_snprintf(names[k], sizeof names[k], "r%d%s", step->args[k], index);
        operands[k] = names[k];
    }
    switch (step->op) {
    case GA_OP_LOAD:
    case GA_OP_POSITION:
        ga_write(text, step->args[1] ? "GA_LOAD_NESTED_AT(%d)" : "GA_LOAD(%d)", step->args[0]);
        break;
    case GA_OP_SCALAR:
        if (step->args[2]) ga_write(text, "%d", step->args[2] - 1);
        else if (step->args[3]) ga_write(text, "%d * 0.5f", step->args[3] - GA_HALVES_BIAS);
        else ga_write(text, "GA_SCALAR(%s, %d)", type, words[step->args[0]]);
        break;
    case GA_OP_VARIABLE: ga_write(text, "%s", names[0]); break;
    case GA_OP_CAST: ga_write(text, "convert<%s>(%s)", type, names[0]); break;
    case GA_OP_WINDOW: ga_write(text, "convert<%s>(GA_WINDOW_TOTAL)", type); break;
    case GA_OP_FETCH: ga_write(text, "fetch<%s>(%s, %s)", type, names[0], names[1]); break;
    default: ga_write_call(text, step->op, step->loop, operands);
    }
}

// Opens the loop of the nested reduction that starts from the register, if there is one.
static void open_nested(PyObject **text, const ga_program *program, int start) {
    for (int i = start; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        if (step->op == GA_OP_NESTED && step->args[1] == start)
            ga_write(text, "    %s r%d = r%d; GA_NESTED_LOOP(%d) { \\\n",
                     ga_type_names[step->dtype], i, start, step->args[2]);
    }
}

static void close_nested(PyObject **text, const ga_instruction *step, int result) {
    char total[8], value[8];
    PyOS_snprintf(total, sizeof total, "r%d", result);
    PyOS_snprintf(value, sizeof value, "r%d", step->args[0]);
    ga_write(text, "    %s = ", total);
    ga_write_call(text, step->combine, step->loop, (const char *const[GA_MAX_ARITY]){total, value});
    ga_write(text, "; } \\\n");
}

void ga_write_statement(PyObject **text, const ga_instruction *step, int i, const uint16_t *words) {
    const uint8_t *args = step->args;
    switch (step->op) {
    case GA_OP_ASSIGN: ga_write(text, "    if (r%d) r%d = r%d;", args[0], args[2], args[1]); break;
    case GA_OP_LOOP: ga_write(text, "    for (;;) {"); break;
    case GA_OP_LEAVE_UNLESS: ga_write(text, "    if (!r%d) break;", args[0]); break;
    case GA_OP_REPEAT: ga_write(text, "    }"); break;
    default:
        ga_write(text, "    %s r%d = ", ga_type_names[step->dtype], i);
        ga_write_instruction(text, step, words, "");
        ga_write(text, ";");
    }
    ga_write(text, " \\\n");
}

// Whether a reduction's values are bytes as they are stored. Only any and all can take bools so.
static bool takes_bare_bytes(const ga_instruction *value, const ga_kernel_class *kernel) {
    return kernel->narrow == 1 && value->op == GA_OP_LOAD &&
           (value->dtype != GA_BOOL || kernel->running_dtype == GA_U32);
}

// The registers are not const. NVRTC would try to fold each integer, in a time that doubles with
// every step that uses a value twice.
static void write_element_program(PyObject **text, const ga_program *program,
                                  const ga_kernel_class *kernel, const uint16_t *words) {
    const int value = kernel->narrow ? ga_uncast_value(program) : program->results[0];
    ga_write(text, "\n#define GA_PROGRAM \\\n");
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        if (step->op == GA_OP_NESTED) {
            close_nested(text, step, i);
            continue;
        }
        if (i == value && takes_bare_bytes(step, kernel))
            ga_write(text, "    i32 r%d = GA_LOAD_BYTE(%d); \\\n", i, step->args[0]);
        else ga_write_statement(text, step, i, words);
        if (step->op == GA_OP_SCALAR) open_nested(text, program, i);
    }
    ga_write(text, "    GA_RETURN(r%d", value);
    for (int i = 1; i < program->result_count; i++) ga_write(text, ", r%d", program->results[i]);
    ga_write(text, ")\n");
}

// See compute_chunk. The last clause bounds the registers that a chunk's live values take.
static bool goes_step_by_step(const ga_program *program, const ga_kernel_class *kernel) {
    bool branches = false;
    for (int i = 0; i < program->length; i++) {
        const ga_op op = program->code[i].op;
        if (op == GA_OP_NESTED || ga_op_is_control(op)) return false;
        branches |= ga_ops[op].flags & (GA_COSTLY | GA_FAST_PATH) && op != GA_OP_FETCH;
    }
    return branches && (kernel->kind == GA_KERNEL_MAP || kernel->kind == GA_KERNEL_REDUCE) &&
           !kernel->narrow && kernel->width > 1 && kernel->width <= 4;
}

static void write_chunk_program(PyObject **text, const ga_program *program, const uint16_t *words) {
    ga_write(text, "\n#define GA_PROGRAM\n#define GA_CHUNK_PROGRAM \\\n");
    for (int i = 0; i < program->length; i++) {
        const ga_instruction *step = &program->code[i];
        ga_write(text, "    %s r%d[WIDTH]; ", ga_type_names[step->dtype], i);
        if (ga_ops[step->op].flags & GA_FAST_PATH && step->loop == GA_F32) {
            ga_write(text, "apply_fast<Fast_%s>(r%d", ga_ops[step->op].name, i);
            for (int k = 0; k < ga_ops[step->op].arity; k++) ga_write(text, ", r%d", step->args[k]);
            ga_write(text, ")");
        } else {
            ga_write(text, "GA_EACH r%d[j] = ", i);
            ga_write_instruction(text, step, words, "[j]");
        }
        ga_write(text, "; \\\n");
    }
    ga_write(text, "    GA_EACH GA_RETURN(j");
    for (int i = 0; i < program->result_count; i++) ga_write(text, ", r%d[j]", program->results[i]);
    ga_write(text, ")\n");
}

void ga_write_program(PyObject **text, const ga_program *program, const ga_kernel_class *kernel,
                      const uint16_t *words) {
    if (goes_step_by_step(program, kernel)) write_chunk_program(text, program, words);
    else write_element_program(text, program, kernel, words);
}
