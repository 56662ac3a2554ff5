/* Writes winners as one source file that needs nothing of hone. docs/source.md describes the file.
 * A request only borrows what it points to. */
#pragma once

#include "tuner/span/selector.h"

struct export_winner {
    struct candidate candidate;
    struct problem problem;   /* It is exported for this problem, and is legal on it. */
    struct problem tuned_for; /* It was timed on this problem. */
    double time_us;
    const char *measured_at, *compiler;
    const char *stale; /* What has changed since it was timed, or NULL. */
    bool is_of_span; /* It serves the shapes that a selector gives it, and not just its problem. */
    /* If it is built for one shape: a tuned candidate for the shapes near that. Its kernel may be
     * NULL. */
    struct candidate general;
};

struct export_span {
    struct problem span;
    struct selector selector;
    /* For each of its candidates, the index among the request's winners, or SIZE_MAX if it is left
     * out. */
    size_t winner_of[MAX_SELECTED];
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
    /* There is at least one. Their problems differ only in shape, and those of spans come last. */
    const struct export_winner *winners;
    size_t winner_count;
    const struct export_span *spans; /* The first that holds a shape takes it. */
    size_t span_count;
    const struct catalog *catalog;
    const char *device; /* The device's model. */
    struct facts facts;
    struct conditions conditions;
    struct rejection_source rejections; /* Its functions are NULL if none are known. */
    const char *file; /* The build command has this name. If NULL, it is made of the symbol. */
    bool has_no_serial_part; /* The reference then runs where a winner cannot have its threads. */
};

/* Fails, blaming `field`, unless a file can define a function of this name. */
bool export_check_symbol(const char *symbol, const char *field, struct error *error);

/* Returns the file without building or checking it, which check.h does. The caller frees the
 * text. */
char *export_source(const struct export_request *request, struct error *error);
