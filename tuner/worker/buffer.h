/* Memory for one argument, with a guard zone on either side and unmapped pages beyond those. It is
 * kept from one problem to the next. A zeroed one is empty. */
#ifndef HONE_BUFFER_H
#define HONE_BUFFER_H

#include <stddef.h>

#include "tuner/base/error.h"

enum {
    GUARD_BYTES = 1 << 16,
    FENCE_BYTES = 1 << 16,           /* a whole number of pages, whatever their size */
    HUGE_PAGES_FROM_BYTES = 4 << 20, /* as NumPy does for its arrays */
    /* All ones is NaN in every floating type: it spoils any result that was computed from it. */
    POISON_BYTE = 0xff,
    /* A tiny number in every floating type, which `+=` changes, as it would not change a NaN. */
    TINY_BYTE = 0x2b,
};

struct buffer {
    unsigned char *data;
    size_t bytes;
    unsigned char *mapping;
    size_t mapped_bytes;
    unsigned char guard_byte;
    int placed_threads; /* what placement.h last spread it over, and at what size */
    size_t placed_bytes;
};

/* The data starts `offset` bytes into a page. Its contents are unspecified. */
bool buffer_resize(struct buffer *buffer, size_t bytes, size_t offset, struct error *error);

void buffer_set_guards(struct buffer *buffer, unsigned char guard_byte);

/* False if a guard was written to. `*offset` is then the changed byte nearest to the data, counted
 * from the data's start. */
bool buffer_guards_hold(const struct buffer *buffer, ptrdiff_t *offset);

void buffer_free(struct buffer *buffer);

/* Frees it if it is large. */
void buffer_rest(struct buffer *buffer);

#endif
