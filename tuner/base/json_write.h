/* Building strict JSON with cJSON, whatever the bytes and the numbers are.
 *
 * Each json_put adds a member to an object, or an item to a list if `key` is NULL. None reports
 * failure: if memory runs out, the document is marked, and json_print fails. So a document never
 * goes out with a member missing. The parent may be NULL. */
#pragma once

#include <cjson/cJSON.h>
#include <stdint.h>

#include "tuner/base/error.h"

/* Takes `item` over, and returns it; NULL on failure. */
cJSON *json_put(cJSON *parent, const char *key, cJSON *item);

cJSON *json_put_object(cJSON *parent, const char *key);
cJSON *json_put_list(cJSON *parent, const char *key);
void json_put_boolean(cJSON *parent, const char *key, bool value);
void json_put_integer(cJSON *parent, const char *key, int64_t value);

/* Writes six significant digits, or null if the value is not finite. */
void json_put_real(cJSON *parent, const char *key, double value);

/* Bytes that are not UTF-8 become `?`. NULL and the empty string become null. */
void json_put_string(cJSON *parent, const char *key, const char *value);

/* Adds text that is JSON already. */
void json_put_raw(cJSON *parent, const char *key, const char *json);

/* Every number is printed so that it reads back the same. Deletes the document. The caller frees
 * the text. */
char *json_print(cJSON *document, struct error *error);
