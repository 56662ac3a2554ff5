/* Counts and times calls in the record of `hone run`. If there is no record, or it cannot be
 * reached, calls go uncounted. */
#pragma once

#include "clients/blas/library.h"
#include "clients/blas/record.h"

enum { INDEX_BITS = 14, INDEX_SIZE = 1 << INDEX_BITS };

/* A thread's table, which it hands on when it ends. */
struct writer {
    struct record_table *table; /* NULL if there was none to be had */
    struct writer *next;
    atomic_bool is_taken;
    bool has_been_full;
    unsigned new_shapes;
    /* Open addressing. A slot has bits of the call's hash, and below them the tally's place + 1. */
    uint32_t index[INDEX_SIZE];
};

extern bool recorder_is_on; /* from when this library is loaded, or first called */
extern _Thread_local struct writer *recorder_writer;

void recorder_add_library(const struct library *library);

/* The call's tally. NULL if the call is not valid, or cannot be recorded. */
struct tally *recorder_search(const struct blas_call *call, uint64_t source);

static inline uint32_t index_first_slot(uint32_t hash)
{
    return hash >> (32 - INDEX_BITS);
}

/* Returns the call's tally if it is in its first slot, as it mostly is, and else NULL. */
static inline struct tally *recorder_find_fast(const struct blas_call *call, uint32_t hash,
                                               uint64_t source)
{
    const struct writer *writer = recorder_writer;
    uint16_t place = writer ? (uint16_t)writer->index[index_first_slot(hash)] : 0;
    if (!place)
        return NULL;
    struct tally *tally = &writer->table->tallies[place - 1];
    return blas_call_equal(&tally->call, call) && tally->source == source ? tally : NULL;
}

/* Counts a call, and says whether it is to be timed. */
static inline bool recorder_count(struct tally *tally)
{
    return ++tally->count >= tally->next_timed;
}

/* These two go round a call that is timed. The first returns what the second takes. */
int64_t recorder_start(struct tally *tally, const struct library *library, const void *a,
                       const void *b, const void *c);
void recorder_stop(struct tally *tally, int64_t started_ns);
