/* T4, the autotuning community's format for results, version 1.0.0: an entry for each trial. */
#include <math.h>

#include "daemon/report/cells.h"
#include "tuner/runner/runner.h"

/* T4 has no word for a candidate that was not run, other than that it broke a constraint. */
static const char *const invalidities[TRIAL_STATUS_COUNT] = {
    [TRIAL_OK] = "correct",
    [TRIAL_WRONG] = "correctness",
    [TRIAL_COMPILE_ERROR] = "compile",
    [TRIAL_LAUNCH_ERROR] = "runtime",
    [TRIAL_CRASH] = "runtime",
    [TRIAL_TIMEOUT] = "timeout",
    [TRIAL_SKIPPED] = "constraints",
};

static const char *const own_names[] = {"kernel", "device", NULL};

static bool write_head(struct report *report, FILE *out, struct error *error)
{
    cJSON *metadata = cJSON_CreateObject();
    json_put_string(metadata, "autotuner", "hone");
    json_put_string(metadata, "autotuner_version", HONE_VERSION);
    json_put_string(metadata, "timeunit", "milliseconds");
    json_put_string(metadata, "timestamp", report->created_at);
    json_put_integer(metadata, "job", report->job_id);
    json_put_integer(metadata, "seed", report->seed);
    if (report->removed_trials > 0)
        json_put_integer(metadata, "removed_trials", report->removed_trials);
    bool ok = cells_write_json(out, "{\"schema_version\":\"1.0.0\",\"metadata\":", metadata, error);
    fputs(",\"results\":[", out);
    return ok;
}

static void put_cell(cJSON *object, const char *key, const cJSON *cell)
{
    if (cell)
        json_put(object, key, cJSON_Duplicate(cell, false));
}

static void put_measurement(cJSON *list, const char *name, const cJSON *value, const char *unit)
{
    if (!cJSON_IsString(value) && isnan(cell_number(value)))
        return;
    cJSON *object = json_put_object(list, NULL);
    json_put_string(object, "name", name);
    put_cell(object, "value", value);
    json_put(object, "unit", cJSON_CreateString(unit));
}

/* Readers look for the objective in every entry. Where there is no time, it says why. */
static void put_measurements(cJSON *entry, const cJSON *trial)
{
    cJSON *runtimes = json_put_list(json_put_object(entry, "times"), "runtimes"),
          *list = json_put_list(entry, "measurements");
    const cJSON *readings = json_member(trial, "readings"), *reading = NULL;
    double time_ms = cell_number(json_member(trial, "time_us")) / 1e3;
    if (!isnan(time_ms))
        json_put_real(runtimes, NULL, time_ms);
    const cJSON *time = runtimes ? runtimes->child : NULL;
    put_measurement(list, "time", time ? time : json_member(trial, "status"), "ms");
    put_measurement(list, "gflops", json_member(trial, "gflops"), "GFLOP/s");
    put_measurement(list, "gbytes_per_s", json_member(trial, "gbytes_per_s"), "GB/s");
    put_measurement(list, "message", json_member(trial, "message"), "");
    cJSON_ArrayForEach (reading, readings)
        put_measurement(list, reading->string, reading, "");
}

static bool write_row(struct report *report, const struct report_row *row, FILE *out,
                      struct error *error)
{
    cJSON *entry = cJSON_CreateObject(), *configuration = json_put_object(entry, "configuration");
    for (const char *const *name = own_names; *name; name++)
        put_cell(configuration, *name, json_member(row->measured, *name));
    for (size_t i = 0; i < report->column_count; i++)
        put_cell(configuration, report->columns[i].heading, cell_at(row, &report->columns[i]));
    int status = TRIAL_SKIPPED;
    struct error ignored;
    json_choice(json_member(row->measured, "status"), "status", trial_status_names, &status,
                &ignored);
    json_put_string(entry, "invalidity", invalidities[status]);
    json_put_integer(entry, "correctness", status == TRIAL_OK);
    json_put_string(json_put_list(entry, "objectives"), NULL, "time");
    put_measurements(entry, row->measured);
    return cells_write_json(out, report->rows_written ? ",\n" : "\n", entry, error);
}

const struct report_format t4_format = {.name = "t4",
                                        .type = "application/json",
                                        .extension = "t4.json",
                                        .usual_rows = ROWS_TRIALS,
                                        .own_names = own_names,
                                        .write_head = write_head,
                                        .write_row = write_row,
                                        .tail = "\n]}\n"};
