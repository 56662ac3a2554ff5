/* The C that is compiled for a kernel or an op: the macros of the problem and the config, then the
 * user's source, then functions that call it with the arguments that the worker passes. */
#include "tuner/toolchain/cc.h"
#include "tuner/toolchain/glue.h"
#include "tuner/toolchain/module.h"
#include "tuner/toolchain/signature.h"

/* A signature that does not fit the op's must not get as far as running. */
#define CALL_HEADING                                                                               \
    "#line 1 \"" CALL_FILE "\"\n"                                                                  \
    "#pragma GCC diagnostic error \"-Wfloat-conversion\"\n"                                        \
    "#pragma GCC diagnostic error \"-Wincompatible-pointer-types\"\n"                              \
    "#pragma GCC diagnostic error \"-Wint-conversion\"\n"                                          \
    "#pragma GCC diagnostic error \"-Wimplicit-function-declaration\"\n"

#define EXPORTED "__attribute__((visibility(\"default\"))) const "

#define HALVES(...) #__VA_ARGS__ "\n"
static const char halves_text[] =
#include "tuner/catalog/halves.inc"
    ;

void cc_write_types(FILE *out, const struct problem *problem)
{
    if (glue_uses_type(problem, TYPE_F16) || glue_uses_type(problem, TYPE_BF16))
        fputs(halves_text, out);
}

/* FROM_T and TO_T convert between T and a type that C can compute in. */
void cc_write_dtype_macros(FILE *out, const struct problem *problem)
{
    const struct type_info *dtype = type_info(problem->dtype);
    fprintf(out, "#define T %s\n", dtype->c_name);
    if (problem->dtype == TYPE_F16 || problem->dtype == TYPE_BF16)
        fprintf(out, "#define FROM_T(x) hone_from_%s(x)\n#define TO_T(x) hone_to_%s(x)\n",
                dtype->name, dtype->name);
    else
        fputs("#define FROM_T(x) (x)\n#define TO_T(x) ((T)(x))\n", out);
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

/* A C kernel for a GPU is host code that puts work on a stream, as a call of cuBLAS does. */
static bool takes_stream(const struct kernel *kernel)
{
    return kernel->device != DEVICE_CPU;
}

void cc_write_signature_advice(FILE *out, const struct kernel *kernel)
{
    const char *last = takes_stream(kernel) ? ", void *work, void *stream" : ", void *work";
    fprintf(out, "define void %s", op_signature(kernel->op, "kernel", last).text);
}

void cc_write_kernel(FILE *out, const struct candidate *candidate, const struct problem *problem)
{
    const struct kernel *kernel = candidate->kernel;
    cc_write_types(out, problem);
    cc_write_dtype_macros(out, problem);
    fprintf(out, "static long hone_knobs[%d];\n", MAX_KNOBS);
    if (takes_stream(kernel))
        fprintf(out,
                "static char *hone_refusal;\n#define hone_refuse(...) "
                "((void)__builtin_snprintf(hone_refusal, %d, __VA_ARGS__))\n",
                REFUSAL_BYTES);
    glue_define_macros(out, candidate, problem);
    fputs(kernel->source, out);
    glue_check_macros(out, candidate, problem, kernel->source);
    fputs(CALL_HEADING "static void hone_configure(const long *hone_from) {\n"
                       "__builtin_memcpy(hone_knobs, hone_from, sizeof hone_knobs);\n}\n"
                       "static void hone_call(void **hone_values, void *hone_work) {\n",
          out);
    char last[64] = ", hone_work";
    if (takes_stream(kernel)) {
        fprintf(out, "hone_refusal = hone_values[%d];\n", MAX_ARGS + HOST_VALUE_REFUSAL);
        text_append(last, sizeof last, ", hone_values[%d]", MAX_ARGS + HOST_VALUE_STREAM);
    }
    write_call(out, kernel->op, "kernel", last);
    fputs("}\n" EXPORTED "struct { void *hone_functions[2]; } " KERNEL_MODULE_SYMBOL
          " = {{hone_configure, hone_call}};\n",
          out);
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

void cc_write_op(FILE *out, const struct problem *problem)
{
    const struct op *op = problem->op;
    cc_write_types(out, problem);
    cc_write_dtype_macros(out, problem);
    glue_define_macros(out, NULL, problem);
    if (op->check)
        write_own_check(out, op);
    else
        write_reference(out, op);
    glue_check_macros(out, NULL, problem, op->check ? op->check : op->reference);
    fputs(EXPORTED "struct { void *hone_functions[4]; int hone_rounds; } " OP_MODULE_SYMBOL
                   " = {HONE_OP};\n",
          out);
}
