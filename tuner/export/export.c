#include "tuner/export/export.h"

#include <stdlib.h>

#include "tuner/catalog/source.h"
#include "tuner/export/isolate/isolate.h"
#include "tuner/export/sections.h"
#include "tuner/export/support.h"
#include "tuner/toolchain/glue.h"

void write_parameters(FILE *out, const struct bundle *bundle)
{
    const struct op *op = bundle->problem->op;
    for (const struct arg *arg = op->args; arg < op->args + op->arg_count; arg++)
        fprintf(out, "%s%s%s %s%s", arg == op->args ? "" : ", ",
                arg->role == ROLE_IN ? "const " : "",
                glue_type_name(arg->types[bundle->problem->dtype], bundle->device),
                arg->role == ROLE_SCALAR ? "" : "*", arg->name);
}

void write_arguments(FILE *out, const struct bundle *bundle)
{
    for (size_t i = 0; i < bundle->problem->op->arg_count; i++)
        fprintf(out, "%s%s", i ? ", " : "", bundle->problem->op->args[i].name);
}

void write_dims(FILE *out, const struct bundle *bundle)
{
    const struct op *op = bundle->problem->op;
    fputs("    const long hone0_dim[] = {", out);
    for (size_t i = 0; i < op->dim_count; i++)
        fprintf(out, "%s(long)%s", i ? ", " : "", op->args[bundle->dim_args[i]].name);
    fputs(op->dim_count ? "};\n" : "0};\n", out);
}

static void define_flags(FILE *out, const struct kernel *kernel)
{
    for (const char **flag = kernel->flags; *flag; flag++) {
        if (!command_flag_is_macro(*flag))
            continue;
        const char *name = *flag + 2, *value = strchr(name, '=');
        fprintf(out, "#define %.*s %s\n", (int)text_identifier_length(name), name,
                value ? value + 1 : "1");
    }
}

/* Its macros and its source. The caller frees the text. */
static char *part_text(const struct bundle *bundle, size_t index, bool is_alone,
                       struct error *error)
{
    const struct part *part = &bundle->parts[index];
    const struct kernel *kernel = part->candidate.kernel;
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(text_stream_open(&text, &length), error);
    if (!out)
        return NULL;
    if (is_alone)
        glue_write_types(out, &part->problem, bundle->device);
    if (bundle->device == DEVICE_CPU)
        command_write_strict_math(out, kernel);
    glue_write_constants(out, kernel ? &part->candidate : NULL, &part->problem);
    if (kernel)
        define_flags(out, kernel);
    fputs(kernel ? kernel->source : part->problem.op->reference, out);
    if (is_alone) /* so that it is compiled even if it is static */
        fputs("\n__auto_type hone0_used = kernel;\n", out);
    text_stream_close(out, &text);
    return allocated(text, error);
}

char *bundle_part_alone(const struct bundle *bundle, size_t index, struct error *error)
{
    return part_text(bundle, index, true, error);
}

static bool write_part(FILE *out, const struct bundle *bundle, size_t index, struct error *error)
{
    const struct part *part = &bundle->parts[index];
    const struct kernel *kernel = part->candidate.kernel;
    const char *name = kernel ? kernel->name : "the reference";
    char *text = part_text(bundle, index, false, error), ending[128];
    fprintf(out, "\n/* ==== Part %zu: ", index + 1);
    write_in_comment(out, name);
    fputs(" ==== */\n", out);
    if (part->target)
        fprintf(out, "#if %s\n#define HONE0_HAS_PART_%zu 1\n", part->target->condition, index + 1);
    text_format(ending, sizeof ending, "static __auto_type const hone0_part_%zu = %s;\n", index + 1,
                kernel ? "kernel" : "reference");
    bool ok =
        text && (bundle->device == DEVICE_CPU ? isolate_c(out, text, part->space, ending, error)
                                              : isolate_cuda(out, text, part->space, error));
    if (part->target)
        fprintf(out,
                "#else\n#define HONE0_HAS_PART_%1$zu 0\n#define hone0_part_%1$zu(...) "
                "((void)0)\n#endif\n",
                index + 1);
    free(text);
    return ok || fail_at(error, "cannot export %s", name);
}

/* The C library reads _GNU_SOURCE once, at the first header of the first part. */
static void write_preamble(FILE *out, const struct bundle *bundle)
{
    bool is_for_gpu = bundle->device != DEVICE_CPU, wants_gnu = false, uses_openmp = false;
    for (size_t i = 0; i < bundle->part_count; i++) {
        const struct kernel *kernel = bundle->parts[i].candidate.kernel;
        wants_gnu |= source_mentions(kernel ? kernel->source : bundle->problem->op->reference,
                                     "_GNU_SOURCE");
        uses_openmp |= bundle->parts[i].traits.uses_openmp;
        for (size_t j = 0; kernel && kernel->flags[j]; j++)
            wants_gnu |= strcmp(kernel->flags[j], "-D_GNU_SOURCE") == 0;
    }
    if (is_for_gpu)
        fputs("#include <cuda_runtime.h>\n"
              "#ifdef __NVCC__\n#pragma nv_diag_suppress declared_but_not_referenced\n#endif\n",
              out);
    else if (wants_gnu)
        fputs("#define _GNU_SOURCE 1\n#include <features.h>\n#undef _GNU_SOURCE\n", out);
    fputs("#pragma GCC diagnostic ignored \"-Wunused-function\"\n"
          "#pragma GCC diagnostic ignored \"-Wunused-parameter\"\n",
          out);
    if (uses_openmp && !is_for_gpu)
        fputs(no_openmp_support, out);
    glue_write_types(out, bundle->problem, bundle->device);
}

static bool write_file(FILE *out, struct bundle *bundle, struct error *error)
{
    struct command command;
    if (!command_make(bundle, &command, error))
        return false;
    write_heading(out, bundle, &command);
    write_preamble(out, bundle);
    for (size_t i = 0; i < bundle->part_count; i++)
        if (!write_part(out, bundle, i, error))
            return false;
    fputs("\n/* ==== The choice of a part, and the call ==== */\n", out);
    write_chooser(out, bundle);
    (bundle->device == DEVICE_CPU ? write_cpu_entry : write_cuda_entry)(out, bundle);
    return true;
}

char *bundle_source(struct bundle *bundle, struct error *error)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(text_stream_open(&text, &length), error);
    bool ok = out && write_file(out, bundle, error);
    if (out && !text_stream_close(out, &text) && ok)
        ok = fail_memory(error);
    if (ok)
        return text;
    free(text);
    return NULL;
}

char *export_source(const struct export_request *request, struct error *error)
{
    struct bundle bundle;
    char *text = bundle_make(&bundle, request, error) ? bundle_source(&bundle, error) : NULL;
    arena_free(&bundle.arena);
    return text;
}
