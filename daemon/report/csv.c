/* CSV as in RFC 4180, with a column for each dim, option and knob. */
#include <stdlib.h>

#include "daemon/report/cells.h"

/* A row is its problem, these conditions, its candidate, one kind of figures, and its knobs. */
#define CONDITIONS "device", "cache", "max_threads", "transfers"
#define TRIAL_FIGURES "status", "time_us", "gflops", "gbytes_per_s", "elapsed_s", "message"
#define RESULT_FIGURES                                                                             \
    "time_us", "gflops", "gbytes_per_s", "roofline", "speedup_vs_default", "samples", "library"
#define VERDICT "low_us", "high_us", "best", "noisy"

static const char *const conditions[] = {CONDITIONS, NULL};
static const char *const candidate[] = {"kernel", "config", NULL};
static const char *const verdict[] = {VERDICT, NULL};
static const char *const *const figures[] = {
    [ROWS_TRIALS] = (const char *const[]){TRIAL_FIGURES, NULL},
    [ROWS_RESULTS] = (const char *const[]){RESULT_FIGURES, NULL},
};
static const char *const own_names[] = {CONDITIONS,     "kernel", "config", TRIAL_FIGURES,
                                        RESULT_FIGURES, VERDICT,  NULL};

static bool starts_formula(const char *text)
{
    text += strspn(text, " \"");
    return *text && strchr("=+-@\t\r", *text);
}

/* A spreadsheet runs text that starts like a formula, unless an apostrophe comes first. One that
 * parts cells at semicolons or tabs also starts a cell after each of those, and after a newline. */
static void write_text(FILE *out, const char *text)
{
    bool quoted = strpbrk(text, ",;\"\t\r\n") != NULL;
    fputs(quoted ? "\"" : "", out);
    for (const char *at = text; *at; at++) {
        bool starts_cell = at == text || strchr(";\t\r\n", at[-1]);
        if (starts_cell && starts_formula(at))
            fputc('\'', out);
        if (*at == '"')
            fputc('"', out);
        fputc(*at, out);
    }
    fputs(quoted ? "\"" : "", out);
}

static void write_cell(FILE *out, const char *before, const cJSON *cell)
{
    fputs(before, out);
    if (cJSON_IsString(cell))
        write_text(out, cell->valuestring);
    else
        cell_write(out, cell);
}

/* With no row, it writes the headings; so does write_members with no object. */
static void write_columns(FILE *out, const struct report *report, const struct report_row *row,
                          bool knobs)
{
    for (size_t i = 0; i < report->column_count; i++) {
        const struct column *column = &report->columns[i];
        if (column->is_knob != knobs)
            continue;
        fputs(i ? "," : "", out);
        if (row)
            write_cell(out, "", cell_at(row, column));
        else
            write_text(out, column->heading);
    }
}

static void write_members(FILE *out, const char *const *names, const cJSON *object)
{
    for (; *names; names++)
        if (object)
            write_cell(out, ",", json_member(object, *names));
        else
            fprintf(out, ",%s", *names);
}

static bool write_head(struct report *report, FILE *out, struct error *error)
{
    (void)error;
    write_columns(out, report, NULL, false);
    write_members(out, conditions, NULL);
    write_members(out, candidate, NULL);
    write_members(out, figures[report->rows], NULL);
    if (report->rows == ROWS_RESULTS)
        write_members(out, verdict, NULL);
    write_columns(out, report, NULL, true);
    fputs("\r\n", out);
    return true;
}

static void write_verdict(FILE *out, const struct report_row *row)
{
    const cJSON *best = json_member(row->result, "best");
    bool is_best = true;
    for (const char *const *key = candidate; *key; key++)
        is_best &= cJSON_Compare(json_member(best, *key), json_member(row->measured, *key), true);
    for (int end = 0; end < 2; end++)
        write_cell(out, ",", cJSON_GetArrayItem(json_member(row->measured, "ci_us"), end));
    fputs(is_best ? ",true" : ",false", out);
    write_cell(out, ",", json_member(row->result, "noisy"));
}

static bool write_row(struct report *report, const struct report_row *row, FILE *out,
                      struct error *error)
{
    char *config = cells_label(json_member(row->measured, "config"), error);
    if (!config)
        return false;
    write_columns(out, report, row, false);
    write_members(out, conditions, row->result);
    write_cell(out, ",", json_member(row->measured, "kernel"));
    fputc(',', out);
    write_text(out, config);
    free(config);
    write_members(out, figures[report->rows], row->measured);
    if (report->rows == ROWS_RESULTS)
        write_verdict(out, row);
    write_columns(out, report, row, true);
    fputs("\r\n", out);
    return true;
}

const struct report_format csv_format = {.name = "csv",
                                         .type = "text/csv; charset=utf-8",
                                         .extension = "csv",
                                         .usual_rows = ROWS_TRIALS,
                                         .takes_other_rows = true,
                                         .own_names = own_names,
                                         .write_head = write_head,
                                         .write_row = write_row,
                                         .tail = ""};
