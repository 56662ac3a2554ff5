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

static void put_by(cJSON *series, const struct mark *mark)
{
    const cJSON *by = json_member(mark->result, "by"),
                *config = json_member(mark->measured, "config");
    cJSON *values = NULL;
    for (const cJSON *knob = json_first(by); knob; knob = json_next(by, knob)) {
        if (!values && json_member(config, knob->valuestring))
            values = json_put_object(series, "by");
        copy_member(values, config, knob->valuestring);
    }
}

static bool add_mark(struct marks *marks, const struct catalog *catalog, const cJSON *result,
                     const cJSON *measured, struct error *error)
{
    struct mark *grown = array_grow(marks->items, marks->count, sizeof *grown, error);
    if (!grown)
        return false;
    marks->items = grown;
    struct mark *mark = &grown[marks->count];
    *mark = (struct mark){.result = result, .measured = measured, .order = marks->count};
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
            mark->dims[dim_count++] = member->valuedouble;
        else if (!cJSON_IsString(member))
            copy_member(series, problem, member->string);
    }
    put_by(series, mark);
    mark->series = json_print(series, error);
    marks->count += mark->series != NULL;
    return mark->series != NULL;
}

static int by_series(const void *a, const void *b)
{
    const struct mark *x = a, *y = b;
    int order = strcmp(x->series, y->series);
    return order ? order : (x->order > y->order) - (x->order < y->order);
}

static void set_points(const struct mark *marks, size_t count, struct fit_point *points)
{
    bool varies[MAX_DIMS] = {0};
    double varying = 0;
    for (size_t dim = 0; dim < MAX_DIMS; dim++) {
        for (size_t i = 0; i < count; i++)
            varies[dim] |= marks[i].dims[dim] != marks[0].dims[dim];
        varying += varies[dim];
    }
    for (size_t i = 0; i < count; i++) {
        points[i] =
            (struct fit_point){1, cJSON_GetNumberValue(json_member(marks[i].measured, "time_us"))};
        for (size_t dim = 0; dim < MAX_DIMS; dim++)
            points[i].size *= varies[dim] ? pow(marks[i].dims[dim], 1 / varying) : 1;
    }
}

bool marks_gather(struct marks *marks, const cJSON *results, const struct catalog *catalog,
                  struct error *error)
{
    const cJSON *result = NULL, *measured = NULL;
    cJSON_ArrayForEach (result, results) {
        const cJSON *kernels = json_member(result, "kernels");
        cJSON_ArrayForEach (measured, kernels)
            if (!add_mark(marks, catalog, result, measured, error))
                return false;
    }
    if (marks->count == 0)
        return true;
    if (!(marks->points = allocated(calloc(marks->count, sizeof *marks->points), error)))
        return false;
    qsort(marks->items, marks->count, sizeof *marks->items, by_series);
    for (size_t first = 0, count = 0; first < marks->count; first += count) {
        count = marks_series_length(marks, first);
        set_points(marks->items + first, count, marks->points + first);
    }
    return true;
}

void marks_free(struct marks *marks)
{
    for (size_t i = 0; i < marks->count; i++)
        free(marks->items[i].series);
    free(marks->items);
    free(marks->points);
}

size_t marks_series_length(const struct marks *marks, size_t first)
{
    size_t end = first + 1;
    while (end < marks->count && strcmp(marks->items[first].series, marks->items[end].series) == 0)
        end++;
    return end - first;
}
