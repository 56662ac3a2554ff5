#include "tuner/catalog/prototype.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "tuner/base/json_write.h"
#include "tuner/base/spelling.h"
#include "tuner/catalog/op.h"

#define EXAMPLE "void scale(int n, float a, const float x[n], float y[n])"

/* A real scalar that is given no value has this one, for which no kernel has a short cut. */
static const double usual_real = 0.5;

/* Its other value keeps its sign, and stays within any limit that its own is within. */
static const double other_share = 0.75;

static const char ignored_words[] =
    "const volatile restrict __restrict __restrict__ register static inline extern C std "
    "__global__ __inline__ constexpr noexcept";

/* C's other names for types that type_find knows. */
static const char *const synonyms[][2] = {
    {"bool", "u8"},
    {"_Bool", "u8"},
    {"ssize_t", "i64"},
    {"ptrdiff_t", "i64"},
    {"intptr_t", "i64"},
    {"uintptr_t", "u64"},
    {"float complex", "c64"},
    {"complex float", "c64"},
    {"double complex", "c128"},
    {"complex double", "c128"},
    {"_Complex float", "c64"},
    {"_Complex double", "c128"},
    {"__half", "f16"},
    {"__nv_bfloat16", "bf16"},
};

bool prototype_is_entry(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("_:<>, ", text[length])))
        length++;
    return text_identifier_length(text) > 0 && !text[length] && length < ENTRY_SIZE;
}

/* Blanks comments and line breaks. Within brackets, `//` divides. */
static void blank_comments(char *text)
{
    for (int depth = 0; *text; text++) {
        depth += (*text == '[') - (*text == ']');
        const char *end = strncmp(text, "/*", 2) == 0 ? strstr(text + 2, "*/") : NULL;
        if (end)
            memset(text, ' ', (size_t)(end + 2 - text));
        else if (depth == 0 && strncmp(text, "//", 2) == 0)
            memset(text, ' ', strcspn(text, "\r\n"));
        if (isspace((unsigned char)*text))
            *text = ' ';
    }
}

/* Gives the words of a declaration that name its type, in NAME_SIZE bytes. */
static void read_type(const char *words, char *type)
{
    *type = '\0';
    for (size_t length = 0; *words; words += length > 0 ? length : 1) {
        char word[NAME_SIZE];
        length = text_identifier_length(words);
        text_format(word, sizeof word, "%.*s", (int)length, words);
        if (length > 0 && !source_mentions(ignored_words, word))
            text_append(type, NAME_SIZE, "%s%s", *type ? " " : "", word);
    }
}

/* Gives the short name of one of C's integer types, whose words may come in any order. */
static bool name_integer(const char *type, char name[NAME_SIZE])
{
    for (char *rest = strdupa(type), *word; (word = strsep(&rest, " "));)
        if (!source_mentions("signed unsigned char short int long", word))
            return false;
    return text_format(name, NAME_SIZE, "%c%d", strstr(type, "unsigned") ? 'u' : 'i',
                       strstr(type, "char")    ? 8
                       : strstr(type, "short") ? 16
                       : strstr(type, "long")  ? 64
                                               : 32);
}

static cJSON *add_arg(cJSON *args, const char *name, const char *type)
{
    cJSON *arg = json_put_object(args, NULL);
    char integer[NAME_SIZE];
    if (!type_find(type, &(enum type){0}) && name_integer(type, integer))
        type = integer;
    for (size_t i = 0; i < LENGTH(synonyms); i++)
        type = strcmp(type, synonyms[i][0]) == 0 ? synonyms[i][1] : type;
    json_put_string(arg, "name", name);
    json_put_string(arg, "type", type);
    return arg;
}

/* C's `/` of integers is the expressions' `//`. */
static bool add_axis(cJSON *shape, char *size, const char *name, struct error *error)
{
    struct label text = {""};
    for (size_t length; (length = text_identifier_length(size = text_trim(size))) > 0;
         size += length) {
        text_format(text.text, sizeof text.text, "%.*s", (int)length, size);
        if (size[length] != ' ' || !source_mentions("static const restrict", text.text))
            break;
    }
    *text.text = '\0';
    for (const char *at = size; *at; at++)
        text_append(text.text, sizeof text.text, "%c%s", *at,
                    *at == '/' && at[1] != '/' && (at == size || at[-1] != '/') ? "/" : "");
    json_put_string(shape, NULL, text.text);
    return *size ||
           fail(error, ERROR_INVALID, "call", "write the size of %s in its brackets", name);
}

static bool add_parameter(cJSON *args, char *text, struct error *error)
{
    char *sizes = text, *head = text_trim(strsep(&sizes, "[")), *name = head + strlen(head);
    char type[NAME_SIZE], own_name[NAME_SIZE];
    while (name > head && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
        name--;
    text_copy(own_name, sizeof own_name, name);
    bool is_const = source_mentions(head, "const");
    *name = '\0';
    read_type(head, type);
    if (!*type || !text_is_name(own_name))
        return fail(error, ERROR_INVALID, "call",
                    "parameter %d needs a type and a name, as in " EXAMPLE,
                    cJSON_GetArraySize(args) + 1);
    if (strchr(head, '*'))
        return fail(error, ERROR_INVALID, "call",
                    "%s is a pointer, so its size is not known: write it as an array, like %s%s "
                    "%s[n]. That matches a function that takes a pointer",
                    own_name, is_const ? "const " : "", type, own_name);
    cJSON *arg = add_arg(args, own_name, type), *shape = sizes ? json_put_list(arg, "shape") : NULL;
    if (sizes)
        json_put_string(arg, "role", role_names[is_const ? ROLE_IN : ROLE_INOUT]);
    if (source_mentions("bool _Bool", type))
        json_put(arg, sizes ? "range" : "also", cJSON_CreateIntArray((const int[]){0, 1}, 2));
    while (sizes) {
        char *size = strsep(&sizes, "]");
        if (!sizes || *text_trim(strsep(&sizes, "[")))
            return fail(error, ERROR_INVALID, "call", "the brackets of %s do not pair up",
                        own_name);
        if (!add_axis(shape, size, own_name, error))
            return false;
    }
    return true;
}

/* Cuts the function's name from the end of the words before the parameters. */
static bool read_entry(char *head, char *entry, struct error *error)
{
    head = text_trim(head);
    char *start = head + strlen(head);
    for (int depth = 0; start > head && (depth > 0 || !strchr(" *&", start[-1])); start--)
        depth += (start[-1] == '>') - (start[-1] == '<');
    if (!prototype_is_entry(start))
        return fail(error, ERROR_INVALID, "call", "it names no function, as " EXAMPLE " does");
    text_copy(entry, ENTRY_SIZE, start);
    *start = '\0';
    return !strchr(head, '*') ||
           fail(error, ERROR_INVALID, "call",
                "a pointer that is returned cannot be checked: write void in its place");
}

static bool parse(char *text, cJSON *args, struct prototype *prototype, struct error *error)
{
    char result[NAME_SIZE];
    blank_comments(text);
    char *start = strchr(text, '('), *end = strrchr(text, ')'), after[NAME_SIZE] = "";
    if (end)
        read_type(end, after);
    if (!start || end < start || *after)
        return fail(error, ERROR_INVALID, "call", "it must be one prototype, such as " EXAMPLE);
    *start++ = *end = '\0';
    if (!read_entry(text, prototype->entry, error))
        return false;
    int depth = 0;
    for (char *at = start; at <= end; at++) {
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (at < end && (depth > 0 || *at != ','))
            continue;
        *at = '\0';
        if (!add_parameter(args, start, error))
            return false;
        start = at + 1;
    }
    bool is_template = source_mentions(text, "template") && strchr(text, '>');
    read_type(is_template ? strchr(text, '>') : text, result);
    if ((prototype->returns = *result && strcmp(result, "void") != 0)) {
        cJSON *arg = add_arg(args, RESULT_NAME, result);
        json_put_list(arg, "shape");
        json_put_string(arg, "role", role_names[ROLE_OUT]);
    }
    return true;
}

static const char *text_of(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(json_member(object, key));
    return text ? text : "";
}

static void replace(cJSON *object, const char *key, cJSON *item)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    json_put(object, key, item);
}

static void add_constant(cJSON *op, const char *name, const cJSON *value)
{
    cJSON *let = cJSON_GetObjectItemCaseSensitive(op, "let");
    json_put(let ? let : json_put_object(op, "let"), name, cJSON_Duplicate(value, true));
}

/* A size may read a name that is no parameter, such as a macro. Its value makes it a constant. */
static bool add_fields(cJSON *op, cJSON *args, const cJSON *given, struct error *error)
{
    const cJSON *fields = NULL, *field = NULL;
    if (given && !cJSON_IsObject(given))
        return fail_mismatch(error, given, "args",
                             "an object such as {\"x\": {\"range\": [0, 1]}}, beside \"call\"");
    cJSON_ArrayForEach (fields, given) {
        struct spelling spelling = {.word = fields->string};
        cJSON *arg = args->child;
        for (; arg && strcmp(text_of(arg, "name"), fields->string) != 0; arg = arg->next)
            spelling_offer(&spelling, text_of(arg, "name"));
        if (!arg && json_member(fields, "value") &&
            source_mentions(text_of(op, "call"), fields->string)) {
            add_constant(op, fields->string, json_member(fields, "value"));
            continue;
        }
        if (!arg)
            return fail_spelling(error, &spelling, "args", "argument");
        if (!cJSON_IsObject(fields))
            return fail_mismatch(error, fields, fields->string, "an object of fields");
        cJSON_ArrayForEach (field, fields)
            replace(arg, field->string, cJSON_Duplicate(field, true));
    }
    return true;
}

/* This is tested early, as an integer of an unknown type would first be missed as a dim. */
static bool has_known_types(const cJSON *op, const cJSON *args, struct error *error)
{
    const cJSON *arg = NULL;
    cJSON_ArrayForEach (arg, args) {
        const char *type = text_of(arg, "type");
        if (!type_find(type, &(enum type){0}) && strcmp(type, "T") != 0 &&
            !json_member(json_member(op, "types"), type))
            return fail(error, ERROR_INVALID, "call",
                        "call: %s has the unknown type \"%s\": write one of C's own, such as float "
                        "or uint8_t. An array of those matches a pointer to structs or vectors",
                        text_of(arg, "name"), type);
    }
    return true;
}

/* Gives a scalar that is no dim another value to be checked at, as 0 or 1 would hide that a kernel
 * ignores it. If it has a range, the ends of that serve. */
static void add_other_value(cJSON *arg, double other)
{
    cJSON *range = cJSON_DetachItemFromObjectCaseSensitive(arg, "range");
    if (range)
        replace(arg, "also", range);
    else if (!json_member(arg, "also") && !isnan(other))
        json_put_real(json_put_list(arg, "also"), NULL, other);
}

static bool is_in_a_size(const cJSON *args, const char *name)
{
    const cJSON *arg = NULL, *axis = NULL;
    cJSON_ArrayForEach (arg, args)
        cJSON_ArrayForEach (axis, json_member(arg, "shape"))
            if (cJSON_IsString(axis) && source_mentions(axis->valuestring, name))
                return true;
    return false;
}

/* An integer is a dim, with its value as the default. One that cannot be, for its name or its
 * value, is a constant that sizes may still read. */
static void settle_scalar(cJSON *op, cJSON *dims, cJSON *arg)
{
    const char *name = text_of(arg, "name");
    const cJSON *value = json_member(arg, "value");
    double number = value ? cJSON_GetNumberValue(value) : usual_real;
    enum type type = TYPE_F32;
    if (!type_find(text_of(arg, "type"), &type) || !type_info(type)->is_integer) {
        if (!value)
            json_put_real(arg, "value", usual_real);
        add_other_value(arg, other_share * (number == 0 ? usual_real : number));
        return;
    }
    bool is_size = number >= 1 && number <= MAX_DIM && type_info(type)->bytes > 1;
    if (!value || (is_size && op_may_name_variable(name) && cJSON_GetArraySize(dims) < MAX_DIMS)) {
        if (value || !cJSON_GetObjectItemCaseSensitive(dims, name))
            replace(dims, name, value ? cJSON_Duplicate(value, true) : cJSON_CreateNull());
        replace(arg, "value", cJSON_CreateString(name));
    } else if (cJSON_IsNumber(value)) {
        if (!expr_is_reserved(name))
            add_constant(op, name, value);
        if (!is_in_a_size(json_member(op, "args"), name))
            add_other_value(arg, number == 0 ? 1 : NAN);
    }
}

/* The op is named after the type of its first array, and is taken to move each array once. */
static void add_defaults(cJSON *op, const cJSON *args)
{
    const cJSON *arg = NULL, *axis = NULL;
    char bytes[4096] = "0";
    cJSON_ArrayForEach (arg, args) {
        enum type type = TYPE_F32;
        const cJSON *shape = json_member(arg, "shape");
        bool is_fixed = type_find(text_of(arg, "type"), &type);
        if (shape && is_fixed && type <= TYPE_I32 && !json_member(op, "dtypes"))
            json_put_string(op, "dtypes", type_info(type)->name);
        if (shape && is_fixed)
            text_append(bytes, sizeof bytes, " + %zu", type_info(type)->bytes);
        else if (shape)
            text_append(bytes, sizeof bytes, " + dtype_bytes");
        cJSON_ArrayForEach (axis, shape)
            text_append(bytes, sizeof bytes, " * (%s)",
                        cJSON_IsString(axis) ? axis->valuestring : "1");
    }
    if (!json_member(op, "bytes"))
        json_put_string(op, "bytes", bytes);
}

cJSON *prototype_expand(const cJSON *op, struct prototype *prototype, struct error *error)
{
    const char *call = "";
    if (!json_string(json_member(op, "call"), "call", &call, error))
        return NULL;
    char *text = strdup(call);
    cJSON *expanded = cJSON_Duplicate(op, true), *arg = NULL;
    cJSON_DeleteItemFromObjectCaseSensitive(expanded, "args");
    cJSON *args = json_put_list(expanded, "args");
    cJSON *dims = cJSON_GetObjectItemCaseSensitive(expanded, "dims");
    dims = dims ? dims : json_put_object(expanded, "dims");
    bool ok = ((text && args && dims) || fail_memory(error)) &&
              (cJSON_IsObject(dims) || fail_mismatch(error, dims, "dims", "an object")) &&
              (parse(text, args, prototype, error) || fail_at(error, "call")) &&
              add_fields(expanded, args, json_member(op, "args"), error) &&
              has_known_types(op, args, error);
    free(text);
    if (!ok) {
        cJSON_Delete(expanded);
        return NULL;
    }
    bool has_answers = false;
    cJSON_ArrayForEach (arg, args)
        has_answers |= json_member(arg, "answer") != NULL;
    cJSON_ArrayForEach (arg, args) {
        if (json_member(arg, "role"))
            continue;
        settle_scalar(expanded, dims, arg);
        if (has_answers) /* They hold for only one value of each scalar. */
            cJSON_DeleteItemFromObjectCaseSensitive(arg, "also");
    }
    add_defaults(expanded, args);
    /* Printing is what reports a member that was lost for lack of memory. */
    text = json_print(expanded, error);
    expanded = text ? json_parse_object(text, strlen(text), "the op", error) : NULL;
    free(text);
    return expanded;
}
