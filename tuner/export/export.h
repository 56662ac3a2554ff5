/* Winners as one source file that needs nothing of hone's. docs/source.md describes the file. */
#pragma once

#include "tuner/catalog/catalog.h"

struct export_winner {
    struct candidate candidate;
    struct problem problem;   /* that it is exported for, and is legal on */
    struct problem tuned_for; /* that it was timed on */
    double time_us;
    const char *measured_at, *compiler;
    const char *stale; /* what has changed since; NULL if nothing has */
};

/* `list` gives, in the arena, the shapes on which a candidate was found wrong or could not run.
 * `add` is told when a file's check finds that a neighbour's winner fails on the shape asked. */
struct rejection_source {
    const void *self;
    bool (*list)(const void *self, const struct candidate *candidate, struct arena *arena,
                 const struct problem **shapes, size_t *count, struct error *error);
    void (*add)(const void *self, const struct export_winner *winner, bool has_crashed,
                const char *message);
};

struct export_request {
    const char *symbol;
    const struct export_winner *winners; /* at least one; their problems differ only in shape */
    size_t winner_count;
    const struct catalog *catalog;
    const char *device; /* its model */
    struct facts facts;
    struct conditions conditions;
    struct rejection_source rejections; /* Its functions are NULL if none are known. */
    bool has_no_serial_part; /* The reference then runs where a winner cannot have its threads. */
};

/* Fails, blaming `field`, unless a file can define a function of this name. */
bool export_check_symbol(const char *symbol, const char *field, struct error *error);

/* The file as it is first written, which check.h has not yet built. The caller frees the text. */
char *export_source(const struct export_request *request, struct error *error);
