#include "tuner/confine/flags.h"

#include <errno.h>
#include <regex.h>
#include <string.h>

#include "tuner/base/text.h"

enum { MAX_WORDS = 128, MAX_WORD_BYTES = 4096 };

/* The options that may have their operand in the next word, as they are spelled when joined. */
static const char *const separable[] = {"-D",
                                        "-U",
                                        "-I",
                                        "-L",
                                        "-l",
                                        "-isystem",
                                        "-iquote",
                                        "-idirafter",
                                        "--param=",
                                        "--define-macro=",
                                        "--undefine-macro=",
                                        "--include-path=",
                                        "--ptxas-options=",
                                        "-Xptxas=",
                                        "--gpu-architecture=",
                                        "-arch=",
                                        "--std=",
                                        "-std=",
                                        "--maxrregcount=",
                                        "-maxrregcount="};

/* glibc's regcomp and regexec leak a few bytes when an allocation fails inside them. */
static void watch_for_leaks(bool watch)
{
    (void)watch;
#ifdef __SANITIZE_ADDRESS__
    void __lsan_enable(void), __lsan_disable(void);
    (watch ? __lsan_enable : __lsan_disable)();
#endif
}

/* Whether the whole word matches. One that cannot be judged does not, and sets `lacks_memory`. */
static bool matches(const char *word, const char *pattern, bool *lacks_memory)
{
    regex_t regex;
    char anchored[2048];
    if (!text_format(anchored, sizeof anchored, "^(%s)$", pattern))
        return false;
    watch_for_leaks(false);
    errno = 0; /* regexec reports a lack of memory as a mismatch */
    bool compiled = regcomp(&regex, anchored, REG_EXTENDED | REG_NOSUB) == 0;
    bool found = compiled && regexec(&regex, word, 0, NULL, 0) == 0;
    *lacks_memory |= !found && errno == ENOMEM;
    watch_for_leaks(true);
    if (compiled)
        regfree(&regex);
    return found;
}

/* Returns the option as it is spelled when joined, or NULL if its operand is not the next word. */
static const char *find_separable(const char *word)
{
    for (size_t i = 0; i < LENGTH(separable); i++)
        if (strlen(word) == strcspn(separable[i], "=") && flags_operand(separable[i], word))
            return separable[i];
    return NULL;
}

bool flags_join(const char **flags, struct arena *arena, struct error *error)
{
    const char **to = flags;
    for (const char **from = flags; *from; from++) {
        char joined[MAX_WORD_BYTES + 2]; /* One that is cut is still too long to be allowed. */
        const char *option = from[1] ? find_separable(*from) : NULL;
        if (option)
            text_format(joined, sizeof joined, "%s%s", option, *++from);
        if (!(*to++ = option ? arena_text(arena, joined, error) : *from))
            return false;
    }
    *to = NULL;
    return true;
}

const char *flags_operand(const char *flag, const char *option)
{
    return strncmp(flag, option, strlen(option)) == 0 ? flag + strlen(option) : NULL;
}

bool flags_have(const char *const *flags, const char *option)
{
    while (flags && *flags && !flags_operand(*flags, option))
        flags++;
    return flags && *flags;
}

bool flags_is_for_linker(const char *flag)
{
    return flags_operand(flag, "-L") || flags_operand(flag, "-l") || flags_operand(flag, "-Wl,");
}

/* `advice` follows the first word that has none of the patterns. */
static bool check(const char *const *words, const char *const *patterns, const char *field,
                  const char *advice, struct error *error)
{
    for (size_t i = 0; words[i]; i++)
        if (i == MAX_WORDS || strlen(words[i]) > MAX_WORD_BYTES)
            return fail(error, ERROR_LIMIT, field,
                        "\"%s\" may have at most %d entries, of %d bytes each", field, MAX_WORDS,
                        MAX_WORD_BYTES);
    bool lacks_memory = false;
    for (; *words; words++) {
        const char *const *pattern = patterns;
        while (*pattern && !matches(*words, *pattern, &lacks_memory))
            pattern++;
        if (lacks_memory)
            return fail_memory(error);
        if (!*pattern)
            return fail(error, ERROR_INVALID, field, "%s: \"%.200s\" %s", field, *words, advice);
    }
    return true;
}

bool flags_check(const char *const *flags, const char *const *patterns, const char *advice,
                 struct error *error)
{
    char sentence[512];
    text_format(sentence, sizeof sentence,
                "is not allowed. Each flag is a string of its own, and one of: %s", advice);
    return check(flags, patterns, "flags", sentence, error);
}

bool flags_check_link(const char *const *libraries, struct error *error)
{
    return check(libraries, (const char *const[]){LIBRARY_PATTERN, NULL}, "link",
                 "is not a library's name, such as \"openblas\" or \":libblis.so.4\". Its folder "
                 "goes in \"flags\", after -L",
                 error);
}
