#include "clients/cli/run/summary.h"

#include <math.h>
#include <stdlib.h>

#include "clients/cli/run/request.h"
#include "clients/cli/run/task.h"
#include "clients/cli/table.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

enum { MAX_TABLE_ROWS = 10 };

static const char no_calls[] =
    "hone: the program made no call of gemm, gemv or syrk that hone could see. It may use no BLAS, "
    "or have one linked in statically, as PyTorch and MATLAB do, or look its functions up itself, "
    "as Julia and ctypes do. Nor does hone see into a setuid program, a container, another "
    "machine, "
    "or a child whose LD_PRELOAD was cleared.\n";

static struct label transposes_of(const struct blas_call *given)
{
    struct label label = {{"NTC"[given->trans_a % 3]}};
    if (given->routine == BLAS_GEMM)
        label.text[1] = "NTC"[given->trans_b % 3];
    return label;
}

struct label summary_label(struct call_range calls)
{
    const struct blas_call *least = &calls.least;
    struct label label;
    text_format(label.text, sizeof label.text, "%s %s", blas_call_name(least).text,
                transposes_of(least).text);
    for (int i = least->routine == BLAS_SYRK; i < (least->routine == BLAS_GEMV ? 2 : 3); i++) {
        text_append(label.text, sizeof label.text, " %c=%d", "mnk"[i], least -> sizes[i]);
        if (calls.greatest.sizes[i] > least->sizes[i])
            text_append(label.text, sizeof label.text, "..%d", calls.greatest.sizes[i]);
    }
    return label;
}

static const struct replay_result *verdict_on(const struct profile_row *row,
                                              const struct winner_cache *cache)
{
    const struct cached_winner *known =
        winner_cache_find(cache, call_range_of(&row->call), row->library->id, row->threads);
    return known && known->verdict.scope.team_size <= row->team_limit ? &known->verdict : NULL;
}

/* What a winner saved in this run, or will save in the next, going by its replay. */
static double saved_s(const struct profile_row *row, const struct replay_result *verdict)
{
    if (!verdict || !verdict->object_bytes)
        return 0;
    return row->time_s * (row->is_served ? verdict->speedup - 1 : 1 - 1 / verdict->speedup);
}

static struct label seconds(double time_s)
{
    struct label label;
    text_copy(label.text, sizeof label.text, text_duration(time_s * 1e6).text);
    return label;
}

static void add_figures(struct table *table, const struct profile *profile, const char *name,
                        double count, double time_s)
{
    table_cell(table, STYLE_PLAIN, "%s", name);
    table_cell(table, STYLE_PLAIN, "%.0f", count);
    table_cell(table, STYLE_PLAIN, "%s", seconds(time_s).text);
    table_cell(table, STYLE_PLAIN, "%s", label_share(time_s / profile->time_s).text);
}

static void add_outcome(struct table *table, const struct profile_row *row,
                        const struct replay_result *verdict)
{
    if (request_obstacle(&row->call))
        table_cell(table, STYLE_DIM, "passed on: %s", request_obstacle(&row->call));
    else if (!verdict)
        table_cell(table, STYLE_PLAIN, row->is_served ? "served" : "passed on: not tuned");
    else if (!verdict->object_bytes)
        table_cell(table, STYLE_DIM, "passed on: no clear gain (%s)",
                   label_ratio(verdict->speedup).text);
    else
        table_cell(table, STYLE_GOOD,
                   row->is_served ? "served, %s: saved %s" : "tuned, %s: will save %s",
                   label_ratio(verdict->speedup).text, seconds(saved_s(row, verdict)).text);
}

static void print_totals(const struct profile *profile, const struct winner_cache *cache,
                         const struct call_group *tasks, size_t task_count, double elapsed_s)
{
    double gained_s = 0, coming_s = 0, untuned_s = 0;
    for (const struct profile_row *row = profile->rows; row < profile->rows + profile->row_count;
         row++) {
        const struct replay_result *verdict = verdict_on(row, cache);
        *(row->is_served ? &gained_s : &coming_s) += saved_s(row, verdict);
        if (!verdict && !row->is_served && tasks_find(tasks, task_count, row))
            untuned_s += row->time_s;
    }
    say(stdout, STYLE_PLAIN, "These calls took %s, in a run of %s.", seconds(profile->time_s).text,
        seconds(elapsed_s).text);
    if (gained_s > 0)
        say(stdout, STYLE_PLAIN, " hone saved about %s.", seconds(gained_s).text);
    if (coming_s > 0)
        say(stdout, STYLE_PLAIN, " The next run will save about %s%s.", seconds(coming_s).text,
            gained_s > 0 ? " more" : "");
    if (untuned_s > 0)
        say(stdout, STYLE_PLAIN, " --tune could shorten %s of them.", seconds(untuned_s).text);
    putchar('\n');
}

/* A line of the table: one row, or the sum of a family's rows with the call of its costliest. */
struct summary_line {
    const struct call_group *family;
    struct call_range calls;
    struct profile_row sum;
};

/* Rows come the costliest first, so a single one that finds no room could not be in the table. */
static void add_to_lines(struct summary_line *lines, size_t *count, const struct call_group *task,
                         const struct profile_row *row)
{
    const struct call_group *family = task && call_range_is_family(&task->calls) ? task : NULL;
    for (size_t i = 0; family && i < *count; i++) {
        if (lines[i].family == family) {
            lines[i].sum.count += row->count;
            lines[i].sum.time_s += row->time_s;
            return;
        }
    }
    if (family || *count < MAX_TABLE_ROWS)
        lines[(*count)++] =
            (struct summary_line){family, family ? family->calls : call_range_of(&row->call), *row};
}

static int costliest_first(const void *a, const void *b)
{
    const struct summary_line *x = a, *y = b;
    return (x->sum.time_s < y->sum.time_s) - (x->sum.time_s > y->sum.time_s);
}

void summary_print(const struct profile *profile, const struct winner_cache *cache,
                   double elapsed_s)
{
    static const struct column columns[] = {
        {"BLAS CALL", false}, {"COUNT", true}, {"TIME", true}, {"SHARE", true}, {"HONE", false}};
    struct table table = {.columns = columns, .column_count = LENGTH(columns)};
    double count_left = profile->count, time_left_s = profile->time_s;
    if (profile->count == 0) {
        say(stdout, STYLE_PLAIN, no_calls);
        return;
    }
    struct call_group tasks[MAX_TASKS];
    size_t task_count = tasks_list(profile, tasks), count = 0;
    struct summary_line lines[MAX_TABLE_ROWS + MAX_TASKS];
    for (const struct profile_row *row = profile->rows; row < profile->rows + profile->row_count;
         row++) {
        const struct replay_result *known = verdict_on(row, cache);
        bool has_own_winner =
            known && known->object_bytes && !call_range_is_family(&known->scope.calls);
        add_to_lines(lines, &count, has_own_winner ? NULL : tasks_find(tasks, task_count, row),
                     row);
    }
    qsort(lines, count, sizeof *lines, costliest_first);
    for (size_t i = 0; i < count && i < MAX_TABLE_ROWS; i++) {
        const struct profile_row *sum = &lines[i].sum;
        add_figures(&table, profile, summary_label(lines[i].calls).text, sum->count, sum->time_s);
        add_outcome(&table, sum, verdict_on(sum, cache));
        count_left -= sum->count;
        time_left_s -= sum->time_s;
    }
    if (count_left > 0) {
        add_figures(&table, profile, "other shapes", count_left, fmax(0, time_left_s));
        table_cell(&table, STYLE_PLAIN, "%s", "");
    }
    putchar('\n');
    table_print(&table);
    print_totals(profile, cache, tasks, task_count, elapsed_s);
}

static void put_row(cJSON *list, const struct profile_row *row, const struct replay_result *verdict)
{
    static const char *const interfaces[] = {"fortran", "c_row_major", "c_column_major"};
    static const char *const factors[] = {"zero", "one", "other"};
    struct blas_call given = row->call;
    cJSON *call = json_put_object(list, NULL);
    json_put_string(call, "routine", blas_call_name(&given).text);
    json_put_integer(call, "m", given.m);
    json_put_integer(call, "n", given.n);
    json_put_integer(call, "k", given.k);
    json_put_integer(call, "count", (int64_t)row->count);
    json_put_real(call, "seconds", row->time_s);
    json_put_boolean(call, "served", row->is_served);
    json_put_real(call, "speedup", verdict ? verdict->speedup : (double)NAN);
    json_put_string(call, "interface", interfaces[given.interface % LENGTH(interfaces)]);
    json_put_string(call, "trans", transposes_of(&given).text);
    json_put_string(call, "alpha", factors[given.alpha % LENGTH(factors)]);
    json_put_string(call, "beta", factors[given.beta % LENGTH(factors)]);
    json_put_integer(call, "lda", given.lda);
    if (given.routine != BLAS_SYRK)
        json_put_integer(call, given.routine == BLAS_GEMV ? "incx" : "ldb", given.ldb);
    json_put_integer(call, given.routine == BLAS_GEMV ? "incy" : "ldc", given.ldc);
    json_put_integer(call, "threads", row->threads);
    json_put_string(call, "library", row->library->path);
}

bool summary_write_report(const struct profile *profile, const struct winner_cache *cache,
                          double elapsed_s, FILE *file, struct error *error)
{
    cJSON *report = cJSON_CreateObject(), *calls = json_put_list(report, "calls");
    for (size_t i = 0; i < profile->row_count; i++)
        put_row(calls, &profile->rows[i], verdict_on(&profile->rows[i], cache));
    cJSON *others = json_put_object(report, "others");
    json_put_integer(others, "count", (int64_t)profile->other_count);
    json_put_real(others, "seconds", profile->other_time_s);
    json_put_real(report, "elapsed_s", elapsed_s);
    char *text = json_print(report, error);
    bool ok =
        text && (fprintf(file, "%s\n", text) > 0 || fail_errno(error, "cannot write the report"));
    free(text);
    return ok;
}
