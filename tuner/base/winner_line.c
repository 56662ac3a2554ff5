#include "tuner/base/winner_line.h"

static const double shortest_us = 1e-6, longest_us = 1e12;

bool winner_line_format(const cJSON *line, struct error *error)
{
    int64_t format = 0;
    if (!json_member(line, "format"))
        return fail(error, ERROR_MISSING, "format",
                    "it has no \"format\", so it is not a line that `hone export` wrote");
    return json_integer(json_member(line, "format"), "format", 1, INT32_MAX, &format, error) &&
           (format <= WINNER_LINE_FORMAT ||
            fail(error, ERROR_INVALID, "format",
                 "it was written by a newer hone (format %lld; this one knows up to %d): upgrade",
                 (long long)format, WINNER_LINE_FORMAT));
}

bool winner_line_time(const cJSON *entry, double *median_us, double *low_us, double *high_us,
                      struct error *error)
{
    const cJSON *median = json_require(entry, "time_us", "12.5", error);
    const cJSON *interval = median ? json_require(entry, "ci_us", "[12.4, 12.7]", error) : NULL;
    if (!interval || !json_real(median, "time_us", shortest_us, longest_us, median_us, error))
        return false;
    if (!cJSON_IsArray(interval) || json_count(interval) != 2)
        return fail(error, ERROR_INVALID, "ci_us", "\"ci_us\" must be two times, [low, high]");
    return json_real(interval->child, "ci_us", shortest_us, *median_us, low_us, error) &&
           json_real(interval->child->next, "ci_us", *median_us, longest_us, high_us, error);
}
