/* Reads JSON that a person wrote. It adds the checks that cJSON leaves out, and takes the usual
 * other spellings of a value. `field` names the value in an error. The caller deletes a parsed
 * document, and every other result points into one. */
#pragma once

#include <cjson/cJSON.h>
#include <stdint.h>

#include "tuner/base/error.h"

/* The largest integer that a JSON number holds exactly. */
#define JSON_MAX_INTEGER ((INT64_C(1) << 53) - 1)

/* Parses one object from `text`, which has a NUL after its `length` bytes. Refuses invalid UTF-8,
 * a key given twice, text after the object and deep nesting. `what` names the text: "the body". */
cJSON *json_parse_object(const char *text, size_t length, const char *what, struct error *error);

enum { MAX_LINE_BYTES = 1 << 20 };

typedef bool json_line_visitor(void *context, const cJSON *object, size_t line,
                               struct error *error);

/* Visits the object on each line of `text`, counting from line 1 and skipping blank lines. It stops
 * at the first error, its own or the visitor's, and puts the line's number before the message. */
bool json_each_line(const char *text, size_t length, json_line_visitor *visit, void *context,
                    struct error *error);

/* As json_parse_object, for an op, a kernel's manifest or a suite, which may have comments
 * from // to the end of a line. */
cJSON *json_parse_commented(const char *text, size_t length, const char *what, struct error *error);

/* Turns each such comment into spaces, so that lines and columns stay true. */
void json_blank_comments(char *text);

/* Returns NULL if the member is absent or null. */
const cJSON *json_member(const cJSON *object, const char *key);

/* Refuses a key that is not in `keys`, which ends with NULL. */
bool json_only_keys(const cJSON *object, const char *const *keys, struct error *error);

/* The items of a list, or a value on its own as a list of one:
 *     for (const cJSON *item = json_first(json); item; item = json_next(json, item)) */
const cJSON *json_first(const cJSON *one_or_list);
const cJSON *json_next(const cJSON *one_or_list, const cJSON *item);
size_t json_count(const cJSON *one_or_list);

/* Says that the value should have been `wanted`, and what it is instead. */
void json_mismatch(struct error *error, const cJSON *json, const char *field, const char *wanted);
#define fail_mismatch(...) (json_mismatch(__VA_ARGS__), false)

/* These leave `*value` alone if `json` is NULL. 1024, 1024.0 and "1024" are the same integer. */
bool json_integer(const cJSON *json, const char *field, int64_t least, int64_t most, int64_t *value,
                  struct error *error);
bool json_real(const cJSON *json, const char *field, double least, double most, double *value,
               struct error *error);
bool json_boolean(const cJSON *json, const char *field, bool *value, struct error *error);
bool json_string(const cJSON *json, const char *field, const char **value, struct error *error);

/* Finds the value among `choices`, which ends with NULL, in any letter case. */
bool json_choice(const cJSON *json, const char *field, const char *const *choices, int *index,
                 struct error *error);

/* These return the member `key`, or NULL with an error that shows `example` as its value. */
const cJSON *json_require(const cJSON *object, const char *key, const char *example,
                          struct error *error);
const char *json_require_string(const cJSON *object, const char *key, const char *example,
                                struct error *error);
