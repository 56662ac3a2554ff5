/* Memory for one argument, with a guard zone on either side and unmapped pages beyond those. It is
 * kept from one problem to the next. A zeroed one is empty. */
#pragma once

#include <stddef.h>

#include "tuner/base/error.h"
#include "tuner/catalog/draw.h"

enum {
    GUARD_BYTES = 1 << 16,
    FENCE_BYTES = 1 << 16,           /* a whole number of pages, whatever their size */
    HUGE_PAGES_FROM_BYTES = 4 << 20, /* as NumPy does for its arrays */
    LARGE_BYTES = 64 << 20,          /* A larger buffer is given back when the worker is idle. */
    /* All ones is NaN in every floating type: it spoils any result that was computed from it. */
    POISON_BYTE = 0xff,
    /* A tiny number in every floating type, which `+=` changes, as it would not change a NaN. */
    TINY_BYTE = 0x2b,
    /* An ordinary number in every type, such as an earlier call might have left in an output. */
    STALE_BYTE = 0x3f,
};

struct buffer {
    unsigned char *data;
    size_t bytes;
    unsigned char *mapping;
    size_t mapped_bytes;
    size_t guard_before, guard_after; /* GUARD_BYTES, or fewer where an unmapped page is nearer */
    unsigned char guard_byte;
    int placed_threads; /* cpu/placement.h last spread it over these threads, at this size. */
    size_t placed_bytes;
};

/* The data starts on a page boundary. Its contents are unspecified. */
bool buffer_resize(struct buffer *buffer, size_t bytes, struct error *error);

/* Moves the start of the data, to a multiple of `align`, which is a power of two up to MAX_ALIGN.
 * The contents are unspecified again. */
void buffer_move(struct buffer *buffer, enum position position, size_t align);

void buffer_set_guards(struct buffer *buffer, unsigned char guard_byte);

/* Returns false if a guard was written to. `*offset` is then the changed byte nearest to the data,
 * counted from the data's start. */
bool buffer_guards_hold(const struct buffer *buffer, ptrdiff_t *offset);

bool bytes_are_all(const void *bytes, size_t count, unsigned char byte);

void buffer_free(struct buffer *buffer);

/* Frees the buffer if it is large, so that an idle worker holds little memory. */
void buffer_trim(struct buffer *buffer);
