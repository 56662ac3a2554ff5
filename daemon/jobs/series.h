/* A job's results, regrouped so that each kernel's times can be followed from size to size. */
#pragma once

#include "daemon/core/json_forms.h"
#include "tuner/catalog/catalog.h"
#include "tuner/measure/fit.h"

/* One kernel's time on one problem. */
struct mark {
    char *series; /* JSON: all that the marks of one series have in common */
    const cJSON *result, *measured;
    double dims[MAX_DIMS];
    size_t order;
};

/* Series by series, and within one in the order of the results. A zeroed one is empty. */
struct marks {
    struct mark *items;
    struct fit_point
        *points; /* for each item; a size is the geometric mean of the dims that vary */
    size_t count;
};

/* `results` is a parsed list of what wire_result makes, and must outlive the marks. The caller
 * frees them, also on failure. */
bool marks_gather(struct marks *marks, const cJSON *results, const struct catalog *catalog,
                  struct error *error);
void marks_free(struct marks *marks);

/* How many marks the series has that begins at `first`. */
size_t marks_series_length(const struct marks *marks, size_t first);
