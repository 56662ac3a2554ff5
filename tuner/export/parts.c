#include "tuner/export/parts.h"

#include <stdlib.h>

#include "tuner/export/isolate/isolate.h"
#include "tuner/toolchain/adapter.h"
#include "tuner/toolchain/glue.h"

/* These are the pieces of a part's text, in their order. */
enum { TYPES = 1, SETTINGS = 2, CONSTANTS = 4, SOURCE = 8, ENDING = 16, USE = 32 };

/* The caller frees the text. */
static char *part_text(const struct bundle *bundle, size_t index, unsigned pieces,
                       struct error *error)
{
    const struct export_format *format = bundle->format;
    const struct part *part = &bundle->parts[index];
    const struct candidate *candidate = part->candidate.kernel ? &part->candidate : NULL;
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(text_stream_open(&text, &length), error);
    if (!out)
        return NULL;
    if (pieces & TYPES)
        format->toolchain->write_types(out, &part->problem);
    if (pieces & SETTINGS && format->write_part_pragmas)
        format->write_part_pragmas(out, part->candidate.kernel);
    if (pieces & SETTINGS && format->toolchain->write_dtype_macros &&
        glue_has_dtype(candidate, &part->problem))
        format->toolchain->write_dtype_macros(out, &part->problem);
    if (pieces & CONSTANTS)
        glue_write_constants(out, candidate, &part->problem);
    if (pieces & CONSTANTS && candidate)
        write_flag_macros(out, part);
    if (pieces & SOURCE)
        fputs(part_source(part), out);
    if (pieces & SOURCE && candidate && candidate->kernel->entry)
        adapter_write_c(out, candidate->kernel, &part->problem, part_function(part), false);
    if (pieces & ENDING)
        format->write_part_ending(out, bundle, part);
    if (pieces & USE) /* This has the function compiled even if it is static. */
        fprintf(out, "\n__auto_type hone0_used = %s;\n", part_function(part));
    text_stream_close(out, &text);
    return allocated(text, error);
}

char *parts_text_alone(const struct bundle *bundle, size_t index, struct error *error)
{
    return part_text(bundle, index, TYPES | SETTINGS | CONSTANTS | SOURCE | USE, error);
}

static bool can_share(const struct bundle *bundle, size_t index)
{
    if (!bundle->format->can_share)
        return true;
    struct error ignored;
    char *with_macros = part_text(bundle, index, SETTINGS | CONSTANTS | SOURCE, &ignored);
    char *source = part_text(bundle, index, SETTINGS | SOURCE, &ignored);
    bool can = with_macros && source && bundle->format->can_share(with_macros, source);
    free(with_macros);
    free(source);
    return can;
}

/* A file of one winner includes nothing, so that it can be piped to a compiler. */
bool parts_begin(FILE *out, const struct bundle *bundle, struct shared_sources *shared,
                 struct error *error)
{
    *shared = (struct shared_sources){
        .first_user = allocated(calloc(bundle->part_count, sizeof(size_t)), error)};
    for (size_t i = 1;
         shared->first_user && bundle->request->winner_count > 1 && i < bundle->part_count; i++) {
        size_t first = 0;
        while (bundle->parts[first].candidate.kernel != bundle->parts[i].candidate.kernel)
            first++;
        if (first == i || !(shared->first_user[first] || can_share(bundle, first)) ||
            !can_share(bundle, i))
            continue;
        shared->first_user[first] = shared->first_user[i] = first + 1;
        shared->has_any = true;
    }
    if (shared->has_any)
        fputs("/* The sources that several parts use are at the end, and each of those includes "
              "this file. */\n"
              "#ifndef HONE0_SHARED_SOURCE\n"
              "#ifdef __FILE_NAME__\n#define HONE0_THIS_FILE __FILE_NAME__\n#else\n#define "
              "HONE0_THIS_FILE __FILE__\n#endif\n"
              "#define HONE0_PASTE(a, b) a##b\n#define HONE0_JOIN(a, b) HONE0_PASTE(a, b)\n"
              "#define HONE0_OWN(name) HONE0_JOIN(" PREFIX_MACRO ", name)\n",
              out);
    return shared->first_user != NULL;
}

static bool write_inclusion(FILE *out, const struct part *part, size_t source,
                            const char *constants, char *ending, struct error *error)
{
    for (char *at = ending; (at = strchr(at, '\n'));)
        *at = ' ';
    fprintf(
        out,
        "%s#define " PREFIX_MACRO
        " %s\n#define HONE0_ENDING %s\n#define HONE0_SHARED_SOURCE %zu\n#include HONE0_THIS_FILE\n"
        "#undef " PREFIX_MACRO "\n#undef HONE0_ENDING\n#undef HONE0_SHARED_SOURCE\n",
        constants, part->prefix, ending, source);
    return isolate_end_macros(out, constants, error);
}

static const char *name_of(const struct part *part)
{
    return part->candidate.kernel ? part->candidate.kernel->name : "the reference";
}

/* A part that needs certain instructions is left out of a build for a CPU that lacks them. */
bool parts_write(FILE *out, const struct bundle *bundle, size_t index,
                 const struct shared_sources *shared, struct error *error)
{
    const struct part *part = &bundle->parts[index];
    size_t source = shared->first_user[index];
    char *text =
        part_text(bundle, index, source ? CONSTANTS : SETTINGS | CONSTANTS | SOURCE, error);
    char *ending = part_text(bundle, index, ENDING, error);
    write_comment(out, "\n/* ", " */\n", "==== Part %zu: %s ====", index + 1, name_of(part));
    if (part->least_cpu)
        fprintf(out, "#if %s\n#define HONE0_HAS_PART_%zu 1\n", part->least_cpu->condition,
                index + 1);
    bool ok = text && ending &&
              (source ? write_inclusion(out, part, source, text, ending, error)
                      : bundle->format->isolate(out, text, part->prefix, ending, error));
    if (part->least_cpu)
        fprintf(out,
                "#else\n#define HONE0_HAS_PART_%1$zu 0\n#define hone0_part_%1$zu(...) "
                "((void)0)\n"
                "#define hone0_pack_%1$zu(...) ((void)0)\n#endif\n",
                index + 1);
    free(text);
    free(ending);
    return ok || fail_at(error, "cannot export %s", name_of(part));
}

bool parts_end(FILE *out, const struct bundle *bundle, const struct shared_sources *shared,
               struct error *error)
{
    for (size_t i = 0; i < bundle->part_count; i++) {
        if (shared->first_user[i] != i + 1)
            continue;
        char *source = part_text(bundle, i, SETTINGS | SOURCE, error);
        fprintf(out, "\n#elif HONE0_SHARED_SOURCE == %zu\n", i + 1);
        write_comment(out, "/* ", " */\n",
                      "==== The source of %s ====", name_of(&bundle->parts[i]));
        bool ok = source && bundle->format->isolate(out, source, NULL, "HONE0_ENDING\n", error);
        free(source);
        if (!ok)
            return fail_at(error, "cannot export %s", name_of(&bundle->parts[i]));
    }
    fputs(shared->has_any ? "#endif\n" : "", out);
    return true;
}
