#include "tuner/export/export.h"

#include <stdlib.h>

#include "tuner/export/parts.h"

/* Given one of these, the compiler's driver links in code that changes the floating-point mode of
 * any process that loads the library. -Wp hands a flag to the compiler proper, past the driver. */
static const struct {
    const char *flag, *replacement;
} mode_flags[] = {
    {"-ffast-math", "-Wp,-ffast-math"},
    {"-Ofast", "-Wp,-ffast-math"},
    {"-funsafe-math-optimizations", "-Wp,-funsafe-math-optimizations"},
    {"-mdaz-ftz", NULL},
    {"-mpc32", NULL},
    {"-mpc64", NULL},
    {"-mpc80", NULL},
};

/* Whether a flag is a -D that can be written as a #define, and need not be on the command. */
static bool is_macro(const char *flag)
{
    if (strncmp(flag, "-D", 2) != 0)
        return false;
    size_t length = text_identifier_length(flag + 2);
    const char *rest = flag + 2 + length;
    return length > 0 && (!*rest || *rest == '=') && !strpbrk(rest, "\n\r\\") &&
           !strstr(rest, "/*");
}

/* The file's one build command applies to every part, so a kernel's -D flags go in its text. */
void write_flag_macros(FILE *out, const struct part *part)
{
    for (const char **flag = part->flags; *flag; flag++) {
        if (!is_macro(*flag))
            continue;
        const char *name = *flag + 2, *value = strchr(name, '=');
        fprintf(out, "#define %.*s %s\n", (int)text_identifier_length(name), name,
                value ? value + 1 : "1");
    }
}

/* The flag as the build command has it, or NULL if the command leaves it out. */
static const char *as_stated(const char *flag)
{
    for (size_t i = 0; i < LENGTH(mode_flags); i++)
        if (strcmp(flag, mode_flags[i].flag) == 0)
            return mode_flags[i].replacement;
    /* A relative -I is a folder of an upload, whose headers are in the text. */
    bool is_carried = strncmp(flag, "-I", 2) == 0 && flag[2] != '/';
    return is_macro(flag) || is_carried ? NULL : flag;
}

void bundle_add_kernel_flags(struct argv *argv, const struct bundle *bundle)
{
    for (size_t i = 0; i < bundle->part_count; i++) {
        const struct kernel *kernel = bundle_new_kernel(bundle, i);
        for (const char **flag = bundle->parts[i].flags; kernel && *flag; flag++) {
            if (strcmp(*flag, "-Ofast") == 0 && bundle->format->write_whole)
                argv_add(argv, "-O3");
            if (as_stated(*flag))
                argv_add(argv, "%s", as_stated(*flag));
        }
        for (size_t j = 0; kernel && kernel->link[j]; j++)
            argv_add(argv, "-l%s", kernel->link[j]);
    }
}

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

static bool write_parts(FILE *out, const struct bundle *bundle, struct error *error)
{
    struct shared_sources shared;
    bool ok = parts_begin(out, bundle, &shared, error);
    fputs("#pragma GCC diagnostic ignored \"-Wunused-function\"\n"
          "#pragma GCC diagnostic ignored \"-Wunused-parameter\"\n",
          out);
    bundle->format->write_preamble(out, bundle);
    bundle->format->toolchain->write_types(out, bundle->problem);
    for (size_t i = 0; ok && i < bundle->part_count; i++)
        ok = parts_write(out, bundle, i, &shared, error);
    if (ok) {
        fputs("\n/* ==== The choice of a part, and the call ==== */\n", out);
        write_chooser(out, bundle);
        bundle->format->write_entry(out, bundle);
    }
    ok = ok && parts_end(out, bundle, &shared, error);
    free(shared.first_user);
    return ok;
}

char *bundle_source(const struct bundle *bundle, struct error *error)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(text_stream_open(&text, &length), error);
    if (!out)
        return NULL;
    write_heading(out, bundle);
    if (bundle->format->write_whole)
        bundle->format->write_whole(out, bundle);
    bool ok = bundle->format->write_whole || write_parts(out, bundle, error);
    text_stream_close(out, &text);
    if (ok)
        return allocated(text, error);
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
