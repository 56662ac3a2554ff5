/* The built winners of `hone run`, in one file that is replaced whole. The file is the library that
 * is preloaded. After its end, where the loader does not look, come the verdict and the object code
 * for each call that was tuned, and a checksum of it all. */
#pragma once

#include <limits.h>

#include "clients/blas/winner.h"
#include "tuner/base/error.h"

#define BLAS_LIBRARY_NAME "libhone_blas.so"

/* How a call's winner did against the program's library. */
struct replay_result {
    struct winner_scope scope;
    double speedup;  /* the library's time over the winner's */
    double budget_s; /* of the run that tuned it */
    char symbol[48];
    uint64_t object_bytes; /* 0 if it lost */
};

struct cached_winner {
    struct replay_result verdict;
    const void *object;
};

struct winner_cache {
    char folder[PATH_MAX], path[PATH_MAX];
    char helpers[PATH_MAX];   /* the installed folder with the library that has no winners */
    char preloaded[PATH_MAX]; /* what LD_PRELOAD is to name */
    const char *fault;        /* why the file is not used, if there is one; else NULL */
    uint64_t seed;            /* of checksums, so that another version's file is not taken */
    int fd;
    void *content;
    size_t content_bytes, library_bytes;
    struct cached_winner *winners; /* the oldest first; they point into `content` */
    size_t winner_count;
};

/* `state` is the value of --state, or NULL. A file that is missing or damaged is an empty cache, so
 * this fails only if hone is not installed whole. Call winner_cache_close even then. */
bool winner_cache_open(struct winner_cache *cache, const char *state, struct error *error);

/* The verdict on calls that the library makes with that many threads; NULL if there is none. A
 * single call's goes before a family's, and a family that won before one that lost. It lasts until
 * the next winner_cache_put. */
const struct cached_winner *winner_cache_find(const struct winner_cache *cache,
                                              struct call_range calls, uint64_t library,
                                              int threads);

/* Links a library with these winners as BLAS_LIBRARY_NAME in the folder `scratch`. */
bool winner_cache_link(const struct winner_cache *cache, const struct cached_winner *winners,
                       size_t count, const char *scratch, struct error *error);

/* Adds a verdict, which goes before older ones on the same calls. Other processes may do so at the
 * same time. */
bool winner_cache_put(struct winner_cache *cache, const struct cached_winner *winner,
                      const char *scratch, struct error *error);

/* Writes the library alone to a folder, which is made if need be. */
bool winner_cache_save(const struct winner_cache *cache, const char *folder, struct error *error);

void winner_cache_close(struct winner_cache *cache);
