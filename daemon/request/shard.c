#include "daemon/request/shard.h"

#include <inttypes.h>

static bool read_shard(const cJSON *json, int64_t *index, int64_t *count, struct error *error)
{
    if (!cJSON_IsArray(json) || json_count(json) != 2)
        return fail_mismatch(error, json, "shard", "two numbers: [0, 4] is the first of 4 shards");
    return json_integer(json->child, "shard", 0, INT32_MAX, index, error) &&
           json_integer(json->child->next, "shard", 1, INT32_MAX, count, error) &&
           (*index < *count ||
            fail(error, ERROR_INVALID, "shard",
                 "shards are counted from 0, so the last of %" PRId64 " is [%" PRId64 ", %" PRId64
                 "], and there is no shard %" PRId64,
                 *count, *count - 1, *count, *index));
}

static size_t first_with_same_problem(const struct assignment *assignments, size_t position)
{
    size_t first = 0;
    while (first < position && !problem_equal(&assignments[first].plan.context.task.problem,
                                              &assignments[position].plan.context.task.problem))
        first++;
    return first;
}

bool shard_take(struct bench_request *request, const cJSON *json, struct error *error)
{
    if (!json)
        return true;
    int64_t index = 0, count = 1, problems = 0;
    bool *is_taken = arena_array(&request->arena, request->count, sizeof(bool), error);
    if (!is_taken || !read_shard(json, &index, &count, error))
        return false;
    for (size_t i = 0; i < request->count; i++) {
        size_t first = first_with_same_problem(request->assignments, i);
        is_taken[i] = first < i ? is_taken[first] : problems++ % count == index;
    }
    size_t kept = 0;
    for (size_t i = 0; i < request->count; i++)
        if (is_taken[i])
            request->assignments[kept++] = request->assignments[i];
    request->count = kept;
    return true;
}
