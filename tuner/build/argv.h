/* A list of a command's words that is put together in an arena. Adding never fails: a lack of
 * memory is remembered, and argv_finish reports it. Start one as `struct argv argv = {arena}`. */
#pragma once

#include "tuner/base/arena.h"

struct argv {
    struct arena *arena;
    const char **words;
    size_t count, capacity;
    bool lacked_memory;
};

/* These copy the words to the arena. A list of words ends with NULL, and may itself be NULL. */
void argv_add(struct argv *argv, const char *format, ...) __attribute__((format(printf, 2, 3)));
void argv_add_all(struct argv *argv, const char *const *words);

/* Returns the words, with a NULL after the last. Returns NULL if memory ran out. */
const char **argv_finish(struct argv *argv, struct error *error);
