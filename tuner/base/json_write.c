#include "tuner/base/json_write.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistr.h>

#include "tuner/base/text.h"

cJSON *json_put(cJSON *parent, const char *key, cJSON *item)
{
    if (key ? cJSON_AddItemToObject(parent, key, item) : cJSON_AddItemToArray(parent, item))
        return item;
    cJSON_Delete(item);
    if (parent)
        parent->type = cJSON_Invalid; /* cJSON refuses to print it, and still frees it whole */
    return NULL;
}

cJSON *json_put_object(cJSON *parent, const char *key)
{
    return json_put(parent, key, cJSON_CreateObject());
}

cJSON *json_put_list(cJSON *parent, const char *key)
{
    return json_put(parent, key, cJSON_CreateArray());
}

void json_put_boolean(cJSON *parent, const char *key, bool value)
{
    json_put(parent, key, cJSON_CreateBool(value));
}

void json_put_raw(cJSON *parent, const char *key, const char *json)
{
    json_put(parent, key, cJSON_CreateRaw(json));
}

/* cJSON's own numbers are doubles, which it prints with an exponent from 1e15 on. */
void json_put_integer(cJSON *parent, const char *key, int64_t value)
{
    char text[32];
    text_format(text, sizeof text, "%" PRId64, value);
    json_put_raw(parent, key, text);
}

void json_put_real(cJSON *parent, const char *key, double value)
{
    char text[32] = "null";
    if (isfinite(value))
        text_format(text, sizeof text, fabs(value) < 1e5 || fabs(value) > 1e15 ? "%.6g" : "%.0f",
                    value);
    json_put_raw(parent, key, text);
}

void json_put_string(cJSON *parent, const char *key, const char *value)
{
    cJSON *item = value && *value ? cJSON_CreateString(value) : cJSON_CreateNull();
    if (item && item->valuestring) {
        uint8_t *text = (uint8_t *)item->valuestring;
        size_t length = strlen(item->valuestring);
        for (const uint8_t *bad = text; (bad = u8_check(bad, length - (size_t)(bad - text)));)
            text[bad - text] = '?';
    }
    json_put(parent, key, item);
}

char *json_print(cJSON *document, struct error *error)
{
    char *text = allocated(cJSON_PrintUnformatted(document), error);
    cJSON_Delete(document);
    return text;
}
