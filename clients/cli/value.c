#include "clients/cli/value.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

static bool is_boolean(const char *text)
{
    return strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0;
}

bool value_is_booleans(const char *text)
{
    char first[8];
    text_format(first, sizeof first, "%.*s", (int)strcspn(text, ","), text);
    return is_boolean(first);
}

/* Reads 1024, 1.5, 1e6 or 2^20 from the start of the text, and moves past it. */
static bool scan_number(const char **text, double *number)
{
    char digits[64], *end = NULL;
    text_format(digits, sizeof digits, "%.*s", (int)strspn(*text, "0123456789.eE+-"), *text);
    char *dots = strstr(digits, "..");
    if (dots)
        *dots = '\0';
    *number = strtod(digits, &end);
    *text += end - digits;
    if (end > digits && **text == '^' && isdigit((unsigned char)(*text)[1])) {
        char *rest = NULL;
        *number = pow(*number, (double)strtol(*text + 1, &rest, 10));
        *text = rest;
    }
    return end > digits && isfinite(*number);
}

/* cJSON's own numbers lose digits that a seed needs. */
static cJSON *number_json(double number)
{
    char text[32];
    text_format(text, sizeof text, number == floor(number) ? "%.17g" : "%.15g", number);
    return cJSON_CreateRaw(text);
}

/* FROM..TO doubles, FROM..TOx4 multiplies and FROM..TO+100 steps. */
static cJSON *range_json(const char *text, struct error *error)
{
    const char *at = text;
    double from = 0, to = 0, pace = 2;
    bool ok = scan_number(&at, &from) && strncmp(at, "..", 2) == 0;
    at += ok ? 2 : 0;
    ok = ok && *at != '.' && scan_number(&at, &to);
    bool steps = *at == '+';
    if (ok && *at && strchr("xX*+", *at)) {
        at++;
        ok = scan_number(&at, &pace);
    }
    if (!ok || *at) {
        error_set(error, ERROR_INVALID, NULL,
                  "\"%.64s\" is no range: 8..2048 doubles, 8..2048x4 multiplies, 100..500+100 adds",
                  text);
        return NULL;
    }
    cJSON *range = cJSON_CreateObject();
    json_put(range, "from", number_json(from));
    json_put(range, "to", number_json(to));
    json_put(range, steps ? "step" : "times", number_json(pace));
    return allocated(range, error);
}

/* 1,024 and 1.000 are sizes to a person, and would silently be others to the daemon. */
static bool refuse_thousands_mark(struct error *error)
{
    return fail(error, ERROR_INVALID, NULL,
                "write a number with no thousands mark, as 1024: commas and spaces make a list");
}

static cJSON *item_json(const char *text, struct error *error)
{
    const char *end = text;
    double number = 0;
    if (strstr(text, ".."))
        return range_json(text, error);
    if (strcmp(text + strspn(text, "0123456789"), ".000") == 0) {
        refuse_thousands_mark(error);
        return NULL;
    }
    if (is_boolean(text))
        return allocated(cJSON_CreateBool(strcasecmp(text, "true") == 0), error);
    bool is_number = scan_number(&end, &number) && !*end;
    return allocated(is_number ? number_json(number) : cJSON_CreateString(text), error);
}

/* Takes `item` over. A second value makes the member a list. */
static bool append(cJSON *object, const char *key, cJSON *item, struct error *error)
{
    cJSON *list = cJSON_GetObjectItemCaseSensitive(object, key);
    if (!item)
        return false;
    if (list && !cJSON_IsArray(list)) {
        cJSON *first = cJSON_DetachItemViaPointer(object, list);
        json_put(list = json_put_list(object, key), NULL, first);
    }
    return json_put(list ? list : object, list ? NULL : key, item) || fail_memory(error);
}

static bool put_list(cJSON *object, const char *key, char *text, struct error *error)
{
    size_t count = 0, length = strlen(text);
    if (length > 1 && text[0] == '[' && text[length - 1] == ']') {
        text[length - 1] = '\0';
        text++;
    }
    for (char *item; (item = strsep(&text, ", \t\r\n"));) {
        if (!*item)
            continue;
        if (count++ > 0 && item[0] == '0' && strspn(item, "0123456789") == 3)
            return refuse_thousands_mark(error);
        if (!append(object, key, item_json(item, error), error))
            return false;
    }
    return count > 0 || fail(error, ERROR_MISSING, NULL, "the list is empty");
}

static bool split_pair(char **text, char **name, const char *example, struct error *error)
{
    *name = text_trim(strsep(text, "="));
    return (*text && **name) ||
           fail(error, ERROR_INVALID, NULL, "expected NAME=VALUE, as in %s, not \"%.64s\"", example,
                *name);
}

static bool put_pair(cJSON *object, char *pair, const char *example, struct error *error)
{
    char *name = NULL;
    if (!split_pair(&pair, &name, example, error))
        return false;
    if (json_member(object, name))
        return fail(error, ERROR_INVALID, NULL, "%.64s is there twice: give it one value", name);
    size_t length = strlen(pair = text_trim(pair));
    if (length < 2 || !strchr("'\"", *pair) || pair[length - 1] != *pair)
        return append(object, name, item_json(pair, error), error);
    pair[length - 1] = '\0';
    return append(object, name, allocated(cJSON_CreateString(pair + 1), error), error);
}

static bool put_shape(cJSON *object, const char *key, char *text, struct error *error)
{
    cJSON *shapes = cJSON_GetObjectItemCaseSensitive(object, key);
    cJSON *shape = json_put_object(shapes ? shapes : json_put_list(object, key), NULL);
    for (char *pair; (pair = strsep(&text, ","));)
        if (!put_pair(shape, pair, "m=200,n=400", error))
            return false;
    return true;
}

/* Cuts off the next pair of a config. A mark between quotes belongs to the value. */
static char *next_pair(char **text, const char *marks)
{
    char *pair = *text, *value = pair ? pair + strcspn(pair, "=") : NULL;
    bool is_quoted =
        value && value < pair + strcspn(pair, marks) && value[1] && strchr("'\"", value[1]);
    char *end = is_quoted ? strchr(value + 2, value[1]) : NULL;
    if (end)
        *text = end;
    strsep(text, marks);
    return pair;
}

/* Spaces do as well as commas, so a config can be pasted from `hone best`. */
static bool put_config(cJSON *object, const char *key, char *text, struct error *error)
{
    static const char marks[] = ",: \t", example[] = "gemm_tiled,tile=16";
    cJSON *configs = cJSON_GetObjectItemCaseSensitive(object, key);
    const char *kernel = strsep(&text, marks);
    if (!text_is_name(kernel))
        return fail(error, ERROR_INVALID, NULL, "a kernel's name comes first, as in %s", example);
    if (json_member(configs, kernel))
        return fail(error, ERROR_INVALID, NULL,
                    "%s is there twice: to compare its configs, use --knob and --by", kernel);
    cJSON *config = json_put_object(configs ? configs : json_put_object(object, key), kernel);
    for (char *pair; (pair = next_pair(&text, marks));)
        if (*pair && !put_pair(config, pair, example, error))
            return false;
    return allocated(config, error) != NULL;
}

static bool put_knob(cJSON *object, const char *key, char *text, struct error *error)
{
    cJSON *knobs = cJSON_GetObjectItemCaseSensitive(object, key);
    char *name = NULL;
    if (!split_pair(&text, &name, "tile=4,8", error))
        return false;
    if (strchr(text, '='))
        return fail(error, ERROR_INVALID, NULL, "repeat the flag for each knob");
    return put_list(knobs ? knobs : json_put_object(object, key), name, text, error);
}

static cJSON *seconds_json(const char *text, struct error *error)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1},      {"s", 1},  {"sec", 1},  {"ms", 1e-3},
                 {"us", 1e-6}, {"m", 60}, {"min", 60}, {"h", 3600}};
    const char *unit = text;
    double amount = 0;
    bool is_number = scan_number(&unit, &amount);
    for (size_t i = 0; is_number && i < LENGTH(units); i++)
        if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0)
            return allocated(number_json(amount * units[i].seconds), error);
    error_set(error, ERROR_INVALID, NULL, "\"%.64s\" is no time: write 3, 1.5s, 500ms, 2m or 1h",
              text);
    return NULL;
}

static cJSON *boolean_json(const struct flag *flag, const char *text, struct error *error)
{
    if (!*text)
        return allocated(cJSON_CreateBool(flag->kind != FLAG_NEGATED), error);
    if (flag->kind == FLAG_BOOLEAN)
        return item_json(text, error);
    error_set(error, ERROR_INVALID, NULL, "it takes no value");
    return NULL;
}

static bool put(cJSON *object, const char *key, const struct flag *flag, char *text,
                struct error *error)
{
    /* A path keeps its spaces. */
    text = flag->field || flag->kind == FLAG_LIST ? text_trim(text) : text;
    if (flag->kind == FLAG_LIST || (flag->kind == FLAG_BOOLEAN && strchr(text, ',')))
        return put_list(object, key, text, error);
    if (flag->kind == FLAG_SHAPE)
        return put_shape(object, key, text, error);
    if (flag->kind == FLAG_KNOB)
        return put_knob(object, key, text, error);
    if (flag->kind == FLAG_CONFIG)
        return put_config(object, key, text, error);
    bool may_repeat = flag->kind == FLAG_TEXTS || flag->kind == FLAG_WORDS;
    if (!may_repeat && json_member(object, key))
        return fail(error, ERROR_INVALID, NULL, "it is given twice");
    bool is_span = flag->kind == FLAG_DIM && strstr(text, "..");
    if (flag->kind == FLAG_TEXT || may_repeat || is_span)
        return append(object, key, allocated(cJSON_CreateString(text), error), error);
    if (flag->kind == FLAG_NUMBER || flag->kind == FLAG_DIM)
        return append(object, key, item_json(text, error), error);
    if (flag->kind == FLAG_SECONDS)
        return append(object, key, seconds_json(text, error), error);
    return append(object, key, boolean_json(flag, text, error), error);
}

bool value_put(cJSON *object, const char *key, const struct flag *flag, const char *text,
               struct error *error)
{
    char *copy = allocated(strdup(text ? text : ""), error);
    bool ok = copy && (put(object, key, flag, copy, error) || fail_at(error, "--%s", flag->name));
    free(copy);
    return ok;
}
