#include "tuner/catalog/config.h"

#include <inttypes.h>

#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"

const struct value *config_get(const struct config *config, const char *name)
{
    for (size_t i = 0; i < config->count; i++)
        if (strcmp(config->knobs[i].name, name) == 0)
            return &config->knobs[i].value;
    return NULL;
}

bool config_equal(const struct config *a, const struct config *b)
{
    for (size_t i = 0; i < a->count; i++) {
        const struct value *other = config_get(b, a->knobs[i].name);
        if (!other || !value_equal(&a->knobs[i].value, other))
            return false;
    }
    return a->count == b->count;
}

struct label config_label(const struct config *config)
{
    struct label label = {""};
    for (size_t i = 0; i < config->count; i++) {
        const struct value *value = &config->knobs[i].value;
        text_append(label.text, sizeof label.text, "%s%s=%s", i ? " " : "", config->knobs[i].name,
                    value->name);
        if (!value_is_name(value))
            text_append(label.text, sizeof label.text, "%" PRId64, value->number);
    }
    return label;
}

bool value_from_json(const cJSON *json, const char *field, struct value *value, struct error *error)
{
    *value = (struct value){.number = cJSON_IsTrue(json)};
    if (cJSON_IsString(json) && text_is_name(json->valuestring))
        return text_copy(value->name, sizeof value->name, json->valuestring);
    return cJSON_IsBool(json) ||
           json_integer(json, field, -JSON_MAX_INTEGER, JSON_MAX_INTEGER, &value->number, error) ||
           fail_mismatch(error, json, field, "a whole number or a plain name, such as 8 or float4");
}

void value_put_json(cJSON *parent, const char *key, const struct value *value)
{
    if (value_is_name(value))
        json_put_string(parent, key, value->name);
    else
        json_put_integer(parent, key, value->number);
}

bool config_from_json(const cJSON *object, struct config *config, struct error *error)
{
    if (!cJSON_IsObject(object) || cJSON_GetArraySize(object) > MAX_KNOBS)
        return fail(error, ERROR_INVALID, "config", "a config is an object with each knob's value");
    config->count = 0;
    for (const cJSON *item = object->child; item; item = item->next) {
        text_copy(config->knobs[config->count].name, NAME_SIZE, item->string);
        if (!value_from_json(item, item->string, &config->knobs[config->count++].value, error))
            return false;
    }
    return true;
}

bool config_from_text(const char *text, struct config *config, struct error *error)
{
    cJSON *object = json_parse_object(text, strlen(text), "it", error);
    bool ok = object && config_from_json(object, config, error);
    cJSON_Delete(object);
    if (ok)
        return true;
    error->code = ERROR_SYSTEM;
    return fail_at(error, "cannot read the stored config %.200s", text);
}

cJSON *config_to_json(const struct config *config)
{
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i < config->count; i++)
        value_put_json(object, config->knobs[i].name, &config->knobs[i].value);
    return object;
}
