/* The first comment of an exported file: what it is, where it was measured, and how to build it. */
#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>

#include "tuner/catalog/checks.h"
#include "tuner/export/packed.h"
#include "tuner/toolchain/entry.h"

#define write_line(out, ...) write_comment(out, " * ", "\n", __VA_ARGS__)

/* Whether the two would open or close a comment, or start a trigraph. */
static bool is_delimiter(const char *pair)
{
    return strncmp(pair, "*/", 2) == 0 || strncmp(pair, "/*", 2) == 0 ||
           strncmp(pair, "??", 2) == 0;
}

static void write_separated(FILE *out, const char *text, const char *separator, const char *quote)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs(quote, out);
        else
            fputc(isprint((unsigned char)*text) ? *text : ' ', out);
        if (is_delimiter(text))
            fputs(separator, out);
    }
}

void write_comment(FILE *out, const char *before, const char *after, const char *format, ...)
{
    char text[16 * sizeof(struct label)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fputs(before, out);
    write_separated(out, text, " ", "'");
    fputs(after, out);
}

/* Writes one word of a shell command, with quotes if it needs them. */
static void write_word(FILE *out, const char *word)
{
    bool is_plain = *word;
    for (const char *letter = word; *letter; letter++)
        is_plain &= isalnum((unsigned char)*letter) || strchr("-_=+,.:/@%", *letter);
    fprintf(out, " %s", is_plain ? "" : "'");
    write_separated(out, word, "''", "'\\''");
    fputs(is_plain ? "" : "'", out);
}

/* `other` numbers one of a whole source's other sources from 1, or is 0 for the library. */
static void write_step(FILE *out, const struct bundle *bundle, size_t other, const char *stem,
                       const char *file)
{
    const struct kernel *kernel = bundle->parts->candidate.kernel;
    fputs(bundle->compiler, out);
    for (const char **word = bundle->words_before; *word; word++)
        write_word(out, *word);
    if (other)
        fprintf(out, " -D" OTHER_SOURCE_MACRO "=%1$zu -c -o %2$s-%1$zu.o", other, stem);
    else
        fprintf(out, " -o lib%s.so", stem);
    if (bundle->format->write_whole && bundle_is_for_cpu(bundle))
        fprintf(out, " %s %s -xnone",
                entry_language_flag(other ? kernel->others[other - 1].language : kernel->language),
                file);
    else
        fprintf(out, " %s", file);
    for (size_t i = 1; !other && i <= kernel->other_count; i++)
        fprintf(out, " %s-%zu.o", stem, i);
    for (const char **word = bundle->words_after; *word; word++)
        write_word(out, *word);
    fputs(other ? " && " : "\n", out);
}

static void write_command(FILE *out, const struct bundle *bundle)
{
    const struct export_request *request = bundle->request;
    char file[NAME_MAX + 1], stem[sizeof file];
    if (request->file)
        text_copy(file, sizeof file, request->file);
    else
        text_format(file, sizeof file, "%s.%s", request->symbol, bundle->extension);
    text_format(stem, sizeof stem, "%.*s", (int)strcspn(file, "."), file);
    for (size_t i = 1; i <= bundle->parts->candidate.kernel->other_count; i++)
        write_step(out, bundle, i, stem, file);
    write_step(out, bundle, 0, stem, file);
}

/* Breaks the text into lines of the comment. */
static void write_paragraph(FILE *out, const char *text)
{
    enum { LINE_BYTES = 96 };
    while (*text) {
        char line[LINE_BYTES + 1];
        const char *space = text_copy(line, sizeof line, text) ? NULL : strrchr(line, ' ');
        size_t length = space ? (size_t)(space - line) : strlen(line);
        write_line(out, "%.*s", (int)length, line);
        text += length + (space != NULL);
    }
}

static void write_checks(FILE *out, const struct bundle *bundle)
{
    fputs(" *\n", out);
    write_paragraph(
        out, bundle->format->write_whole && bundle_is_for_cpu(bundle)
                 ? "This text was built with those flags, and checked like a finalist. Other "
                   "compilers and CPUs were not tried."
             : bundle_is_for_cpu(bundle)
                 ? "This text was built with that command, and checked like a finalist on a tuned "
                   "shape of each winner and on a few ragged shapes. Other shapes, compilers and "
                   "CPUs were not tried."
                 : "Each winner was checked when it was tuned. This text has not been built or "
                   "run, and nor has a kernel that is here only for other shapes.");
    fputs(" * How a winner is checked:\n", out);
    write_paragraph(out, checks_describe(&bundle->request->winners->tuned_for).text);
}

/* Writes what the op lets its kernels count on. A range that depends on the shape is given as a
 * formula. */
static void write_promises(FILE *out, const struct op *op)
{
    for (const struct arg *arg = op->args; arg < op->args + op->arg_count; arg++) {
        if (arg->align)
            fprintf(out, " * The caller must align %s to %zu bytes.\n", arg->name, arg->align);
        if (!arg->has_range)
            continue;
        fprintf(out, " * The caller must keep %s in the range ", arg->name);
        for (size_t i = 0; i < LENGTH(arg->range); i++) {
            if (arg->range_exprs[i])
                write_comment(out, "", "", "%s", expr_text(arg->range_exprs[i]));
            else
                fprintf(out, "%.15g", arg->range[i]);
            fputs(i ? ".\n" : " to ", out);
        }
    }
}

static void write_candidate(FILE *out, const char *heading, const struct candidate *candidate)
{
    write_line(out, "%s: %s%s%s", heading,
               candidate->kernel ? candidate->kernel->name : "the reference",
               candidate->config.count ? " " : "", config_label(&candidate->config).text);
}

/* `problem` is the winner's own, or the span of which it serves a part. */
static void write_winner(FILE *out, const struct export_winner *winner,
                         const struct problem *problem)
{
    char heading[2 * sizeof(struct label)], elsewhere[sizeof heading] = "";
    text_format(heading, sizeof heading, "For %s%s", winner->is_of_span ? "a part of " : "",
                problem_label(problem).text);
    if (!problem_equal(problem, &winner->tuned_for))
        text_format(elsewhere, sizeof elsewhere, " on %s%s",
                    winner->is_of_span ? "" : "the nearest tuned problem, ",
                    problem_label(&winner->tuned_for).text);
    write_candidate(out, heading, &winner->candidate);
    write_line(out, "  %s%s, measured at %s with %s", text_duration(winner->time_us).text,
               elsewhere, winner->measured_at, winner->compiler);
    if (winner->stale)
        write_line(out, "  STALE: %s", winner->stale);
    else
        write_line(out, "  not stale");
}

void write_heading(FILE *out, const struct bundle *bundle)
{
    const struct export_request *request = bundle->request;
    write_comment(out, "/* ", ", as tuned by hone. Build it with:\n *\n *   ", "%s: %s in %s",
                  request->symbol, bundle->problem->op->name,
                  type_info(bundle->problem->dtype)->name);
    write_command(out, bundle);
    write_comment(out, " *\n * ", "", "Measured on %s, with %s caches", request->device,
                  request->conditions.cold ? "cold" : "hot");
    if (bundle_is_for_cpu(bundle))
        fprintf(out, " and max_threads=%" PRId64, request->conditions.max_threads);
    fputs(request->conditions.transfers ? " and the copies to and from the host.\n" : ".\n", out);
    for (size_t i = 0; i < request->winner_count; i++)
        if (!request->winners[i].is_of_span)
            write_winner(out, &request->winners[i], &request->winners[i].problem);
    for (size_t i = 0; i < request->span_count; i++)
        for (size_t j = 0; j < request->spans[i].selector.candidate_count; j++)
            if (request->spans[i].winner_of[j] != SIZE_MAX)
                write_winner(out, &request->winners[request->spans[i].winner_of[j]],
                             &request->spans[i].span);
    for (size_t i = 0; i < bundle->part_count; i++)
        if (bundle->parts[i].is_fallback)
            write_candidate(out, "For shapes that none of those can take",
                            &bundle->parts[i].candidate);
    if (bundle->serial)
        write_candidate(out, "Where OpenMP cannot give them their threads",
                        &bundle->serial->candidate);
    for (size_t i = 0; i < bundle->part_count; i++) {
        char heading[128];
        if (!bundle->parts[i].least_cpu)
            continue;
        text_format(heading, sizeof heading, "Left out of a build for less than -march=%s",
                    bundle->parts[i].least_cpu->name);
        write_candidate(out, heading, &bundle->parts[i].candidate);
    }
    write_checks(out, bundle);
    write_promises(out, bundle->problem->op);
    if (bundle_takes_packed(bundle))
        write_packing_advice(out, bundle);
    const struct kernel *kernel = bundle->parts->candidate.kernel;
    for (size_t i = 0; bundle->format->write_whole && i < kernel->constraint_count; i++)
        if (bundle_is_for_cpu(bundle) || kernel_constraint_dims(kernel, i))
            write_line(out, "It is meant only for shapes where %s.",
                       expr_text(kernel->constraints[i]));
    fputs(" */\n", out);
}
