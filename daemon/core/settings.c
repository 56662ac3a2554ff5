#include "daemon/core/settings.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "daemon/core/settings_table.h"
#include "tuner/base/file.h"
#include "tuner/base/spelling.h"
#include "tuner/base/text.h"

enum { MAX_FILE_BYTES = 1 << 20 };

void settings_print_help(FILE *out)
{
    fputs("Usage: honed [OPTION]...\n"
          "Tunes kernels on request, and serves the best config for each problem over HTTP.\n\n",
          out);
    for (const struct setting *setting = settings_table; setting->name; setting++) {
        char flag[64];
        text_format(flag, sizeof flag, "--%s %s", setting->name, setting->placeholder);
        fprintf(out, "  %-29s%s", flag, setting->help);
        if (setting->fallback)
            fprintf(out, " [%s]", setting->fallback);
        fputc('\n', out);
    }
    fputs("  --help, --version\n\n"
          "Then:\n"
          "  curl localhost:4663/bench -d '{\"op\": \"gemm\", \"n\": 1024}'\n"
          "  curl 'localhost:4663/best?op=gemm&n=1024'\n",
          out);
}

static const struct setting *find(const char *name, size_t length, const char *noun,
                                  struct error *error)
{
    char word[64];
    text_format(word, sizeof word, "%.*s", (int)length, name);
    for (char *underscore = word; (underscore = strchr(underscore, '_'));)
        *underscore = '-';
    struct spelling spelling = {.word = word};
    for (const struct setting *setting = settings_table; setting->name; setting++) {
        if (strcasecmp(setting->name, word) == 0)
            return setting;
        spelling_offer(&spelling, setting->name);
    }
    if (strcmp(noun, "flag") == 0)
        spelling_offer_all(&spelling, (const char *const[]){"help", "version", NULL});
    spelling_error(error, &spelling, NULL, noun);
    return NULL;
}

static bool read_number(const struct setting *setting, const char *text, int64_t *number,
                        struct error *error)
{
    static const char *const units[] = {"", "KiB", "MiB", "GiB", "TiB"};
    char *end = NULL;
    errno = 0;
    long long digits = strtoll(text, &end, 10);
    bool is_bytes = setting->kind == KIND_BYTES;
    bool in_range =
        errno == 0 && end != text && digits >= !is_bytes && (is_bytes || digits <= INT32_MAX);
    end += strspn(end, " ");
    for (size_t i = 0; in_range && i < (is_bytes ? LENGTH(units) : 1); i++)
        if ((strcasecmp(end, units[i]) == 0 ||
             (i > 0 && strncasecmp(end, units[i], 1) == 0 && !end[1])) &&
            !__builtin_mul_overflow(digits, INT64_C(1) << (10 * i), number))
            return true;
    return fail(error, ERROR_INVALID, NULL, "%s must be %s, not \"%.64s\"", setting->name,
                is_bytes ? "a size such as 4096 or 64MiB" : "a whole number from 1 up", text);
}

static bool read_switch(const struct setting *setting, const char *text, bool *on,
                        struct error *error)
{
    static const char *const words[] = {"off", "on", "false", "true", "no", "yes", "0", "1"};
    for (size_t i = 0; i < LENGTH(words); i++) {
        *on = i % 2;
        if (strcasecmp(text, words[i]) == 0)
            return true;
    }
    return fail(error, ERROR_INVALID, NULL, "%s must be on or off, not \"%.64s\"", setting->name,
                text);
}

/* Gives CPU_SETSIZE unless a smaller number comes next. */
static size_t next_number(const char **at)
{
    char *end = NULL;
    *at += strspn(*at, " ");
    if (!isdigit((unsigned char)**at))
        return CPU_SETSIZE;
    unsigned long number = strtoul(*at, &end, 10);
    *at = end + strspn(end, " ");
    return number < CPU_SETSIZE ? number : CPU_SETSIZE;
}

/* As taskset and systemd write them: "0-3,8" or "0-3 8". */
static bool read_set(const struct setting *setting, const char *text, struct number_set *set,
                     struct error *error)
{
    *set = (struct number_set){.is_all = strcasecmp(text, "all") == 0};
    if (set->is_all || strcasecmp(text, "none") == 0)
        return true;
    const char *at = text;
    do {
        size_t first = next_number(&at), last = first;
        if (*at == '-') {
            at++;
            last = next_number(&at);
        }
        if (first > last || last == CPU_SETSIZE)
            return fail(error, ERROR_INVALID, NULL,
                        "%s must be all, none, or numbers below %d such as 0-3,8, not \"%.64s\"",
                        setting->name, CPU_SETSIZE, text);
        for (size_t number = first; number <= last; number++)
            CPU_SET(number, &set->members);
        at += *at == ',';
    } while (*at);
    return true;
}

/* A path named in a file is relative to that file. `file` is "" for a flag. */
static bool assign(struct settings *settings, const struct setting *setting, const char *text,
                   const char *file, struct error *error)
{
    void *member = (char *)settings + setting->offset;
    char path[PATH_MAX];
    if (setting->kind == KIND_COUNT || setting->kind == KIND_BYTES)
        return read_number(setting, text, member, error);
    if (setting->kind == KIND_SWITCH)
        return read_switch(setting, text, member, error);
    if (setting->kind == KIND_SET)
        return read_set(setting, text, member, error);
    if (!*text)
        return fail(error, ERROR_MISSING, NULL, "%s needs a value: %s", setting->name,
                    setting->placeholder);
    bool in_home = strncmp(text, "~/", 2) == 0 && getenv("HOME");
    bool is_path =
        setting->kind == KIND_PATH || setting->kind == KIND_PATHS || setting_is_flag_only(setting);
    if (is_path && !(in_home ? path_join(path, getenv("HOME"), text + 2, error)
                             : path_beside(path, file, text, error)))
        return false;
    if (setting->kind == KIND_PATHS || setting->kind == KIND_TEXTS) {
        struct text_list *list = member;
        if (list->count == MAX_LISTED)
            return fail(error, ERROR_LIMIT, NULL, "%s may be given at most %d times", setting->name,
                        MAX_LISTED);
        member = &list->items[list->count++];
    }
    const char **kept = member;
    *kept = arena_text(&settings->arena, is_path ? path : text, error);
    return *kept != NULL;
}

/* Takes off a comment, or quotes, inside which a # is no comment. */
static char *bare_value(char *value)
{
    value = text_trim(value);
    char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    if (closing) {
        *closing = '\0';
        return value + 1;
    }
    for (char *hash = value; (hash = strchr(hash, '#')); hash++)
        if (hash == value || hash[-1] == ' ' || hash[-1] == '\t')
            *hash = '\0';
    return text_trim(value);
}

static bool read_line(struct settings *settings, char *line, const char *path, struct error *error)
{
    line = text_trim(line);
    if (!*line || *line == '#' || *line == ';')
        return true;
    const char *name = text_trim(strsep(&line, "="));
    if (!line)
        return fail(error, ERROR_INVALID, NULL, "expected \"name = value\", not \"%.64s\"", name);
    const struct setting *setting = find(name, strlen(name), "setting", error);
    if (setting && setting_is_flag_only(setting))
        return fail(error, ERROR_INVALID, NULL, "%s is only a flag: --%s", name, setting->name);
    return setting && assign(settings, setting, bare_value(line), path, error);
}

/* A line ends with LF, CRLF or CR. */
static char *next_line(char **rest)
{
    bool is_crlf = strncmp(*rest + strcspn(*rest, "\r\n"), "\r\n", 2) == 0;
    char *line = strsep(rest, "\r\n");
    if (is_crlf)
        ++*rest;
    return line;
}

static bool read_file(struct settings *settings, const char *path, struct error *error)
{
    size_t length = 0;
    char *text = file_read(path, MAX_FILE_BYTES, &length, error), *rest = text;
    bool ok = text && (strlen(text) == length || fail(error, ERROR_INVALID, NULL,
                                                      "%s has NUL bytes: save it as UTF-8", path));
    for (size_t number = 1; ok && rest; number++)
        ok = read_line(settings, next_line(&rest), path, error) ||
             fail_at(error, "%s:%zu", path, number);
    free(text);
    return ok;
}

/* Goes through the command line for the settings files, or for all the other flags. */
static bool read_flags(struct settings *settings, char *const *argv, bool files,
                       struct error *error)
{
    for (const char *word; (word = *++argv);) {
        bool help = strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
        settings->wants_help |= help;
        settings->wants_version |= strcmp(word, "--version") == 0;
        if (settings->wants_help || settings->wants_version)
            return true;
        if (strncmp(word, "--", 2) != 0)
            return fail(error, ERROR_INVALID, NULL, "\"%.64s\" is not a flag", word);
        const char *name = word + 2;
        size_t length = strcspn(name, "=");
        const struct setting *setting = find(name, length, "flag", error);
        if (!setting)
            return false;
        bool is_file = setting->kind == KIND_CONFIG;
        const char *value = name[length] ? name + length + 1 : *++argv;
        if (!value)
            return fail(error, ERROR_MISSING, NULL, "%s needs a value", word);
        if (is_file == files && !(is_file ? read_file(settings, value, error)
                                          : assign(settings, setting, value, "", error)))
            return false;
    }
    return true;
}

bool settings_read(struct settings *settings, char *const *argv, struct error *error)
{
    *settings = (struct settings){0};
    for (const struct setting *setting = settings_table; setting->name; setting++)
        if (setting->fallback && !assign(settings, setting, setting->fallback, "", error))
            return false;
    return read_flags(settings, argv, true, error) && read_flags(settings, argv, false, error) &&
           (!settings->tls_certificate == !settings->tls_key ||
            fail(error, ERROR_MISSING, NULL,
                 "give both tls-certificate and tls-key, or neither")) &&
           (settings->upstream || !(settings->upstream_token_file || settings->upstream_cacert) ||
            fail(error, ERROR_MISSING, NULL,
                 "upstream-token-file and upstream-cacert go with upstream: give its URL")) &&
           (!settings->backup || !settings->restore ||
            fail(error, ERROR_INVALID, NULL, "give --backup or --restore, not both"));
}

void settings_free(struct settings *settings)
{
    arena_free(&settings->arena);
}
