/* The build cache: a folder of built modules, each named by the key of its unit. A file holds the
 * module, which workers load from there, then a NUL, the list of the files that the compiler read
 * (inputs.h), and a checksum. A file's date is its last use, and the oldest files are evicted when
 * the folder outgrows its limit. Any thread may use the cache. */
#pragma once

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "tuner/base/digest.h"
#include "tuner/base/error.h"

/* While a lease is held, nothing that has been used since it was taken is evicted. */
struct cache_lease {
    struct cache_lease *next;
    time_t since_s;
};

struct cache {
    char folder[PATH_MAX - 64]; /* The path is absolute. */
    int64_t max_bytes;
    _Atomic int64_t bytes;
    /* These count the builds that were found in the cache, and those that were compiled. */
    _Atomic int64_t hits, misses;
    /* Counts the outdated entries that were built again. A worker may still have one loaded. */
    _Atomic int64_t replacements;

    pthread_mutex_t lock;
    struct cache_lease *leases;
    /* The cache is over its limit, and leases hold all that is left. */
    bool is_all_in_use;
};

/* Makes the folder `name` in `parent`, clears it of the builds that were under way when a daemon
 * died, and holds it to the limit. There is nothing to free. */
bool cache_open(struct cache *cache, const char *parent, const char *name, int64_t max_bytes,
                struct error *error);

/* Gives an entry's path in PATH_MAX bytes, whether or not the entry exists. */
void cache_path(const struct cache *cache, const struct digest *key, char *path);

/* Whether the entry is there and undamaged, and the files that it was built from are as they were.
 * Asking counts as a use. */
bool cache_has(const struct cache *cache, const struct digest *key);

/* The same, but does not look at those files. This is for a module that is already being tried. */
bool cache_is_whole(const struct cache *cache, const struct digest *key);

/* Makes a new folder to build in, and gives its path in PATH_MAX bytes. The caller removes it. */
bool cache_make_scratch(const struct cache *cache, char *path, struct error *error);

/* Moves a file in from a scratch folder. `inputs` lists the files that it was built from. */
bool cache_add(struct cache *cache, const struct digest *key, const char *file, const char *inputs,
               struct error *error);

/* These are for a cache of the users' data, whose entries are files with nothing added. The first
 * moves one in from a scratch folder. Asking with the second counts as a use. */
bool cache_add_plain(struct cache *cache, const struct digest *key, const char *file,
                     struct error *error);
bool cache_has_plain(const struct cache *cache, const struct digest *key);

/* These are for an entry that is a text. The caller frees what is read, which is NULL if the entry
 * is absent or damaged. */
char *cache_read(const struct cache *cache, const struct digest *key);
bool cache_write(struct cache *cache, const struct digest *key, const char *text,
                 struct error *error);

/* A lease must not move until it is ended. Ending one that is not held does nothing. */
void cache_lease(struct cache *cache, struct cache_lease *lease);
void cache_end_lease(struct cache *cache, struct cache_lease *lease);
