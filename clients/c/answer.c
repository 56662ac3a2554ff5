#include "clients/c/answer.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct hone_best {
    atomic_size_t owners;
    cJSON *json;
    char *text;
};

struct hone_best *hone_answer_create(cJSON *json, char *text)
{
    struct hone_best *best = malloc(sizeof *best);
    if (!best)
        return NULL;
    atomic_init(&best->owners, 1);
    best->json = json;
    best->text = text;
    return best;
}

struct hone_best *hone_answer_share(struct hone_best *best)
{
    if (best)
        atomic_fetch_add(&best->owners, 1);
    return best;
}

void hone_best_free(struct hone_best *best)
{
    if (!best || atomic_fetch_sub(&best->owners, 1) > 1)
        return;
    cJSON_Delete(best->json);
    free(best->text);
    free(best);
}

const cJSON *hone_member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

const char *hone_member_text(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(hone_member(object, key));
    return text ? text : "";
}

static const cJSON *field(const struct hone_best *best, const char *key)
{
    return best ? hone_member(best->json, key) : NULL;
}

long hone_knob(const struct hone_best *best, const char *name, long fallback)
{
    double value = cJSON_GetNumberValue(hone_member(field(best, "config"), name));
    return value > (double)LONG_MIN && value < (double)LONG_MAX ? (long)value : fallback;
}

const char *hone_knob_text(const struct hone_best *best, const char *name, const char *fallback)
{
    const char *value = cJSON_GetStringValue(hone_member(field(best, "config"), name));
    return value ? value : fallback;
}

const char *hone_best_kernel(const struct hone_best *best)
{
    return best ? hone_member_text(best->json, "kernel") : "";
}

static double number(const struct hone_best *best, const char *key)
{
    return cJSON_IsNumber(field(best, key)) ? field(best, key)->valuedouble : 0;
}

double hone_best_time_us(const struct hone_best *best)
{
    return number(best, "time_us");
}

double hone_best_gflops(const struct hone_best *best)
{
    return number(best, "gflops");
}

bool hone_best_is_exact(const struct hone_best *best)
{
    return best && strcmp(hone_member_text(best->json, "match"), "exact") == 0;
}

bool hone_best_is_stale(const struct hone_best *best)
{
    return cJSON_IsString(field(best, "stale"));
}

const char *hone_best_json(const struct hone_best *best)
{
    return best ? best->text : "";
}
