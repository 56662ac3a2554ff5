#include "tuner/base/arena.h"

#include <stdlib.h>
#include <string.h>

/* A block for each allocation, so that the sanitizers see the bounds of each. */
struct arena_block {
    struct arena_block *next;
    max_align_t items[];
};

void *arena_array(struct arena *arena, size_t count, size_t size, struct error *error)
{
    size_t bytes = 0;
    struct arena_block *block = NULL;
    if (!__builtin_mul_overflow(count, size, &bytes) &&
        !__builtin_add_overflow(bytes, sizeof *block, &bytes))
        block = calloc(1, bytes);
    if (!allocated(block, error))
        return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    return block->items;
}

char *arena_text(struct arena *arena, const char *text, struct error *error)
{
    size_t size = strlen(text) + 1;
    char *copy = arena_array(arena, size, 1, error);
    return copy ? memcpy(copy, text, size) : NULL;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}

bool array_reserve_bytes(void *array, size_t count, size_t size, struct error *error)
{
    /* The capacity is the next power of two, so it need not be kept. */
    if (count & (count - 1))
        return true;
    void *items = NULL;
    memcpy((void *)&items, array, sizeof items);
    items = allocated(reallocarray(items, count ? 2 * count : 1, size), error);
    return items && memcpy(array, (void *)&items, sizeof items);
}
