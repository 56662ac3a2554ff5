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

/* Makes room for one more item in a heap array of `count` items that only this function has grown.
 * Returns the array, or NULL when memory runs out, and `items` is then unchanged. */
void *array_grow(void *items, size_t count, size_t size, struct error *error);
