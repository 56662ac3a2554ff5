/* The first comment of an exported file: what it is, where it was measured, and how to build it. */
#include <ctype.h>
#include <inttypes.h>

#include "tuner/catalog/checks.h"
#include "tuner/export/sections.h"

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

void write_in_comment(FILE *out, const char *text)
{
    write_separated(out, text, " ", "'");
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

static void write_command(FILE *out, const struct bundle *bundle)
{
    const char *symbol = bundle->request->symbol;
    fputs(bundle->format->compiler, out);
    for (const char **word = bundle->words_before; *word; word++)
        write_word(out, *word);
    fprintf(out, " -o lib%s.so %s.%s", symbol, symbol, bundle->format->extension);
    for (const char **word = bundle->words_after; *word; word++)
        write_word(out, *word);
    fputc('\n', out);
}

/* Breaks the text into lines of the comment. */
static void write_paragraph(FILE *out, const char *text)
{
    enum { LINE_BYTES = 96 };
    while (*text) {
        char line[LINE_BYTES + 1];
        const char *space = text_copy(line, sizeof line, text) ? NULL : strrchr(line, ' ');
        size_t length = space ? (size_t)(space - line) : strlen(line);
        line[length] = '\0';
        fputs(" * ", out);
        write_in_comment(out, line);
        fputc('\n', out);
        text += length + (space != NULL);
    }
}

static void write_checks(FILE *out, const struct bundle *bundle)
{
    fputs(" *\n", out);
    write_paragraph(
        out, bundle_is_for_cpu(bundle)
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
                write_in_comment(out, expr_text(arg->range_exprs[i]));
            else
                fprintf(out, "%.15g", arg->range[i]);
            fputs(i ? ".\n" : " to ", out);
        }
    }
}

static void write_candidate(FILE *out, const struct candidate *candidate)
{
    write_in_comment(out, candidate->kernel->name);
    fputs(candidate->config.count ? " " : "", out);
    write_in_comment(out, config_label(&candidate->config).text);
}

static void write_winner(FILE *out, const struct export_winner *winner)
{
    fputs(" * For ", out);
    write_in_comment(out, problem_label(&winner->problem).text);
    fputs(": ", out);
    write_candidate(out, &winner->candidate);
    fprintf(out, "\n *   %s", text_duration(winner->time_us).text);
    if (!problem_equal(&winner->problem, &winner->tuned_for)) {
        fputs(" on the nearest tuned problem, ", out);
        write_in_comment(out, problem_label(&winner->tuned_for).text);
    }
    fputs(", measured at ", out);
    write_in_comment(out, winner->measured_at);
    fputs(" with ", out);
    write_in_comment(out, winner->compiler);
    fputs(winner->stale ? "\n *   STALE: " : "\n *   not stale", out);
    write_in_comment(out, winner->stale ? winner->stale : "");
    fputc('\n', out);
}

void write_heading(FILE *out, const struct bundle *bundle)
{
    const struct export_request *request = bundle->request;
    fprintf(out, "/* %s: ", request->symbol);
    write_in_comment(out, bundle->problem->op->name);
    fprintf(out, " in %s, as tuned by hone. Build it with:\n *\n *   ",
            type_info(bundle->problem->dtype)->name);
    write_command(out, bundle);
    fputs(" *\n * Measured on ", out);
    write_in_comment(out, request->device);
    fprintf(out, ", with %s caches", request->conditions.cold ? "cold" : "hot");
    if (bundle_is_for_cpu(bundle))
        fprintf(out, " and max_threads=%" PRId64, request->conditions.max_threads);
    fputs(request->conditions.transfers ? " and the copies to and from the host.\n" : ".\n", out);
    for (size_t i = 0; i < request->winner_count; i++)
        write_winner(out, &request->winners[i]);
    for (const struct part *part = bundle->parts; part < bundle->parts + bundle->part_count;
         part++) {
        if (!part->is_fallback)
            continue;
        fputs(" * For shapes that none of those can take: ", out);
        if (part->candidate.kernel)
            write_candidate(out, &part->candidate);
        fputs(part->candidate.kernel ? "\n" : "the reference\n", out);
    }
    if (bundle->serial) {
        fputs(" * Where OpenMP cannot give them their threads: ", out);
        write_candidate(out, &bundle->serial->candidate);
        fputc('\n', out);
    }
    for (const struct part *part = bundle->parts; part < bundle->parts + bundle->part_count;
         part++) {
        if (!part->least_cpu)
            continue;
        fprintf(out, " * Left out of a build for less than -march=%s: ", part->least_cpu->name);
        write_candidate(out, &part->candidate);
        fputc('\n', out);
    }
    write_checks(out, bundle);
    write_promises(out, bundle->problem->op);
    fputs(" */\n", out);
}
