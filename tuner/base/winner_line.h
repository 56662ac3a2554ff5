/* What the daemon and the command both read of a line of exported winners. */
#pragma once

#include "tuner/base/json_read.h"

/* It rises only for a change that an older reader would misread: not for a new field. */
enum { WINNER_LINE_FORMAT = 1 };

/* Refuses a line that has no format, or a later one. */
bool winner_line_format(const cJSON *line, struct error *error);

/* "time_us", and the "ci_us" that must hold it. */
bool winner_line_time(const cJSON *entry, double *median_us, double *low_us, double *high_us,
                      struct error *error);
