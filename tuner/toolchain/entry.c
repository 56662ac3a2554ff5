/* The toolchain of sources that are tuned as they are, in C, C++ or Fortran, by GCC or Clang. One
 * command compiles the knobs' macros with the source and its adapter, each of the other sources,
 * and the functions that the worker calls. For Fortran, those are a C file of their own. */
#include "tuner/toolchain/entry.h"

#include "tuner/catalog/knob_flags.h"
#include "tuner/confine/flags.h"
#include "tuner/toolchain/adapter.h"
#include "tuner/toolchain/cc.h"
#include "tuner/toolchain/glue.h"
#include "tuner/toolchain/module.h"

#define ADAPTER "hone_entry"

const char *entry_language_flag(enum language language)
{
    static const char *const flags[LANGUAGE_COUNT] = {[LANGUAGE_C] = "-xc",
                                                      [LANGUAGE_CXX] = "-xc++",
                                                      [LANGUAGE_FORTRAN] = "-xf95-cpp-input",
                                                      [LANGUAGE_FIXED_FORTRAN] = "-xf77-cpp-input"};
    return flags[language];
}

static bool has_language(const struct kernel *kernel, enum language language)
{
    bool has = kernel->language == language;
    for (size_t i = 0; i < kernel->other_count; i++)
        has |= kernel->others[i].language == language;
    return has;
}

static bool has_fortran(const struct kernel *kernel)
{
    return has_language(kernel, LANGUAGE_FORTRAN) || has_language(kernel, LANGUAGE_FIXED_FORTRAN);
}

bool entry_uses_openmp(const struct kernel *kernel)
{
    return kernel_mentions(kernel, "omp") || kernel_mentions(kernel, "OMP") ||
           strstr(kernel->source, "omp_") || strcasestr(kernel->source, "$omp");
}

/* Clang's OpenMP runtime is linked only where it is needed, as it may not be installed. Its threads
 * outlive a call, so it must not be unloaded. */
void entry_add_language_flags(struct argv *argv, const struct candidate *candidate)
{
    const struct kernel *kernel = candidate->kernel;
    bool has_c = has_language(kernel, LANGUAGE_C), has_cxx = has_language(kernel, LANGUAGE_CXX);
    if (has_c != has_cxx && !has_fortran(kernel))
        argv_add(argv, has_c ? C_DIALECT : "-std=gnu++17");
    if (has_language(kernel, LANGUAGE_FORTRAN))
        argv_add(argv, "-ffree-line-length-none"); /* A macro may make a line longer. */
    if (candidate_uses_clang(candidate) && entry_uses_openmp(kernel))
        argv_add_all(argv, (const char *const[]){"-fopenmp", "-Wl,-z,nodelete", NULL});
}

void entry_add_runtimes(struct argv *argv, const struct kernel *kernel)
{
    if (has_language(kernel, LANGUAGE_CXX))
        argv_add(argv, "-lstdc++");
    if (has_fortran(kernel))
        argv_add(argv, "-lgfortran");
    argv_add(argv, "-lm");
}

void entry_write_types(FILE *out, const struct candidate *candidate, const struct problem *problem,
                       enum language language)
{
    if (language_is_fortran(language))
        return;
    cc_write_types(out, problem);
    if (glue_has_dtype(candidate, problem))
        cc_write_dtype_macros(out, problem);
}

static void write_call(FILE *out, const struct kernel *kernel, const struct problem *problem)
{
    const struct op *op = kernel->op;
    fputs("static void hone_call(void **hone_values, void *hone_work)\n{\n    ", out);
    if (adapter_returns(kernel))
        fprintf(out, "**(%s **)hone_values[%zu] = ",
                type_info(op->args[op->arg_count - 1].types[problem->dtype])->c_name,
                op->arg_count - 1);
    fputs(ADAPTER "(", out);
    for (size_t i = 0; i < adapter_arg_count(kernel); i++)
        fprintf(out, "%s*(%s %s*)hone_values[%zu]", i ? ", " : "",
                type_info(op->args[i].types[problem->dtype])->c_name,
                op->args[i].role == ROLE_SCALAR ? "" : "*", i);
    fputs(kernel_takes_work(kernel) ? ", hone_work);\n}\n" : ");\n}\n", out);
}

/* Writes the struct of module.h that the worker looks for. */
static void write_module(FILE *out, const struct unit_source *source)
{
    const struct kernel *kernel = source->candidate->kernel;
    if (language_is_fortran(kernel->language)) {
        cc_write_types(out, source->problem);
        adapter_write_prototype(out, kernel, source->problem, ADAPTER, false);
        fprintf(out, ";\nstatic long hone_knobs[%d];\n", MAX_KNOBS);
    }
    write_call(out, kernel, source->problem);
    fputs("#ifdef __cplusplus\n#define HONE_LINKAGE extern \"C\"\n#else\n#define "
          "HONE_LINKAGE\n#endif\n",
          out);
    if (source->reference_work_bytes)
        fprintf(out,
                "static void hone_init(void **hone_values) {}\n"
                "static void hone_reference(void **hone_values)\n{\n"
                "    char *hone_work = (char *)__builtin_malloc(%zuUL + 4096);\n"
                "    hone_call(hone_values, hone_work + (-(unsigned long)hone_work & 4095));\n"
                "    __builtin_free(hone_work);\n}\n"
                "struct hone_module { void (*hone_functions[4])(void **); int hone_rounds; };\n"
                "HONE_LINKAGE " EXPORTED "struct hone_module " OP_MODULE_SYMBOL
                " = {{hone_init, hone_reference, 0, 0}, 0};\n",
                *source->reference_work_bytes);
    else
        fputs("static void hone_configure(const long *hone_from)\n{\n"
              "    __builtin_memcpy(hone_knobs, hone_from, sizeof hone_knobs);\n}\n"
              "struct hone_module { void (*hone_first)(const long *), (*hone_second)(void **, void "
              "*); };\n"
              "HONE_LINKAGE " EXPORTED "struct hone_module " KERNEL_MODULE_SYMBOL
              " = {hone_configure, hone_call};\n",
              out);
}

/* No worker sets a reference's run-time knobs, so they are constants there. */
static void write_with_macros(FILE *out, const struct unit_source *source, const char *text,
                              enum language language)
{
    entry_write_types(out, source->candidate, source->problem, language);
    if (!language_is_fortran(language) && text == source->candidate->kernel->source)
        fprintf(out, "static long hone_knobs[%d];\n", MAX_KNOBS);
    (source->reference_work_bytes ? glue_write_constants
                                  : glue_define_macros)(out, source->candidate, source->problem);
    fputs(text, out);
    if (!source->reference_work_bytes)
        glue_check_macros(out, source->candidate, source->problem, text);
}

static void write_main_file(FILE *out, const struct unit_source *source)
{
    const struct kernel *kernel = source->candidate->kernel;
    write_with_macros(out, source, kernel->source, kernel->language);
    if (language_is_fortran(kernel->language)) {
        adapter_write_fortran(out, kernel, source->problem, ADAPTER, 0);
        return;
    }
    adapter_write_c(out, kernel, source->problem, ADAPTER, false);
    write_module(out, source);
}

static void write_text(FILE *out, const struct candidate *candidate, const struct problem *problem)
{
    write_main_file(out, &(struct unit_source){.candidate = candidate, .problem = problem});
}

/* Adds one of the other sources, or with NULL the C that calls a Fortran adapter. A text that is
 * NULL for lack of memory is noticed when the command is set. */
static void add_file(struct argv *argv, struct unit *unit, const struct unit_source *source,
                     const struct other_source *other)
{
    size_t length = 0;
    char **text = &unit->files[unit->file_count];
    FILE *out = text_stream_open(text, &length);
    if (out && other)
        write_with_macros(out, source, other->text, other->language);
    else if (out)
        write_module(out, source);
    if (out)
        text_stream_close(out, text);
    argv_add(argv, "%s", entry_language_flag(other ? other->language : LANGUAGE_C));
    argv_add(argv, UNIT_FILE, unit->file_count++);
}

/* The linker drops what the entry does not reach, so a `main` may call functions that are not
 * there. The other sources come first, as Fortran's modules must. */
static void add_command(struct argv *argv, struct unit *unit, const struct unit_source *source)
{
    const struct compiler *compiler = source->target->compiler;
    const struct kernel *kernel = source->candidate->kernel;
    bool uses_clang = candidate_uses_clang(source->candidate);
    digest_add(&unit->key, compiler->target.hex);
    if (uses_clang)
        digest_add(&unit->key, compiler_clang_version(compiler));
    argv_add(argv, "%s", uses_clang ? compiler->clang : compiler->program);
    argv_add_all(argv, cc_module_flags);
    argv_add_all(argv, uses_clang ? NULL : cc_gcc_flags);
    argv_add_all(argv, (const char *const[]){"-ffunction-sections", "-fdata-sections",
                                             "-Wl,--gc-sections", NULL});
    entry_add_language_flags(argv, source->candidate);
    if (language_is_fortran(kernel->language))
        add_file(argv, unit, source, NULL);
    for (size_t i = 0; i < kernel->other_count; i++)
        add_file(argv, unit, source, &kernel->others[i]);
    argv_add_all(argv, (const char *const[]){entry_language_flag(kernel->language), UNIT_INPUT,
                                             "-xnone", NULL});
    argv_add_all(argv, source->flags);
    if (flags_have(source->flags, "-Werror")) /* hone's own part does not heed every warning. */
        argv_add(argv, "-Wno-error");
    cc_add_libraries(argv, &(struct build_target){.compiler = compiler}, kernel);
    entry_add_runtimes(argv, kernel);
}

bool entry_reference_unit(struct unit_source source, struct unit *unit, struct error *error)
{
    size_t length = 0;
    FILE *out = allocated(text_stream_open(&unit->text, &length), error);
    if (!out)
        return false;
    write_main_file(out, &source);
    return (text_stream_close(out, &unit->text) || fail_memory(error)) &&
           toolchain_set_command(&entry_toolchain, source, unit, error);
}

static void write_signature_advice(FILE *out, const struct kernel *kernel)
{
    struct op op = *kernel->op;
    op.arg_count = adapter_arg_count(kernel);
    fprintf(
        out,
        "the source has no function %s. Change the prototype or the arguments to fit it, or name "
        "another entry%s",
        op_signature(&op, kernel->entry ? kernel->entry : "kernel",
                     kernel_takes_work(kernel) ? ", void *work" : "")
            .text,
        kernel->language == LANGUAGE_CXX
            ? ", with its namespace and template arguments. A method, or a function of containers, "
              "needs a plain function that calls it"
            : "");
}

/* An exported file that is made of parts has the op's reference among them, which must be C. */
static bool accepts(const struct kernel *kernel)
{
    return kernel->device == DEVICE_CPU &&
           (kernel->entry || kernel->language != LANGUAGE_C || kernel->other_count > 0 ||
            *kernel->knob_flags || kernel->chooses_compiler || !kernel->op->reference);
}

static bool is_installed(const struct build_target *target, const struct kernel *kernel,
                         struct error *error)
{
    const struct compiler *compiler = target->compiler;
    const char *missing = has_language(kernel, LANGUAGE_CXX) && !compiler->has_cxx ? "g++"
                          : has_fortran(kernel) && !compiler->has_fortran          ? "gfortran"
                          : kernel_may_use_clang(kernel) && !*compiler->clang      ? "clang"
                                                                                   : NULL;
    return !missing ||
           fail(error, ERROR_INVALID, "source",
                "it needs %s, which is not installed: install it, and start honed again", missing);
}

static void version(const struct build_target *target, const struct kernel *kernel, char *text)
{
    bool has_clang = kernel_may_use_clang(kernel);
    text_format(text, VERSION_SIZE, "%s%s%s", target->compiler->version, has_clang ? "; " : "",
                has_clang ? compiler_clang_version(target->compiler) : "");
}

const struct toolchain entry_toolchain = {
    .accepts = accepts,
    .is_installed = is_installed,
    .flag_patterns = cc_flag_patterns,
    .flag_advice = cc_flag_advice,
    .write_types = cc_write_types,
    .write_text = write_text,
    .write_signature_advice = write_signature_advice,
    .add_command = add_command,
    .version = version,
};
