/* The value of a flag, turned into the JSON of a request. Only its form is judged here: whether it
 * is a good value for the field is for the daemon to say. */
#pragma once

#include "clients/cli/command.h"

/* Whether it is true or false, or a list that begins so. */
bool value_is_booleans(const char *text);

/* Sets the member `key`, or adds to it if the flag may be repeated. `text` is NULL only for a flag
 * that needs no value. */
bool value_put(cJSON *object, const char *key, const struct flag *flag, const char *text,
               struct error *error);
