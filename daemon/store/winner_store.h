/* Winners in the store: for each subject, every kernel's best, in order. A span has an entry for
 * each kernel that its selector uses, which says what that was measured with. */
#pragma once

#include "daemon/core/json_forms.h"
#include "daemon/store/store.h"

enum { ORIGIN_SIZE = 33, PRECEDENCE_SIZE = 96 };

struct winner {
    char kernel[NAME_SIZE];
    bool library;
    struct config config;
    struct estimate time_us;
    size_t samples;
    bool noisy;
    double speedup_vs_default; /* NaN if unknown */
    const char *ties;          /* JSON */
    const char *selector;      /* JSON; NULL unless this is the first winner of a span */
    struct provenance provenance;
    int64_t job_id; /* 0 if it was imported */
    char measured_at[32];
    char origin[ORIGIN_SIZE];        /* the node that measured it; empty for this one */
    char left_from[PRECEDENCE_SIZE]; /* empty unless its ranking lost in an import */
    const char *reason;              /* in the history: why it took the place of the one before */
    struct winner *next;
};

/* Lists in the arena, which are NULL if empty: the best first, and the newest first. */
bool store_winners(struct store *store, const struct subject *subject, struct arena *arena,
                   struct winner **winners, struct error *error);
bool store_winner_history(struct store *store, const struct subject *subject, struct arena *arena,
                          struct winner **history, struct error *error);

/* A subject by its names alone: neither its device nor its op need be here. */
struct winner_key {
    char device[sizeof((struct device){0}.identity)];
    char op[NAME_SIZE];
    char dtype[NAME_SIZE];
    char shape[MAX_DIMS * (NAME_SIZE + 32)];      /* JSON, from winner_key_write_members */
    char options[MAX_OPTIONS * (NAME_SIZE + 24)]; /* the same, of those not at their default */
    struct conditions conditions;
};

struct key_member {
    const char *name; /* an identifier */
    int64_t value;
    int64_t least; /* 0 unless it is a dim that varies in a span */
};

/* Sorts the members, so that reordering an op.json does not lose its winners. */
void winner_key_write_members(struct key_member *members, size_t count, char *text, size_t size);

void winner_key_of(const struct subject *subject, struct winner_key *key);

/* The problem that the key names. False if it is not one of this op's, as the op is now. */
bool winner_key_problem(const struct winner_key *key, const struct op *op, struct problem *problem);

/* All that is stored for a key. */
struct ranking {
    struct winner_key key;
    struct winner *winners; /* the best first */
    int64_t key_id;         /* for a visitor; it is never 0, and never given to another key */
};

typedef bool ranking_visitor(void *context, const struct ranking *ranking, struct error *error);

/* The ids of the keys that have winners, in the keys' order. It has a connection of its own, so it
 * holds up no other reader. The caller frees them, also on failure. */
bool store_key_ids(struct store *store, int64_t **ids, size_t *count, struct error *error);

/* Visits the key's ranking, unless that is empty. */
bool store_ranking(struct store *store, int64_t key_id, ranking_visitor *visit, void *context,
                   struct error *error);

/* What this node's own winners have as their origin elsewhere. */
bool store_node_id(struct store *store, char id[ORIGIN_SIZE], struct error *error);

struct connection;

/* Inside a transaction, whose own writes they see. If the first winner is a new one,
 * `reason` says why, for the history; else it is NULL. */
bool store_read_ranking(struct connection *writer, struct ranking *ranking, struct arena *arena,
                        struct error *error);
bool store_write_ranking(struct connection *writer, const struct ranking *ranking,
                         const char *reason, struct error *error);

/* For the store's own use: visits the ranking, which may be empty, of the key in a row that begins
 * with these columns and then the key's id. */
#define WINNER_KEY_COLUMNS "device, op, dtype, options, cold, max_threads, transfers, shape"
#define HAS_WINNERS "EXISTS (SELECT 1 FROM winners WHERE winners.key_id = winner_keys.id)"
struct sqlite3_stmt;
bool store_visit_row(struct connection *connection, struct sqlite3_stmt *row,
                     ranking_visitor *visit, void *context, struct error *error);
