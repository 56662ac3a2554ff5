/* The short form of a job's results: one table, with a row for each problem. It is printed in
 * parts, as the problems finish. */
#pragma once

#include <cjson/cJSON.h>

#include "clients/cli/table.h"
#include "tuner/base/text.h"

/* A zeroed one has no rows. It holds no memory once its table has been printed. */
struct result_rows {
    struct table table;
    struct label conditions; /* The heading gives these, and a row with others gives its own. */
};

/* Adds a row, which table_print then prints. The first also prints the heading. */
void result_rows_add(struct result_rows *rows, const cJSON *job, const cJSON *result);

/* Prints the job's totals, and what the mark on a noisy time means. */
void result_rows_print_totals(const cJSON *job);

/* Adds three cells: the time, marked if it is noisy, and then GFLOP/s or GB/s, whichever is more.
 * `measured` may be NULL. */
void result_rows_add_speed(struct table *table, const cJSON *measured, bool is_noisy);
