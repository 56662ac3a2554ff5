#include "clients/cli/tune/invocation.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "clients/cli/interrupt.h"
#include "tuner/base/clock.h"
#include "tuner/base/json_read.h"

enum { POLL_MS = 200, ERROR_TAIL_BYTES = 600 };

struct label invocation_value(const cJSON *value)
{
    struct label label;
    const char *text = cJSON_GetStringValue(value);
    size_t length = text ? strlen(text) : 0;
    if (!text)
        text_format(label.text, sizeof label.text, "%.15g", value->valuedouble);
    else if (length > 2 && *text == '\'' && strspn(text + 1, "0123456789.eE+-") == length - 2)
        text_format(label.text, sizeof label.text, "%.*s", (int)length - 2, text + 1);
    else
        text_copy(label.text, sizeof label.text, text);
    return label;
}

bool invocation_mentions(const char *text, const char *knob)
{
    size_t length = strlen(knob);
    for (const char *at = text; (at = strpbrk(at, "{$")); at++)
        if (text_identifier_length(at + 1) == length && strncmp(at + 1, knob, length) == 0 &&
            (*at == '$' || at[1 + length] == '}' || (at > text && at[-1] == '$')))
            return true;
    return false;
}

/* Returns the knob whose name in braces stands here. One after a dollar sign is a shell's. */
static const cJSON *knob_at(const char *text, const char *at, const cJSON *config)
{
    char name[NAME_SIZE], brace = '\0';
    bool is_read = sscanf(at, "{%47[A-Za-z0-9_]%c", name, &brace) == 2 && brace == '}';
    return is_read && (at == text || at[-1] != '$') ? json_member(config, name) : NULL;
}

/* In a script, a knob becomes a reference to its variable, in the form that suits the quotes around
 * it. Outside quotes it is one word, or none if it is empty. */
static const char *substitute(const char *text, const cJSON *config, bool is_script,
                              struct arena *arena, struct error *error)
{
    char *whole = NULL, quote = '\0';
    size_t length = 0;
    FILE *out = allocated(text_stream_open(&whole, &length), error);
    for (const char *at = text; out && *at; at++) {
        const cJSON *knob = knob_at(text, at, config);
        if (knob && !is_script)
            fputs(invocation_value(knob).text, out);
        else if (knob && quote)
            fprintf(out, quote == '"' ? "${%s}" : "'\"$%s\"'", knob->string);
        else if (knob)
            fprintf(out, "${%1$s:+\"$%1$s\"}", knob->string);
        else
            fputc(*at, out);
        if (knob)
            at += strlen(knob->string) + 1;
        else if (is_script && *at == '\\' && quote != '\'' && at[1])
            fputc(*++at, out);
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = (char)(quote ? '\0' : *at);
    }
    const char *kept = out && (text_stream_close(out, &whole) || fail_memory(error))
                           ? arena_text(arena, whole, error)
                           : NULL;
    free(whole);
    return kept;
}

const char *invocation_expand(const char *text, const cJSON *config, struct arena *arena,
                              struct error *error)
{
    return substitute(text, config, false, arena, error);
}

/* Makes room for the words, and sets the variables of the knobs that `text` mentions, or of all. */
static bool start(struct invocation *invocation, size_t words, const char *text,
                  const cJSON *config, struct arena *arena, struct error *error)
{
    const cJSON *knob = NULL;
    size_t count = 0, room = words + (size_t)cJSON_GetArraySize(config) + 1;
    *invocation =
        (struct invocation){arena_array(arena, room, sizeof(char *), error),
                            .environment = arena_array(arena, room, sizeof(char *), error)};
    if (!invocation->argv || !invocation->environment)
        return false;
    cJSON_ArrayForEach (knob, config) {
        char setting[sizeof(struct label)];
        text_format(setting, sizeof setting, "%s=%s", knob->string, invocation_value(knob).text);
        if ((!text || invocation_mentions(text, knob->string)) &&
            !(invocation->environment[count++] = arena_text(arena, setting, error)))
            return false;
    }
    return true;
}

bool invocation_of_words(struct invocation *invocation, char *const *words, const cJSON *config,
                         struct arena *arena, struct error *error)
{
    size_t count = 0, arguments = 0, variables = (size_t)cJSON_GetArraySize(config);
    while (words[count])
        count++;
    if (!start(invocation, count, NULL, config, arena, error))
        return false;
    for (; *words; words++) {
        const char *word = invocation_expand(*words, config, arena, error);
        size_t length = text_identifier_length(*words), at = 0;
        if (!word)
            return false;
        if (arguments == 0 && length > 0 && (*words)[length] == '=') {
            while (at < variables && strncmp(invocation->environment[at], word, length + 1) != 0)
                at++;
            invocation->environment[at] = word;
            variables += at == variables;
        } else if (*word || !**words) {
            invocation->argv[arguments++] = word;
        }
    }
    return arguments > 0 || fail(error, ERROR_MISSING, NULL, "name a program after --");
}

bool invocation_of_script(struct invocation *invocation, const char *script, const cJSON *config,
                          bool gets_all, struct arena *arena, struct error *error)
{
    if (!start(invocation, 3, gets_all ? NULL : script, config, arena, error))
        return false;
    invocation->argv[0] = "/bin/sh";
    invocation->argv[1] = "-c";
    return (invocation->argv[2] = substitute(script, config, true, arena, error)) != NULL;
}

/* This runs in the child. */
static bool redirect(const void *context)
{
    const struct invocation *invocation = context;
    int output_fd =
        invocation->output_fd ? invocation->output_fd : open("/dev/null", O_WRONLY | O_CLOEXEC);
    return dup2(output_fd, STDOUT_FILENO) >= 0 &&
           (!invocation->input_fd || dup2(invocation->input_fd, STDIN_FILENO) >= 0);
}

enum run_end invocation_run(const struct invocation *invocation, double limit_s, double *elapsed_s,
                            struct label *message)
{
    struct process process;
    struct error error;
    struct process_options options = {.argv = invocation->argv,
                                      .environment = invocation->environment,
                                      .inherits_environment = true,
                                      .file_bytes = SIZE_MAX,
                                      .guard = {redirect, invocation}};
    /* The child may run, and even end, before process_start returns. */
    double started_s = clock_monotonic_s();
    if (!process_start(&process, &options, &error)) {
        text_copy(message->text, sizeof message->text, error.message);
        return ENDED_BADLY;
    }
    struct pollfd exited = {process.exit_fd, .events = POLLIN};
    *elapsed_s = 0;
    while (!exited.revents && *elapsed_s < limit_s && interrupt_level() == 0) {
        poll(&exited, 1, (int)fmin(POLL_MS, ceil((limit_s - *elapsed_s) * 1e3)));
        *elapsed_s = clock_monotonic_s() - started_s;
    }
    char tail[ERROR_TAIL_BYTES];
    off_t from = 0;
    process_output_tail(&process, tail, sizeof tail);
    while (invocation->errors_fd && exited.revents &&
           sendfile(invocation->errors_fd, process.output_fd, &from, INT32_MAX) > 0)
        continue;
    int status = process_end(&process);
    process_describe_end(status, message->text, sizeof message->text);
    if (*text_trim(tail))
        text_append(message->text, sizeof message->text, ", after printing: %s", text_trim(tail));
    return !exited.revents ? ENDED_LATE : status == 0 ? ENDED_WELL : ENDED_BADLY;
}
