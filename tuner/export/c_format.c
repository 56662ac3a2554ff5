/* The format of an exported C file for the CPU. Its function sets up what a part needs, with the
 * help of the C in support/: the floating-point mode, scratch memory and OpenMP's settings. */
#include <inttypes.h>

#include "tuner/catalog/source.h"
#include "tuner/confine/flags.h"
#include "tuner/export/isolate/isolate.h"
#include "tuner/export/packed.h"
#include "tuner/export/support.h"

/* Reading the floating-point mode would show in a call that is shorter than this. */
static const double tiny_call_us = 0.015;
/* An empty parallel region would show in a call that is shorter than this. */
static const double brief_call_us = 100;

/* Short cuts are tested one by one, so a file with more winners has none. */
enum { MOST_SHORTCUTS = 8 };

static bool uses_scratch(const struct part *part)
{
    return part->candidate.kernel && part->candidate.kernel->work_bytes;
}

/* Whether a call of the part needs nothing set up: no threads, no change of mode and no scratch
 * memory. */
static bool is_bare(const struct part *part)
{
    return !part->traits.uses_openmp && !part->traits.sets_mode && !uses_scratch(part);
}

static bool has_shortcut(const struct bundle *bundle, const struct export_winner *winner,
                         const struct part *part)
{
    return winner && !winner->is_of_span && is_bare(part) &&
           bundle->request->winner_count <= MOST_SHORTCUTS;
}

static void write_forward(FILE *out, const struct bundle *bundle, const char *indent,
                          const char *function)
{
    fprintf(out, "%s%s(", indent, function);
    write_arguments(out, bundle);
    fputs(bundle_takes_packed(bundle) ? ", packed);\n" : ");\n", out);
}

/* Hands the whole call to another function if the condition holds. */
static void write_redirect(FILE *out, const struct bundle *bundle, const char *condition,
                           const char *function)
{
    fprintf(out, "    if (__builtin_expect(%s, 0)) {\n", condition);
    write_forward(out, bundle, "        ", function);
    fputs("        return;\n    }\n", out);
}

/* As in the daemon's own call, a kernel's inputs need not be declared const. */
static void write_bare_call(FILE *out, const struct bundle *bundle, size_t index,
                            const char *indent)
{
    const struct part *part = &bundle->parts[index];
    const struct op *op = bundle->problem->op;
    fprintf(out, "%shone0_part_%zu(", indent, index + 1);
    for (size_t i = 0; i < op->arg_count; i++)
        fprintf(out, "%s%s%s", i ? ", " : "", op->args[i].role == ROLE_IN ? "(void *)" : "",
                op->args[i].name);
    if (part_packs(part))
        fprintf(out, ", (const char *)packed + hone0_packed_at_%zu(hone0_dim)", index + 1);
    if (part->candidate.kernel && kernel_takes_work(part->candidate.kernel))
        fputs(uses_scratch(part) ? ", hone0_work" : ", (void *)0", out);
    fputs(");\n", out);
}

static void write_call(FILE *out, const struct bundle *bundle, size_t index, const char *indent)
{
    const struct part *part = &bundle->parts[index];
    bool has_team = part_needs_threads(part) || part->traits.sets_openmp;
    bool is_brief =
        (part->winner ? part->winner : bundle->request->winners)->time_us < brief_call_us;
    if (has_team)
        fprintf(out, "%sstruct hone0_team hone0_saved = hone0_enter_team(%" PRId64 ", %d);\n",
                indent, part->threads, is_brief);
    else if (part->traits.uses_openmp)
        fprintf(out, "%sint hone0_saved = hone0_enter_one_thread();\n", indent);
    write_bare_call(out, bundle, index, indent);
    if (part->traits.sets_mode)
        fprintf(out, "%shone0_set_mode(0);\n", indent);
    if (has_team)
        fprintf(out, "%shone0_leave_team(hone0_saved, %" PRId64 ", %d);\n", indent, part->threads,
                part->traits.sets_mode);
    else if (part->traits.uses_openmp)
        fprintf(out, "%shone0_leave_one_thread(hone0_saved);\n", indent);
}

/* Calls a part and returns, unless it cannot have its threads or its scratch memory. */
static void write_attempt(FILE *out, const struct bundle *bundle, size_t index)
{
    const struct part *part = &bundle->parts[index];
    if (part_needs_threads(part) && part->traits.picks_team_size)
        fputs(" && hone0_can_have(__INT_MAX__)", out);
    else if (part_needs_threads(part))
        fprintf(out, " && hone0_can_have(%" PRId64 ")", part->threads);
    fputs(uses_scratch(part) ? " && (hone0_work = hone0_scratch(hone0_bytes))) {\n" : ") {\n", out);
    write_call(out, bundle, index, "        ");
    fputs("        return;\n    }\n", out);
}

/* Starts a function that is not inlined, so that a short call does not pay for its registers. */
static void write_head(FILE *out, const struct bundle *bundle, const char *name, const char *end)
{
    fprintf(out, "\n__attribute__((noinline)) static void %s(", name);
    write_parameters(out, bundle);
    fprintf(out, "%s)%s\n", bundle_takes_packed(bundle) ? ", const void *packed" : "", end);
}

/* Writes the functions that put right what the caller has set, and then start the call again. */
static void write_retries(FILE *out, const struct bundle *bundle, bool binds_to_team)
{
    char alias[64 + 2 * NAME_SIZE];
    text_format(alias, sizeof alias, "\n    __attribute__((alias(\"%s\")));",
                bundle->request->symbol);
    write_head(out, bundle, "hone0_start_again", alias);
    write_head(out, bundle, "hone0_in_default_mode", "\n{\n    hone0_enter_default_mode();");
    write_forward(out, bundle, "    ", "hone0_start_again");
    fputs("    hone0_return_to_own_mode();\n}\n", out);
    if (!binds_to_team)
        return;
    fputs("\n/* A part must not share its work, or wait at a barrier, with the caller's team. */",
          out);
    write_head(out, bundle, "hone0_in_own_team", "\n{\n#pragma omp parallel num_threads(1)");
    write_forward(out, bundle, "    ", "hone0_start_again");
    fputs("}\n", out);
}

static void write_dispatch(FILE *out, const struct bundle *bundle, bool binds_to_team)
{
    write_head(out, bundle, "hone0_dispatch", "\n{");
    write_redirect(out, bundle, "hone0_get_mode() != 0", "hone0_in_default_mode");
    if (binds_to_team)
        write_redirect(out, bundle, "omp_get_num_threads() > 1", "hone0_in_own_team");
    write_dims(out, bundle);
    fputs("    long hone0_bytes;\n    void *hone0_work __attribute__((unused));\n"
          "    const int hone0_part __attribute__((unused)) = hone0_choose(hone0_dim, "
          "&hone0_bytes);\n",
          out);
    for (size_t i = 0; i + 1 < bundle->part_count; i++) {
        const struct part *part = &bundle->parts[i];
        /* A bare winner that has only one shape never gets here. With one caller, it is inlined. */
        if (part == bundle->serial ||
            (has_shortcut(bundle, part->winner, part) && part->candidate.kernel->specialize &&
             !part->candidate.kernel->general_dims))
            continue;
        fprintf(out, "    if (hone0_part == %zu", i + 1);
        write_attempt(out, bundle, i);
    }
    if (bundle->serial) {
        size_t index = (size_t)(bundle->serial - bundle->parts);
        fprintf(out, "    if ((hone0_bytes = hone0_need_%zu(hone0_dim)) >= 0", index + 1);
        write_attempt(out, bundle, index);
    }
    write_forward(out, bundle, "    ", "hone0_reference");
    fputs("}\n", out);
}

/* A bare winner is called at once on its own shape, where a call may take nanoseconds. */
static void write_shortcuts(FILE *out, const struct bundle *bundle)
{
    const struct op *op = bundle->problem->op;
    for (size_t i = 0; i < bundle->request->winner_count; i++) {
        const struct export_winner *winner = &bundle->request->winners[i];
        const struct part *part = &bundle->parts[bundle->part_of[i]];
        if (!has_shortcut(bundle, winner, part))
            continue;
        fputs("    if (", out);
        if (part->least_cpu)
            fprintf(out, "HONE0_HAS_PART_%zu && ", bundle->part_of[i] + 1);
        for (size_t j = 0; j < op->dim_count; j++)
            fprintf(out, "hone0_is(%s, %" PRId64 ") && ", op->args[bundle->dim_args[j]].name,
                    winner->problem.dims[j]);
        fprintf(out, "hone0_is(%s(), 0)) {\n",
                winner->time_us < tiny_call_us ? "hone0_results_would_differ"
                                               : "(long)hone0_get_mode");
        write_bare_call(out, bundle, bundle->part_of[i], "        ");
        fputs("        return;\n    }\n", out);
    }
}

static void write_entry(FILE *out, const struct bundle *bundle)
{
    bool has_scratch = false, has_team = false, binds_to_team = false;
    for (const struct part *part = bundle->parts; part < bundle->parts + bundle->part_count;
         part++) {
        has_scratch |= uses_scratch(part);
        has_team |= part->traits.uses_openmp;
        binds_to_team |= part->traits.binds_to_team;
    }
    fprintf(out, "%s%s%s", mode_support, has_scratch ? scratch_support : "",
            has_team ? team_support : "");
    write_head(out, bundle, "hone0_reference", "\n{");
    write_call(out, bundle, bundle->part_count - 1, "    ");
    fputs("}\n", out);
    write_retries(out, bundle, binds_to_team);
    if (bundle_takes_packed(bundle)) {
        write_packing(out, bundle);
        write_head(out, bundle, "hone0_pack_and_call", "\n{");
        write_packing_call(out, bundle, "hone0_start_again");
    }
    write_dispatch(out, bundle, binds_to_team);
    fprintf(out, "\n__attribute__((visibility(\"default\"), noinline, flatten)) void %s(",
            bundle->request->symbol);
    write_parameters(out, bundle);
    fputs(bundle_takes_packed(bundle) ? ", const void *packed)\n{\n" : ")\n{\n", out);
    if (bundle_takes_packed(bundle)) {
        write_dims(out, bundle);
        fputs("    (void)hone0_dim;\n", out);
        write_redirect(out, bundle, "!packed", "hone0_pack_and_call");
    }
    write_shortcuts(out, bundle);
    write_forward(out, bundle, "    ", "hone0_dispatch");
    fputs("}\n", out);
}

/* The C standard is the one that the daemon builds with. A vector that is wider than the target's
 * makes GCC warn of an ABI that static functions do not have. */
static const char *const options[] = {"-O3",   "-march=native", "-fopenmp",   "-shared",
                                      "-fPIC", "-std=gnu17",    "-Wno-psabi", NULL};

static void add_command(struct argv *before, struct argv *after, struct bundle *bundle)
{
    bool starts_threads = false;
    for (size_t i = 0; i < bundle->part_count; i++)
        starts_threads |= bundle->parts[i].traits.starts_threads;
    argv_add_all(before, options);
    bundle_add_kernel_flags(after, bundle);
    if (starts_threads) /* They may outlive a call, and so their code must not be unloaded. */
        argv_add(after, "-Wl,-z,nodelete");
    argv_add(after, "-lm");
}

/* What -ffast-math stands for. */
static const char *const math_flags[] = {
    "-funsafe-math-optimizations", "-fassociative-math", "-freciprocal-math", "-ffinite-math-only",
    "-fno-signed-zeros",           "-fno-trapping-math", "-fno-math-errno",   "-fcx-limited-range"};

/* Keeps a part's arithmetic strict, though another part's flags or the user's relax it. */
static void write_strict_math(FILE *out, const struct kernel *kernel)
{
    const char *const *flags = kernel ? kernel->flags : NULL;
    if (flags_have(flags, "-ffast-math") || flags_have(flags, "-Ofast"))
        return;
    fputs("#if defined __GCC_IEC_559 && !__GCC_IEC_559 && !defined __clang__\n"
          "#pragma GCC optimize(\"-fno-fast-math\"",
          out);
    for (size_t i = 0; i < LENGTH(math_flags); i++)
        if (flags_have(flags, math_flags[i]))
            fprintf(out, ", \"%s\"", math_flags[i]);
    fputs(")\n#endif\n", out);
}

/* The C library reads _GNU_SOURCE once, at the first header of the first part. */
static void write_preamble(FILE *out, const struct bundle *bundle)
{
    bool wants_gnu = false, uses_openmp = false;
    for (const struct part *part = bundle->parts; part < bundle->parts + bundle->part_count;
         part++) {
        const struct kernel *kernel = part->candidate.kernel;
        wants_gnu |= source_mentions(part_source(part), "_GNU_SOURCE");
        uses_openmp |= part->traits.uses_openmp;
        for (size_t i = 0; kernel && kernel->flags[i]; i++)
            wants_gnu |= strcmp(kernel->flags[i], "-D_GNU_SOURCE") == 0;
    }
    if (wants_gnu)
        fputs("#define _GNU_SOURCE 1\n#include <features.h>\n#undef _GNU_SOURCE\n", out);
    if (uses_openmp)
        fputs(no_openmp_support, out);
}

static void write_part_ending(FILE *out, const struct bundle *bundle, const struct part *part)
{
    fprintf(out, "static __auto_type const hone0_part_%td = %s;\n", part - bundle->parts + 1,
            part_function(part));
    if (part_packs(part))
        fprintf(out, "static __auto_type const hone0_pack_%td = pack;\n", part - bundle->parts + 1);
}

const struct export_format c_format = {
    .toolchain = &cc_toolchain,
    .device = DEVICE_CPU,
    .compiler = "cc",
    .extension = "c",
    .add_command = add_command,
    .write_preamble = write_preamble,
    .write_part_pragmas = write_strict_math,
    .write_part_ending = write_part_ending,
    .isolate = isolate_c,
    .can_share = isolate_c_can_share,
    .write_entry = write_entry,
};
