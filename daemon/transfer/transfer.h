/* Exports and imports all the winners as JSON Lines, for /export, /import and the upstream. Any
 * thread may call these functions. */
#pragma once

#include <cjson/cJSON.h>
#include <stdatomic.h>
#include <stdio.h>

#include "daemon/core/node.h"

/* Begins an export of the problems that have winners now, each as it is when its line is written.
 * The same winners always give the same text. Returns NULL on failure. */
struct export_cursor *transfer_begin_export(struct store *store, struct error *error);

/* These are the callbacks of an http_stream. The first writes the next few lines, and the second
 * frees the cursor. */
bool transfer_write_export(void *cursor, FILE *out, bool *is_last, struct error *error);
void transfer_end_export(void *cursor);

/* Each imported line is counted as added, replaced or kept. */
struct import_counts {
    int64_t added;    /* its problem had no winner */
    int64_t replaced; /* its winner took the place of another */
    int64_t kept;     /* the stored winner stayed */
    int64_t foreign;  /* of all those: its device or its op is not here, so /best cannot give it */
};

/* Checks the text, and stores nothing. An error names the line that is wrong. */
bool transfer_check(const struct node *node, const char *text, size_t length,
                    const atomic_bool *stop, struct error *error);

/* Checks the text, which a NUL must follow, and merges it. A long one is merged in many short
 * transactions, so that other writers need not wait. It is first copied to the state folder, so if
 * it is cut short, transfer_resume_imports finishes it. */
bool transfer_import(const struct node *node, const char *text, size_t length,
                     const atomic_bool *stop, struct import_counts *counts, struct error *error);

/* Finishes the imports that were cut short, when honed starts. It logs what it does, and leaves
 * what fails for the next start. */
void transfer_resume_imports(const struct node *node);

struct connection;

/* Merges one line inside the caller's transaction, and adds to the counts. `here` is this node's
 * id, and `may_probe` is as for winner_update. */
bool transfer_merge(const struct node *node, const char *here, struct connection *writer,
                    const cJSON *line, bool may_probe, struct import_counts *counts,
                    struct error *error);
