/* What a C source declares at file scope. It is read without a compiler: every branch of an #if
 * counts, and only the source's own macros are expanded. */
#pragma once

#include "tuner/export/isolate/macros.h"

/* A declaration that is neither static nor a typedef. */
struct external {
    struct token name;
    /* Where `static` goes in the source: its `extern`, or the empty text at its start. */
    struct token place;
};

struct outline {
    /* The names that it defines, with tags and enum constants. They are sorted, and each is there
     * once. */
    struct token *names;
    size_t name_count;
    struct external *externals; /* They are in the source's order. */
    size_t external_count;
    struct macros macros;
    struct arena arena;
};

/* The outline must be zeroed. It points into the source, and is freed also on failure. */
bool outline_read(struct outline *outline, const char *source, struct error *error);
void outline_free(struct outline *outline);

/* Returns the entry of `names`, or NULL if the source does not define that name. */
const struct token *outline_find(const struct outline *outline, struct token name);
