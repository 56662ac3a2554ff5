/* The format of a source that was tuned as it is: the winner's macros, the source, and a function
 * in the source's language that C can call. Any other sources are in the same file, under an #if.
 */
#include <inttypes.h>

#include "tuner/catalog/knob_flags.h"
#include "tuner/export/sections.h"
#include "tuner/toolchain/adapter.h"
#include "tuner/toolchain/entry.h"
#include "tuner/toolchain/glue.h"

/* Whether there are shapes that the function must refuse, or it needs to know them for `work`. */
static bool has_guard(const struct bundle *bundle)
{
    const struct kernel *kernel = bundle->parts->candidate.kernel;
    return !part_takes_every_shape(bundle->parts) || kernel->work_bytes ||
           bundle->parts->rejected_count;
}

/* The guard is written in C, so a Fortran kernel gets one more source for it. Its text is empty. */
static bool has_guard_source(const struct kernel *kernel)
{
    return kernel->other_count > 0 && !*kernel->others[kernel->other_count - 1].text;
}

static void add_guard_source(struct bundle *bundle)
{
    const struct kernel *kernel = bundle->parts->candidate.kernel;
    if (!language_is_fortran(kernel->language) || !has_guard(bundle) ||
        kernel->other_count == MAX_OTHER_SOURCES)
        return;
    bundle->guarded = *kernel;
    bundle->guarded.others[bundle->guarded.other_count++] = (struct other_source){"", LANGUAGE_C};
    bundle->parts->candidate.kernel = &bundle->guarded;
}

static void add_command(struct argv *before, struct argv *after, struct bundle *bundle)
{
    add_guard_source(bundle);
    static const char *const compilers[LANGUAGE_COUNT][2] = {
        {"cc", "clang"}, {"c++", "clang++"}, {"gfortran"}, {"gfortran"}};
    static const char *const extensions[LANGUAGE_COUNT] = {"c", "cpp", "F90", "F"};
    const struct candidate *candidate = &bundle->parts->candidate;
    const struct kernel *kernel = candidate->kernel;
    bool uses_clang = candidate_uses_clang(candidate);
    bundle->compiler = compilers[kernel->language][uses_clang];
    bundle->extension = extensions[kernel->language];
    argv_add_all(before, (const char *const[]){"-O3", "-march=native", "-shared", "-fPIC",
                                               "-fno-semantic-interposition", NULL});
    if (!uses_clang)
        argv_add(before, "-fopenmp");
    entry_add_language_flags(before, candidate);
    /* A `main` may call functions that are not there, so the library leaves it out. */
    if (!language_is_fortran(kernel->language) && kernel_mentions(kernel, "main"))
        argv_add_all(before, (const char *const[]){"-fvisibility=hidden", "-ffunction-sections",
                                                   "-fdata-sections", "-Wl,--gc-sections", NULL});
    bundle_add_kernel_flags(after, bundle);
    /* Threads outlive a call, and so their code must not be unloaded. */
    if (!uses_clang && (entry_uses_openmp(kernel) || bundle->parts->traits.starts_threads))
        argv_add(after, "-Wl,-z,nodelete");
    entry_add_runtimes(after, kernel);
}

/* The count of threads that the winner had, or 0 if the caller's own setting is to hold. */
static int64_t threads_of(const struct candidate *candidate)
{
    return entry_uses_openmp(candidate->kernel) ? candidate_threads(candidate, 0) : 0;
}

/* A shape that the config cannot take would give a wrong result, so it ends the program. */
static void write_guard(FILE *out, const struct bundle *bundle)
{
    const struct op *op = bundle->problem->op;
    fputs("    const long hone0_dim[] = {", out);
    for (size_t i = 0; i < op->dim_count; i++)
        fprintf(out, "(long)hone_%zu, ", bundle->dim_args[i]);
    fprintf(out,
            "0};\n    long hone0_bytes;\n    if (!hone0_choose(hone0_dim, &hone0_bytes)) {\n"
            "        fputs(\"%s: the tuned config cannot take this shape\\n\", stderr);\n"
            "        abort();\n    }\n",
            bundle->request->symbol);
}

static void write_c_function(FILE *out, const struct bundle *bundle)
{
    const struct candidate *candidate = &bundle->parts->candidate;
    const struct kernel *kernel = candidate->kernel;
    int64_t threads = threads_of(candidate);
    for (size_t i = 0; i < kernel->knob_count; i++)
        if (kernel->knobs[i].has_macro)
            fprintf(out, "#undef %s\n", kernel->knobs[i].macro);
    fputs(threads ? "#include <omp.h>\n" : "", out);
    if (has_guard(bundle)) {
        fputs("#include <stdio.h>\n#include <stdlib.h>\n", out);
        write_chooser(out, bundle);
    }
    fputs(kernel->language == LANGUAGE_CXX ? "\nextern \"C\" " : "\n", out);
    fputs("__attribute__((visibility(\"default\"))) ", out);
    adapter_write_prototype(out, kernel, bundle->problem, "hone0_function", false);
    fprintf(out, " __asm__(\"%s\");\n", bundle->request->symbol);
    adapter_write_prototype(out, kernel, bundle->problem, "hone0_function", false);
    fputs("\n{\n", out);
    if (has_guard(bundle))
        write_guard(out, bundle);
    if (kernel->work_bytes)
        fputs(
            "    void *hone_work = aligned_alloc(4096, (size_t)hone0_bytes / 4096 * 4096 + 4096);\n"
            "    if (!hone_work)\n        abort();\n",
            out);
    if (threads)
        fprintf(out,
                "    int hone0_threads = omp_get_max_threads();\n    omp_set_num_threads(%" PRId64
                ");\n",
                threads);
    fputs(!adapter_returns(kernel)           ? "    hone0_adapter("
          : kernel->language == LANGUAGE_CXX ? "    auto hone0_result = hone0_adapter("
                                             : "    __auto_type hone0_result = hone0_adapter(",
          out);
    for (size_t i = 0; i < adapter_arg_count(kernel); i++)
        fprintf(out, "%shone_%zu", i ? ", " : "", i);
    fputs(kernel->work_bytes          ? ", hone_work);\n    free(hone_work);\n"
          : kernel_takes_work(kernel) ? ", 0);\n"
                                      : ");\n",
          out);
    fputs(threads ? "    omp_set_num_threads(hone0_threads);\n" : "", out);
    fputs(adapter_returns(kernel) ? "    return hone0_result;\n}\n" : "}\n", out);
}

/* If the exported function is to have the name of the source's own, that one gets another, unless
 * C++ mangles it anyway. */
static bool renames_entry(const struct bundle *bundle)
{
    const struct kernel *kernel = bundle->parts->candidate.kernel;
    return source_mentions(kernel->source, bundle->request->symbol) &&
           (kernel->language == LANGUAGE_C ||
            (kernel->language == LANGUAGE_CXX && strstr(kernel->source, "extern \"C\"")));
}

static void write_source(FILE *out, const struct bundle *bundle, const char *text,
                         enum language language)
{
    const struct part *part = bundle->parts;
    entry_write_types(out, &part->candidate, &part->problem, language);
    fputs(text, out);
}

static void write_whole(FILE *out, const struct bundle *bundle)
{
    const struct part *part = bundle->parts;
    const struct kernel *kernel = part->candidate.kernel;
    const char *symbol = bundle->request->symbol;
    glue_write_constants(out, &part->candidate, &part->problem);
    write_flag_macros(out, part);
    for (size_t i = 0; i < kernel->other_count; i++) {
        fprintf(out, "#%s " OTHER_SOURCE_MACRO " == %zu\n", i ? "elif" : "if", i + 1);
        write_source(out, bundle, kernel->others[i].text, kernel->others[i].language);
    }
    if (has_guard_source(kernel)) {
        adapter_write_prototype(out, kernel, &part->problem, "hone0_adapter", false);
        fputs(" __asm__(\"hone0_guarded\");\n", out);
        write_c_function(out, bundle);
    }
    fputs(kernel->other_count ? "#else\n" : "", out);
    if (renames_entry(bundle))
        fprintf(out, "#define %1$s hone0_own_%1$s\n", symbol);
    write_source(out, bundle, kernel->source, kernel->language);
    if (has_guard_source(kernel)) {
        adapter_write_fortran(out, kernel, &part->problem, "hone0_guarded", 0);
    } else if (language_is_fortran(kernel->language)) {
        adapter_write_fortran(out, kernel, &part->problem, symbol, threads_of(&part->candidate));
    } else {
        adapter_write_c(out, kernel, &part->problem, "hone0_adapter",
                        kernel->entry && strcmp(symbol, kernel->entry) == 0);
        write_c_function(out, bundle);
    }
    fputs(kernel->other_count ? "#endif\n" : "", out);
}

const struct export_format entry_format = {
    .toolchain = &entry_toolchain,
    .device = DEVICE_CPU,
    .add_command = add_command,
    .write_whole = write_whole,
};
