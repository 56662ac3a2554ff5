#include "daemon/jobs/fits.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/measure/fit.h"

/* One kernel's time on one problem. */
struct mark {
    char *series; /* JSON: all that the marks of one fit have in common */
    double dims[MAX_DIMS];
    double time_us;
};

struct marks {
    struct mark *items;
    size_t count;
};

static void copy_member(cJSON *to, const cJSON *from, const char *key)
{
    if (json_member(from, key))
        json_put(to, key, cJSON_Duplicate(json_member(from, key), true));
}

static bool add_mark(struct marks *marks, const struct op *op, const cJSON *result,
                     const cJSON *measured, struct error *error)
{
    struct mark *grown = array_grow(marks->items, marks->count, sizeof *grown, error);
    if (!grown)
        return false;
    marks->items = grown;
    const cJSON *problem = json_member(result, "problem"), *by = json_member(result, "by");
    cJSON *series = cJSON_CreateObject(), *values = NULL;
    copy_member(series, problem, "op");
    copy_member(series, measured, "kernel");
    copy_member(series, problem, "dtype");
    copy_member(series, result, "device");
    for (size_t i = 0; i < op->option_count; i++)
        copy_member(series, problem, op->options[i].name);
    for (const cJSON *knob = json_first(by); knob; knob = json_next(by, knob)) {
        const cJSON *config = json_member(measured, "config");
        if (!values && json_member(config, knob->valuestring))
            values = json_put_object(series, "by");
        copy_member(values, config, knob->valuestring);
    }
    struct mark *mark = &grown[marks->count];
    *mark = (struct mark){json_print(series, error),
                          .time_us = cJSON_GetNumberValue(json_member(measured, "time_us"))};
    for (size_t i = 0; i < op->dim_count; i++)
        mark->dims[i] = cJSON_GetNumberValue(json_member(problem, op->dims[i].name));
    marks->count += mark->series != NULL;
    return mark->series != NULL;
}

static int by_series(const void *a, const void *b)
{
    return strcmp(((const struct mark *)a)->series, ((const struct mark *)b)->series);
}

/* `points` has room for the marks, which are all of one series. */
static void put_fit(cJSON *fits, const struct mark *marks, size_t count, struct fit_point *points)
{
    bool varies[MAX_DIMS] = {0};
    double varying = 0;
    for (size_t dim = 0; dim < MAX_DIMS; dim++) {
        for (size_t i = 0; i < count; i++)
            varies[dim] |= marks[i].dims[dim] != marks[0].dims[dim];
        varying += varies[dim];
    }
    for (size_t i = 0; i < count; i++) {
        points[i] = (struct fit_point){1, marks[i].time_us};
        for (size_t dim = 0; dim < MAX_DIMS; dim++)
            points[i].size *= varies[dim] ? pow(marks[i].dims[dim], 1 / varying) : 1;
    }
    struct fit fit;
    if (!fit_growth(points, count, &fit))
        return;
    cJSON *object = json_put(fits, NULL, cJSON_Parse(marks[0].series));
    json_put_real(object, "exponent", fit.exponent);
    json_put_string(object, "big_o", fit.big_o);
    json_put_real(object, "rms", fit.rms);
}

static bool put_fits(cJSON *fits, struct marks *marks, struct error *error)
{
    struct fit_point *points = allocated(calloc(marks->count, sizeof *points), error);
    if (!points)
        return false;
    qsort(marks->items, marks->count, sizeof *marks->items, by_series);
    for (size_t first = 0, end = 1; first < marks->count; end++) {
        if (end < marks->count && by_series(&marks->items[first], &marks->items[end]) == 0)
            continue;
        put_fit(fits, marks->items + first, end - first, points);
        first = end;
    }
    free(points);
    return true;
}

bool fits_put(cJSON *job, const cJSON *results, const struct catalog *catalog, struct error *error)
{
    struct marks marks = {0};
    bool ok = true;
    for (const cJSON *result = json_first(results); ok && result;
         result = json_next(results, result)) {
        const char *name = cJSON_GetStringValue(json_member(json_member(result, "problem"), "op"));
        const struct op *op = name ? catalog_op(catalog, name, NULL) : NULL;
        const cJSON *kernels = json_member(result, "kernels");
        for (const cJSON *each = json_first(kernels); ok && op && each;
             each = json_next(kernels, each))
            ok = add_mark(&marks, op, result, each, error);
    }
    cJSON *fits = json_put_list(job, "fits");
    ok = ok && (marks.count == 0 || put_fits(fits, &marks, error));
    for (size_t i = 0; i < marks.count; i++)
        free(marks.items[i].series);
    free(marks.items);
    return ok;
}
