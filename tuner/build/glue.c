#include "tuner/build/glue.h"

#include <ctype.h>
#include <inttypes.h>

#include "tuner/build/module.h"
#include "tuner/build/signature.h"
#include "tuner/build/stand_ins.h"
#include "tuner/catalog/source.h"

/* A signature that does not fit the op's must not get as far as running. */
#define CALL_HEADING                                                                               \
    "#line 1 \"" CALL_FILE "\"\n"                                                                  \
    "#pragma GCC diagnostic error \"-Wfloat-conversion\"\n"                                        \
    "#pragma GCC diagnostic error \"-Wincompatible-pointer-types\"\n"                              \
    "#pragma GCC diagnostic error \"-Wint-conversion\"\n"                                          \
    "#pragma GCC diagnostic error \"-Wimplicit-function-declaration\"\n"

#define GUARD "HONE_KNOB_"
#define EXPORTED "__attribute__((visibility(\"default\"))) const "

#define HALVES(...) #__VA_ARGS__ "\n"
static const char halves_text[] =
#include "tuner/catalog/halves.inc"
    ;

static void define_in_capitals(FILE *out, const char *prefix, const char *name, int64_t value)
{
    fprintf(out, "#define %s", prefix);
    for (; *name; name++)
        fputc(toupper((unsigned char)*name), out);
    fprintf(out, " %" PRId64 "\n", value);
}

static bool is_half(enum type type)
{
    return type == TYPE_F16 || type == TYPE_BF16;
}

const char *glue_type_name(enum type type, enum device_kind device)
{
    static const char *const in_cuda[TYPE_COUNT] = {
        [TYPE_C64] = "float2",
        [TYPE_C128] = "double2",
        [TYPE_F16] = "__half",
        [TYPE_BF16] = "__nv_bfloat16",
    };
    return device == DEVICE_CUDA && in_cuda[type] ? in_cuda[type] : type_info(type)->c_name;
}

static bool has_type(const struct problem *problem, enum type type)
{
    for (size_t i = 0; i < problem->op->arg_count; i++)
        if (problem->op->args[i].types[problem->dtype] == type)
            return true;
    return problem->dtype == type;
}

/* In CUDA, T is not a macro, as its headers have templates of their own T. */
void glue_write_types(FILE *out, const struct problem *problem, enum device_kind device)
{
    bool has_f16 = has_type(problem, TYPE_F16), has_bf16 = has_type(problem, TYPE_BF16);
    if (device == DEVICE_CUDA)
        fprintf(out, "%s%stypedef %s T;\n", has_f16 ? "#include <cuda_fp16.h>\n" : "",
                has_bf16 ? "#include <cuda_bf16.h>\n" : "", glue_type_name(problem->dtype, device));
    else if (has_f16 || has_bf16)
        fputs(halves_text, out);
}

/* FROM_T and TO_T convert between T and a type that C can compute in. */
static void define_c_dtype(FILE *out, const struct problem *problem)
{
    const struct type_info *dtype = type_info(problem->dtype);
    fprintf(out, "#define T %s\n", dtype->c_name);
    if (is_half(problem->dtype))
        fprintf(out, "#define FROM_T(x) hone_from_%s(x)\n#define TO_T(x) hone_to_%s(x)\n",
                dtype->name, dtype->name);
    else
        fputs("#define FROM_T(x) (x)\n#define TO_T(x) ((T)(x))\n", out);
}

static void define_c_types(FILE *out, const struct problem *problem)
{
    glue_write_types(out, problem, DEVICE_CPU);
    define_c_dtype(out, problem);
}

static void define_problem(FILE *out, const struct problem *problem)
{
    const struct type_info *dtype = type_info(problem->dtype);
    fprintf(out, "#define DTYPE_BYTES %zu\n", dtype->bytes);
    define_in_capitals(out, "DTYPE_", dtype->name, 1);
    for (const struct arg *arg = problem->op->args;
         arg < problem->op->args + problem->op->arg_count; arg++) {
        enum type type = arg->types[problem->dtype];
        if (arg->has_own_type)
            fprintf(out, "#define %s %s\n", arg->type_name,
                    type == problem->dtype ? "T" : type_info(type)->c_name);
    }
    for (size_t i = 0; i < problem->op->option_count; i++)
        define_in_capitals(out, "", problem->op->options[i].name, problem->options[i]);
}

/* A #define left in the source would take the knob's place with a mere warning, and every config
 * would be the same code. Whether the preprocessor reaches it, only the preprocessor knows. */
static bool may_be_overridden(const struct kernel *kernel, const struct knob *knob)
{
    return source_has_directive(kernel->source, "define", knob->macro) &&
           !source_has_directive(kernel->source, "undef", knob->macro);
}

static void define_candidate(FILE *out, const struct candidate *candidate,
                             const struct problem *problem, bool all_constant)
{
    const struct kernel *kernel = candidate->kernel;
    define_problem(out, problem);
    for (size_t i = 0; kernel->specialize && i < kernel->op->dim_count; i++)
        define_in_capitals(out, "SHAPE_", kernel->op->dims[i].name, problem->dims[i]);
    for (size_t i = 0; i < kernel->knob_count; i++) {
        const struct knob *knob = &kernel->knobs[i];
        const struct value *value = config_get(&candidate->config, knob->name);
        bool is_guarded = !all_constant && may_be_overridden(kernel, knob);
        if (is_guarded)
            fprintf(out, "#define %s " GUARD "%s\n", knob->macro, knob->macro);
        fprintf(out, "#define %s%s ", is_guarded ? GUARD : "", knob->macro);
        if (knob->runtime && all_constant)
            fprintf(out, "(%" PRId64 "L)\n", value->number);
        else if (knob->runtime)
            fprintf(out, "(+hone_knobs[%zu])\n", i);
        else if (value_is_name(value))
            fprintf(out, "%s\n", value->name);
        else
            fprintf(out, "%" PRId64 "\n", value->number);
    }
}

/* After the source, a guarded macro must still follow its guard. */
static void check_guards(FILE *out, const struct kernel *kernel)
{
    for (const struct knob *knob = kernel->knobs; knob < kernel->knobs + kernel->knob_count; knob++)
        if (may_be_overridden(kernel, knob))
            fprintf(
                out,
                "#line 1 \"<the knobs>\"\n#undef " GUARD "%1$s\n#define " GUARD "%1$s -8191\n"
                "#if %1$s != -8191\n#error the source defines %1$s itself, so the knob would do "
                "nothing: delete that #define, or put it under #ifndef %1$s\n#endif\n",
                knob->macro);
}

void glue_write_constants(FILE *out, const struct candidate *candidate,
                          const struct problem *problem)
{
    if (!candidate || candidate->kernel->device == DEVICE_CPU)
        define_c_dtype(out, problem);
    if (candidate)
        define_candidate(out, candidate, problem, true);
    else
        define_problem(out, problem);
}

static void write_type(FILE *out, const struct arg *arg)
{
    fprintf(out, "%s%s", arg->type_name, arg->role == ROLE_SCALAR ? "" : " *");
}

/* Writes `function(every argument of the op, extra);`. */
static void write_call(FILE *out, const struct op *op, const char *function, const char *extra)
{
    fprintf(out, "%s(", function);
    for (size_t i = 0; i < op->arg_count; i++) {
        fputs(i ? ", *(" : "*(", out);
        write_type(out, &op->args[i]);
        fprintf(out, " *)hone_values[%zu]", i);
    }
    fprintf(out, "%s);\n", extra);
}

static char *finish(FILE *out, char **text, struct error *error)
{
    text_stream_close(out, text);
    return allocated(*text, error);
}

char *glue_kernel(const struct candidate *candidate, const struct problem *problem,
                  struct error *error)
{
    const struct kernel *kernel = candidate->kernel;
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(text_stream_open(&text, &length), error);
    if (!out)
        return NULL;
    bool is_for_gpu = kernel->device != DEVICE_CPU;
    define_c_types(out, problem);
    fprintf(out, "static long hone_knobs[%d];\n", MAX_KNOBS);
    if (is_for_gpu)
        fprintf(out,
                "static char *hone_refusal;\n#define hone_refuse(...) "
                "((void)__builtin_snprintf(hone_refusal, %d, __VA_ARGS__))\n",
                REFUSAL_BYTES);
    define_candidate(out, candidate, problem, false);
    fputs(kernel->source, out);
    check_guards(out, kernel);
    fputs(CALL_HEADING "static void hone_configure(const long *hone_from) {\n"
                       "__builtin_memcpy(hone_knobs, hone_from, sizeof hone_knobs);\n}\n"
                       "static void hone_call(void **hone_values, void *hone_work) {\n",
          out);
    char last[64] = ", hone_work";
    if (is_for_gpu) {
        fprintf(out, "hone_refusal = hone_values[%d];\n", MAX_ARGS + HOST_VALUE_REFUSAL);
        text_append(last, sizeof last, ", hone_values[%d]", MAX_ARGS + HOST_VALUE_STREAM);
    }
    write_call(out, kernel->op, "kernel", last);
    fputs("}\n" EXPORTED "struct { void *hone_functions[2]; } " KERNEL_MODULE_SYMBOL
          " = {{hone_configure, hone_call}};\n",
          out);
    return finish(out, &text, error);
}

char *glue_cubin(const struct candidate *candidate, const struct problem *problem,
                 struct error *error)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(text_stream_open(&text, &length), error);
    if (!out)
        return NULL;
    glue_write_types(out, problem, DEVICE_CUDA);
    if (candidate->kernel->launches.reads_knobs)
        fprintf(out, "__constant__ long " KNOBS_SYMBOL "[%d];\n", MAX_KNOBS);
    define_candidate(out, candidate, problem, false);
    stand_ins_write(out, candidate->kernel->source);
    check_guards(out, candidate->kernel);
    return finish(out, &text, error);
}

static void write_own_check(FILE *out, const struct op *op)
{
    fputs(op->check, out);
    fputs(CALL_HEADING "static void hone_prepare(void **hone_values, int hone_round, "
                       "unsigned long hone_seed) {\n",
          out);
    write_call(out, op, "prepare", ", hone_round, hone_seed");
    fputs("}\nstatic int hone_check(void **hone_values, int hone_round, unsigned long hone_seed, "
          "char *hone_message) {\nreturn ",
          out);
    write_call(out, op, "check", ", hone_round, hone_seed, hone_message");
    fputs("}\n#define HONE_OP {0, 0, hone_prepare, hone_check}, EXACT_ROUNDS\n", out);
}

static void write_reference(FILE *out, const struct op *op)
{
    fputs("__attribute__((weak, visibility(\"hidden\"))) void init(", out);
    for (size_t i = 0; i < op->arg_count; i++) {
        fputs(i ? ", " : "", out);
        write_type(out, &op->args[i]);
    }
    fprintf(out, ");\n%s", op->reference);
    fputs(CALL_HEADING "static void hone_init(void **hone_values) {\nif (init) ", out);
    write_call(out, op, "init", "");
    fputs("}\nstatic void hone_reference(void **hone_values) {\n", out);
    write_call(out, op, "reference", "");
    fputs("}\n#define HONE_OP {hone_init, hone_reference, 0, 0}, 0\n", out);
}

char *glue_op(const struct problem *problem, struct error *error)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(text_stream_open(&text, &length), error);
    if (!out)
        return NULL;
    define_c_types(out, problem);
    define_problem(out, problem);
    if (problem->op->check)
        write_own_check(out, problem->op);
    else
        write_reference(out, problem->op);
    fputs(EXPORTED "struct { void *hone_functions[4]; int hone_rounds; } " OP_MODULE_SYMBOL
                   " = {HONE_OP};\n",
          out);
    return finish(out, &text, error);
}
