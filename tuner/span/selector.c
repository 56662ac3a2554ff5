#include "tuner/span/selector.h"

#include <math.h>

#include "tuner/base/json_write.h"
#include "tuner/base/winner_line.h"

double selector_product(unsigned dims, const int64_t *sizes)
{
    double product = 1;
    for (size_t i = 0; dims >> i; i++)
        product *= dims >> i & 1 ? (double)sizes[i] : 1;
    return product;
}

const struct selector_node *selector_leaf(const struct selector *selector,
                                          const struct problem *shape)
{
    const struct selector_node *node = selector->nodes;
    while (node->dims)
        node = selector_product(node->dims, shape->dims) <= (double)node->at_most
                   ? node + 1
                   : &selector->nodes[node->above];
    return node;
}

double selector_expected_us(const struct selector_timing *timing, const struct problem *shape)
{
    struct problem timed = problem_in_span(shape, timing->dims);
    return timing->time_us.median * problem_effort(shape) / problem_effort(&timed);
}

const struct selector_timing *selector_nearest_timing(const struct selector *selector,
                                                      size_t candidate, const struct problem *shape)
{
    const struct selector_timing *nearest = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < selector->timing_count; i++) {
        const struct selector_timing *timing = &selector->timings[i];
        double distance = timing->candidate == candidate
                              ? problem_squared_distance(shape, timing->dims)
                              : (double)INFINITY;
        nearest = distance < least ? timing : nearest;
        least = fmin(least, distance);
    }
    return nearest;
}

/* Dims are written in the order of their names, so the text is the same with the op and without it.
 * This gives the first after `after`, or the place of the list's NULL. */
static size_t next_by_name(const char *const *dims, const char *after)
{
    size_t next = SIZE_MAX, i = 0;
    for (; dims[i]; i++)
        if ((!after || strcmp(dims[i], after) > 0) &&
            (next == SIZE_MAX || strcmp(dims[i], dims[next]) < 0))
            next = i;
    return next < i ? next : i;
}

static void put_node(cJSON *object, const struct selector_node *node, const char *const *dims)
{
    cJSON *list = json_put_list(object, node->dims ? "product" : "order");
    for (size_t i = next_by_name(dims, NULL); dims[i]; i = next_by_name(dims, dims[i]))
        if (node->dims >> i & 1)
            json_put_string(list, NULL, dims[i]);
    for (size_t i = 0; i < node->order_count; i++)
        json_put_integer(list, NULL, node->order[i]);
    if (node->dims)
        json_put_integer(object, "at_most", node->at_most);
}

static void put_timing(cJSON *object, const struct selector_timing *timing, const char *const *dims)
{
    json_put_integer(object, "candidate", (int64_t)timing->candidate);
    cJSON *shape = json_put_object(object, "shape"), *interval = json_put_list(object, "ci_us");
    for (size_t i = next_by_name(dims, NULL); dims[i]; i = next_by_name(dims, dims[i]))
        json_put_integer(shape, dims[i], timing->dims[i]);
    json_put_real(interval, NULL, timing->time_us.low);
    json_put_real(interval, NULL, timing->time_us.high);
    json_put_real(object, "time_us", timing->time_us.median);
    json_put_integer(object, "samples", (int64_t)timing->samples);
}

cJSON *selector_to_json(const struct selector *selector, const char *const *dims)
{
    cJSON *json = cJSON_CreateObject(), *candidates = json_put_list(json, "candidates");
    cJSON *nodes = json_put_list(json, "nodes"), *timings = json_put_list(json, "timings");
    for (size_t i = 0; i < selector->candidate_count; i++) {
        cJSON *object = json_put_object(candidates, NULL);
        json_put_string(object, "kernel", selector->kernel_names[i]);
        json_put(object, "config", config_to_json(&selector->candidates[i].config));
    }
    for (size_t i = 0; i < selector->node_count; i++)
        put_node(json_put_object(nodes, NULL), &selector->nodes[i], dims);
    for (size_t i = 0; i < selector->timing_count; i++)
        put_timing(json_put_object(timings, NULL), &selector->timings[i], dims);
    return json;
}

/* Returns the member, which must be a list of 1 to `most` items. */
static const cJSON *require_list(const cJSON *json, const char *key, size_t most,
                                 struct error *error)
{
    const cJSON *list = json_member(json, key);
    if (cJSON_IsArray(list) && list->child && json_count(list) <= most)
        return list;
    error_set(error, ERROR_INVALID, key, "\"%s\" must be a list of 1 to %zu items", key, most);
    return NULL;
}

static bool require_integer(const cJSON *json, const char *key, int64_t least, int64_t most,
                            int64_t *value, struct error *error)
{
    const cJSON *member = json_require(json, key, "1", error);
    return member && json_integer(member, key, least, most, value, error);
}

static bool read_candidate(const cJSON *json, struct selector *selector, struct error *error)
{
    size_t index = selector->candidate_count++;
    const char *name = json_require_string(json, "kernel", "\"NAME\"", error);
    return name &&
           (text_is_name(name) ||
            fail_mismatch(error, json_member(json, "kernel"), "kernel", "a name")) &&
           text_copy(selector->kernel_names[index], NAME_SIZE, name) &&
           config_from_json(json_member(json, "config"), &selector->candidates[index].config,
                            error);
}

/* Reads the node at `*next` with its branches, and moves past them. */
static bool read_tree(const cJSON **next, const char *const *dims, struct selector *selector,
                      struct error *error)
{
    const cJSON *json = *next;
    if (!json)
        return fail(error, ERROR_INVALID, "nodes", "a test in \"nodes\" lacks a branch");
    *next = json->next;
    struct selector_node *node = &selector->nodes[selector->node_count++];
    bool is_leaf = !json_member(json, "product");
    const cJSON *list = require_list(json, is_leaf ? "order" : "product", MAX_SELECTED, error);
    if (!list)
        return false;
    for (const cJSON *item = list->child; item; item = item->next) {
        int64_t candidate = 0;
        int dim = 0;
        if (is_leaf ? !json_integer(item, "order", 0, (int64_t)selector->candidate_count - 1,
                                    &candidate, error)
                    : !json_choice(item, "product", dims, &dim, error))
            return false;
        if (is_leaf)
            node->order[node->order_count++] = (uint8_t)candidate;
        else
            node->dims |= 1U << dim;
    }
    if (is_leaf)
        return true;
    if (!require_integer(json, "at_most", 0, JSON_MAX_INTEGER, &node->at_most, error) ||
        !read_tree(next, dims, selector, error))
        return false;
    node->above = selector->node_count;
    return read_tree(next, dims, selector, error);
}

static bool read_timing(const cJSON *json, const char *const *dims, struct selector *selector,
                        struct error *error)
{
    struct selector_timing *timing = &selector->timings[selector->timing_count++];
    struct estimate *time_us = &timing->time_us;
    int64_t candidate = 0, samples = 0;
    bool ok = require_integer(json, "candidate", 0, (int64_t)selector->candidate_count - 1,
                              &candidate, error) &&
              require_integer(json, "samples", 0, INT32_MAX, &samples, error) &&
              winner_line_time(json, &time_us->median, &time_us->low, &time_us->high, error);
    for (size_t i = 0; ok && dims[i]; i++)
        ok = require_integer(json_member(json, "shape"), dims[i], 1, MAX_DIM, &timing->dims[i],
                             error);
    timing->candidate = (size_t)candidate;
    timing->samples = (size_t)samples;
    return ok;
}

bool selector_from_json(const cJSON *json, const char *const *dims, struct arena *arena,
                        struct selector *selector, struct error *error)
{
    const cJSON *candidates = NULL, *nodes = NULL, *timings = NULL;
    *selector = (struct selector){0};
    bool ok = (candidates = require_list(json, "candidates", MAX_SELECTED, error)) &&
              (nodes = require_list(json, "nodes", MAX_SELECTOR_NODES, error)) &&
              (timings = require_list(json, "timings", MAX_SELECTOR_TIMINGS, error)) &&
              (selector->candidates =
                   arena_array(arena, json_count(candidates), sizeof(struct candidate), error)) &&
              (selector->nodes =
                   arena_array(arena, json_count(nodes), sizeof(struct selector_node), error)) &&
              (selector->timings =
                   arena_array(arena, json_count(timings), sizeof(struct selector_timing), error));
    if (!ok)
        return false;
    for (const cJSON *item = candidates->child; item; item = item->next)
        if (!read_candidate(item, selector, error))
            return false;
    unsigned timed = 0;
    for (const cJSON *item = timings->child; item; item = item->next) {
        if (!read_timing(item, dims, selector, error))
            return false;
        timed |= 1U << selector->timings[selector->timing_count - 1].candidate;
    }
    const cJSON *next = nodes->child;
    return read_tree(&next, dims, selector, error) &&
           (!next ||
            fail(error, ERROR_INVALID, "nodes", "no test leads to the last of \"nodes\"")) &&
           (timed + 1 == 1U << selector->candidate_count ||
            fail(error, ERROR_INVALID, "timings", "a candidate is not in \"timings\""));
}

static void list_dims(const struct op *op, const char **dims)
{
    for (size_t i = 0; i <= op->dim_count; i++)
        dims[i] = i < op->dim_count ? op->dims[i].name : NULL;
}

char *selector_print(const struct selector *selector, const struct op *op, struct error *error)
{
    const char *dims[MAX_DIMS + 1];
    list_dims(op, dims);
    return json_print(selector_to_json(selector, dims), error);
}

bool selector_parse(const char *text, const struct op *op, struct arena *arena,
                    struct selector *selector, struct error *error)
{
    const char *dims[MAX_DIMS + 1];
    list_dims(op, dims);
    cJSON *json = json_parse_object(text, strlen(text), "it", error);
    bool ok = json && selector_from_json(json, dims, arena, selector, error);
    cJSON_Delete(json);
    for (size_t i = 0; ok && i < selector->candidate_count; i++) {
        const struct kernel *kernel =
            catalog_kernel(op->catalog, selector->kernel_names[i], NULL, NULL);
        selector->candidates[i].kernel = kernel && kernel->op == op ? kernel : NULL;
    }
    if (!ok)
        error->code = ERROR_SYSTEM;
    return ok || fail_at(error, "cannot read a stored selector");
}
