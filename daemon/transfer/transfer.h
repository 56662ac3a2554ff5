/* All the winners as JSON Lines, out and in. */
#ifndef HONE_TRANSFER_H
#define HONE_TRANSFER_H

#include <cjson/cJSON.h>
#include <stdatomic.h>

#include "daemon/node.h"

/* The same winners always give the same text. The caller frees it. */
char *transfer_export(const struct node *node, const atomic_bool *stop, struct error *error);

/* Each line is one of the first three. */
struct import_counts {
    int64_t added;    /* its problem had no winner */
    int64_t replaced; /* its winner took the place of another */
    int64_t kept;     /* the stored winner stayed */
    int64_t foreign;  /* of all those: its device or its op is not here, so /best cannot give it */
};

/* All or nothing. The message of a fault in the text names its line. */
bool transfer_import(const struct node *node, const char *text, size_t length,
                     const atomic_bool *stop, struct import_counts *counts, struct error *error);

struct connection;

/* One line, inside the caller's transaction. `here` is this node's id. Adds to the counts. */
bool transfer_merge(const struct node *node, const char *here, struct connection *writer,
                    const cJSON *line, struct import_counts *counts, struct error *error);

#endif
