#include "daemon/request/sequence.h"

#include <math.h>

#include "tuner/base/text.h"

static const char *const range_keys[] = {"from", "to", "times", "step", NULL};

struct reader {
    const char *field;
    const struct sequence_bounds *bounds;
    struct sequence *sequence; /* with no `values`, they are only counted */
    struct error *error;
};

struct range {
    int64_t from, to, step;
    double times;
};

static bool add(const struct reader *reader, int64_t value)
{
    struct sequence *sequence = reader->sequence;
    if (sequence->count == reader->bounds->longest)
        return fail(reader->error, ERROR_LIMIT, reader->field,
                    "\"%s\" has more values than the limit of %zu: give fewer", reader->field,
                    reader->bounds->longest);
    if (sequence->values)
        sequence->values[sequence->count] = value;
    sequence->count++;
    return true;
}

static bool read_range(const struct reader *reader, const cJSON *json, struct range *range)
{
    struct error *error = reader->error;
    int64_t least = reader->bounds->least, most = reader->bounds->most;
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

static bool add_range(const struct reader *reader, const cJSON *json)
{
    struct range range;
    if (!read_range(reader, json, &range)) {
        text_copy(reader->error->field, sizeof reader->error->field, reader->field);
        return fail_at(reader->error, "the range of \"%s\"", reader->field);
    }
    /* With a factor such as 1.5 the values are rounded, and each is at least 1 above the last. */
    double exact = (double)range.from;
    for (double value = exact; value <= (double)range.to;) {
        if (!add(reader, (int64_t)value))
            return false;
        exact = exact * range.times + (double)range.step;
        value = fmax(round(exact), value + 1);
    }
    return true;
}

static bool add_all(const struct reader *reader, const cJSON *json)
{
    reader->sequence->count = 0;
    for (const cJSON *item = json_first(json); item; item = json_next(json, item)) {
        int64_t value = 0;
        if (cJSON_IsObject(item) ? !add_range(reader, item)
                                 : !json_integer(item, reader->field, reader->bounds->least,
                                                 reader->bounds->most, &value, reader->error) ||
                                       !add(reader, value))
            return false;
    }
    return reader->sequence->count > 0 ||
           fail_mismatch(reader->error, json, reader->field, "a number, a list of them or a range");
}

bool sequence_read(const cJSON *json, const char *field, const struct sequence_bounds *bounds,
                   struct arena *arena, struct sequence *sequence, struct error *error)
{
    struct reader reader = {field, bounds, sequence, error};
    *sequence = (struct sequence){0};
    return add_all(&reader, json) &&
           (sequence->values = arena_array(arena, sequence->count, sizeof(int64_t), error)) &&
           add_all(&reader, json);
}
