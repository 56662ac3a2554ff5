#include "daemon/jobs/series.h"

#include <math.h>
#include <stdlib.h>

static void copy_member(cJSON *to, const cJSON *from, const char *key)
{
    if (json_member(from, key))
        json_put(to, key, cJSON_Duplicate(json_member(from, key), true));
}

/* If the op has been removed, its numbers are all taken for dims. */
static bool is_dim(const struct op *op, const cJSON *member)
{
    for (size_t i = 0; op && i < op->option_count; i++)
        if (strcmp(op->options[i].name, member->string) == 0)
            return false;
    return cJSON_IsNumber(member);
}

static void put_by(cJSON *series, const struct series_point *point)
{
    const cJSON *by = json_member(point->result, "by"),
                *config = json_member(point->measured, "config");
    cJSON *values = NULL;
    for (const cJSON *knob = json_first(by); knob; knob = json_next(by, knob)) {
        if (!values && json_member(config, knob->valuestring))
            values = json_put_object(series, "by");
        copy_member(values, config, knob->valuestring);
    }
}

static bool add_series_point(struct series_points *series_points, const struct catalog *catalog,
                             const cJSON *result, const cJSON *measured, struct error *error)
{
    if (!array_reserve(&series_points->items, series_points->count, error))
        return false;
    struct series_point *point = &series_points->items[series_points->count];
    *point = (struct series_point){
        .result = result, .measured = measured, .order = series_points->count};
    const cJSON *problem = json_member(result, "problem"), *member = NULL;
    const char *name = cJSON_GetStringValue(json_member(problem, "op"));
    const struct op *op = name ? catalog_op(catalog, name, NULL) : NULL;
    cJSON *series = cJSON_CreateObject();
    copy_member(series, problem, "op");
    copy_member(series, measured, "kernel");
    copy_member(series, problem, "dtype");
    copy_member(series, result, "device");
    size_t dim_count = 0;
    cJSON_ArrayForEach (member, problem) {
        if (is_dim(op, member) && dim_count < MAX_DIMS)
            point->dims[dim_count++] = member->valuedouble;
        else if (!cJSON_IsString(member))
            copy_member(series, problem, member->string);
    }
    put_by(series, point);
    point->series = json_print(series, error);
    series_points->count += point->series != NULL;
    return point->series != NULL;
}

static int by_series(const void *a, const void *b)
{
    const struct series_point *x = a, *y = b;
    int order = strcmp(x->series, y->series);
    return order ? order : (x->order > y->order) - (x->order < y->order);
}

static void set_points(const struct series_point *series_points, size_t count,
                       struct fit_point *points)
{
    bool varies[MAX_DIMS] = {0};
    double varying = 0;
    for (size_t dim = 0; dim < MAX_DIMS; dim++) {
        for (size_t i = 0; i < count; i++)
            varies[dim] |= series_points[i].dims[dim] != series_points[0].dims[dim];
        varying += varies[dim];
    }
    for (size_t i = 0; i < count; i++) {
        points[i] = (struct fit_point){
            1, cJSON_GetNumberValue(json_member(series_points[i].measured, "time_us"))};
        for (size_t dim = 0; dim < MAX_DIMS; dim++)
            points[i].size *= varies[dim] ? pow(series_points[i].dims[dim], 1 / varying) : 1;
    }
}

bool series_points_gather(struct series_points *series_points, const cJSON *results,
                          const struct catalog *catalog, struct error *error)
{
    const cJSON *result = NULL, *measured = NULL;
    cJSON_ArrayForEach (result, results) {
        const cJSON *kernels = json_member(result, "kernels");
        cJSON_ArrayForEach (measured, kernels)
            if (!add_series_point(series_points, catalog, result, measured, error))
                return false;
    }
    if (series_points->count == 0)
        return true;
    if (!(series_points->points =
              allocated(calloc(series_points->count, sizeof *series_points->points), error)))
        return false;
    qsort(series_points->items, series_points->count, sizeof *series_points->items, by_series);
    for (size_t first = 0, count = 0; first < series_points->count; first += count) {
        count = series_length(series_points, first);
        set_points(series_points->items + first, count, series_points->points + first);
    }
    return true;
}

void series_points_free(struct series_points *series_points)
{
    for (size_t i = 0; i < series_points->count; i++)
        free(series_points->items[i].series);
    free(series_points->items);
    free(series_points->points);
}

size_t series_length(const struct series_points *series_points, size_t first)
{
    size_t end = first + 1;
    while (end < series_points->count &&
           strcmp(series_points->items[first].series, series_points->items[end].series) == 0)
        end++;
    return end - first;
}

bool series_put_fits(cJSON *job, const cJSON *results, const struct catalog *catalog,
                     struct error *error)
{
    struct series_points series_points = {0};
    bool ok = series_points_gather(&series_points, results, catalog, error);
    cJSON *fits = json_put_list(job, "fits");
    for (size_t first = 0, count = 0; ok && first < series_points.count; first += count) {
        struct fit fit;
        count = series_length(&series_points, first);
        if (!fit_growth(series_points.points + first, count, &fit))
            continue;
        cJSON *object = json_put(fits, NULL, cJSON_Parse(series_points.items[first].series));
        json_put_real(object, "exponent", fit.exponent);
        json_put_string(object, "big_o", fit.big_o);
        json_put_real(object, "rms", fit.rms);
    }
    series_points_free(&series_points);
    return ok;
}
