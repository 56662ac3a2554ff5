#include "tuner/export/export.h"

#include <stdlib.h>

#include "tuner/export/command.h"
#include "tuner/export/sections.h"
#include "tuner/toolchain/glue.h"

void write_parameters(FILE *out, const struct bundle *bundle)
{
    const struct op *op = bundle->problem->op;
    for (const struct arg *arg = op->args; arg < op->args + op->arg_count; arg++)
        fprintf(out, "%s%s%s %s%s", arg == op->args ? "" : ", ",
                arg->role == ROLE_IN ? "const " : "",
                toolchain_type_name(bundle->format->toolchain, arg->types[bundle->problem->dtype]),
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

/* A part's macros and its source. The caller frees the text. */
static char *part_text(const struct bundle *bundle, size_t index, bool is_alone,
                       struct error *error)
{
    const struct export_format *format = bundle->format;
    const struct part *part = &bundle->parts[index];
    const struct kernel *kernel = part->candidate.kernel;
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(text_stream_open(&text, &length), error);
    if (!out)
        return NULL;
    if (is_alone)
        format->toolchain->write_types(out, &part->problem);
    if (format->write_part_pragmas)
        format->write_part_pragmas(out, kernel);
    if (format->toolchain->write_dtype_macros)
        format->toolchain->write_dtype_macros(out, &part->problem);
    glue_write_constants(out, kernel ? &part->candidate : NULL, &part->problem);
    if (kernel)
        command_define_macros(out, kernel);
    fputs(part_source(part), out);
    if (is_alone) /* This use has the function compiled even if it is static. */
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
    const struct kernel *kernel = bundle->parts[index].candidate.kernel;
    const char *name = kernel ? kernel->name : "the reference";
    char *text = part_text(bundle, index, false, error);
    fprintf(out, "\n/* ==== Part %zu: ", index + 1);
    write_in_comment(out, name);
    fputs(" ==== */\n", out);
    bool ok = text && bundle->format->isolate_part(out, bundle, index, text, error);
    free(text);
    return ok || fail_at(error, "cannot export %s", name);
}

static bool write_file(FILE *out, const struct bundle *bundle, struct error *error)
{
    write_heading(out, bundle);
    fputs("#pragma GCC diagnostic ignored \"-Wunused-function\"\n"
          "#pragma GCC diagnostic ignored \"-Wunused-parameter\"\n",
          out);
    bundle->format->write_preamble(out, bundle);
    bundle->format->toolchain->write_types(out, bundle->problem);
    for (size_t i = 0; i < bundle->part_count; i++)
        if (!write_part(out, bundle, i, error))
            return false;
    fputs("\n/* ==== The choice of a part, and the call ==== */\n", out);
    write_chooser(out, bundle);
    bundle->format->write_entry(out, bundle);
    return true;
}

char *bundle_source(const struct bundle *bundle, struct error *error)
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
