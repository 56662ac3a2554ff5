/* Reads the fields of a line of `hone export` that both the daemon and the command need. */
#pragma once

#include "tuner/base/json_read.h"

/* It rises only for a change that an older reader would misread: not for a new field. Each line has
 * the least format that holds it, and only a span's needs the second. */
enum { SHAPE_LINE_FORMAT = 1, WINNER_LINE_FORMAT = 2 };

/* Refuses a line that has no format, or a later one. */
bool winner_line_format(const cJSON *line, struct error *error);

/* Reads "time_us" and the interval "ci_us", which must hold that time. */
bool winner_line_time(const cJSON *entry, double *median_us, double *low_us, double *high_us,
                      struct error *error);
