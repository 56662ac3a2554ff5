#include "tuner/catalog/config.h"

#include <inttypes.h>
#include <math.h>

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
    const char *text = cJSON_GetStringValue(json);
    *value = (struct value){.number = cJSON_IsTrue(json)};
    if (text && text_is_name(text))
        return text_copy(value->name, sizeof value->name, text);
    if (cJSON_IsBool(json) || json_integer(json, field, -JSON_MAX_INTEGER, JSON_MAX_INTEGER,
                                           &value->number, &(struct error){0}))
        return true;
    if (cJSON_IsNumber(json) && isfinite(json->valuedouble) && fabs(json->valuedouble) < 0x1p53) {
        *value = value_of_real(json->valuedouble);
        return true;
    }
    return (text && value_of_text(value, text, strlen(text))) ||
           fail_mismatch(error, json, field,
                         "a number, a boolean, or up to 95 bytes of text with no backslash");
}

void value_put_json(cJSON *parent, const char *key, const struct value *value)
{
    double real = 0;
    if (!value_is_name(value))
        json_put_integer(parent, key, value->number);
    else if (value_is_real(value, &real) && fabs(real) < 0x1p53)
        json_put_raw(parent, key, value->name);
    else if (strcmp(value->name, EMPTY_TEXT) == 0)
        json_put_raw(parent, key, "\"\"");
    else
        json_put_string(parent, key, value->name);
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
