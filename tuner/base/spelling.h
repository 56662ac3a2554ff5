/* The message for a name that nothing has. Start with the word, offer every name that would have
 * been right, then fail:
 *
 *     struct spelling spelling = {.word = word};
 *     spelling_offer(&spelling, "gemm");
 *     return fail_spelling(error, &spelling, "op", "op");
 */
#pragma once

#include <stddef.h>

#include "tuner/base/error.h"

struct spelling {
    const char *word;
    const char *nearest; /* borrowed from the names offered */
    size_t distance;
    size_t offered;
    char known[400];
};

void spelling_offer(struct spelling *spelling, const char *name);

/* `names` ends with NULL. */
void spelling_offer_all(struct spelling *spelling, const char *const *names);

/* `noun` says what the word should have named. */
void spelling_error(struct error *error, const struct spelling *spelling, const char *field,
                    const char *noun);
#define fail_spelling(...) (spelling_error(__VA_ARGS__), false)
