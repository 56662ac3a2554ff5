/* Memory that is freed all at once. A zeroed `struct arena` is empty and ready for use. */
#pragma once

#include <stddef.h>

#include "tuner/base/error.h"

struct arena {
    struct arena_block *blocks;
};

/* Returns zeroed room for `count` items, which may be none, or NULL when memory runs out. */
void *arena_array(struct arena *arena, size_t count, size_t size, struct error *error);

char *arena_text(struct arena *arena, const char *text, struct error *error);

void arena_free(struct arena *arena);

/* `array` is the address of a pointer to `count` items on the heap, which only these have grown.
 * The first makes room for one more item, and the second also stores and counts it. They are false
 * when memory runs out, and the array is then unchanged. */
#define array_reserve(array, count, error)                                                         \
    array_reserve_bytes((void *)(array), count, sizeof(__typeof__(**(array))), error)
#define array_append(array, count, item, error)                                                    \
    (array_reserve(array, *(count), error) && ((*(array))[(*(count))++] = (item), true))
bool array_reserve_bytes(void *array, size_t count, size_t size, struct error *error);
