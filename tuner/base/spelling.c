#include "tuner/base/spelling.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "tuner/base/text.h"

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edits that turn the start of `a` into the start of `b`. Swapping neighbours is one edit. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, NAME_SIZE), columns = strnlen(b, NAME_SIZE);
    size_t edits[NAME_SIZE + 1][NAME_SIZE + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t fewest = MAX(i, j);
            if (i > 0 && j > 0)
                fewest = MIN(MIN(edits[i - 1][j], edits[i][j - 1]) + 1,
                             edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                fewest = MIN(fewest, edits[i - 2][j - 2] + 1);
            edits[i][j] = fewest;
        }
    }
    return edits[rows][columns];
}

static bool is_listed(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = list; length > 0 && (at = strstr(at, name)); at++)
        if ((at == list || at[-1] == ' ') && (at[length] == ',' || at[length] == '\0'))
            return true;
    return false;
}

void spelling_offer(struct spelling *spelling, const char *name)
{
    if (is_listed(spelling->known, name))
        return;
    /* Part of a name, as `packed` is of `gemm_packed`, is nearer than two slips of the finger. */
    size_t distance = 2 * edit_distance(spelling->word, name);
    if (strnlen(spelling->word, 3) == 3 && strcasestr(name, spelling->word))
        distance = MIN(distance, 3);
    if (!spelling->nearest || distance < spelling->distance) {
        spelling->nearest = name;
        spelling->distance = distance;
    }
    size_t size = sizeof spelling->known;
    if (!text_append(spelling->known, size, "%s%s", spelling->offered++ ? ", " : "", name))
        text_copy(spelling->known + size - sizeof "...", sizeof "...", "...");
}

void spelling_offer_all(struct spelling *spelling, const char *const *names)
{
    for (; *names; names++)
        spelling_offer(spelling, *names);
}

void spelling_error(struct error *error, const struct spelling *spelling, const char *field,
                    const char *noun)
{
    if (!spelling->nearest)
        error_set(error, ERROR_UNKNOWN, field,
                  "unknown %s \"%.64s\": none is known here, so leave it out", noun,
                  spelling->word);
    else
        error_set(error, ERROR_UNKNOWN, field,
                  "unknown %s \"%.64s\": did you mean \"%s\"? The choices are: %s", noun,
                  spelling->word, spelling->nearest, spelling->known);
}
