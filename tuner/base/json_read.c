#include "tuner/base/json_read.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistr.h>

#include "tuner/base/spelling.h"
#include "tuner/base/text.h"

enum { MAX_DEPTH = 32, MAX_MEMBERS = 256 };

static struct label place_of(const char *text, const char *at)
{
    size_t line = 1, column = 1;
    for (; text < at; text++) {
        line += *text == '\n';
        column = *text == '\n' ? 1 : column + 1;
    }
    struct label place;
    text_format(place.text, sizeof place.text, "line %zu, column %zu", line, column);
    return place;
}

/* Refuses what cJSON would let through or cut short, and notes whether the text ends unclosed. */
static bool scan(const char *text, size_t length, const char *what, bool *unclosed,
                 struct error *error)
{
    const char *bad = (const char *)u8_check((const uint8_t *)text, length);
    if (bad || (bad = memchr(text, '\0', length)))
        return fail(error, ERROR_BAD_JSON, NULL, "%s is not valid UTF-8 text at %s: use UTF-8",
                    what, place_of(text, bad).text);
    bool quoted = false;
    int depth = 0;
    for (const char *at = text; *at; at++) {
        if (quoted && strncmp(at, "\\u0000", 6) == 0)
            return fail(error, ERROR_BAD_JSON, NULL, "%s has a NUL character at %s: remove it",
                        what, place_of(text, at).text);
        if (quoted && *at == '\\' && at[1])
            at++;
        else if (*at == '"')
            quoted = !quoted;
        else if (!quoted)
            depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        if (depth > MAX_DEPTH)
            return fail(error, ERROR_BAD_JSON, NULL,
                        "%s is nested more than %d levels deep: no field takes such a value", what,
                        MAX_DEPTH);
    }
    *unclosed = quoted || depth > 0;
    return true;
}

static bool keys_are_distinct(const cJSON *json, struct error *error)
{
    int members = 0;
    for (const cJSON *item = json->child; item; item = item->next) {
        if (item->string && ++members > MAX_MEMBERS)
            return fail(error, ERROR_LIMIT, json->string, "an object may have at most %d fields",
                        MAX_MEMBERS);
        if (item->string && cJSON_GetObjectItemCaseSensitive(json, item->string) != item)
            return fail(error, ERROR_BAD_JSON, item->string,
                        "\"%.64s\" is given twice: keep one of them", item->string);
        if (!keys_are_distinct(item, error))
            return false;
    }
    return true;
}

static cJSON *parse_object(const char *text, size_t length, bool may_comment, const char *what,
                           struct error *error)
{
    bool unclosed = false;
    if (!scan(text, length, what, &unclosed, error))
        return NULL;
    const char *end = text;
    errno = 0; /* cJSON does not say why it failed */
    cJSON *json = cJSON_ParseWithOpts(text, &end, false);
    if (!json && errno == ENOMEM)
        return allocated(NULL, error);
    end += json ? strspn(end, " \t\r\n") : 0;
    if (text[strspn(text, " \t\r\n")] == '\0')
        error_set(error, ERROR_BAD_JSON, NULL, "%s is empty: it must be a JSON object, {...}",
                  what);
    else if (!json && unclosed)
        error_set(error, ERROR_BAD_JSON, NULL,
                  "%s is cut off: the JSON ends before a quote or a bracket is closed", what);
    else if (!json)
        error_set(error, ERROR_BAD_JSON, NULL,
                  "%s is not valid JSON at %s: it must be an object with names and strings in "
                  "double quotes, %s, and no comma after the last item",
                  what, place_of(text, end).text,
                  may_comment ? "comments only after //" : "no comments");
    else if (*end)
        error_set(error, ERROR_BAD_JSON, NULL, "%s has text after the JSON value, at %s: remove it",
                  what, place_of(text, end).text);
    else if (!cJSON_IsObject(json))
        error_set(error, ERROR_BAD_JSON, NULL, "%s must be a JSON object, {...}, not %s", what,
                  cJSON_IsArray(json) ? "a list" : "a single value");
    else if (keys_are_distinct(json, error))
        return json;
    cJSON_Delete(json);
    return NULL;
}

cJSON *json_parse_object(const char *text, size_t length, const char *what, struct error *error)
{
    return parse_object(text, length, false, what, error);
}

void json_blank_comments(char *text)
{
    bool quoted = false;
    for (char *at = text; *at; at++) {
        if (quoted && *at == '\\' && at[1])
            at++;
        else if (*at == '"')
            quoted = !quoted;
        else if (!quoted && strncmp(at, "//", 2) == 0)
            memset(at, ' ', strcspn(at, "\r\n"));
    }
}

cJSON *json_parse_commented(const char *text, size_t length, const char *what, struct error *error)
{
    char *copy = allocated(malloc(length + 1), error);
    if (!copy)
        return NULL;
    json_blank_comments(memcpy(copy, text, length + 1));
    cJSON *json = parse_object(copy, length, true, what, error);
    free(copy);
    return json;
}

static void explain_as_line(const char *text, struct error *error)
{
    static const char own_number[] = "line 1, "; /* the caller gives the true one */
    char *at = strstr(error->message, own_number);
    if (at)
        memmove(at, at + strlen(own_number), strlen(at + strlen(own_number)) + 1);
    if ((*text == '{' || *text == '[') && !text[1 + strspn(text + 1, " \t\r")])
        error_set(error, ERROR_BAD_JSON, NULL,
                  "the JSON is spread over several lines: put each object on one, as `jq -c` does");
}

static bool visit_line(const char *start, size_t length, size_t line, json_line_visitor *visit,
                       void *context, struct error *error)
{
    if (length > MAX_LINE_BYTES)
        return fail(error, ERROR_LIMIT, NULL,
                    "it is longer than %s: put each object on its own line",
                    text_bytes(MAX_LINE_BYTES).text);
    char *text = allocated(calloc(length + 1, 1), error);
    if (!text)
        return false;
    cJSON *object = json_parse_object(memcpy(text, start, length), length, "it", error);
    bool ok = object && visit(context, object, line, error);
    if (!object)
        explain_as_line(text, error);
    cJSON_Delete(object);
    free(text);
    return ok;
}

bool json_each_line(const char *text, size_t length, json_line_visitor *visit, void *context,
                    struct error *error)
{
    const char *end = text + length;
    for (size_t line = 1; text < end; line++) {
        const char *stop = memchr(text, '\n', (size_t)(end - text));
        stop = stop ? stop : end;
        if (stop - text >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0)
            text += 3; /* Any line may have a byte order mark, as files get joined. */
        while (text < stop && (*text == ' ' || *text == '\t' || *text == '\r'))
            text++;
        if (text < stop && !visit_line(text, (size_t)(stop - text), line, visit, context, error))
            return fail_at(error, "line %zu", line);
        text = stop + (stop < end);
    }
    return true;
}

const cJSON *json_member(const cJSON *object, const char *key)
{
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(member) ? NULL : member;
}

const cJSON *json_require(const cJSON *object, const char *key, const char *example,
                          struct error *error)
{
    const cJSON *member = json_member(object, key);
    if (!member)
        error_set(error, ERROR_MISSING, key, "\"%s\" is missing: give it, as in \"%s\": %s", key,
                  key, example);
    return member;
}

const char *json_require_string(const cJSON *object, const char *key, const char *example,
                                struct error *error)
{
    const char *text = NULL;
    json_string(json_require(object, key, example, error), key, &text, error);
    return text;
}

bool json_only_keys(const cJSON *object, const char *const *keys, struct error *error)
{
    for (const cJSON *member = object->child; member; member = member->next) {
        if (text_is_among(member->string, keys))
            continue;
        struct spelling spelling = {.word = member->string};
        spelling_offer_all(&spelling, keys);
        return fail_spelling(error, &spelling, member->string, "field");
    }
    return true;
}

const cJSON *json_first(const cJSON *one_or_list)
{
    return cJSON_IsArray(one_or_list) ? one_or_list->child : one_or_list;
}

const cJSON *json_next(const cJSON *one_or_list, const cJSON *item)
{
    return cJSON_IsArray(one_or_list) ? item->next : NULL;
}

size_t json_count(const cJSON *one_or_list)
{
    return cJSON_IsArray(one_or_list) ? (size_t)cJSON_GetArraySize(one_or_list)
                                      : one_or_list != NULL;
}

void json_mismatch(struct error *error, const cJSON *json, const char *field, const char *wanted)
{
    char found[80];
    if (cJSON_IsString(json))
        text_format(found, sizeof found, "\"%.64s\"", json->valuestring);
    else if (cJSON_IsNumber(json) && isfinite(json->valuedouble))
        text_format(found, sizeof found, "%.16g", json->valuedouble);
    else if (cJSON_IsNumber(json))
        text_copy(found, sizeof found, "a number too large to hold");
    else if (cJSON_IsBool(json))
        text_copy(found, sizeof found, cJSON_IsTrue(json) ? "true" : "false");
    else if (cJSON_IsArray(json))
        text_copy(found, sizeof found, json->child ? "a list" : "an empty list");
    else
        text_copy(found, sizeof found, cJSON_IsObject(json) ? "an object" : "null");
    error_set(error, ERROR_INVALID, field, "\"%s\" must be %s, not %s", field, wanted, found);
}

/* Returns NaN unless the value is a number, or a string that holds one in decimal. */
static double number_of(const cJSON *json)
{
    if (!cJSON_IsString(json))
        return cJSON_IsNumber(json) ? json->valuedouble : (double)NAN;
    const char *text = json->valuestring;
    char *end = NULL;
    double number = strtod(text, &end);
    bool decimal = text[strspn(text, "0123456789+-.eE \t")] == '\0';
    return decimal && end != text && end[strspn(end, " \t")] == '\0' ? number : (double)NAN;
}

bool json_integer(const cJSON *json, const char *field, int64_t least, int64_t most, int64_t *value,
                  struct error *error)
{
    if (!json)
        return true;
    double number = number_of(json);
    if (number >= (double)least && number <= (double)most && number == floor(number)) {
        *value = (int64_t)number;
        return true;
    }
    char wanted[96] = "a whole number";
    if (least > -JSON_MAX_INTEGER || fabs(number) > (double)JSON_MAX_INTEGER)
        text_append(wanted, sizeof wanted, " from %" PRId64 " to %" PRId64, least, most);
    return fail_mismatch(error, json, field, wanted);
}

bool json_real(const cJSON *json, const char *field, double least, double most, double *value,
               struct error *error)
{
    if (!json)
        return true;
    double number = number_of(json);
    if (number >= least && number <= most) {
        *value = number;
        return true;
    }
    char wanted[96];
    text_format(wanted, sizeof wanted, "a number from %.10g to %.10g", least, most);
    return fail_mismatch(error, json, field, wanted);
}

bool json_boolean(const cJSON *json, const char *field, bool *value, struct error *error)
{
    if (!json)
        return true;
    const char *word = cJSON_IsString(json) ? json->valuestring : "";
    bool yes = cJSON_IsTrue(json) || strcasecmp(word, "true") == 0 || number_of(json) == 1;
    bool no = cJSON_IsFalse(json) || strcasecmp(word, "false") == 0 || number_of(json) == 0;
    if (!yes && !no)
        return fail_mismatch(error, json, field, "true or false");
    *value = yes;
    return true;
}

bool json_string(const cJSON *json, const char *field, const char **value, struct error *error)
{
    if (!json)
        return true;
    if (!cJSON_IsString(json))
        return fail_mismatch(error, json, field, "a string");
    *value = json->valuestring;
    return true;
}

bool json_choice(const cJSON *json, const char *field, const char *const *choices, int *index,
                 struct error *error)
{
    struct spelling spelling = {.word = ""};
    if (!json || !json_string(json, field, &spelling.word, error))
        return !json;
    for (int i = 0; choices[i]; i++) {
        if (strcasecmp(choices[i], spelling.word) == 0) {
            *index = i;
            return true;
        }
    }
    spelling_offer_all(&spelling, choices);
    return fail_spelling(error, &spelling, field, field);
}
