/* The first comment of an exported file: what it is, where it was measured, and how to build it. */
#include <ctype.h>
#include <inttypes.h>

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

/* As one word of a shell's command. */
static void write_word(FILE *out, const char *prefix, const char *word)
{
    bool is_plain = *word;
    for (const char *letter = word; *letter; letter++)
        is_plain &= isalnum((unsigned char)*letter) || strchr("-_=+,.:/@%", *letter);
    fprintf(out, " %s%s", prefix, is_plain ? "" : "'");
    write_separated(out, word, "''", "'\\''");
    fputs(is_plain ? "" : "'", out);
}

/* The kernel of a part; NULL if it has none, or an earlier part has the same. */
static const struct kernel *new_kernel(const struct bundle *bundle, size_t index)
{
    const struct kernel *kernel = bundle->parts[index].candidate.kernel;
    for (size_t i = 0; i < index; i++)
        if (bundle->parts[i].candidate.kernel == kernel)
            return NULL;
    return kernel;
}

static bool has_flag(const struct bundle *bundle, const char *brief, const char *in_full)
{
    for (size_t i = 0; i < bundle->part_count; i++) {
        const struct kernel *kernel = new_kernel(bundle, i);
        for (size_t j = 0; kernel && kernel->flags[j]; j++)
            if (strncmp(kernel->flags[j], brief, strlen(brief)) == 0 ||
                strncmp(kernel->flags[j], in_full, strlen(in_full)) == 0)
                return true;
    }
    return false;
}

static void write_command(FILE *out, const struct bundle *bundle)
{
    const char *symbol = bundle->order->symbol;
    bool is_for_gpu = bundle->device != DEVICE_CPU;
    fputs(is_for_gpu ? "nvcc -O3 -shared -Xcompiler -fPIC"
                     : "cc -O3 -march=native -fopenmp -shared -fPIC",
          out);
    if (is_for_gpu && !has_flag(bundle, "-std=", "--std="))
        fputs(" -std=c++17", out);
    if (is_for_gpu && !has_flag(bundle, "-arch=", "--gpu-architecture="))
        fprintf(out, " -arch=sm_%" PRId64, bundle->order->facts.of[FACT_COMPUTE_CAPABILITY]);
    fprintf(out, " -o lib%s.so %s.%s", symbol, symbol, is_for_gpu ? "cu" : "c");
    for (size_t i = 0; i < bundle->part_count; i++) {
        const struct kernel *kernel = new_kernel(bundle, i);
        for (size_t j = 0; kernel && kernel->flags[j]; j++)
            if (!bundle_flag_is_macro(kernel->flags[j]))
                write_word(out, "", kernel->flags[j]);
        for (size_t j = 0; kernel && kernel->link[j]; j++)
            write_word(out, "-l", kernel->link[j]);
    }
    fputs(is_for_gpu ? "\n" : " -lm\n", out);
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
    const struct export_order *order = bundle->order;
    fprintf(out, "/* %s: ", order->symbol);
    write_in_comment(out, bundle->problem->op->name);
    fprintf(out, " in %s, as tuned by hone. Build it with:\n *\n *   ",
            type_info(bundle->problem->dtype)->name);
    write_command(out, bundle);
    fputs(" *\n * Measured on ", out);
    write_in_comment(out, order->device);
    fprintf(out, ", with %s caches", order->conditions.cold ? "cold" : "hot");
    if (bundle->device == DEVICE_CPU)
        fprintf(out, " and max_threads=%" PRId64, order->conditions.max_threads);
    fputs(order->conditions.transfers ? " and the copies to and from the host.\n" : ".\n", out);
    for (size_t i = 0; i < order->winner_count; i++)
        write_winner(out, &order->winners[i]);
    for (const struct part *part = bundle->parts; part < bundle->parts + bundle->part_count;
         part++) {
        if (!part->is_fallback)
            continue;
        fputs(" * For shapes that none of those can take: ", out);
        if (part->candidate.kernel)
            write_candidate(out, &part->candidate);
        fputs(part->candidate.kernel ? "\n" : "the reference\n", out);
    }
    fputs(" */\n", out);
}
