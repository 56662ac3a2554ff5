/* The daemon's answer to a look-up. It never changes, so the cache and any number of threads
 * share it, and the last of them frees it. */
#pragma once

#include <cjson/cJSON.h>

#include "hone/hone.h"

/* Takes the reply and its text over, unless it gives NULL because memory ran out. */
struct hone_best *hone_answer_create(cJSON *json, char *text);

/* Gives `best`, which must now be freed once more. It may be NULL. */
struct hone_best *hone_answer_share(struct hone_best *best);

/* A member of an object that may be NULL; the second is "" unless the member is a string. */
const cJSON *hone_member(const cJSON *object, const char *key);
const char *hone_member_text(const cJSON *object, const char *key);
