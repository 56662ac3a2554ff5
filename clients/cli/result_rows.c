#include "clients/cli/result_rows.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "clients/cli/reply.h"
#include "clients/cli/result_tables.h"
#include "tuner/base/json_read.h"

enum { PROBLEM_COLUMN, TIME_COLUMN, TIME_WIDTH = 9 };

static const struct column columns[] = {{"PROBLEM", false},
                                        {"TIME", true},
                                        {"GFLOP/s", true},
                                        {"GB/s", true},
                                        {"VS LIBRARY|VS LIB", true},
                                        {"VS DEFAULT|VS DEF", true},
                                        {"WINNER", false}};

/* A suite's request does not give its sizes, so room is left for this one. */
static const double usual_size_in_suite = 9999;

static double greatest_in(const cJSON *json)
{
    double greatest = cJSON_GetNumberValue(json);
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, json)
        greatest = fmax(greatest, greatest_in(item));
    return greatest;
}

/* Foresees how much wider than this problem's label the job's widest will be. A dim that the
 * request leaves out may follow any other. */
static size_t room_to_grow(const cJSON *request, const cJSON *problem)
{
    const cJSON *dim = NULL;
    double greatest = json_member(request, "suite") ? usual_size_in_suite
                                                    : greatest_in(json_member(request, "shapes"));
    cJSON_ArrayForEach (dim, problem)
        greatest = fmax(greatest, greatest_in(json_member(request, dim->string)));
    size_t room = 0;
    cJSON_ArrayForEach (dim, problem) {
        double own = greatest_in(json_member(request, dim->string)),
               now = cJSON_GetNumberValue(dim);
        double last = isnan(own) ? greatest : own;
        if (now >= 1 && last > now)
            room += (size_t)(floor(log10(last)) - floor(log10(now)));
    }
    return room;
}

void result_rows_add_speed(struct table *table, const cJSON *measured, bool is_noisy)
{
    double gflops = reply_number(measured, "gflops");
    double gbytes_per_s = reply_number(measured, "gbytes_per_s");
    bool is_arithmetic = gflops > 0 && !(gflops <= gbytes_per_s);
    table_cell(table, is_noisy ? STYLE_WARNING : STYLE_PLAIN, "%s%s",
               is_noisy && measured ? "~" : "", label_figure(measured).text);
    table_cell(table, STYLE_PLAIN, "%s", is_arithmetic ? label_rate(gflops).text : "");
    table_cell(table, STYLE_PLAIN, "%s", is_arithmetic ? "" : label_rate(gbytes_per_s).text);
}

void result_rows_add(struct result_rows *rows, const cJSON *job, const cJSON *result)
{
    const cJSON *request = json_member(job, "request"), *problem = json_member(result, "problem");
    const cJSON *best = json_member(result, "best");
    struct table *table = &rows->table;
    bool is_first = !table->columns;
    if (is_first && strcasecmp(reply_text(request, "device"), "all") != 0) {
        rows->conditions = label_conditions(result);
        say(stdout, STYLE_BOLD, "On %s", rows->conditions.text);
        putchar('\n');
    }
    struct label name = strcmp(label_conditions(result).text, rows->conditions.text) == 0
                            ? label_problem(problem)
                            : label_subject(result);
    if (is_first) {
        *table =
            (struct table){.columns = columns, .column_count = LENGTH(columns), .cuts_last = true};
        table->widths[PROBLEM_COLUMN] = terminal_width(name.text) + room_to_grow(request, problem);
        table->widths[TIME_COLUMN] = TIME_WIDTH;
    }
    table_cell(table, STYLE_PLAIN, "%s", name.text);
    result_rows_add_speed(table, best, *result_noise(result));
    table_cell(table, STYLE_PLAIN, "%s", label_ratio(result_speedup_vs_library(result, best)).text);
    table_cell(table, STYLE_PLAIN, "%s",
               label_ratio(reply_number(best, "speedup_vs_default")).text);
    const char *state = reply_is(result, "unfinished") ? "unfinished: " : "";
    const char *message = reply_text(result, "message");
    if (best)
        table_cell(table, *state ? STYLE_WARNING : STYLE_NAME, "%s%s", state,
                   label_candidate(best, problem).text);
    else
        table_cell(table, STYLE_BAD, "%s%.*s",
                   *state ? state : "none: ", (int)strcspn(message, "\n"), message);
}

void result_rows_print_totals(const cJSON *job)
{
    const cJSON *results = json_member(job, "results"), *result = NULL;
    const char *noise = "", *advice = "";
    double elapsed_s = 0;
    cJSON_ArrayForEach (result, results) {
        elapsed_s += reply_number(result, "elapsed_s");
        if (!*noise && json_member(result, "best"))
            noise = result_noise(result);
        if (!*advice)
            advice = reply_text(result, "advice");
    }
    if (*advice) {
        say(stdout, STYLE_WARNING, "Advice: ");
        say_wrapped(stdout, STYLE_PLAIN, advice, strlen("Advice: "), terminal_columns(stdout));
    }
    if (*noise) {
        say(stdout, STYLE_WARNING, "~ ");
        struct label note;
        text_format(note.text, sizeof note.text, "marks a noisy time. For the first: %s", noise);
        say_wrapped(stdout, STYLE_PLAIN, note.text, 2, terminal_columns(stdout));
    }
    say(stdout, STYLE_DIM, "%s, %s in %.1f s. --verbose shows every kernel.",
        label_count(cJSON_GetArraySize(results), "problem").text,
        label_count(reply_number(json_member(job, "progress"), "trials"), "trial").text, elapsed_s);
    putchar('\n');
}
