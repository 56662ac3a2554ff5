#include "clients/cli/tune/translation.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "clients/cli/reply.h"
#include "clients/cli/value.h"
#include "tuner/base/digest.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/language.h"

#define EXAMPLE "--call 'void scale(int n, float a, const float x[n], float y[n])'"

const struct flag_group function_flags = {
    "The function",
    (const struct flag[]){
        {"call", FLAG_TEXT, NULL, "PROTOTYPE", .help = "in C, with every array's size written in"},
        {"set", FLAG_TEXTS, NULL, "NAME=VALUE,...", .help = "the values of its scalars"},
        {"entry", FLAG_TEXTS, NULL, "NAME", .help = "its name in the source [the prototype's]"},
        {"source", FLAG_TEXTS, NULL, "FILE", "another source that it needs",
         .choices = CHOOSE_FILE},
        {"flag", FLAG_WORDS, NULL, "FLAG", .help = "for the compiler, such as -DN=4 or -Iinclude"},
        {"data", FLAG_TEXTS, NULL, "NAME=FILE.npy", .help = "an input's values [random]"},
        {"range", FLAG_TEXTS, NULL, "NAME=LOW..HIGH",
         .help = "the values that an input or a real may take"},
        {"align", FLAG_TEXTS, NULL, "NAME=BYTES,...", .help = "what callers promise of an array"},
        {"reference", FLAG_TEXT, NULL, "FILE", "a source whose results are right",
         .choices = CHOOSE_FILE},
        {"answer", FLAG_TEXTS, NULL, "NAME=FILE.npy", .help = "in its place, an output's values"},
        {"tolerance", FLAG_TEXT, NULL, "SHARE", .help = "of each element [2e-5; 1e-12 for double]"},
        {"constraint", FLAG_WORDS, NULL, "CONDITION", .help = "what is legal, as in 'n % 8 == 0'"},
        {"one-size", FLAG_SWITCH, .help = "it is written for just these sizes"},
        {"flops", FLAG_TEXT, NULL, "EXPRESSION", .help = "of one call, for GFLOP/s"},
        {0},
    },
    .is_common = false,
};

const struct flag_group launch_flags = {
    "For a .cu source",
    (const struct flag[]){
        {"grid", FLAG_TEXT, NULL, "X,Y,Z", .help = "its blocks, as in 'ceil_div(n, BLOCK)'"},
        {"block", FLAG_TEXT, NULL, "X,Y,Z", .help = "their threads [block_size_x, _y and _z]"},
        {"shared", FLAG_TEXT, NULL, "BYTES", .help = "of dynamic shared memory"},
        {"cluster", FLAG_TEXT, NULL, "X,Y,Z", .help = "the blocks of a cluster"},
        {"tensor-map", FLAG_WORDS, NULL, "NAME=BOX",
         .help = "passes an array as one, as in a=64,32"},
        {"swizzle", FLAG_WORDS, NULL, "NAME=BYTES", .help = "of that map: 32, 64 or 128 [none]"},
        {"work", FLAG_TEXT, NULL, "BYTES", .help = "of scratch memory, passed after the arrays"},
        {"constant", FLAG_TEXTS, NULL, "SYMBOL=NAME", .help = "fills __constant__ memory"},
        {0},
    },
    .is_common = false,
};

#define EACH_OPTION(item, cli, name)                                                               \
    for (const cJSON *all = json_member((cli)->options, name), *(item) = json_first(all); (item);  \
         (item) = json_next(all, item))

cJSON *translation_object(cJSON *parent, const char *key)
{
    cJSON *object = cJSON_GetObjectItemCaseSensitive(parent, key);
    return object ? object : json_put_object(parent, key);
}

cJSON *translation_list(cJSON *parent, const char *key)
{
    cJSON *list = cJSON_GetObjectItemCaseSensitive(parent, key);
    return list ? list : json_put_list(parent, key);
}

static void replace(cJSON *object, const char *key, cJSON *item)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    json_put(object, key, item);
}

static cJSON *newest_kernel(const struct translation *translation)
{
    return translation->kernels[translation->kernel_count - 1].body;
}

bool translation_start(struct translation *translation, struct error *error)
{
    struct upload_body *op = &translation->op;
    op->is_op = true;
    op->body = op->body ? op->body : cJSON_CreateObject();
    translation->kernels[translation->kernel_count++].body = cJSON_CreateObject();
    json_put_string(newest_kernel(translation), "macros", "as_spelt");
    return (op->body && newest_kernel(translation)) || fail_memory(error);
}

bool translation_put_path(cJSON *parent, const char *key, const char *prefix, const char *path,
                          struct error *error)
{
    char real[PATH_MAX], text[PATH_MAX + 8];
    if (!realpath(path, real))
        return fail_errno(error, "cannot read %s", path);
    text_format(text, sizeof text, "%s%s", prefix, real + 1);
    json_put_string(parent, key, text);
    return true;
}

bool translation_set_source(struct translation *translation, const char *path, struct error *error)
{
    enum language language = LANGUAGE_C;
    if (!language_of_file(path, &language, error))
        return false;
    if (translation->kernel_count > 1 && translation->is_for_gpu != (language == LANGUAGE_CUDA))
        return fail(error, ERROR_INVALID, NULL, "both sources must be for the CPU, or both CUDA");
    if ((translation->is_for_gpu = language == LANGUAGE_CUDA))
        json_put_string(newest_kernel(translation), "device", "cuda");
    return translation_put_path(newest_kernel(translation), "source", "", path, error);
}

char *translation_cut_item(char **list)
{
    char *item = *list, *at = item, quote = '\0';
    if (!item)
        return NULL;
    for (int depth = 0; *at && (*at != ',' || quote || depth > 0); at++)
        if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = (char)(quote ? '\0' : *at);
        else if (!quote)
            depth += !!strchr("([{", *at) - !!strchr(")]}", *at);
    *list = *at ? at + 1 : NULL;
    *at = '\0';
    return text_trim(item);
}

/* Cuts "NAME=VALUE", gives the name in NAME_SIZE bytes, and returns the value or NULL. */
static const char *read_pair(const char *flag, const char *text, char *name, struct error *error)
{
    int length = 0;
    if (sscanf(text, " %47[A-Za-z0-9_] = %n", name, &length) == 1 && length > 0 && text[length])
        return text + length;
    error_set(error, ERROR_INVALID, NULL, "--%s: expected NAME=VALUE, not \"%.64s\"", flag, text);
    return NULL;
}

/* Reads a number as any other flag's is read. */
static cJSON *number_of(const char *flag, const char *text, struct error *error)
{
    cJSON *holder = cJSON_CreateObject(), *number = NULL;
    if (value_put(holder, "it", &(struct flag){flag, .kind = FLAG_NUMBER}, text, error))
        number = cJSON_DetachItemFromObject(holder, "it");
    cJSON_Delete(holder);
    if (cJSON_IsBool(number)) {
        bool is_true = cJSON_IsTrue(number);
        cJSON_Delete(number);
        return cJSON_CreateNumber(is_true);
    }
    if (!number || cJSON_IsRaw(number))
        return number;
    cJSON_Delete(number);
    error_set(error, ERROR_INVALID, NULL, "--%s: \"%.64s\" is not one number", flag, text);
    return NULL;
}

static bool put_numbers(cJSON *args, const char *flag, const char *field, const char *list,
                        struct error *error)
{
    char name[NAME_SIZE];
    for (char *rest = strdupa(list), *pair;
         (pair = translation_cut_item(&rest)) && (*pair || rest);) {
        const char *text = read_pair(flag, pair, name, error);
        cJSON *value = text ? number_of(flag, text, error) : NULL;
        if (!value)
            return false;
        replace(translation_object(args, name), field, value);
    }
    return true;
}

static bool put_range(cJSON *args, const char *pair, struct error *error)
{
    char name[NAME_SIZE];
    const char *text = read_pair("range", pair, name, error);
    if (!text)
        return false;
    char *ends[] = {strdupa(text), NULL};
    if (!(ends[1] = strstr(ends[0], "..")))
        return fail(error, ERROR_INVALID, NULL, "--range: expected x=0..1, not \"%.64s\"", pair);
    *ends[1] = '\0';
    ends[1] += 2;
    cJSON *range = cJSON_CreateArray();
    for (size_t i = 0; i < LENGTH(ends); i++) { /* An end that is no number is an expression. */
        cJSON *end = number_of("range", ends[i], &(struct error){0});
        json_put(range, NULL, end ? end : cJSON_CreateString(ends[i]));
    }
    replace(translation_object(args, name), "range", range);
    return true;
}

static bool put_array(cJSON *args, const char *field, const char *pair, struct error *error)
{
    char name[NAME_SIZE];
    const char *path = read_pair(field, pair, name, error);
    if (path)
        replace(translation_object(args, name), field, cJSON_CreateString(path));
    if (path && strcmp(field, "data") == 0) /* It replaces a T1 file's constant fill. */
        cJSON_DeleteItemFromObjectCaseSensitive(translation_object(args, name), "range");
    return path != NULL;
}

/* A folder of the user's headers is sent with the source, as the daemon may not read it. */
static bool put_flag(cJSON *flags, const char *flag, struct error *error)
{
    char real[PATH_MAX];
    if (strncmp(flag, "-I", 2) == 0 && strncmp(flag, "-I/usr/", strlen("-I/usr/")) != 0)
        return translation_put_path(flags, NULL, "-I", flag + 2, error);
    if (strncmp(flag, "-L", 2) == 0 && realpath(flag + 2, real))
        return translation_put_path(flags, NULL, "-L/", flag + 2, error);
    json_put_string(flags, NULL, flag);
    return true;
}

/* A reference gets the flags that say what its source means, but none with a knob, and none that
 * trade accuracy for speed. */
static bool suits_reference(const char *flag)
{
    bool is_inexact = strncmp(flag, "-O", 2) == 0 ||
                      (strncmp(flag, "-f", 2) == 0 &&
                       (strstr(flag, "-math") || strstr(flag, "fast") || strstr(flag, "-fcx")));
    return !strchr(flag, '{') && !is_inexact;
}

static bool put_build(cJSON *manifest, const struct cli *cli, bool is_reference,
                      struct error *error)
{
    char option[3] = "";
    EACH_OPTION (item, cli, "flag") {
        bool is_macro = strncmp(item->valuestring, "-D", 2) == 0; /* Its value may have spaces. */
        for (char *rest = strdupa(item->valuestring), *word;
             (word = strsep(&rest, is_macro && !strstr(rest ? rest : "", " -") ? "" : " "));) {
            char flag[PATH_MAX];
            text_format(flag, sizeof flag, "%s%s", option, word);
            bool awaits_operand = strlen(flag) == 2 && *flag == '-' && strchr("DUILl", flag[1]);
            text_copy(option, sizeof option, awaits_operand ? flag : "");
            if (*flag && !awaits_operand && (!is_reference || suits_reference(flag)) &&
                !put_flag(translation_list(manifest, "flags"), flag, error))
                return false;
        }
    }
    EACH_OPTION (item, cli, "source")
        if (!translation_put_path(translation_list(manifest, "sources"), NULL, "",
                                  item->valuestring, error))
            return false;
    return true;
}

static bool put_reference(cJSON *op, const struct cli *cli, struct error *error)
{
    const char *path = cli_option(cli, "reference");
    enum language language = LANGUAGE_C;
    if (!path)
        return true;
    if (!language_of_file(path, &language, error))
        return false;
    cJSON *reference = json_put_object(op, "reference");
    return language != LANGUAGE_CUDA
               ? translation_put_path(reference, "source", "", path, error) &&
                     put_build(reference, cli, true, error)
               : fail(error, ERROR_INVALID, NULL,
                      "a reference runs on the CPU: give C, C++ or Fortran, or leave it out");
}

static bool promise_alignment(cJSON *args, const char *pair, struct error *error)
{
    char name[NAME_SIZE];
    if (!read_pair("tensor-map", pair, name, error))
        return false;
    if (!json_member(translation_object(args, name), "align"))
        json_put(translation_object(args, name), "align", cJSON_CreateNumber(16));
    return true;
}

bool translation_describe_op(struct translation *translation, const struct cli *cli,
                             struct error *error)
{
    cJSON *op = translation->op.body, *args = translation_object(op, "args");
    const char *call = cli_option(cli, "call"), *tolerance = cli_option(cli, "tolerance");
    if (call)
        replace(op, "call", cJSON_CreateString(call));
    if (!json_member(op, "call"))
        return fail(error, ERROR_MISSING, NULL, "say how the function is called, as in " EXAMPLE);
    bool ok = true;
    EACH_OPTION (item, cli, "set")
        ok = ok && put_numbers(args, "set", "value", item->valuestring, error);
    EACH_OPTION (item, cli, "align")
        ok = ok && put_numbers(args, "align", "align", item->valuestring, error);
    EACH_OPTION (item, cli, "data")
        ok = ok && put_array(args, "data", item->valuestring, error);
    EACH_OPTION (item, cli, "answer")
        ok = ok && put_array(args, "answer", item->valuestring, error);
    EACH_OPTION (item, cli, "range")
        ok = ok && put_range(args, item->valuestring, error);
    EACH_OPTION (item, cli, "tensor-map") /* TMA takes no other addresses. */
        ok = ok && promise_alignment(args, item->valuestring, error);
    if (cli_option(cli, "flops"))
        json_put_string(op, "flops", cli_option(cli, "flops"));
    translation->has_one_size |= cli_switch(cli, "one-size");
    return ok &&
           (!tolerance || json_put(op, "tolerance", number_of("tolerance", tolerance, error))) &&
           put_reference(op, cli, error);
}

static void put_axes(cJSON *launch, const char *key, const char *text)
{
    cJSON *axes = cJSON_CreateArray();
    for (char *rest = strdupa(text), *axis; (axis = translation_cut_item(&rest));)
        json_put_string(axes, NULL, axis);
    replace(launch, key, axes);
}

static bool put_launch(cJSON *kernel, const struct cli *cli, const char *entry, struct error *error)
{
    cJSON *launches = translation_list(kernel, "launches");
    cJSON *launch = launches && launches->child ? launches->child : json_put_object(launches, NULL);
    const cJSON *knobs = json_member(kernel, "knobs");
    char name[NAME_SIZE], block[64];
    text_format(block, sizeof block, "block_size_x,%s,%s",
                json_member(knobs, "block_size_y") ? "block_size_y" : "1",
                json_member(knobs, "block_size_z") ? "block_size_z" : "1");
    if (cli_option(cli, "block") ||
        (!json_member(launch, "block") && json_member(knobs, "block_size_x")))
        put_axes(launch, "block", cli_option(cli, "block") ? cli_option(cli, "block") : block);
    if (cli_option(cli, "grid"))
        put_axes(launch, "grid", cli_option(cli, "grid"));
    if (cli_option(cli, "cluster"))
        put_axes(launch, "cluster", cli_option(cli, "cluster"));
    if (cli_option(cli, "shared"))
        replace(launch, "shared_bytes", cJSON_CreateString(cli_option(cli, "shared")));
    if (entry)
        replace(launch, "entry", cJSON_CreateString(entry));
    EACH_OPTION (item, cli, "constant") {
        const char *arg = read_pair("constant", item->valuestring, name, error);
        if (!arg)
            return false;
        json_put_string(translation_object(kernel, "constants"), name, arg);
    }
    return (json_member(launch, "grid") && json_member(launch, "block")) ||
           fail(error, ERROR_MISSING, NULL,
                "say how the kernel is launched, as in --grid 'ceil_div(n, 256)' --block 256");
}

/* With nothing said of a launch, the entry of a .cu source is a host function. */
static bool has_launch(const cJSON *kernel, const struct cli *cli)
{
    bool has = json_member(kernel, "launches") ||
               json_member(json_member(kernel, "knobs"), "block_size_x");
    for (const struct flag *flag = launch_flags.flags; flag->name; flag++)
        has |= strcmp(flag->name, "work") != 0 && json_member(cli->options, flag->name);
    return has;
}

/* Lists the op's arguments for the launch, with a tensor map in the place of each array that has
 * one. */
static bool put_tensor_maps(cJSON *launch, const cJSON *op, const struct cli *cli,
                            struct error *error)
{
    char name[NAME_SIZE];
    const cJSON *arg = NULL;
    cJSON *maps = cJSON_CreateObject();
    bool ok = maps || fail_memory(error);
    EACH_OPTION (item, cli, "tensor-map") {
        const char *box = ok ? read_pair("tensor-map", item->valuestring, name, error) : NULL;
        if ((ok = box != NULL)) {
            replace(translation_object(maps, name), "tensor_map", cJSON_CreateString(name));
            put_axes(translation_object(maps, name), "box", box);
        }
    }
    EACH_OPTION (item, cli, "swizzle") {
        const char *bytes = ok ? read_pair("swizzle", item->valuestring, name, error) : NULL;
        ok = bytes && (json_member(maps, name) ||
                       fail(error, ERROR_INVALID, NULL, "--swizzle: %s has no --tensor-map", name));
        if (ok)
            replace(translation_object(maps, name), "swizzle", cJSON_CreateString(bytes));
    }
    if (ok && maps->child) {
        cJSON *args = translation_list(launch, "args");
        cJSON_ArrayForEach (arg, json_member(op, "args")) {
            const cJSON *map = json_member(maps, reply_text(arg, "name"));
            json_put(args, NULL, cJSON_Duplicate(map ? map : json_member(arg, "name"), true));
        }
        json_put_string(args, NULL, "work");
    }
    cJSON_Delete(maps);
    return ok;
}

bool translation_describe_kernel(struct translation *translation, const struct cli *cli,
                                 const char *entry, struct error *error)
{
    cJSON *kernel = newest_kernel(translation);
    EACH_OPTION (item, cli, "constraint")
        json_put_string(translation_list(kernel, "constraints"), NULL, item->valuestring);
    bool is_launched = translation->is_for_gpu && has_launch(kernel, cli);
    if (cli_option(cli, "work"))
        replace(kernel, "work_bytes", cJSON_CreateString(cli_option(cli, "work")));
    if (entry && !is_launched)
        replace(kernel, "entry", cJSON_CreateString(entry));
    for (const struct flag *flag = launch_flags.flags; !translation->is_for_gpu && flag->name;
         flag++)
        if (json_member(cli->options, flag->name))
            return fail(error, ERROR_INVALID, NULL, "--%s is for a .cu source", flag->name);
    return put_build(kernel, cli, false, error) &&
           (!is_launched || put_launch(kernel, cli, entry, error));
}

/* The name has the function's, and then a digest of all that tells this problem from another. The
 * sizes are left out, as they are the op's dims. */
static bool name_op(struct upload_body *op, const struct digest *identity, struct error *error)
{
    cJSON *copy = cJSON_Duplicate(op->body, true), *arg = NULL;
    cJSON_ArrayForEach (arg, json_member(copy, "args")) {
        const cJSON *value = json_member(arg, "value");
        if (cJSON_IsRaw(value) && *value->valuestring != '0' &&
            !value->valuestring[strspn(value->valuestring, "0123456789")])
            cJSON_DeleteItemFromObjectCaseSensitive(arg, "value");
    }
    char *text = json_print(copy, error);
    if (!text)
        return false;
    struct digest digest = *identity;
    digest_add(&digest, text);
    free(text);
    const char *call = reply_text(op->body, "call"), *end = strchrnul(call, '('), *start;
    for (int depth = 0; end > call && (depth > 0 || strchr("> \t\r\n", end[-1])); end--)
        depth += (end[-1] == '>') - (end[-1] == '<');
    for (start = end; start > call && (isalnum((unsigned char)start[-1]) || start[-1] == '_');)
        start--;
    text_format(op->name, sizeof op->name, "%s%.*s_%.8s", text_identifier_length(start) ? "" : "f",
                (int)fmin(28, (double)(end - start)), start, digest.hex);
    return true;
}

/* Every scalar must have been given a value, as the op's own default for a real is arbitrary. */
static bool put_dims(const struct translation *translation, cJSON *request, struct error *error)
{
    const cJSON *op = translation->loaded_op.json, *arg = NULL, *dim = NULL;
    const cJSON *given = json_member(translation->op.body, "args");
    cJSON_ArrayForEach (arg, json_member(op, "args"))
        if (!json_member(arg, "role") &&
            !json_member(json_member(given, reply_text(arg, "name")), "value"))
            return fail(error, ERROR_MISSING, NULL,
                        "%1$s has no value: give it one, as in --set %1$s=%2$s",
                        reply_text(arg, "name"),
                        cJSON_IsString(json_member(arg, "value")) ? "1024" : "0.5");
    cJSON_ArrayForEach (dim, json_member(op, "dims"))
        json_put(request, dim->string,
                 cJSON_Duplicate(json_member(json_member(given, dim->string), "value"), true));
    json_put_string(request, "op", translation->op.name);
    if (!json_member(request, "device"))
        json_put_string(request, "device", translation->is_for_gpu ? "cuda" : "cpu");
    return true;
}

bool translation_send_op(struct translation *translation, struct cli *cli, const char *identity,
                         struct error *error)
{
    struct upload_body *op = &translation->op;
    /* Other knobs or constraints make another op, as a stored winner of the old ones could be one
     * that these do not allow. An edit of a file keeps the op, and makes its winner stale. */
    struct digest digest = {0};
    char *manifest = allocated(cJSON_PrintUnformatted(translation->kernels->body), error);
    if (!manifest)
        return false;
    digest_add_all(&digest, (const char *const[]){identity, manifest, NULL});
    free(manifest);
    for (size_t i = 0; i < translation->kernel_count; i++) {
        json_put_string(translation->kernels[i].body, "name", "unnamed");
        if (!upload_body_pack_files(&translation->kernels[i], "/", error))
            return false;
    }
    /* The arrays' ids are part of the name, and so they are sent first. */
    if (!cli_connect_or_start(cli, error) || !upload_body_send_arrays(op, cli->api, error) ||
        !name_op(op, &digest, error))
        return false;
    json_put_string(op->body, "name", op->name);
    json_put_boolean(op->body, "generated", true);
    if (translation->kernel_count > 1) { /* The first kernel is then the one to trust. */
        char general[NAME_SIZE + 8];
        text_format(general, sizeof general, "%s" TRUSTED_SUFFIX, op->name);
        json_put_string(op->body, "general", general);
    }
    return upload_body_pack_files(op, "/", error) &&
           upload_body_send(op, cli->api, &translation->loaded_op, error) &&
           put_dims(translation, cli->fields, error);
}

bool translation_send_kernel(struct translation *translation, struct cli *cli, size_t index,
                             const char *suffix, struct error *error)
{
    struct upload_body *upload = &translation->kernels[index];
    const cJSON *op = translation->loaded_op.json, *dim = NULL;
    cJSON *kernel = upload->body, *launch = cJSON_GetArrayItem(json_member(kernel, "launches"), 0);
    text_format(upload->name, sizeof upload->name, "%s%s", translation->op.name, suffix);
    replace(kernel, "name", cJSON_CreateString(upload->name));
    json_put_string(kernel, "op", translation->op.name);
    if (!json_member(launch ? launch : kernel, "entry"))
        json_put_string(launch ? launch : kernel, "entry", reply_text(op, "entry"));
    const cJSON *fixed = translation->has_one_size ? json_member(op, "dims") : NULL;
    cJSON_ArrayForEach (dim, fixed) {
        char constraint[2 * NAME_SIZE];
        text_format(constraint, sizeof constraint, "%s == %s", dim->string,
                    reply_text(fixed, dim->string));
        json_put_string(translation_list(kernel, "constraints"), NULL, constraint);
    }
    return (!launch || put_tensor_maps(launch, op, cli, error)) &&
           upload_body_send(upload, cli->api, NULL, error);
}

void translation_free(struct translation *translation)
{
    cJSON_Delete(translation->op.body);
    for (size_t i = 0; i < translation->kernel_count; i++)
        cJSON_Delete(translation->kernels[i].body);
    reply_free(&translation->loaded_op);
}
