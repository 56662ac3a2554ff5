/* Writes the parts of an exported file. In a file of several winners, a source that several parts
 * use is written once, at the end. Each of those parts defines its macros and includes the file
 * itself. */
#pragma once

#include "tuner/export/sections.h"

struct shared_sources {
    /* For each part, the number of the first that includes the same source, or 0 if it has its own
     * copy. The caller frees this, also after a failure. */
    size_t *first_user;
    bool has_any;
};

/* These write what must come before all else but the heading, one part, and what must come last. */
bool parts_begin(FILE *out, const struct bundle *bundle, struct shared_sources *shared,
                 struct error *error);
bool parts_write(FILE *out, const struct bundle *bundle, size_t index,
                 const struct shared_sources *shared, struct error *error);
bool parts_end(FILE *out, const struct bundle *bundle, const struct shared_sources *shared,
               struct error *error);

/* Returns a part as a C file of its own, which the caller frees. */
char *parts_text_alone(const struct bundle *bundle, size_t index, struct error *error);
