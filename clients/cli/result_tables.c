#include "clients/cli/result_tables.h"

#include <math.h>
#include <string.h>

#include "clients/cli/reply.h"
#include "clients/cli/table.h"
#include "tuner/base/json_read.h"

/* With more flops than this for each byte, the bandwidth says nothing. */
static const double most_flops_per_byte = 2;

static bool is_same_candidate(const cJSON *a, const cJSON *b)
{
    return a && b && strcmp(reply_text(a, "kernel"), reply_text(b, "kernel")) == 0 &&
           cJSON_Compare(json_member(a, "config"), json_member(b, "config"), true);
}

double result_speedup_vs_library(const cJSON *result, const cJSON *measured)
{
    double time_us = NAN;
    const cJSON *kernels = json_member(result, "kernels"), *other = NULL;
    cJSON_ArrayForEach (other, kernels)
        if (reply_is(other, "library"))
            time_us = fmin(time_us, reply_number(other, "time_us"));
    return time_us / reply_number(measured, "time_us");
}

/* A kernel that is named after its op, and has no rival, is named in the heading already. */
static bool names_kernels(const cJSON *result)
{
    const cJSON *kernels = json_member(result, "kernels"), *measured = NULL;
    cJSON_ArrayForEach (measured, kernels)
        if (!reply_is_named_after_op(measured, json_member(result, "problem")))
            return true;
    return false;
}

/* The play-off's ratios are paired by round, so they are steadier than those of the medians. */
static double time_vs_winner(const cJSON *measured, const cJSON *best)
{
    double paired = reply_number(measured, "time_vs_best") / reply_number(best, "time_vs_best");
    return isnan(paired) ? reply_number(measured, "time_us") / reply_number(best, "time_us")
                         : paired;
}

static void add_measured(struct table *table, const cJSON *result, const cJSON *measured,
                         bool has_rivals)
{
    const cJSON *best = json_member(result, "best");
    bool wins = is_same_candidate(measured, best);
    double gflops = reply_number(measured, "gflops");
    double gbytes_per_s = reply_number(measured, "gbytes_per_s");
    char name[256] = {wins ? '*' : ' '};
    if (names_kernels(result))
        text_append(name, sizeof name, " %s", reply_text(measured, "kernel"));
    const cJSON *by = json_member(result, "by"), *knob = NULL;
    cJSON_ArrayForEach (knob, by) {
        struct label key = label_value(knob);
        const cJSON *value = json_member(json_member(measured, "config"), key.text);
        if (value)
            text_append(name, sizeof name, " %s=%s", key.text,
                        *label_value(value).text ? label_value(value).text : "\"\"");
    }
    enum style style = wins ? STYLE_GOOD : STYLE_PLAIN;
    table_cell(table, style, "%s", name);
    table_cell(table, style, "%s", label_figure(measured).text);
    table_cell(table, STYLE_DIM, "%s", label_interval(measured).text);
    table_cell(table, STYLE_PLAIN, "%s",
               has_rivals ? label_ratio(time_vs_winner(measured, best)).text : "");
    table_cell(table, style, "%s", label_rate(gflops).text);
    table_cell(table, style, "%s",
               gflops > most_flops_per_byte * gbytes_per_s ? "" : label_rate(gbytes_per_s).text);
    table_cell(table, STYLE_PLAIN, "%s", label_share(reply_number(measured, "roofline")).text);
    table_cell(table, STYLE_PLAIN, "%s",
               label_ratio(reply_number(measured, "speedup_vs_default")).text);
    table_cell(table, STYLE_PLAIN, "%s",
               label_ratio(result_speedup_vs_library(result, measured)).text);
    table_cell(table, STYLE_DIM, "%s", label_value(json_member(measured, "config")).text);
}

static void print_counts(const cJSON *result)
{
    const cJSON *counts = json_member(result, "counts"), *count = NULL;
    double trials = 0;
    cJSON_ArrayForEach (count, counts)
        trials += count->valuedouble;
    say(stdout, STYLE_DIM, "  %s in %.1f s", label_count(trials, "trial").text,
        reply_number(result, "elapsed_s"));
    cJSON_ArrayForEach (count, counts)
        if (count->string && strcmp(count->string, "ok") != 0)
            say(stdout, STYLE_DIM, ", %.0f %s", count->valuedouble, count->string);
    putchar('\n');
}

static void print_note(enum style style, const char *title, const char *text)
{
    if (!*text)
        return;
    say(stdout, style, "  %s: ", title);
    say_wrapped(stdout, STYLE_PLAIN, text, strlen(title) + 4, terminal_columns(stdout));
}

const char *result_noise(const cJSON *result)
{
    return reply_is(result, "unfinished") &&
                   reply_number(json_member(result, "best"), "samples") == 0
               ? "the job ended before the play-off, so these are the search's first timings"
               : reply_text(result, "noisy_reason");
}

void result_print_table(const cJSON *result)
{
    bool is_metric = json_member(json_member(result, "best"), "metric");
    const struct column columns[] = {{names_kernels(result) ? "  KERNEL" : "", false},
                                     {is_metric ? "METRIC" : "TIME", true},
                                     {"95% INTERVAL", true},
                                     {is_metric ? "WORSE BY" : "TIME/BEST|/BEST", true},
                                     {"GFLOP/s", true},
                                     {"GB/s", true},
                                     {"ROOFLINE|ROOF", true},
                                     {"VS DEFAULT|VS DEF", true},
                                     {"VS LIBRARY|VS LIB", true},
                                     {"CONFIG", false}};
    struct table table = {.columns = columns, .column_count = LENGTH(columns)};
    const cJSON *kernels = json_member(result, "kernels"), *best = json_member(result, "best");
    const cJSON *measured = NULL;
    bool lists_best = !best;
    cJSON_ArrayForEach (measured, kernels)
        lists_best |= is_same_candidate(measured, best);
    bool has_rivals = cJSON_GetArraySize(kernels) + !lists_best > 1;
    if (!lists_best)
        add_measured(&table, result, best, has_rivals);
    cJSON_ArrayForEach (measured, kernels)
        add_measured(&table, result, measured, has_rivals);
    say(stdout, STYLE_BOLD, "%s", label_subject(result).text);
    putchar('\n');
    table_print(&table);
    print_counts(result);
    print_note(STYLE_BAD, "No winner", reply_text(result, "message"));
    print_note(STYLE_WARNING, "Noisy", result_noise(result));
    print_note(STYLE_WARNING, "Advice", reply_text(result, "advice"));
}

void result_print_fits(const cJSON *fits)
{
    static const struct column columns[] = {{"  KERNEL", false}, {"DTYPE", false},
                                            {"DEVICE", false},   {"BIG O", false},
                                            {"EXPONENT", true},  {"RMS ERROR", true}};
    struct table table = {.columns = columns, .column_count = LENGTH(columns)};
    const cJSON *fit = NULL;
    cJSON_ArrayForEach (fit, fits) {
        const cJSON *by = json_member(fit, "by");
        table_cell(&table, STYLE_PLAIN, "  %s%s%s", reply_text(fit, "kernel"), by ? " " : "",
                   label_value(by).text);
        table_cell(&table, STYLE_PLAIN, "%s", reply_text(fit, "dtype"));
        table_cell(&table, STYLE_PLAIN, "%s", reply_text(fit, "device"));
        table_cell(&table, STYLE_PLAIN, "%s", reply_text(fit, "big_o"));
        table_cell(&table, STYLE_PLAIN, "%.2f", reply_number(fit, "exponent"));
        table_cell(&table, STYLE_PLAIN, "%s", label_share(reply_number(fit, "rms")).text);
    }
    if (table.cell_count > 0) {
        say(stdout, STYLE_BOLD, "\nTime against size");
        putchar('\n');
    }
    table_print(&table);
}
