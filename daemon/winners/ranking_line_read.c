/* Reads a line of an export. An unknown field is ignored, so that a later release can add one
 * without a new format. */
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "daemon/winners/ranking_line.h"
#include "tuner/base/winner_line.h"
#include "tuner/span/selector.h"

/* `example` is shown if the field is missing. It is NULL for a field that may be left out. */
static bool read_text(const cJSON *json, const char *key, const char *example, char *text,
                      size_t size, struct error *error)
{
    const char *value = "";
    if ((example && !json_require(json, key, example, error)) ||
        !json_string(json_member(json, key), key, &value, error))
        return false;
    if (example && !*value)
        return fail(error, ERROR_INVALID, key, "\"%s\" is empty: give it, as in \"%s\": %s", key,
                    key, example);
    return text_copy(text, size, value) ||
           fail(error, ERROR_LIMIT, key, "\"%s\" may be at most %zu bytes long", key, size - 1);
}

static bool check_name(const char *name, const char *field, struct error *error)
{
    return text_is_name(name) ||
           fail(error, ERROR_INVALID, field,
                "\"%.64s\" in \"%s\" is not a name: one has up to %d letters, digits and _", name,
                field, NAME_SIZE - 1);
}

static bool read_name(const cJSON *json, const char *key, const char *example, char *name,
                      struct error *error)
{
    return read_text(json, key, example, name, NAME_SIZE, error) && check_name(name, key, error);
}

/* Checks that the object, which may be NULL, has at most `most` members, whose keys are names. */
static bool check_members(const cJSON *object, const char *field, int most, struct error *error)
{
    if (object && !cJSON_IsObject(object))
        return fail_mismatch(error, object, field, "an object");
    if (cJSON_GetArraySize(object) > most)
        return fail(error, ERROR_LIMIT, field, "\"%s\" may have at most %d fields", field, most);
    for (const cJSON *item = object ? object->child : NULL; item; item = item->next)
        if (!check_name(item->string, field, error))
            return false;
    return true;
}

static bool check_list(const cJSON *list, const char *field, struct error *error)
{
    if (list && !cJSON_IsArray(list))
        return fail_mismatch(error, list, field, "a list of objects");
    for (const cJSON *item = json_first(list); item; item = item->next)
        if (!cJSON_IsObject(item))
            return fail_mismatch(error, item, field, "a list of objects");
    return true;
}

static bool read_shape(const cJSON *json, struct winner_key *key, struct error *error)
{
    const cJSON *shape = json_require(json, "shape", "{\"n\": 1024}", error);
    struct key_member dims[MAX_DIMS];
    size_t count = 0;
    if (!shape || !check_members(shape, "shape", MAX_DIMS, error))
        return false;
    for (const cJSON *dim = shape->child; dim; dim = dim->next) {
        struct key_member *member = &dims[count++];
        *member = (struct key_member){.name = dim->string};
        if (!(cJSON_IsString(dim) &&
              problem_read_dim(dim->valuestring, &member->least, &member->value)) &&
            !json_integer(dim, dim->string, 1, MAX_DIM, &member->value, error))
            return false;
    }
    winner_key_write_members(dims, count, key->shape, sizeof key->shape);
    return true;
}

static bool is_default(const struct op *op, const struct key_member *option)
{
    for (size_t i = 0; op && i < op->option_count; i++)
        if (strcmp(op->options[i].name, option->name) == 0)
            return op->options[i].fallback == option->value;
    return false;
}

static bool read_options(const cJSON *json, const struct catalog *catalog, struct winner_key *key,
                         struct error *error)
{
    const cJSON *given = json_member(json, "options");
    struct key_member options[MAX_OPTIONS];
    size_t count = 0;
    if (!check_members(given, "options", MAX_OPTIONS, error))
        return false;
    for (const cJSON *item = given ? given->child : NULL; item; item = item->next) {
        options[count] = (struct key_member){item->string, cJSON_IsTrue(item), 0};
        if (!cJSON_IsBool(item) &&
            !json_integer(item, item->string, INT32_MIN, INT32_MAX, &options[count].value, error))
            return false;
        count += !is_default(catalog_op(catalog, key->op, &(struct error){0}), &options[count]);
    }
    winner_key_write_members(options, count, key->options, sizeof key->options);
    return true;
}

/* A dtype that only a later release has is kept as it is spelt. */
static bool read_dtype(const cJSON *json, struct winner_key *key, struct error *error)
{
    enum type dtype = TYPE_F32;
    return read_name(json, "dtype", "\"f32\"", key->dtype, error) &&
           (!type_find(key->dtype, &dtype) ||
            text_copy(key->dtype, sizeof key->dtype, type_info(dtype)->name));
}

static bool read_conditions(const cJSON *json, struct conditions *conditions, struct error *error)
{
    static const char *const cache_names[] = {"hot", "cold", NULL};
    const cJSON *cache = json_require(json, "cache", "\"hot\"", error);
    const cJSON *threads = cache ? json_require(json, "max_threads", "8", error) : NULL;
    int cold = 0;
    *conditions = (struct conditions){0};
    bool ok =
        threads && json_choice(cache, "cache", cache_names, &cold, error) &&
        json_integer(threads, "max_threads", 0, INT32_MAX, &conditions->max_threads, error) &&
        json_boolean(json_member(json, "transfers"), "transfers", &conditions->transfers, error);
    conditions->cold = cold;
    return ok;
}

static bool read_key(const cJSON *json, const struct catalog *catalog, struct winner_key *key,
                     struct error *error)
{
    return read_text(json, "device", "\"MODEL, 8 cores\"", key->device, sizeof key->device,
                     error) &&
           read_name(json, "op", "\"NAME\"", key->op, error) && read_dtype(json, key, error) &&
           read_shape(json, key, error) && read_options(json, catalog, key, error) &&
           read_conditions(json, &key->conditions, error);
}

/* Reads the fields that a winner and a tie both have. */
static bool read_score(const cJSON *json, struct winner *winner, struct error *error)
{
    int64_t samples = 0;
    const cJSON *config = NULL;
    bool ok = read_name(json, "kernel", "\"NAME\"", winner->kernel, error) &&
              json_boolean(json_member(json, "library"), "library", &winner->library, error) &&
              (config = json_require(json, "config", "{\"threads\": 2}", error)) &&
              check_members(config, "config", MAX_KNOBS, error) &&
              config_from_json(config, &winner->config, error) &&
              winner_line_time(json, &winner->time_us.median, &winner->time_us.low,
                               &winner->time_us.high, error) &&
              json_integer(json_member(json, "samples"), "samples", 0, INT32_MAX, &samples, error);
    winner->samples = (size_t)samples;
    return ok;
}

static bool copy_rate(const cJSON *from, const char *key, cJSON *to, struct error *error)
{
    double rate = NAN;
    bool ok = json_real(json_member(from, key), key, 0, 1e30, &rate, error);
    json_put_real(to, key, rate);
    return ok;
}

static bool copy_tie(const cJSON *from, cJSON *to, struct error *error)
{
    struct winner tie = {0};
    if (!read_score(from, &tie, error))
        return false;
    json_put_string(to, "kernel", tie.kernel);
    json_put_boolean(to, "library", tie.library);
    json_put(to, "config", config_to_json(&tie.config));
    wire_put_time(to, tie.time_us, tie.samples);
    return copy_rate(from, "gflops", to, error) && copy_rate(from, "gbytes_per_s", to, error);
}

/* The ties are checked and printed anew, as /best hands the stored text to clients. */
static bool read_ties(const cJSON *json, struct arena *arena, struct winner *winner,
                      struct error *error)
{
    const cJSON *ties = json_member(json, "ties");
    if (!check_list(ties, "ties", error))
        return false;
    cJSON *copies = cJSON_CreateArray();
    for (const cJSON *tie = json_first(ties); tie; tie = tie->next) {
        if (!copy_tie(tie, json_put_object(copies, NULL), error)) {
            cJSON_Delete(copies);
            return fail_at(error, "in \"ties\"");
        }
    }
    char *text = json_print(copies, error);
    winner->ties = text ? arena_text(arena, text, error) : NULL;
    free(text);
    return winner->ties != NULL;
}

/* Converts `measured_at` to the store's form, in UTC, whose texts sort in the order of time. */
static bool read_moment(const cJSON *json, struct winner *winner, struct error *error)
{
    char text[64], milliseconds[] = "000";
    struct tm time = {0};
    if (!read_text(json, "measured_at", "\"2025-01-31T09:30:00Z\"", text, sizeof text, error))
        return false;
    const char *rest = strptime(text, "%Y-%m-%d", &time);
    rest = rest && (*rest == 'T' || *rest == ' ') ? strptime(rest + 1, "%H:%M:%S", &time) : NULL;
    if (rest && *rest == '.') {
        size_t digits = strspn(++rest, "0123456789");
        memcpy(milliseconds, rest, digits < 3 ? digits : 3);
        rest += digits;
    }
    rest = rest ? strptime(rest, "%z", &time) : NULL;
    time_t offset_s = time.tm_gmtoff, moment = timegm(&time) - offset_s;
    if (!rest || *rest || moment < 0 || !gmtime_r(&moment, &time) || time.tm_year > 9999 - 1900)
        return fail_mismatch(error, json_member(json, "measured_at"), "measured_at",
                             "a time with its zone, such as 2025-01-31T09:30:00Z");
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &time);
    return text_format(winner->measured_at, sizeof winner->measured_at, "%s.%sZ", text,
                       milliseconds);
}

static bool read_provenance(const cJSON *json, struct provenance *to, struct error *error)
{
    const cJSON *from = json_require(json, "measured_with", "{\"source\": \"HASH\"}", error);
    int64_t checks = 1;
    bool ok = from && check_members(from, "measured_with", INT32_MAX, error) &&
              json_integer(json_member(from, "checks"), "checks", 1, INT32_MAX, &checks, error) &&
              read_text(from, "source", NULL, to->source, sizeof to->source, error) &&
              read_text(from, "compiler", NULL, to->compiler, sizeof to->compiler, error) &&
              read_text(from, "libraries", NULL, to->libraries, sizeof to->libraries, error) &&
              read_text(from, "driver", NULL, to->driver, sizeof to->driver, error);
    to->checks = (int)checks;
    return ok;
}

static struct winner *read_winner(const cJSON *json, const char *here, struct arena *arena,
                                  struct error *error)
{
    struct winner *winner = arena_array(arena, 1, sizeof *winner, error);
    if (!winner)
        return NULL;
    winner->speedup_vs_default = NAN;
    if (!read_score(json, winner, error) ||
        !json_boolean(json_member(json, "noisy"), "noisy", &winner->noisy, error) ||
        !json_real(json_member(json, "speedup_vs_default"), "speedup_vs_default", 0, 1e18,
                   &winner->speedup_vs_default, error) ||
        !read_moment(json, winner, error) ||
        !read_text(json, "measured_on", "\"NODE\"", winner->origin, sizeof winner->origin, error) ||
        !read_provenance(json, &winner->provenance, error) ||
        !read_ties(json, arena, winner, error))
        return NULL;
    if (strcmp(winner->origin, here) == 0)
        winner->origin[0] = '\0';
    return winner;
}

static bool read_runners_up(const cJSON *json, const char *here, struct arena *arena,
                            struct winner *first, struct error *error)
{
    const cJSON *list = json_member(json, "runners_up");
    if (!check_list(list, "runners_up", error))
        return false;
    for (const cJSON *item = json_first(list); item; item = item->next) {
        struct winner *winner = read_winner(item, here, arena, error), **end = &first;
        if (!winner)
            return fail_at(error, "in \"runners_up\"");
        for (; *end; end = &(*end)->next)
            if (strcmp((*end)->kernel, winner->kernel) == 0)
                return fail(error, ERROR_INVALID, "runners_up",
                            "the kernel %s is there twice: keep its best", winner->kernel);
        *end = winner;
    }
    return true;
}

static bool has_entry(const struct winner *ranking, const char *kernel, struct error *error)
{
    while (ranking && strcmp(ranking->kernel, kernel) != 0)
        ranking = ranking->next;
    return ranking || fail(error, ERROR_INVALID, "runners_up",
                           "the kernel %s is neither the line's nor a runner-up", kernel);
}

/* A span's selector is checked and printed anew. */
static bool read_selector(const cJSON *json, struct arena *arena, struct ranking *ranking,
                          struct error *error)
{
    struct config shape;
    struct selector selector;
    const char *dims[MAX_DIMS + 1] = {0};
    if (!strstr(ranking->key.shape, ".."))
        return true;
    const cJSON *given = json_require(json, "selector", "{...}", error);
    if (!given || !config_from_text(ranking->key.shape, &shape, error))
        return false;
    for (size_t i = 0; i < shape.count; i++)
        dims[i] = shape.knobs[i].name;
    bool ok = selector_from_json(given, dims, arena, &selector, error);
    for (size_t i = 0; ok && i < selector.candidate_count; i++)
        ok = has_entry(ranking->winners, selector.kernel_names[i], error);
    char *text = ok ? json_print(selector_to_json(&selector, dims), error) : NULL;
    ranking->winners->selector = text ? arena_text(arena, text, error) : NULL;
    free(text);
    return ranking->winners->selector || fail_at(error, "in \"selector\"");
}

bool ranking_line_read(const cJSON *json, const struct catalog *catalog, const char *here,
                       struct arena *arena, struct ranking *ranking, struct error *error)
{
    return winner_line_format(json, error) && read_key(json, catalog, &ranking->key, error) &&
           (ranking->winners = read_winner(json, here, arena, error)) &&
           read_runners_up(json, here, arena, ranking->winners, error) &&
           read_selector(json, arena, ranking, error);
}
