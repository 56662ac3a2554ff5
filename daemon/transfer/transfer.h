/* All the winners as JSON Lines, out and in. */
#pragma once

#include <cjson/cJSON.h>
#include <stdatomic.h>
#include <stdio.h>

#include "daemon/core/node.h"

/* An export of the problems that have winners now, each as it is when its line is written. The same
 * winners always give the same text. */
struct export_cursor *transfer_begin_export(struct store *store, struct error *error);

/* These two take the cursor, and are an http_stream's. The first writes the next few lines. */
bool transfer_write_export(void *cursor, FILE *out, bool *is_last, struct error *error);
void transfer_end_export(void *cursor);

/* Each line is one of the first three. */
struct import_counts {
    int64_t added;    /* its problem had no winner */
    int64_t replaced; /* its winner took the place of another */
    int64_t kept;     /* the stored winner stayed */
    int64_t foreign;  /* of all those: its device or its op is not here, so /best cannot give it */
};

/* Stores nothing. The message of a fault in the text names its line. */
bool transfer_check(const struct node *node, const char *text, size_t length,
                    const atomic_bool *stop, struct error *error);

/* Checks the text, which a NUL must follow, and merges it. A long one is merged in many short
 * transactions, so that other writers need not wait. It is first copied to the state folder, so if
 * it is cut short, transfer_resume_imports finishes it. */
bool transfer_import(const struct node *node, const char *text, size_t length,
                     const atomic_bool *stop, struct import_counts *counts, struct error *error);

/* For when honed starts. It logs what it does, and leaves what fails for the next start. */
void transfer_resume_imports(const struct node *node);

struct connection;

/* One line, inside the caller's transaction. `here` is this node's id. Adds to the counts. */
bool transfer_merge(const struct node *node, const char *here, struct connection *writer,
                    const cJSON *line, struct import_counts *counts, struct error *error);
