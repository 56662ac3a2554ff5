/* The folder of built modules, each named by the key of its unit. After the module itself, which is
 * loaded from there, its file has a NUL, the list of the files that the compiler read (inputs.h),
 * and a checksum. A file's date is its last use, and the oldest go when the folder outgrows its
 * limit. Any thread may use it. */
#pragma once

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "tuner/base/digest.h"
#include "tuner/base/error.h"

/* While one is held, nothing that has been used since it was taken is evicted. */
struct cache_lease {
    struct cache_lease *next;
    time_t since_s;
};

struct cache {
    char folder[PATH_MAX - 64]; /* absolute */
    int64_t max_bytes;
    _Atomic int64_t bytes;
    _Atomic int64_t hits, misses; /* of the builds that were asked for: found, and compiled */
    /* Counts the outdated entries that were built again. A worker may still have one loaded. */
    _Atomic int64_t replacements;

    pthread_mutex_t lock;
    struct cache_lease *leases;
    bool is_all_in_use; /* so there is no point in looking for more to evict */
};

/* Makes the folder `cache` in `parent`, clears it of the builds that were under way when a daemon
 * died, and holds it to the limit. There is nothing to free. */
bool cache_open(struct cache *cache, const char *parent, int64_t max_bytes, struct error *error);

/* `path` has PATH_MAX bytes. */
void cache_path(const struct cache *cache, const struct digest *key, char *path);

/* Whether the entry is there and undamaged, and the files that it was built from are as they were.
 * Asking counts as a use. */
bool cache_has(const struct cache *cache, const struct digest *key);

/* The same without the look at those files, for a module that is already being tried. */
bool cache_is_whole(const struct cache *cache, const struct digest *key);

/* Makes a new folder to build in, and gives its path in PATH_MAX bytes. The caller removes it. */
bool cache_make_scratch(const struct cache *cache, char *path, struct error *error);

/* Moves a file in from a scratch folder. `inputs` lists the files that it was built from. */
bool cache_add(struct cache *cache, const struct digest *key, const char *file, const char *inputs,
               struct error *error);

/* For an entry that is a text. The caller frees it. NULL if it is absent or damaged. */
char *cache_read(const struct cache *cache, const struct digest *key);
bool cache_write(struct cache *cache, const struct digest *key, const char *text,
                 struct error *error);

/* The lease must stay where it is until it is given back. One that is not held may be given back.
 */
void cache_lease(struct cache *cache, struct cache_lease *lease);
void cache_end_lease(struct cache *cache, struct cache_lease *lease);
