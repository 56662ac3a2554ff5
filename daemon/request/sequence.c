#include "daemon/request/sequence.h"

#include <math.h>

#include "tuner/base/text.h"
#include "tuner/catalog/problem.h"

static const char *const range_keys[] = {"from", "to", "times", "step", NULL};

/* Appends a value, or only counts it if the sequence has no `values` yet. */
static bool add(struct sequence *sequence, int64_t value, const char *field,
                const struct sequence_bounds *bounds, struct error *error)
{
    if (sequence->count == bounds->longest)
        return fail(error, ERROR_LIMIT, field,
                    "\"%s\" has more values than the limit of %zu: give fewer", field,
                    bounds->longest);
    if (sequence->values)
        sequence->values[sequence->count] = value;
    sequence->count++;
    return true;
}

struct range {
    int64_t from, to, step;
    double times;
};

static bool read_range(const cJSON *json, const struct sequence_bounds *bounds, struct range *range,
                       struct error *error)
{
    int64_t least = bounds->least, most = bounds->most;
    const cJSON *times = json_member(json, "times"), *step = json_member(json, "step");
    *range = (struct range){.times = step ? 1 : 2};
    if (!json_only_keys(json, range_keys, error) || !json_require(json, "from", "8", error) ||
        !json_require(json, "to", "2048", error) ||
        !json_integer(json_member(json, "from"), "from", least, most, &range->from, error) ||
        !json_integer(json_member(json, "to"), "to", least, most, &range->to, error) ||
        !json_integer(step, "step", -JSON_MAX_INTEGER, JSON_MAX_INTEGER, &range->step, error) ||
        !json_real(times, "times", -1e9, 1e9, &range->times, error))
        return false;
    if (times && step)
        return fail(error, ERROR_INVALID, NULL, "give \"times\" or \"step\", not both");
    if (range->from > range->to)
        return fail(error, ERROR_INVALID, NULL, "it is empty: \"from\" must not be above \"to\"");
    if (step ? range->step < 1 : range->times <= 1 || range->from < 1)
        return fail(error, ERROR_INVALID, NULL, "it never ends: %s",
                    step ? "\"step\" must be 1 or more"
                         : "\"times\" must be above 1, and \"from\" 1 or more");
    return true;
}

static bool add_item(struct sequence *sequence, const cJSON *json, const char *field,
                     const struct sequence_bounds *bounds, struct error *error)
{
    struct range range = {.times = 2};
    bool is_text_span = bounds->is_span && cJSON_IsString(json) &&
                        problem_read_dim(json->valuestring, &range.from, &range.to) && range.from;
    if (!cJSON_IsObject(json) && !is_text_span) {
        int64_t number = 0;
        return json_integer(json, field, bounds->least, bounds->most, &number, error) &&
               add(sequence, number, field, bounds, error);
    }
    if (!is_text_span && !read_range(json, bounds, &range, error)) {
        text_copy(error->field, sizeof error->field, field);
        return fail_at(error, "the range of \"%s\"", field);
    }
    /* With a factor such as 1.5 the values are rounded, and each is at least 1 above the last. */
    double exact = (double)range.from;
    for (double value = exact; value <= (double)range.to;) {
        if (!add(sequence, (int64_t)value, field, bounds, error))
            return false;
        exact = exact * range.times + (double)range.step;
        bool is_before_end = bounds->is_span && value < (double)range.to;
        value = fmin(fmax(round(exact), value + 1),
                     is_before_end ? (double)range.to : (double)INFINITY);
    }
    return true;
}

static bool add_all(struct sequence *sequence, const cJSON *json, const char *field,
                    const struct sequence_bounds *bounds, struct error *error)
{
    sequence->count = 0;
    for (const cJSON *item = json_first(json); item; item = json_next(json, item))
        if (!add_item(sequence, item, field, bounds, error))
            return false;
    return sequence->count > 0 ||
           fail_mismatch(error, json, field, "a number, a list of them or a range");
}

/* The first pass counts the values, and the second stores them. */
bool sequence_read(const cJSON *json, const char *field, const struct sequence_bounds *bounds,
                   struct arena *arena, struct sequence *sequence, struct error *error)
{
    *sequence = (struct sequence){0};
    return add_all(sequence, json, field, bounds, error) &&
           (sequence->values = arena_array(arena, sequence->count, sizeof(int64_t), error)) &&
           add_all(sequence, json, field, bounds, error);
}
