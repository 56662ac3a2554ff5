#include "tuner/base/json_write.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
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

/* cJSON prints 15 digits whenever those come close to the number, which changes the last digit of
 * a large integer and of many reals. Such a number is replaced by a text of enough digits. */
static bool make_numbers_exact(cJSON *json)
{
    for (cJSON *item = json->child; item; item = item->next)
        if (!make_numbers_exact(item))
            return false;
    double value = json->valuedouble;
    if (!cJSON_IsNumber(json) || !isfinite(value))
        return true;
    char text[32];
    int digits = fabs(value) >= 1e15 && fabs(value) < 1e17 ? DBL_DECIMAL_DIG : DBL_DIG;
    while (text_format(text, sizeof text, "%.*g", digits, value) && strtod(text, NULL) != value)
        digits++;
    if (digits == DBL_DIG)
        return true;
    json->type = cJSON_Raw | (json->type & cJSON_StringIsConst);
    return (json->valuestring = strdup(text)) != NULL;
}

char *json_print(cJSON *document, struct error *error)
{
    bool is_exact = document && make_numbers_exact(document);
    char *text = allocated(is_exact ? cJSON_PrintUnformatted(document) : NULL, error);
    cJSON_Delete(document);
    return text;
}
