/* What a C source declares at file scope. It is read without a compiler: every branch of an #if
 * counts, and only the source's own macros are expanded. */
#pragma once

#include "tuner/export/isolate/macros.h"

/* A declaration that is neither static nor a typedef. */
struct external {
    struct token name;
    struct token place; /* in the source: its `extern`, or the empty text at its start */
};

struct outline {
    struct token *names; /* that it defines, with tags and enum constants; sorted, and each once */
    size_t name_count;
    struct external *externals; /* in the source's order */
    size_t external_count;
    struct macros macros;
    struct arena arena;
};

/* The outline must be zeroed. It points into the source, and is freed also on failure. */
bool outline_read(struct outline *outline, const char *source, struct error *error);
void outline_free(struct outline *outline);

/* Its place among `names`; NULL if the source does not define it. */
const struct token *outline_find(const struct outline *outline, struct token name);
