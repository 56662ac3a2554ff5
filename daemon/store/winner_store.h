/* Winners in the store: for each subject, every kernel's best, in order. */
#ifndef HONE_WINNER_STORE_H
#define HONE_WINNER_STORE_H

#include "daemon/store/store.h"
#include "daemon/wire.h"

struct winner {
    char kernel[NAME_SIZE];
    bool library;
    struct config config;
    struct estimate time_us;
    size_t samples;
    bool noisy;
    double speedup_vs_default; /* NaN if unknown */
    const char *ties;          /* JSON */
    struct provenance provenance;
    int64_t job_id;
    char measured_at[32]; /* empty for now */
    const char *reason;   /* in the history: why it took the place of the one before */
    struct winner *next;
};

struct winners_update {
    const struct subject *subject;
    const struct winner *winners; /* all of them, in their new order */
    const char *reason;           /* if the first is a new one, why; else NULL */
};

/* Lists in the arena, which are NULL if empty: the best first, and the newest first. */
bool store_winners(struct store *store, const struct subject *subject, struct arena *arena,
                   struct winner **winners, struct error *error);
bool store_winner_history(struct store *store, const struct subject *subject, struct arena *arena,
                          struct winner **history, struct error *error);

/* The subject's problem at every shape that has winners, nearest first. The caller frees them. */
bool store_tuned_shapes(struct store *store, const struct subject *subject, struct problem **shapes,
                        size_t *count, struct error *error);

struct connection;

/* For the store's own use, inside a transaction. */
bool store_write_winners(struct connection *writer, const struct winners_update *update,
                         struct error *error);

#endif
