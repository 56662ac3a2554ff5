/* Reads the words of a command line by the command's table. A flag may also be spelt as its field:
 * --budget_s and --budget-s are --budget. */
#include <string.h>

#include "clients/cli/cli.h"
#include "clients/cli/value.h"
#include "tuner/base/json_read.h"
#include "tuner/base/spelling.h"
#include "tuner/base/text.h"

static bool same_name(const char *a, const char *b)
{
    for (; *a && *b; a++, b++)
        if (*a != *b && !(strchr("-_", *a) && strchr("-_", *b)))
            return false;
    return *a == *b;
}

static const struct flag *find_flag(const struct command *command, const char *name, bool is_short)
{
    const struct flag *flag, *by_field = NULL;
    for (size_t i = 0; (flag = command_flag(command, i)); i++) {
        if (same_name(flag->name, name) || (is_short && flag->letter == name[0] && !name[1]))
            return flag;
        if (flag->field && same_name(flag->field, name))
            by_field = flag;
    }
    return by_field;
}

static void offer_keys(struct spelling *spelling, const cJSON *object)
{
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, object)
        spelling_offer(spelling, member->string);
}

void cli_refuse_flag(const struct cli *cli, const char *name, const cJSON *ops, struct error *error)
{
    struct spelling spelling = {.word = name};
    const struct flag *flag;
    const cJSON *op = NULL;
    cJSON_ArrayForEach (op, ops) {
        offer_keys(&spelling, json_member(op, "dims"));
        offer_keys(&spelling, json_member(op, "options"));
    }
    for (size_t i = 0; (flag = command_flag(cli->command, i)); i++)
        spelling_offer(&spelling, flag->name);
    spelling_offer(&spelling, "help");
    char guess[96] = "";
    if (spelling.distance <= strlen(name)) /* a slip of the finger counts 2 */
        text_format(guess, sizeof guess, ": did you mean --%s?", spelling.nearest);
    error_set(error, ERROR_UNKNOWN, NULL, "unknown flag --%.64s%s\nSee \"hone %s --help\".", name,
              guess, cli->command->name);
}

static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] && !strchr("0123456789.", word[1]);
}

/* A flag that the command does not list is taken for a dim of the op. With no value, it is taken
 * for an option of the op that is true. */
static bool read_dim(struct cli *cli, char *name, const char *value, char *const **rest,
                     struct error *error)
{
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    const char *next = **rest;
    if (!value && next &&
        (value_is_booleans(next) || (*next && !is_flag(next) && text_identifier_length(next) == 0)))
        value = *(*rest)++;
    /* In a look-up, 1..64 is a span and not a list. */
    bool is_span =
        value && strstr(value, "..") && find_flag(cli->command, "n", false)->kind == FLAG_DIM;
    struct flag flag = {.name = name, .kind = is_span ? FLAG_DIM : FLAG_LIST};
    return value_put(cli->dims, name, &flag, value ? value : "true", error);
}

static bool read_flag(struct cli *cli, const char *word, char *const **rest, struct error *error)
{
    bool is_short = word[1] != '-';
    const char *start = word + (is_short ? 1 : 2), *value = strchr(start, '='), *next = **rest;
    char name[NAME_SIZE];
    text_format(name, sizeof name, "%.*s", (int)strcspn(start, "="), start);
    value += value != NULL;
    const struct flag *flag = find_flag(cli->command, name, is_short);
    if (!flag && cli->command->takes_dims && *name)
        return read_dim(cli, name, value, rest, error);
    if (!flag) {
        cli_refuse_flag(cli, name, NULL, error);
        return false;
    }
    struct flag meant = *flag;
    if (flag->kind == FLAG_NEGATED && !same_name(flag->name, name))
        meant = (struct flag){.name = flag->field, .kind = FLAG_BOOLEAN};
    if (!value && next &&
        (flag->placeholder ? flag->kind == FLAG_WORDS || !is_flag(next)
                           : meant.kind == FLAG_BOOLEAN && value_is_booleans(next)))
        value = *(*rest)++;
    if (flag->placeholder && !(value && *value))
        return fail(error, ERROR_MISSING, NULL, "--%s needs a value: --%s %s", flag->name,
                    flag->name, flag->placeholder);
    return value_put(flag->field ? cli->fields : cli->options,
                     flag->field ? flag->field : flag->name, &meant, value, error);
}

static bool add_argument(struct cli *cli, const char *word, struct error *error)
{
    const struct command *command = cli->command;
    if (strncmp(word, "–", strlen("–")) == 0 || strncmp(word, "—", strlen("—")) == 0)
        return fail(error, ERROR_INVALID, NULL,
                    "\"%.64s\" begins with a typographic dash: type a flag with two hyphens", word);
    if (cli->argument_count < command->most) {
        cli->arguments[cli->argument_count++] = word;
        return true;
    }
    return fail(
        error, ERROR_INVALID, NULL, "\"%.64s\" is one argument too many%s\nUsage: hone %s %s", word,
        command->takes_dims ? ": sizes are flags, with commas in a list, as in --n 64,128" : "",
        command->name, command->arguments);
}

bool cli_parse(struct cli *cli, char *const *words, struct error *error)
{
    if (!(cli->fields = cJSON_CreateObject()) || !(cli->options = cJSON_CreateObject()) ||
        !(cli->dims = cJSON_CreateObject()))
        return fail_memory(error);
    for (char *const *word = words; *word && strcmp(*word, "--") != 0; word++)
        cli->wants_help |= strcmp(*word, "--help") == 0 ||
                           (strcmp(*word, "-h") == 0 && (!word[1] || !cli->command->takes_dims ||
                                                         !strchr("123456789", word[1][0])));
    bool flags_ended = false;
    for (const char *word; !cli->wants_help && (word = *words++);) {
        if (cli->command->takes_program && strcmp(word, "--") == 0) {
            cli->program = words;
            break;
        }
        if (!flags_ended && strcmp(word, "--") == 0)
            flags_ended = true;
        else if (!(!flags_ended && is_flag(word) ? read_flag(cli, word, &words, error)
                                                 : add_argument(cli, word, error)))
            return false;
    }
    return cli->wants_help || cli->argument_count >= cli->command->least ||
           fail(error, ERROR_MISSING, NULL,
                "an argument is missing\nUsage: hone %s %s\nSee \"hone %s --help\" for examples.",
                cli->command->name, cli->command->arguments, cli->command->name);
}
