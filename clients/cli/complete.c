/* Completion. The shell's script only passes the words on, so it never falls behind the table. */
#include <string.h>

#include "clients/cli/cli.h"
#include "clients/cli/help.h"
#include "clients/cli/reply.h"
#include "clients/cli/terminal.h"
#include "tuner/base/json_read.h"
#include "tuner/base/text.h"

/* Bash splits words at = and :, so the line is split again here. */
static const char script[] =
    "# Completion for hone(1).\n"
    "_hone() {\n"
    "    local line=${COMP_LINE:0:COMP_POINT} words kind\n"
    "    read -ra words <<<\"$line\"\n"
    "    [[ $line == *' ' ]] && words+=('')\n"
    "    mapfile -t COMPREPLY < <(\"${1/#\\~/$HOME}\" __complete \"${words[@]:1}\" 2>/dev/null)\n"
    "    case ${COMPREPLY[0]-} in\n"
    "    '" CHOOSE_FILE "') kind=default ;;\n"
    "    '" CHOOSE_FOLDER "') kind=dirnames ;;\n"
    "    *) return 0 ;;\n"
    "    esac\n"
    "    COMPREPLY=()\n"
    "    compopt -o \"$kind\"\n"
    "}\n"
    "complete -F _hone hone";

struct completion {
    const char *word;
    size_t item;     /* where its last item starts, after any = or comma */
    size_t replaced; /* where the part that the shell replaces starts, after any = or : */
    const char *url;
};

static void offer(const struct completion *completion, const char *prefix, const char *name)
{
    char whole[512];
    text_format(whole, sizeof whole, "%.*s%s%s", (int)completion->item, completion->word, prefix,
                name);
    if (strncmp(whole, completion->word, strlen(completion->word)) == 0)
        say(stdout, STYLE_PLAIN, "%s\n", whole + completion->replaced);
}

/* The shell would run a name that is more than a word. */
static bool is_plain(const char *name)
{
    return !name[strspn(name,
                        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-:.")];
}

static void offer_from_daemon(const struct completion *completion, const char *path)
{
    struct error ignored;
    struct reply reply = {0};
    struct api *api = api_open(&(struct api_options){.url = completion->url}, &ignored);
    if (api)
        api_call(api, &(struct call){.path = path, .patience_s = 1}, &reply, &ignored);
    const cJSON *list = json_member(reply.json, path + 1), *item = NULL;
    cJSON_ArrayForEach (item, list)
        if (is_plain(reply_text(item, "name")))
            offer(completion, "", reply_text(item, "name"));
    reply_free(&reply);
    api_close(api);
}

static void offer_choices(const struct completion *completion, const char *choices)
{
    char copy[256], *rest = copy;
    text_copy(copy, sizeof copy, choices ? choices : "");
    for (const char *choice; (choice = strsep(&rest, " ")) && *choice;) {
        if (strcmp(choice, CHOOSE_COMMAND) == 0)
            for (const struct command *const *command = commands; *command; command++)
                offer(completion, "", (*command)->name);
        else if (*choice == '<')
            puts(choice);
        else if (*choice == '/')
            offer_from_daemon(completion, choice);
        else
            offer(completion, "", choice);
    }
}

/* The flag that `word` is, or begins with before an =, if it takes a value. */
static const struct flag *valued_flag(const struct command *command, const char *word)
{
    const struct flag *flag;
    size_t length = strcspn(word, "=");
    for (size_t i = 0; *word == '-' && (flag = command_flag(command, i)); i++)
        if (word[1] == '-'
                ? strlen(flag->name) + 2 == length && strncmp(flag->name, word + 2, length - 2) == 0
                : length == 2 && word[1] == flag->letter)
            return flag->placeholder ? flag : NULL;
    return NULL;
}

static size_t past_last(const char *word, const char *marks)
{
    size_t length = strlen(word);
    while (length > 0 && !strchr(marks, word[length - 1]))
        length--;
    return length;
}

static void complete_within(const struct command *command, char *const *words,
                            struct completion *completion)
{
    const struct flag *flag = NULL;
    size_t arguments = 0;
    for (; words[1]; words++) {
        if (flag && strcmp(flag->name, "url") == 0)
            completion->url = *words;
        if (strncmp(*words, "--url=", strlen("--url=")) == 0)
            completion->url = *words + strlen("--url=");
        arguments += !flag && **words != '-';
        flag = flag || strchr(*words, '=') ? NULL : valued_flag(command, *words);
    }
    if (!flag && strchr(*words, '='))
        flag = valued_flag(command, *words);
    if (flag) {
        offer_choices(completion, flag->choices);
    } else if (**words != '-' && arguments < command->most) {
        offer_choices(completion, command->choices);
    } else {
        for (size_t i = 0; (flag = command_flag(command, i)); i++)
            offer(completion, "--", flag->name);
        offer(completion, "--", "help");
    }
}

void help_complete(char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    const char *word = count > 0 ? words[count - 1] : "";
    struct completion completion = {word, past_last(word, "=,"), past_last(word, "=:"), NULL};
    struct error ignored;
    const struct command *command = count > 1 ? command_find(words[0], &ignored) : NULL;
    if (command)
        complete_within(command, words + 1, &completion);
    else if (count <= 1)
        offer_choices(&completion, *word == '-' ? "--help --version" : CHOOSE_COMMAND);
}

static enum status run_completion(struct cli *cli, struct error *error)
{
    if (cli->arguments[0] && strcmp(cli->arguments[0], "bash") != 0) {
        error_set(error, ERROR_UNKNOWN, NULL, "there is completion only for bash");
        return STATUS_ERROR;
    }
    puts(script);
    return STATUS_OK;
}

const struct command completion_command = {
    .name = "completion",
    .arguments = "[bash]",
    .most = 1,
    .choices = "bash",
    .summary = "print the script for bash completion",
    .description = "It completes commands, flags and files, and the names of the ops, kernels, "
                   "suites and devices that the daemon has. An installed hone needs none of this, "
                   "as bash-completion finds the script by itself.",
    .examples = "source <(hone completion bash)",
    .run = run_completion,
};
