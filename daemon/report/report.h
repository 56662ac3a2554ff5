/* A job in another tool's format. It is written a piece at a time, so a million trials take no
 * more memory than a hundred. To add a format, write its file and give it a row in report.c. */
#pragma once

#include "daemon/core/node.h"
#include "daemon/jobs/series.h"

enum report_rows { ROWS_TRIALS, ROWS_RESULTS };

/* A dim, an option or a knob that some row has. */
struct column {
    char name[NAME_SIZE];
    char heading[NAME_SIZE + 8]; /* the name, after "problem." or "config." if that is taken */
    bool is_knob;
};

struct report {
    const struct node *node;
    const struct catalog *catalog;
    const struct report_format *format;
    int64_t job_id, seed;
    char created_at[32];
    enum report_rows rows;
    cJSON *results;
    const cJSON **result_at; /* by position; NULL for a problem that is not done */
    size_t problem_count;
    struct series_points series_points;
    struct column *columns; /* the problems' first */
    size_t column_count;
    int64_t last_trial; /* later ones, of a job that is still running, are left out */
    size_t trial_count;
    int64_t removed_trials;

    /* These say where, and how far, the report has been written. */
    FILE *out;
    bool has_head;
    size_t rows_written;
    int64_t trial_written;
    size_t series_first, series_end, series_index; /* They index `series_points`. */
};

/* A trial, or a kernel's best in a result. Both parts have the form that the API gives them. */
struct report_row {
    const cJSON *result; /* the problem, the device and, once it is done, the conditions */
    const cJSON *measured;
};

struct report_format {
    const char *name;
    const char *type;
    const char *extension;
    enum report_rows usual_rows;
    bool takes_other_rows;
    const char *const *own_names; /* that no column may have as its heading; ends with NULL */
    bool (*write_head)(struct report *report, FILE *out, struct error *error);
    bool (*write_row)(struct report *report, const struct report_row *row, FILE *out,
                      struct error *error);
    const char *tail;
};

extern const struct report_format csv_format, gbench_format, t4_format;

/* `query` may have "format", "rows" and "partial". It reads every row, so it can take seconds; it
 * gives up if `stop` is set. The catalog must outlive the report. */
struct report *report_open(const struct node *node, const struct catalog *catalog, int64_t job_id,
                           const cJSON *query, const atomic_bool *stop, struct error *error);

/* These two take a report, and fit a struct http_stream. */
bool report_write_piece(void *state, FILE *out, bool *is_last, struct error *error);
void report_close(void *state);
