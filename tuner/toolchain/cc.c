/* The toolchain of the host's C compiler. It compiles the macros of the problem and the config,
 * then the user's source, then functions that call it with the arguments that the worker passes. */
#include "tuner/toolchain/cc.h"

#include <inttypes.h>

#include "tuner/build/inputs.h"
#include "tuner/confine/flags.h"
#include "tuner/toolchain/glue.h"
#include "tuner/toolchain/module.h"

#define FOLDER_PATTERN "[^@,-][^,]*"

/* The first words of the -f options that are about the language, optimisation or code generation.
 */
#define F_FAMILIES                                                                                 \
    "aggressive|align|allocation|allow|asm|associative|asynchronous|auto-inc|bit|branch|builtin|"  \
    "caller|cf|code|combine|common|compare-elim|conserve|cprop|crossjumping|cse|cx|data|dce|"      \
    "defer|delayed|delete|devirtualize|dse|early|exceptions|excess|expensive|fast|finite|float|"   \
    "fold|forward|fp|freestanding|function|gcse|gnu89|graphite|guess|handle|harden|hoist|if|"      \
    "indirect|inline|ipa|ira|isolate|ivopts|jump|keep|lax|lifetime|limit|live|loop|lra|math|"      \
    "max-errors|merge|modulo|move|ms|non|nothrow|omit|openmp|optimize|pack|partial|patchable|"     \
    "peel|peephole2?|permissive|pic|PIC|plt|predictive|prefetch|printf|reciprocal|ree|reg|"        \
    "rename|reorder|rerun|reschedule|rounding|rtti|sched2?|schedule|section|sel|selective|"        \
    "semantic|short|shrink|signaling|signed|simd|single|split|ssa|stack|stdarg|store|strict|"      \
    "thread|toplevel|tracer|trapping|trapv|tree|trivial|unconstrained|unroll|unsafe|unsigned|"     \
    "unswitch|unwind|var|variable|vect|vectorize|slp|version|visibility|vpt|web|wrapv|zero"

/* These are gfortran's. */
#define FORTRAN_FAMILIES                                                                           \
    "automatic|backslash|blas|bounds|check|cray|dec|default|dollar|fixed|free|frontend|implicit|"  \
    "init|integer|max-stack|protect|range|real|realloc|recursive|repack|sign"

#define LINKER_OPTION                                                                              \
    "(-rpath[,=]" FOLDER_PATTERN                                                                   \
    "|--(no-)?as-needed|--(start|end)-group|--(en|dis)able-new-dtags|"                             \
    "-B(static|dynamic|symbolic)|--gc-sections|-O[0-9]|-z,[a-z]+)"

const char *const cc_flag_patterns[] = {
    "-O([0-9sgz]|fast)?|-g[0-3]?|-w|-pedantic(-errors)?|-pthread|-pipe|-std=" WORD_PATTERN,
    "-m" WORD_PATTERN VALUE_PATTERN "|-W" WORD_PATTERN "(=" WORD_PATTERN ")?|--param=" WORD_PATTERN
    "=" WORD_PATTERN,
    "-f(no-)?(" F_FAMILIES ")(-" WORD_PATTERN ")?" VALUE_PATTERN,
    "-f(no-)?(" FORTRAN_FAMILIES ")(-" WORD_PATTERN ")?" VALUE_PATTERN "|-cpp",
    "-(D|U|I|L|isystem|iquote|idirafter)" OPERAND_PATTERN "|-l" LIBRARY_PATTERN
    "|-Wl(," LINKER_OPTION ")+",
    NULL,
};

const char cc_flag_advice[] =
    "-O, -m, -f for optimisation, --param, -std, -g, -W for warnings, -D, "
    "-U, -I, -isystem, -L, -l, -Wl,-rpath";

const char *const cc_module_flags[] = {"-O3",
                                       "-march=native",
                                       "-shared",
                                       "-fPIC",
                                       "-fvisibility=hidden",
                                       "-pipe",
                                       "-Wl,-z,defs,--as-needed",
                                       "-MD",
                                       "-MF",
                                       UNIT_DEPENDENCIES,
                                       "-o",
                                       UNIT_OUTPUT,
                                       NULL};
const char *const cc_gcc_flags[] = {"-fopenmp", "-fmax-errors=10",
                                    ("-Wa,--MD," UNIT_ASSEMBLER_DEPENDENCIES), NULL};

#define HALVES(...) #__VA_ARGS__ "\n"
static const char halves_text[] =
#include "tuner/catalog/halves.inc"
    ;

void cc_write_types(FILE *out, const struct problem *problem)
{
    if (glue_uses_type(problem, TYPE_F16) || glue_uses_type(problem, TYPE_BF16) ||
        glue_uses_type(problem, TYPE_FP8))
        fputs(halves_text, out);
}

/* FROM_T and TO_T convert between T and a type that C can compute in. */
void cc_write_dtype_macros(FILE *out, const struct problem *problem)
{
    const struct type_info *dtype = type_info(problem->dtype);
    fprintf(out, "#define T %s\n", dtype->c_name);
    if (problem->dtype == TYPE_F16 || problem->dtype == TYPE_BF16 || problem->dtype == TYPE_FP8)
        fprintf(out, "#define FROM_T(x) hone_from_%s(x)\n#define TO_T(x) hone_to_%s(x)\n",
                dtype->name, dtype->name);
    else
        fputs("#define FROM_T(x) (x)\n#define TO_T(x) ((T)(x))\n", out);
}

static void write_type(FILE *out, const struct arg *arg, enum type dtype)
{
    fprintf(out, "%s%s", type_info(arg->types[dtype])->c_name,
            arg->role == ROLE_SCALAR ? "" : " *");
}

/* Writes `function(the op's arguments that have a bit in `args`, extra);`. */
static void write_call_with(FILE *out, const struct problem *problem, const char *function,
                            uint32_t args, const char *extra)
{
    const struct op *op = problem->op;
    fprintf(out, "%s(", function);
    for (size_t i = 0; i < op->arg_count; i++) {
        if (!(args >> i & 1))
            continue;
        fputs(args & ((1U << i) - 1) ? ", *(" : "*(", out);
        write_type(out, &op->args[i], problem->dtype);
        fprintf(out, " *)hone_values[%zu]", i);
    }
    fprintf(out, "%s);\n", extra);
}

static void write_call(FILE *out, const struct problem *problem, const char *function,
                       const char *extra)
{
    write_call_with(out, problem, function, UINT32_MAX, extra);
}

/* A C kernel for a GPU is host code that puts work on a stream, as a call of cuBLAS does. */
static bool takes_stream(const struct kernel *kernel)
{
    return kernel->device != DEVICE_CPU;
}

static void write_signature_advice(FILE *out, const struct kernel *kernel)
{
    const char *last = takes_stream(kernel)   ? ", void *work, void *stream"
                       : kernel->packed_bytes ? ", const void *packed, void *work"
                                              : ", void *work";
    fprintf(out, "define void %s", op_signature(kernel->op, "kernel", last).text);
    if (kernel->packed_bytes)
        fputs(", and void pack(the constant arguments, void *packed)", out);
}

static void write_kernel(FILE *out, const struct candidate *candidate,
                         const struct problem *problem)
{
    const struct kernel *kernel = candidate->kernel;
    cc_write_types(out, problem);
    if (glue_has_dtype(candidate, problem))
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
                       "__builtin_memcpy(hone_knobs, hone_from, sizeof hone_knobs);\n}\n",
          out);
    if (kernel->packed_bytes) {
        fputs("static void *hone_packed;\nstatic void hone_pack(void **hone_values, void *hone_to) "
              "{\n",
              out);
        write_call_with(out, problem, "pack", problem->op->constant_args,
                        ", hone_packed = hone_to");
        fputs("}\n", out);
    }
    fputs("static void hone_call(void **hone_values, void *hone_work) {\n", out);
    char last[64];
    text_format(last, sizeof last, "%s, hone_work", kernel->packed_bytes ? ", hone_packed" : "");
    if (takes_stream(kernel)) {
        fprintf(out, "hone_refusal = hone_values[%d];\n", MAX_ARGS + HOST_VALUE_REFUSAL);
        text_append(last, sizeof last, ", hone_values[%d]", MAX_ARGS + HOST_VALUE_STREAM);
    }
    write_call(out, problem, "kernel", last);
    fprintf(out,
            "}\n" EXPORTED "struct { void *hone_functions[3]; } " KERNEL_MODULE_SYMBOL
            " = {{hone_configure, hone_call%s}};\n",
            kernel->packed_bytes ? ", hone_pack" : "");
}

static void write_own_check(FILE *out, const struct problem *problem)
{
    fputs(problem->op->check, out);
    fputs(CALL_HEADING "static void hone_prepare(void **hone_values, int hone_round, "
                       "unsigned long hone_seed) {\n",
          out);
    write_call(out, problem, "prepare", ", hone_round, hone_seed");
    fputs("}\nstatic int hone_check(void **hone_values, int hone_round, unsigned long hone_seed, "
          "char *hone_message) {\nreturn ",
          out);
    write_call(out, problem, "check", ", hone_round, hone_seed, hone_message");
    fputs("}\n#define HONE_OP {0, 0, hone_prepare, hone_check}, EXACT_ROUNDS\n", out);
}

static void write_reference(FILE *out, const struct problem *problem)
{
    const struct op *op = problem->op;
    fputs("__attribute__((weak, visibility(\"hidden\"))) void init(", out);
    for (size_t i = 0; i < op->arg_count; i++) {
        fputs(i ? ", " : "", out);
        write_type(out, &op->args[i], problem->dtype);
    }
    fprintf(out, ");\n%s", op->reference);
    fputs(CALL_HEADING "static void hone_init(void **hone_values) {\nif (init) ", out);
    write_call(out, problem, "init", "");
    fputs("}\nstatic void hone_reference(void **hone_values) {\n", out);
    write_call(out, problem, "reference", "");
    fputs("}\n#define HONE_OP {hone_init, hone_reference, 0, 0}, 0\n", out);
}

void cc_write_op(FILE *out, const struct problem *problem)
{
    const struct op *op = problem->op;
    if (!op->check && !op->reference) { /* Its answers are read by the worker itself. */
        fputs("typedef int nothing;\n", out);
        return;
    }
    cc_write_types(out, problem);
    if (glue_has_dtype(NULL, problem))
        cc_write_dtype_macros(out, problem);
    glue_define_macros(out, NULL, problem);
    if (op->check)
        write_own_check(out, problem);
    else
        write_reference(out, problem);
    glue_check_macros(out, NULL, problem, op->check ? op->check : op->reference);
    fputs(EXPORTED "struct { void *hone_functions[4]; int hone_rounds; } " OP_MODULE_SYMBOL
                   " = {HONE_OP};\n",
          out);
}

void cc_add_libraries(struct argv *argv, const struct build_target *target,
                      const struct kernel *kernel)
{
    argv_add_all(argv, target->host_flags);
    for (const char **name = kernel->link; *name; name++) {
        char paths[LIBRARY_FORMS][PATH_MAX];
        /* -l would not find a library of pip's, whose only file has a version in its name. */
        if (target->host_flags &&
            compiler_find_library(target->compiler, kernel, target->host_flags, *name, paths) &&
            strstr(basename(paths[0]), ".so."))
            argv_add(argv, "%s", paths[0]);
        else
            argv_add_all(argv, (const char *const[]){"-l", *name, NULL});
    }
}

static void add_compiler(struct argv *argv, struct unit *unit, const struct compiler *compiler)
{
    digest_add(&unit->key, compiler->target.hex);
    argv_add(argv, "%s", compiler->program);
    argv_add_all(argv, cc_module_flags);
    argv_add_all(argv, cc_gcc_flags);
    argv_add_all(argv, (const char *const[]){C_DIALECT, "-xc", UNIT_INPUT, "-xnone", NULL});
}

static void add_command(struct argv *argv, struct unit *unit, const struct unit_source *source)
{
    add_compiler(argv, unit, source->target->compiler);
    argv_add_all(argv, source->flags);
    if (source->candidate)
        cc_add_libraries(argv, source->target, source->candidate->kernel);
    argv_add(argv, "-lm");
}

bool cc_link_only_unit(const struct build_target *target, const struct kernel *kernel,
                       struct unit *unit, struct error *error)
{
    *unit = (struct unit){.text = allocated(strdup("typedef int nothing;\n"), error)};
    const char *name = NULL;
    for (size_t i = 0; (name = kernel_library(kernel, i)); i++) {
        char paths[LIBRARY_FORMS][PATH_MAX], stamp[32];
        compiler_find_library(target->compiler, kernel, target->host_flags, name, paths);
        text_format(stamp, sizeof stamp, "%" PRIx64, input_stamp(paths[0]));
        digest_add(&unit->key, stamp); /* Another file may have another soname. */
    }
    struct argv argv = {.arena = &unit->arena};
    add_compiler(&argv, unit, target->compiler);
    argv_add(&argv, "-Wl,--no-as-needed");
    for (const char **flag = kernel->flags; *flag; flag++)
        if (flags_is_for_linker(*flag) && strcmp(*flag, "-Wl,--as-needed") != 0)
            argv_add(&argv, "%s", *flag);
    cc_add_libraries(&argv, target, kernel);
    argv_add(&argv, "-lm");
    return unit->text && unit_set_command(unit, &argv, error);
}

static void version(const struct build_target *target, const struct kernel *kernel, char *text)
{
    (void)kernel;
    text_copy(text, VERSION_SIZE, target->compiler->version);
}

const struct toolchain cc_toolchain = {
    .flag_patterns = cc_flag_patterns,
    .flag_advice = cc_flag_advice,
    .write_types = cc_write_types,
    .write_dtype_macros = cc_write_dtype_macros,
    .write_text = write_kernel,
    .write_signature_advice = write_signature_advice,
    .add_command = add_command,
    .version = version,
};
