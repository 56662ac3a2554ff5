#include "tuner/build/argv.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { FIRST_CAPACITY = 32 };

static void push(struct argv *argv, const char *word)
{
    if (argv->count == argv->capacity) {
        size_t capacity = argv->capacity ? 2 * argv->capacity : FIRST_CAPACITY;
        const char **grown = arena_array(argv->arena, capacity, sizeof *grown, &(struct error){0});
        if (!grown) {
            argv->lacked_memory = true;
            return;
        }
        if (argv->words)
            memcpy(grown, argv->words, argv->count * sizeof *grown);
        argv->words = grown;
        argv->capacity = capacity;
    }
    argv->words[argv->count++] = word;
}

void argv_add(struct argv *argv, const char *format, ...)
{
    va_list to_measure, to_print;
    va_start(to_measure, format);
    va_copy(to_print, to_measure);
    size_t size = (size_t)vsnprintf(NULL, 0, format, to_measure) + 1;
    char *word = arena_array(argv->arena, size, 1, &(struct error){0});
    if (word)
        vsnprintf(word, size, format, to_print);
    va_end(to_print);
    va_end(to_measure);
    argv->lacked_memory |= !word;
    push(argv, word);
}

void argv_add_all(struct argv *argv, const char *const *words)
{
    for (; words && *words; words++)
        argv_add(argv, "%s", *words);
}

const char **argv_finish(struct argv *argv, struct error *error)
{
    push(argv, NULL);
    return allocated(argv->lacked_memory ? NULL : argv->words, error);
}
