/* Google Benchmark's JSON. A series is a family: a run for each size, then its complexity rows.
 * Tools pair runs by name, so a name leaves out the config, which changes from job to job. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/report/cells.h"

static bool write_head(struct report *report, FILE *out, struct error *error)
{
    const struct devices *devices = report->node->devices;
    char host[HOST_NAME_MAX + 1] = "", date[32], key[NAME_SIZE + 8];
    gethostname(host, sizeof host - 1);
    text_format(date, sizeof date, "%.19s+00:00", report->created_at);
    cJSON *context = cJSON_CreateObject();
    json_put_string(context, "date", date);
    json_put_string(context, "host_name", host);
    json_put_string(context, "executable", "honed");
    json_put_integer(context, "num_cpus", devices->items[0].facts.of[FACT_CORES]);
    json_put_string(context, "library_build_type", "release");
    json_put_integer(context, "json_schema_version", 1);
    json_put_string(context, "hone_version", HONE_VERSION);
    json_put_integer(context, "hone_job", report->job_id);
    for (size_t i = 0; i < devices->count; i++) {
        text_format(key, sizeof key, "hone_%s", devices->items[i].name);
        json_put_string(context, key, devices->items[i].model);
    }
    bool ok = cells_write_json(out, "{\"context\":", context, error);
    fputs(",\"benchmarks\":[", out);
    return ok;
}

/* Adds "/tile:4" for each member that `except` does not have. */
static void write_arguments(FILE *out, const cJSON *object, const cJSON *except)
{
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, object) {
        if (json_member(except, member->string))
            continue;
        fprintf(out, "/%s:", member->string);
        cell_write(out, member);
    }
}

/* "gemm_tiled/f32/cpu/tile:4", which for a problem goes on "/m:64/n:64/k:64". */
static char *name_of(const char *series_json, const cJSON *problem, struct error *error)
{
    static const char *const bare_keys[] = {"kernel", "dtype", "device"};
    char *name = NULL;
    size_t length = 0;
    cJSON *series = cJSON_Parse(series_json), *written = cJSON_Parse("{\"op\":1,\"by\":1}");
    FILE *out = series && written ? text_stream_open(&name, &length) : NULL;
    for (size_t i = 0; out && i < LENGTH(bare_keys); i++) {
        fputs(i ? "/" : "", out);
        cell_write(out, json_member(series, bare_keys[i]));
        json_put_boolean(written, bare_keys[i], true);
    }
    if (out) {
        write_arguments(out, series, written);
        write_arguments(out, json_member(series, "by"), NULL);
        write_arguments(out, problem, series);
    }
    cJSON_Delete(series);
    cJSON_Delete(written);
    return allocated(out && text_stream_close(out, &name) ? name : NULL, error);
}

/* `aggregate` is NULL for a run. */
static cJSON *begin_entry(const struct report *report, const char *run_name, const char *aggregate)
{
    char *name = NULL;
    if (asprintf(&name, "%s%s%s", run_name, aggregate ? "_" : "", aggregate ? aggregate : "") < 0)
        return NULL;
    cJSON *entry = cJSON_CreateObject();
    json_put_string(entry, "name", name);
    free(name);
    json_put_integer(entry, "family_index", (int64_t)report->series_index);
    json_put_integer(entry, "per_family_instance_index",
                     aggregate ? 0 : (int64_t)(report->rows_written - report->series_first));
    json_put_string(entry, "run_name", run_name);
    json_put_string(entry, "run_type", aggregate ? "aggregate" : "iteration");
    json_put_integer(entry, "repetitions", 1);
    json_put_integer(entry, "threads",
                     1); /* of the callers, as there; a kernel's are in the label */
    if (aggregate)
        json_put_string(entry, "aggregate_name", aggregate);
    else
        json_put_integer(entry, "repetition_index", 0);
    return entry;
}

static void put_counter(cJSON *entry, const char *name, const cJSON *cell, double factor)
{
    if (!isnan(cell_number(cell)))
        json_put_real(entry, name, cell_number(cell) * factor);
}

static cJSON *run_entry(const struct report *report, const cJSON *measured, const char *name,
                        const char *label)
{
    cJSON *entry = begin_entry(report, name, NULL);
    json_put_real(entry, "iterations", fmax(1, cell_number(json_member(measured, "samples"))));
    put_counter(entry, "real_time", json_member(measured, "time_us"), 1e3);
    put_counter(entry, "cpu_time", json_member(measured, "time_us"), 1e3);
    json_put_string(entry, "time_unit", "ns");
    put_counter(entry, "bytes_per_second", json_member(measured, "gbytes_per_s"), 1e9);
    put_counter(entry, "flops_per_second", json_member(measured, "gflops"), 1e9);
    put_counter(entry, "roofline", json_member(measured, "roofline"), 1);
    if (*label)
        json_put_string(entry, "label", label);
    return entry;
}

static bool write_complexity(const struct report *report, FILE *out, struct error *error)
{
    size_t first = report->series_first;
    struct fit fit;
    if (!fit_growth(report->series_points.points + first, report->series_end - first, &fit))
        return true;
    char *family = name_of(report->series_points.items[first].series, NULL, error);
    if (!family)
        return false;
    cJSON *big_o = begin_entry(report, family, "BigO"), *rms = begin_entry(report, family, "RMS");
    free(family);
    json_put_string(big_o, "aggregate_unit", "time");
    json_put_real(big_o, "cpu_coefficient", fit.factor_us * 1e3);
    json_put_real(big_o, "real_coefficient", fit.factor_us * 1e3);
    json_put_string(big_o, "big_o", strcmp(fit.big_o, "N log N") == 0 ? "NlgN" : fit.big_o);
    json_put_string(big_o, "time_unit", "ns");
    json_put_string(rms, "aggregate_unit", "percentage");
    json_put_real(rms, "rms", fit.rms);
    bool ok = cells_write_json(out, ",\n", big_o, error);
    return cells_write_json(out, ",\n", rms, error) && ok;
}

static bool write_row(struct report *report, const struct report_row *row, FILE *out,
                      struct error *error)
{
    const char *series = report->series_points.items[report->rows_written].series;
    char *name = name_of(series, json_member(row->result, "problem"), error),
         *label = cells_label(json_member(row->measured, "config"), error);
    bool ok =
        name && label &&
        cells_write_json(out, report->rows_written ? ",\n" : "\n",
                         run_entry(report, row->measured, name, label), error) &&
        (report->rows_written + 1 < report->series_end || write_complexity(report, out, error));
    free(name);
    free(label);
    return ok;
}

const struct report_format gbench_format = {.name = "gbench",
                                            .type = "application/json",
                                            .extension = "gbench.json",
                                            .usual_rows = ROWS_RESULTS,
                                            .own_names = (const char *const[]){NULL},
                                            .write_head = write_head,
                                            .write_row = write_row,
                                            .tail = "\n]}\n"};
