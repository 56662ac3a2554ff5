/* Memory that is freed all at once. A zeroed `struct arena` is empty and ready for use. */
#pragma once

#include <stddef.h>

#include "tuner/base/error.h"

struct arena {
    struct arena_block *blocks;
};

/* Zeroed room for `count` items, which may be none. NULL when memory runs out. */
void *arena_array(struct arena *arena, size_t count, size_t size, struct error *error);

char *arena_text(struct arena *arena, const char *text, struct error *error);

void arena_free(struct arena *arena);

/* For an array on the heap that holds `count` items and grows by one at a time: returns it with
 * room for one more. NULL when memory runs out, and `items` is then unchanged. */
void *array_grow(void *items, size_t count, size_t size, struct error *error);
