/* hone tune: a source with knobs, from its file to its winner. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clients/cli/reply.h"
#include "clients/cli/results.h"
#include "clients/cli/terminal.h"
#include "clients/cli/tune/program.h"
#include "clients/cli/tune/t1.h"
#include "clients/cli/value.h"
#include "tuner/base/file.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/language.h"

enum { MAX_VALUES = 4096 };

static double number_in(const cJSON *range, const char *key)
{
    const cJSON *number = json_member(range, key);
    return number ? strtod(number->valuestring, NULL) : (double)NAN;
}

/* A number or a range is read as in any other list. All else is text, and may be empty. */
static bool put_knob_item(cJSON *values, char *text, struct error *error)
{
    size_t length = strlen(text);
    bool is_quoted = length > 1 && strchr("'\"", *text) && text[length - 1] == *text;
    if (is_quoted)
        text[length - 1] = '\0';
    if (is_quoted || !*text ||
        (text[strspn(text, "0123456789.^eExX*+-")] && !value_is_booleans(text)))
        return json_put(values, NULL, cJSON_CreateString(text + is_quoted)) || fail_memory(error);
    cJSON *holder = cJSON_CreateObject();
    bool ok = value_put(holder, "it", &(struct flag){"knob", .kind = FLAG_NUMBER}, text, error);
    const cJSON *item = json_member(holder, "it");
    if (ok && !cJSON_IsObject(item))
        json_put(values, NULL, cJSON_Duplicate(item, true));
    double from = number_in(item, "from"), step = number_in(item, "step");
    for (int i = 0; ok && cJSON_IsObject(item); i++) {
        char digits[32]; /* Fewer digits than a double has, so that 0.1 + 0.2 is 0.3. */
        text_format(digits, sizeof digits, "%.15g",
                    isnan(step) ? from * pow(number_in(item, "times"), i) : from + step * i);
        if (i > 0 && strtod(digits, NULL) > number_in(item, "to"))
            break;
        json_put_raw(values, NULL, digits);
        ok = (i < MAX_VALUES && from <= number_in(item, "to")) ||
             fail(error, ERROR_INVALID, NULL,
                  "--knob: %.64s must rise, in at most %d steps: 8..256 doubles, and 0..3+1 adds",
                  text, MAX_VALUES);
    }
    cJSON_Delete(holder);
    return ok;
}

/* A command gets each value as it was typed, so a number that the daemon would write in another way
 * is given to it in quotes. */
static void put_typed_item(cJSON *values, const char *text)
{
    char shortest[32], quoted[sizeof(struct label)];
    size_t length = strlen(text = text_trim(strdupa(text)));
    if (length > 1 && strchr("'\"", *text) && text[length - 1] == *text)
        text = strndupa(text + 1, length - 2);
    text_format(shortest, sizeof shortest, "%.15g", strtod(text, NULL));
    text_format(quoted, sizeof quoted, "'%s'", text);
    bool is_numeric = *text && !text[strspn(text, "0123456789.eE+-")] &&
                      strpbrk(text, "0123456789") && !text_is_name(text);
    if (is_numeric && strcmp(shortest, text) == 0 && !strchr(text, 'e'))
        json_put_raw(values, NULL, text);
    else
        json_put(values, NULL, cJSON_CreateString(is_numeric ? quoted : text));
}

static bool put_knob(cJSON *kernel, const char *pair, bool is_for_command, struct error *error)
{
    cJSON *knobs = translation_object(kernel, "knobs");
    char *text = strdupa(pair), *name = text_trim(strsep(&text, "="));
    if (!text || !text_is_name(name) || !*(text = text_trim(text)))
        return fail(error, ERROR_INVALID, NULL, "--knob: expected TILE=16,32,64, not \"%.64s\"",
                    pair);
    cJSON_DeleteItemFromObjectCaseSensitive(knobs, name);
    cJSON_DeleteItemFromObjectCaseSensitive(cJSON_GetObjectItemCaseSensitive(kernel, "default"),
                                            name);
    if (*text == '[' || strncmp(text, "range(", strlen("range(")) == 0 ||
        strcmp(text, "usual") == 0) {
        json_put_string(knobs, name, text);
        return true;
    }
    cJSON *values = json_put_list(knobs, name);
    for (char *item; (item = translation_cut_item(&text));)
        if (is_for_command && !(strstr(item, "..") && !strchr(item, '/')))
            put_typed_item(values, item);
        else if (!put_knob_item(values, item, error))
            return false;
    return true;
}

static bool put_knobs(cJSON *kernel, const struct cli *cli, struct error *error)
{
    const cJSON *knobs = json_member(cli->options, "knob");
    for (const cJSON *knob = json_first(knobs); knob; knob = json_next(knobs, knob))
        if (!put_knob(kernel, knob->valuestring, cli->program != NULL, error))
            return false;
    return true;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat x, y;
    return a && b && stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev &&
           x.st_ino == y.st_ino;
}

/* This needs the uploads' files, so it comes after those have been packed. */
static bool check_output(const struct translation *translation, const struct cli *cli,
                         struct error *error)
{
    const char *output = cli_option(cli, "output");
    const cJSON *lists[] = {translation->op.files, translation->kernels->files}, *file = NULL;
    if (output && (cJSON_IsFalse(json_member(cli->fields, "store")) ||
                   cJSON_IsFalse(json_member(cli->fields, "wait"))))
        return fail(error, ERROR_INVALID, NULL,
                    "-o needs the stored winner: leave out --no-store and --no-wait");
    char path[PATH_MAX];
    if (output && path_beside(path, output, ".", error) && access(path, F_OK) != 0)
        return fail_errno(error, "cannot write %s", output);
    bool is_input = is_same_file(output, cli->arguments[0]);
    for (size_t i = 0; i < LENGTH(lists); i++)
        cJSON_ArrayForEach (file, lists[i]) {
            text_format(path, sizeof path, "/%s", file->string);
            is_input |= is_same_file(output, path);
        }
    return !is_input ||
           fail(error, ERROR_INVALID, NULL, "-o would overwrite %s: name another file", output);
}

static bool translate(struct translation *translation, struct cli *cli, struct error *error)
{
    const char *path = cli->arguments[0], *ending = strrchr(path, '.');
    const cJSON *entry = json_member(cli->options, "entry");
    for (const struct flag *flag = program_flags.flags; flag->name; flag++)
        if (json_member(cli->options, flag->name))
            return fail(error, ERROR_INVALID, NULL, "--%s is for a command after --", flag->name);
    if (cJSON_IsArray(entry))
        return fail(error, ERROR_INVALID, NULL, "--entry: it is given twice");
    if (cJSON_IsFalse(json_member(cli->fields, "wait")) && !cli_has_daemon(cli))
        return fail(error, ERROR_INVALID, NULL,
                    "--no-wait needs a daemon that outlives the command");
    if (!translation_start(translation, error) ||
        !(ending && strcmp(ending, ".json") == 0
              ? t1_read(translation, path, cli->fields, error)
              : translation_set_source(translation, path, error)))
        return false;
    cJSON *kernel = translation->kernels->body;
    for (size_t i = 1; i < cli->argument_count; i++)
        if (!translation_put_path(translation_list(kernel, "sources"), NULL, "", cli->arguments[i],
                                  error))
            return false;
    return put_knobs(kernel, cli, error) && translation_describe_op(translation, cli, error) &&
           translation_describe_kernel(translation, cli, cJSON_GetStringValue(entry), error);
}

/* The function gets another name if C's library has its own, or if the prototype's types are not
 * quite those of the source. The daemon also refuses a file's name that a build line cannot hold.
 */
static enum status write_source(const struct translation *translation, struct cli *cli,
                                struct error *error)
{
    static const char *const conditions[] = {"op",          "device",    "cache",
                                             "max_threads", "transfers", NULL};
    const cJSON *op = translation->loaded_op.json, *field = NULL;
    const char *entry = reply_text(op, "entry"), *output = cli_option(cli, "output");
    enum language language = LANGUAGE_C;
    char name[NAME_SIZE], usual[NAME_SIZE];
    cJSON *query = cJSON_CreateObject();
    cJSON_ArrayForEach (field, cli->fields)
        if (text_is_among(field->string, conditions) ||
            json_member(json_member(op, "dims"), field->string))
            json_put(query, field->string, cJSON_Duplicate(field, true));
    json_put_boolean(query, "exact", true);
    language_of_file(reply_text(translation->kernels->body, "source"), &language, error);
    text_format(usual, sizeof usual, "hone_%.*s",
                (int)(strrchr(translation->op.name, '_') - translation->op.name),
                translation->op.name);
    text_copy(name, sizeof name, language <= LANGUAGE_CXX && text_is_name(entry) ? entry : usual);
    json_put_string(query, "name", name);
    if (strcmp(output, "-") != 0)
        json_put_string(query, "file-name", basename(output));
    struct call call = {
        .path = "/best/source", .query = query, .gives_code = true, .patience_s = INFINITY};
    enum status status = cli_download(cli, &call, error);
    while (status != STATUS_OK) {
        if (strcmp(error->field, "file-name") == 0 && json_member(query, "file-name")) {
            cJSON_DeleteItemFromObjectCaseSensitive(query, "file-name");
        } else if (text_is_among(error->field, (const char *const[]){"name", "kernel", NULL}) &&
                   strcmp(name, usual) != 0) {
            text_copy(name, sizeof name, usual);
            cJSON_DeleteItemFromObjectCaseSensitive(query, "name");
            json_put_string(query, "name", name);
        } else {
            break;
        }
        *error = (struct error){0};
        status = cli_download(cli, &call, error);
    }
    cJSON_Delete(query);
    if (status == STATUS_OK && strcmp(output, "-") != 0)
        say(stderr, STYLE_DIM, "\n%s has the function %s, and its build line at the top.\n", output,
            name);
    return status;
}

static enum status run_tune(struct cli *cli, struct error *error)
{
    struct translation translation = {0};
    enum status status = STATUS_ERROR;
    if (cli->program) {
        cJSON *kernel = cJSON_CreateObject();
        status = put_knobs(kernel, cli, error) ? program_tune(cli, kernel, error) : status;
        cJSON_Delete(kernel);
    } else if (cli->argument_count == 0) {
        error_set(error, ERROR_MISSING, NULL,
                  "name a source, or a command after --\nSee \"hone tune --help\" for examples.");
    } else if (translate(&translation, cli, error) &&
               translation_send_op(&translation, cli,
                                   reply_text(translation.kernels->body, "source"), error) &&
               check_output(&translation, cli, error) &&
               translation_send_kernel(&translation, cli, 0, "", error)) {
        status = results_tune(cli, cli->fields, error);
    }
    if (status == STATUS_OK && cli_option(cli, "output"))
        status = write_source(&translation, cli, error);
    translation_free(&translation);
    return status;
}

static const struct flag_group knob_flags = {
    "Knobs",
    (const struct flag[]){
        {"knob", FLAG_WORDS, NULL, "KNOB=VALUES",
         .help = "a macro and its values, the default first"},
        {"by", FLAG_LIST, "by", "KNOBS", .help = "report the best for each value of these"},
        {"output", FLAG_TEXT, NULL, "FILE", "write the tuned source, with its build line",
         CHOOSE_FILE, 'o'},
        {0},
    },
    .is_common = false,
};

const struct command tune_command = {
    .name = "tune",
    .arguments = "[FILE...] [-- COMMAND...]",
    .takes_program = true,
    .most = MAX_ARGUMENTS,
    .choices = CHOOSE_FILE,
    .summary = "tune a function in C, C++, Fortran or CUDA, or a whole command",
    .description =
        "Finds the fastest correct values of the knobs, with the source as it is. FILE may also be "
        "a T1 file. In the prototype, const arrays are inputs, and integers are sizes. With no "
        "--reference or --answer, the results of the first values are taken to be right.\n"
        "A knob is a macro, spelt as typed. The knob threads is OpenMP's count, compiler is gcc or "
        "clang, and a knob in braces chooses a flag. Values are numbers, text, or ranges such as "
        "8..256, which doubles, and 1..9+1.\n"
        "A command after -- is run with each {KNOB} replaced, and with each knob as a variable. "
        "Its budget is a minute. The scripts are run by sh.\n"
        "With no daemon of your own it starts a private one, whose winners last. It exits with 1 "
        "if "
        "no config passed.",
    .groups = {&function_flags, &knob_flags, &launch_flags, &program_flags, &condition_flags,
               &search_flags, &json_flags, &daemon_flags},
    .examples = "hone tune f.c --call 'void f(int n, float x[n])' --set n=4096 --knob U=1..8\n"
                "hone tune f.c --call 'void f(float x[64])' --knob o=2,3 --flag '-O{o}' -o g.c\n"
                "hone tune convolution.json\n"
                "hone tune --knob size=4k,64k,1M -- dd if=/dev/zero of=/dev/null bs={size} count=9",
    .run = run_tune,
};
