#include "tuner/toolchain/glue.h"

#include <ctype.h>
#include <inttypes.h>

#include "tuner/catalog/source.h"
#include "tuner/toolchain/module.h"
#include "tuner/toolchain/signature.h"
#include "tuner/toolchain/stand_ins.h"

/* A signature that does not fit the op's must not get as far as running. */
#define CALL_HEADING                                                                               \
    "#line 1 \"" CALL_FILE "\"\n"                                                                  \
    "#pragma GCC diagnostic error \"-Wfloat-conversion\"\n"                                        \
    "#pragma GCC diagnostic error \"-Wincompatible-pointer-types\"\n"                              \
    "#pragma GCC diagnostic error \"-Wint-conversion\"\n"                                          \
    "#pragma GCC diagnostic error \"-Wimplicit-function-declaration\"\n"

#define SETTINGS_HEADING "#line 1 \"<the knobs>\"\n"
#define GUARD "HONE_KNOB_"
#define EXPORTED "__attribute__((visibility(\"default\"))) const "

#define HALVES(...) #__VA_ARGS__ "\n"
static const char halves_text[] =
#include "tuner/catalog/halves.inc"
    ;

/* A macro through which hone tells a source what to do: a knob, an option or a dim. */
struct setting {
    char macro[2 * NAME_SIZE], value[NAME_SIZE];
    const char *noun;
};

struct settings {
    struct setting items[MAX_OPTIONS + MAX_DIMS + MAX_KNOBS];
    size_t count;
};

static void write_in_capitals(char *to, size_t size, const char *prefix, const char *name)
{
    text_format(to, size, "%s%s", prefix, name);
    for (; *to; to++)
        *to = (char)toupper((unsigned char)*to);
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
    char macro[NAME_SIZE];
    write_in_capitals(macro, sizeof macro, "DTYPE_", dtype->name);
    fprintf(out, "#define %s 1\n", macro);
    for (const struct arg *arg = problem->op->args;
         arg < problem->op->args + problem->op->arg_count; arg++) {
        enum type type = arg->types[problem->dtype];
        if (arg->has_own_type)
            fprintf(out, "#define %s %s\n", arg->type_name,
                    type == problem->dtype ? "T" : type_info(type)->c_name);
    }
}

static void add_number(struct settings *settings, const char *noun, const char *prefix,
                       const char *name, int64_t value)
{
    struct setting *setting = &settings->items[settings->count++];
    setting->noun = noun;
    write_in_capitals(setting->macro, sizeof setting->macro, prefix, name);
    text_format(setting->value, sizeof setting->value, "%" PRId64, value);
}

/* `candidate` is NULL for the op's own code. */
static void list_settings(struct settings *settings, const struct candidate *candidate,
                          const struct problem *problem, bool all_constant)
{
    const struct op *op = problem->op;
    const struct kernel *kernel = candidate ? candidate->kernel : NULL;
    settings->count = 0;
    for (size_t i = 0; i < op->option_count; i++)
        add_number(settings, "option", "", op->options[i].name, problem->options[i]);
    for (size_t i = 0; kernel && kernel->specialize && i < op->dim_count; i++)
        add_number(settings, "dim", "SHAPE_", op->dims[i].name, problem->dims[i]);
    for (size_t i = 0; kernel && i < kernel->knob_count; i++) {
        const struct knob *knob = &kernel->knobs[i];
        const struct value *value = config_get(&candidate->config, knob->name);
        struct setting *setting = &settings->items[settings->count++];
        setting->noun = "knob";
        text_copy(setting->macro, sizeof setting->macro, knob->macro);
        if (knob->runtime && all_constant)
            text_format(setting->value, sizeof setting->value, "(%" PRId64 "L)", value->number);
        else if (knob->runtime)
            text_format(setting->value, sizeof setting->value, "(+hone_knobs[%zu])", i);
        else if (value_is_name(value))
            text_copy(setting->value, sizeof setting->value, value->name);
        else
            text_format(setting->value, sizeof setting->value, "%" PRId64, value->number);
    }
}

/* A #define in the source or in any header would take a knob's place with a warning at most, and
 * every config would be the same code. So each setting stands for a guard macro, which holds the
 * value, and check_settings has the preprocessor say whether it still does after the source. */
static void define_settings(FILE *out, const struct candidate *candidate,
                            const struct problem *problem)
{
    struct settings settings;
    list_settings(&settings, candidate, problem, false);
    define_problem(out, problem);
    fputs(SETTINGS_HEADING, out);
    for (const struct setting *each = settings.items; each < settings.items + settings.count;
         each++)
        fprintf(out,
                "#ifdef %1$s\n#error %1$s is a macro already, from the flags, the compiler or "
                "hone: take it out of the flags, or rename the %3$s\n#endif\n"
                "#define %1$s " GUARD "%1$s\n#define " GUARD "%1$s %2$s\n",
                each->macro, each->value, each->noun);
}

/* A source may end with an #undef of a setting that it never defines. */
static void check_settings(FILE *out, const struct candidate *candidate,
                           const struct problem *problem, const char *source)
{
    struct settings settings;
    list_settings(&settings, candidate, problem, false);
    fputs(SETTINGS_HEADING, out);
    for (const struct setting *each = settings.items; each < settings.items + settings.count;
         each++) {
        const char *macro = each->macro;
        bool is_own = source_has_directive(source, "define", macro);
        fprintf(out, "#undef " GUARD "%1$s\n#define " GUARD "%1$s -8191\n#if %1$s == -8191\n",
                macro);
        if (!is_own && source_has_directive(source, "undef", macro))
            fprintf(out, "#elif !defined %s\n", macro);
        if (is_own)
            fprintf(out,
                    "#else\n#error the source defines %1$s itself, so the %2$s would do nothing: "
                    "delete that #define, or put it under #ifndef %1$s\n",
                    macro, each->noun);
        else
            fprintf(out,
                    "#else\n#error a header that the source includes redefines %1$s, so the %2$s "
                    "would do nothing: rename the %2$s\n",
                    macro, each->noun);
        fprintf(out, "#endif\n#undef " GUARD "%1$s\n#define " GUARD "%1$s %2$s\n", macro,
                each->value);
    }
}

void glue_write_constants(FILE *out, const struct candidate *candidate,
                          const struct problem *problem)
{
    struct settings settings;
    list_settings(&settings, candidate, problem, true);
    if (!candidate || candidate->kernel->device == DEVICE_CPU)
        define_c_dtype(out, problem);
    define_problem(out, problem);
    for (size_t i = 0; i < settings.count; i++)
        fprintf(out, "#define %s %s\n", settings.items[i].macro, settings.items[i].value);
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
    define_settings(out, candidate, problem);
    fputs(kernel->source, out);
    check_settings(out, candidate, problem, kernel->source);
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
    define_settings(out, candidate, problem);
    stand_ins_write(out, candidate->kernel->source);
    check_settings(out, candidate, problem, candidate->kernel->source);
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
    define_settings(out, NULL, problem);
    if (problem->op->check)
        write_own_check(out, problem->op);
    else
        write_reference(out, problem->op);
    check_settings(out, NULL, problem,
                   problem->op->check ? problem->op->check : problem->op->reference);
    fputs(EXPORTED "struct { void *hone_functions[4]; int hone_rounds; } " OP_MODULE_SYMBOL
                   " = {HONE_OP};\n",
          out);
    return finish(out, &text, error);
}
