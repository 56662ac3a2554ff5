/* A job's results, regrouped so that each kernel's times can be followed from size to size. */
#pragma once

#include "daemon/core/json_forms.h"
#include "tuner/catalog/catalog.h"
#include "tuner/measure/fit.h"

/* One kernel's time on one problem. */
struct series_point {
    char *series; /* JSON: all that the points of one series have in common */
    const cJSON *result, *measured;
    double dims[MAX_DIMS];
    size_t order;
};

/* The points of a series are together, in the order of the results. A zeroed struct is empty. */
struct series_points {
    struct series_point *items;
    /* There is one for each item. A size is the geometric mean of the dims that vary. */
    struct fit_point *points;
    size_t count;
};

/* `results` is a parsed list of what wire_result makes, and must outlive the points. The caller
 * frees them, also on failure. */
bool series_points_gather(struct series_points *series_points, const cJSON *results,
                          const struct catalog *catalog, struct error *error);
void series_points_free(struct series_points *series_points);

/* How many points the series has that begins at `first`. */
size_t series_length(const struct series_points *series_points, size_t first);

/* Adds a job's "fits", from its "results": for each series of three sizes or more, how the time
 * grows with the size. */
bool series_put_fits(cJSON *job, const cJSON *results, const struct catalog *catalog,
                     struct error *error);
