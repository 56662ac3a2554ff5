/* What the formats of a report share. */
#pragma once

#include "daemon/report/report.h"

/* The column's value in the row; NULL if it has none. */
const cJSON *cell_at(const struct report_row *row, const struct column *column);

/* Of a parsed number, or of one from json_write.h; NaN for anything else. */
double cell_number(const cJSON *cell);

/* A string, a number or a boolean as it stands, with no quotes; nothing for anything else. */
void cell_write(FILE *out, const cJSON *cell);

/* The members of an object, as "mr=6 threads=2". The caller frees the text. */
char *cells_label(const cJSON *object, struct error *error);

/* Writes `before` and then the JSON, which it deletes. */
bool cells_write_json(FILE *out, const char *before, cJSON *json, struct error *error);
