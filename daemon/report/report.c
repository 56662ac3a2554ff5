#include "daemon/report/report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/jobs/results.h"
#include "daemon/store/job_store.h"

enum { PIECE_ROWS = 100 };

static const struct report_format *const formats[] = {&csv_format, &gbench_format, &t4_format};
static const char *const rows_names[] = {"trials", "results", NULL};

static bool read_query(struct report *report, const cJSON *query, struct error *error)
{
    const char *names[LENGTH(formats) + 1] = {0};
    int format = 0;
    for (size_t i = 0; i < LENGTH(formats); i++)
        names[i] = formats[i]->name;
    if (!json_choice(json_member(query, "format"), "format", names, &format, error))
        return false;
    report->format = formats[format];
    int rows = (int)report->format->usual_rows;
    if (!json_choice(json_member(query, "rows"), "rows", rows_names, &rows, error))
        return false;
    report->rows = (enum report_rows)rows;
    return report->rows == report->format->usual_rows || report->format->takes_other_rows ||
           fail(error, ERROR_INVALID, "rows", "a %s report holds %s only: leave out \"rows\"",
                report->format->name, rows_names[report->format->usual_rows]);
}

static bool note_job(void *context, const struct job_row *job, struct error *error)
{
    struct report *report = context;
    report->seed = job->seed;
    report->problem_count = (size_t)job->problems;
    text_copy(report->created_at, sizeof report->created_at, job->created_at);
    report->result_at = allocated(calloc(report->problem_count + 1, sizeof(cJSON *)), error);
    return report->result_at != NULL;
}

static bool read_results(struct report *report, struct error *error)
{
    const cJSON *result = NULL;
    if (!(report->results = allocated(cJSON_CreateArray(), error)) ||
        !results_read(report->node, report->catalog, report->job_id, report->results, error))
        return false;
    cJSON_ArrayForEach (result, report->results) {
        size_t position = (size_t)cJSON_GetNumberValue(json_member(result, "position"));
        if (position < report->problem_count)
            report->result_at[position] = result;
    }
    return report->rows != ROWS_RESULTS ||
           series_points_gather(&report->series_points, report->results, report->catalog, error);
}

static bool add_column(struct report *report, const char *name, bool is_knob, struct error *error)
{
    size_t place = 0;
    for (size_t i = 0; i < report->column_count; i++) {
        const struct column *other = &report->columns[i];
        if (other->is_knob == is_knob && strcmp(other->name, name) == 0)
            return true;
        place += is_knob || !other->is_knob;
    }
    if (!array_reserve(&report->columns, report->column_count, error))
        return false;
    memmove(report->columns + place + 1, report->columns + place,
            (report->column_count++ - place) * sizeof *report->columns);
    report->columns[place].is_knob = is_knob;
    text_copy(report->columns[place].name, sizeof report->columns[place].name, name);
    return true;
}

static bool add_columns(struct report *report, const cJSON *object, bool is_knob,
                        struct error *error)
{
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, object)
        if (!add_column(report, member->string, is_knob, error))
            return false;
    return true;
}

static bool scan_trial(void *context, const struct trial_row *trial, struct error *error)
{
    struct report *report = context;
    cJSON *problem = cJSON_Parse(trial->problem), *config = cJSON_Parse(trial->config);
    bool ok = allocated(problem, error) && allocated(config, error) &&
              add_columns(report, problem, false, error) &&
              add_columns(report, config, true, error);
    cJSON_Delete(problem);
    cJSON_Delete(config);
    report->last_trial = trial->id;
    report->trial_count++;
    return ok;
}

/* Reads a few trials at a time, as other requests wait for the same connection. */
static bool scan_trials(struct report *report, const atomic_bool *stop, struct error *error)
{
    for (int64_t after = -1; after < report->last_trial;) {
        after = report->last_trial;
        if (atomic_load(stop))
            return fail(error, ERROR_UNAVAILABLE, NULL, "honed is stopping");
        if (!store_trials(report->node->store, report->job_id, after, PIECE_ROWS, scan_trial,
                          report, error))
            return false;
    }
    return true;
}

/* A file with some of the trials would look like one with all of them. */
static bool check_trials_are_kept(struct report *report, const cJSON *query, struct error *error)
{
    bool partial = false;
    if (!json_boolean(json_member(query, "partial"), "partial", &partial, error) ||
        (report->rows == ROWS_TRIALS &&
         !store_count_removed_trials(report->node->store, report->job_id, &report->removed_trials,
                                     error)))
        return false;
    return partial || report->removed_trials == 0 ||
           fail(
               error, ERROR_NOT_FOUND, "partial",
               "%" PRId64 " of job %" PRId64 "'s %" PRId64
               " trials have been removed, as only the newest are kept "
               "(max-stored-trials): \"rows\": \"results\" has each kernel's best, and \"partial\" "
               "gives the trials that are left",
               report->removed_trials, report->job_id,
               report->removed_trials + (int64_t)report->trial_count);
}

static bool scan_series_points(struct report *report, struct error *error)
{
    for (size_t i = 0; i < report->series_points.count; i++) {
        const struct series_point *point = &report->series_points.items[i];
        if (!add_columns(report, json_member(point->result, "problem"), false, error) ||
            !add_columns(report, json_member(point->measured, "config"), true, error))
            return false;
    }
    return true;
}

static void set_heading(struct report *report, size_t index)
{
    struct column *column = &report->columns[index];
    bool taken = false;
    for (const char *const *name = report->format->own_names; *name; name++)
        taken |= strcmp(*name, column->name) == 0;
    for (size_t i = 0; i < index; i++)
        taken |= strcmp(report->columns[i].name, column->name) == 0;
    const char *prefix = column->is_knob ? "config." : "problem.";
    text_format(column->heading, sizeof column->heading, "%s%s", taken ? prefix : "", column->name);
}

struct report *report_open(const struct node *node, const struct catalog *catalog, int64_t job_id,
                           const cJSON *query, const atomic_bool *stop, struct error *error)
{
    struct report *report = allocated(calloc(1, sizeof *report), error);
    if (!report)
        return NULL;
    *report = (struct report){.node = node, .catalog = catalog, .job_id = job_id};
    if (!read_query(report, query, error) ||
        !store_job(node->store, job_id, note_job, report, error) || !read_results(report, error) ||
        !add_column(report, "op", false, error) || !add_column(report, "dtype", false, error) ||
        !(report->rows == ROWS_TRIALS ? scan_trials(report, stop, error)
                                      : scan_series_points(report, error)) ||
        !check_trials_are_kept(report, query, error)) {
        report_close(report);
        return NULL;
    }
    for (size_t i = 0; i < report->column_count; i++)
        set_heading(report, i);
    return report;
}

static bool write_row(struct report *report, struct report_row row, struct error *error)
{
    bool ok = report->format->write_row(report, &row, report->out, error);
    report->rows_written++;
    return ok;
}

static cJSON *parse_trial(const struct report *report, const struct trial_row *trial)
{
    cJSON *json = cJSON_CreateObject();
    struct subject subject;
    json_put(json, "problem", cJSON_Parse(trial->problem));
    json_put_string(json, "device", trial->device);
    json_put_string(json, "kernel", trial->kernel);
    json_put(json, "config", cJSON_Parse(trial->config));
    json_put_string(json, "status", trial->status);
    json_put_real(json, "time_us", trial->time_us);
    json_put_real(json, "elapsed_s", trial->spent_s);
    json_put_string(json, "message", trial->message);
    if (*trial->readings)
        json_put(json, "readings", cJSON_Parse(trial->readings));
    if (cJSON_IsObject(json) && results_subject(report->node, report->catalog, json, &subject))
        wire_put_rates(json, &subject.problem, trial->time_us);
    return json;
}

static bool write_trial(void *context, const struct trial_row *trial, struct error *error)
{
    struct report *report = context;
    report->trial_written = trial->id;
    if (trial->id > report->last_trial)
        return true;
    cJSON *json = parse_trial(report, trial);
    const cJSON *result =
        (size_t)trial->position < report->problem_count ? report->result_at[trial->position] : NULL;
    bool ok = cJSON_IsObject(json)
                  ? write_row(report, (struct report_row){result ? result : json, json}, error)
                  : fail_memory(error);
    cJSON_Delete(json);
    return ok;
}

static bool write_trials(struct report *report, bool *is_last, struct error *error)
{
    int64_t after = report->trial_written;
    bool ok = store_trials(report->node->store, report->job_id, after, PIECE_ROWS, write_trial,
                           report, error);
    *is_last = report->trial_written == after || report->trial_written >= report->last_trial;
    return ok &&
           (!*is_last || report->rows_written == report->trial_count ||
            fail(error, ERROR_NOT_FOUND, NULL, "trials were removed while the report was written"));
}

static bool write_series_points(struct report *report, bool *is_last, struct error *error)
{
    for (size_t i = 0; i < PIECE_ROWS && report->rows_written < report->series_points.count; i++) {
        if (report->rows_written == report->series_end) {
            report->series_index += report->series_end > 0;
            report->series_first = report->series_end;
            report->series_end += series_length(&report->series_points, report->series_first);
        }
        const struct series_point *point = &report->series_points.items[report->rows_written];
        if (!write_row(report, (struct report_row){point->result, point->measured}, error))
            return false;
    }
    *is_last = report->rows_written == report->series_points.count;
    return true;
}

bool report_write_piece(void *state, FILE *out, bool *is_last, struct error *error)
{
    struct report *report = state;
    report->out = out;
    if (!report->has_head && !report->format->write_head(report, out, error))
        return false;
    report->has_head = true;
    if (!(report->rows == ROWS_TRIALS ? write_trials : write_series_points)(report, is_last, error))
        return false;
    if (*is_last)
        fputs(report->format->tail, out);
    return true;
}

void report_close(void *state)
{
    struct report *report = state;
    series_points_free(&report->series_points);
    cJSON_Delete(report->results);
    free(report->result_at);
    free(report->columns);
    free(report);
}
