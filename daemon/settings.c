#include "daemon/settings.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "tuner/base/file.h"
#include "tuner/base/spelling.h"
#include "tuner/base/text.h"

enum { MAX_FILE_BYTES = 1 << 20 };

enum kind { KIND_TEXT, KIND_TEXTS, KIND_PATH, KIND_PATHS, KIND_COUNT, KIND_BYTES, KIND_SWITCH };

struct setting {
    const char *name; /* of the flag; in a file, `_` may stand for `-` */
    size_t offset;
    enum kind kind;
    const char *placeholder;
    const char *fallback; /* may be NULL */
    const char *help;
};

#define AT(member) offsetof(struct settings, member)

static const struct setting table[] = {
    {"listen", AT(listen), KIND_TEXT, "HOST:PORT", "127.0.0.1:4663",
     "the address to serve; port 0 picks a free one"},
    {"state", AT(state), KIND_PATH, "DIR", NULL,
     "for the database and the build cache [$XDG_STATE_HOME/hone]"},
    {"kernels", AT(kernels), KIND_PATHS, "DIR", NULL,
     "adds the ops and kernels under a folder; may be repeated"},
    {"cc", AT(cc), KIND_TEXT, "PROGRAM", "cc", "the GCC that builds kernels"},
    {"tls-certificate", AT(tls_certificate), KIND_PATH, "FILE", NULL,
     "serves HTTPS with this PEM certificate chain"},
    {"tls-key", AT(tls_key), KIND_PATH, "FILE", NULL, "the certificate's private key, as PEM"},
    {"public-name", AT(public_names), KIND_TEXTS, "HOST[:PORT]", NULL,
     "a name that a reverse proxy serves honed under; may be repeated"},
    {"confine", AT(confine), KIND_SWITCH, "on|off", "on", "confines compilers and workers"},
    {"readable", AT(readable), KIND_PATHS, "DIR", NULL,
     "lets compilers and workers read a folder; may be repeated"},
    {"max-body-bytes", AT(max_body_bytes), KIND_BYTES, "SIZE", "1MiB", "of a request"},
    {"max-import-bytes", AT(max_import_bytes), KIND_BYTES, "SIZE", "64MiB", "of an import"},
    {"max-problems", AT(max_problems), KIND_COUNT, "N", "4096", "in one job"},
    {"max-queued-jobs", AT(max_queued_jobs), KIND_COUNT, "N", "1000", "that have not ended"},
    {"max-waiting-clients", AT(max_waiting_clients), KIND_COUNT, "N", "256",
     "that wait for a job's end"},
    {"max-exhaustive-configs", AT(max_exhaustive_configs), KIND_COUNT, "N", "100000",
     "for the strategy \"exhaustive\""},
    {"compile-timeout-s", AT(compile_timeout_s), KIND_COUNT, "N", "60", "for one compile"},
    {"compile-memory-bytes", AT(compile_memory_bytes), KIND_BYTES, "SIZE", "2GiB",
     "for one compile"},
    {"kernel-memory-bytes", AT(kernel_memory_bytes), KIND_BYTES, "SIZE", "2GiB",
     "that kernels may allocate beside their arguments"},
    {"max-cache-bytes", AT(max_cache_bytes), KIND_BYTES, "SIZE", "2GiB",
     "of the build cache; the least recently used goes first"},
    {"max-stored-trials", AT(max_stored_trials), KIND_COUNT, "N", "1000000",
     "of ended jobs; the oldest go first"},
    {"min-free-disk-bytes", AT(min_free_disk_bytes), KIND_BYTES, "SIZE", "256MiB",
     "with less, new jobs are refused"},
    {"gpu-idle-s", AT(gpu_idle_s), KIND_COUNT, "N", NULL,
     "gives up the context of a GPU that is idle this long [never]"},
};

void settings_print_help(FILE *out)
{
    fputs("Usage: honed [OPTION]...\n"
          "Tunes kernels on request, and serves the best config for each problem over HTTP.\n\n",
          out);
    for (const struct setting *setting = table; setting < table + LENGTH(table); setting++) {
        char flag[64];
        text_format(flag, sizeof flag, "--%s %s", setting->name, setting->placeholder);
        fprintf(out, "  %-29s%s", flag, setting->help);
        if (setting->fallback)
            fprintf(out, " [%s]", setting->fallback);
        fputc('\n', out);
    }
    fputs("  --config FILE                reads settings from a file of \"name = value\" lines\n"
          "  --help, --version\n\n"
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
    for (const struct setting *setting = table; setting < table + LENGTH(table); setting++) {
        if (strcasecmp(setting->name, word) == 0)
            return setting;
        spelling_offer(&spelling, setting->name);
    }
    if (strcmp(noun, "flag") == 0)
        spelling_offer_all(&spelling, (const char *const[]){"config", "help", "version", NULL});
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
    if (!*text)
        return fail(error, ERROR_MISSING, NULL, "%s needs a value: %s", setting->name,
                    setting->placeholder);
    bool in_home = strncmp(text, "~/", 2) == 0 && getenv("HOME");
    bool is_path = setting->kind == KIND_PATH || setting->kind == KIND_PATHS;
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
        bool is_file = length == strlen("config") && strncmp(name, "config", length) == 0;
        const struct setting *setting = is_file ? NULL : find(name, length, "flag", error);
        if (!is_file && !setting)
            return false;
        const char *value = name[length] ? name + length + 1 : *++argv;
        if (!value)
            return fail(error, ERROR_MISSING, NULL, "%s needs a value", word);
        if (is_file == files && !(is_file ? read_file(settings, value, error)
                                          : assign(settings, setting, value, "", error)))
            return false;
    }
    return true;
}

static bool find_state_folder(struct settings *settings, struct error *error)
{
    const char *state_home = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    const struct passwd *user = home && *home ? NULL : getpwuid(getuid());
    home = user ? user->pw_dir : home;
    bool is_set = state_home && state_home[0] == '/'; /* XDG says to ignore a relative one */
    char path[PATH_MAX];
    if (!is_set && !(home && *home))
        return fail(error, ERROR_MISSING, NULL, "there is no home folder: give --state DIR");
    return path_join(path, is_set ? state_home : home, is_set ? "hone" : ".local/state/hone",
                     error) &&
           (settings->state = arena_text(&settings->arena, path, error));
}

bool settings_read(struct settings *settings, char *const *argv, struct error *error)
{
    *settings = (struct settings){0};
    for (const struct setting *setting = table; setting < table + LENGTH(table); setting++)
        if (setting->fallback && !assign(settings, setting, setting->fallback, "", error))
            return false;
    return read_flags(settings, argv, true, error) && read_flags(settings, argv, false, error) &&
           (!settings->tls_certificate == !settings->tls_key ||
            fail(error, ERROR_MISSING, NULL,
                 "give both tls-certificate and tls-key, or neither")) &&
           (settings->state || find_state_folder(settings, error));
}

void settings_free(struct settings *settings)
{
    arena_free(&settings->arena);
}
