#include "tuner/build/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "tuner/base/arena.h"
#include "tuner/base/file.h"
#include "tuner/base/text.h"
#include "tuner/build/inputs.h"

#define SCRATCH_FOLDER "building"

enum { CHECKSUM_DIGITS = 16, MAX_ENTRY_BYTES = 1 << 29 };

/* Evicting goes somewhat below the limit, so that the folder is not listed after every build. */
static const double evict_to_share = 0.9;

struct cache_entry {
    struct digest key;
    struct timespec used;
    int64_t bytes;
};

static int oldest_first(const void *a, const void *b)
{
    const struct timespec *x = &((const struct cache_entry *)a)->used;
    const struct timespec *y = &((const struct cache_entry *)b)->used;
    return x->tv_sec != y->tv_sec ? (x->tv_sec > y->tv_sec) - (x->tv_sec < y->tv_sec)
                                  : (x->tv_nsec > y->tv_nsec) - (x->tv_nsec < y->tv_nsec);
}

/* Compares whole seconds, as some file systems keep no finer dates. */
static bool is_in_use(const struct cache *cache, const struct cache_entry *entry)
{
    for (const struct cache_lease *lease = cache->leases; lease; lease = lease->next)
        if (entry->used.tv_sec >= lease->since_s)
            return true;
    return false;
}

/* Measures the folder anew, and evicts the oldest entries if it is too large. The caller holds the
 * lock. If memory runs out, nothing changes. */
static void trim(struct cache *cache)
{
    DIR *folder = opendir(cache->folder);
    if (!folder)
        return;
    struct cache_entry *entries = NULL;
    size_t count = 0;
    int64_t bytes = 0;
    for (const struct dirent *file; (file = readdir(folder));) {
        struct stat status;
        if (strlen(file->d_name) != DIGEST_SIZE - 1 ||
            fstatat(dirfd(folder), file->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (!array_reserve(&entries, count, &(struct error){0}))
            goto done;
        entries[count] = (struct cache_entry){.used = status.st_mtim, .bytes = status.st_size};
        text_copy(entries[count++].key.hex, DIGEST_SIZE, file->d_name);
        bytes += status.st_size;
    }
    if (entries && bytes > cache->max_bytes) {
        double goal_bytes = evict_to_share * (double)cache->max_bytes;
        qsort(entries, count, sizeof *entries, oldest_first);
        for (size_t i = 0;
             i < count && !is_in_use(cache, &entries[i]) && (double)bytes > goal_bytes; i++)
            if (unlinkat(dirfd(folder), entries[i].key.hex, 0) == 0)
                bytes -= entries[i].bytes;
    }
    cache->bytes = bytes;
    cache->is_all_in_use = bytes > cache->max_bytes;
done:
    closedir(folder);
    free(entries);
}

bool cache_open(struct cache *cache, const char *parent, const char *name, int64_t max_bytes,
                struct error *error)
{
    *cache = (struct cache){.max_bytes = max_bytes, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!text_format(cache->folder, sizeof cache->folder, "%s/%s", parent, name))
        return fail(error, ERROR_LIMIT, NULL, "the path of the state folder is too long");
    char scratch[PATH_MAX];
    text_format(scratch, sizeof scratch, "%s/" SCRATCH_FOLDER, cache->folder);
    folder_remove(scratch);
    trim(cache);
    return folder_make(scratch, error);
}

void cache_path(const struct cache *cache, const struct digest *key, char *path)
{
    text_format(path, PATH_MAX, "%s/%s", cache->folder, key->hex);
}

/* Dates the file by this machine's clock, as leases are. A file server's clock may differ. */
static void mark_used(const char *path)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
    clock_gettime(CLOCK_REALTIME, &times[1]);
    utimensat(AT_FDCWD, path, times, 0);
}

/* The checksum covers the key too, so that a good file under another's name does not pass. */
static void take_checksum(const struct digest *key, const char *bytes, size_t length,
                          char checksum[CHECKSUM_DIGITS + 1])
{
    uint64_t seed = XXH3_64bits(key->hex, sizeof key->hex);
    text_format(checksum, CHECKSUM_DIGITS + 1, "%016" PRIx64,
                XXH3_64bits_withSeed(bytes, length, seed));
}

/* Returns the entry without its checksum, or NULL if it is absent or damaged. The caller frees
 * it. */
static char *read_entry(const struct cache *cache, const struct digest *key, const char **inputs)
{
    char path[PATH_MAX], checksum[CHECKSUM_DIGITS + 1];
    size_t length = 0;
    cache_path(cache, key, path);
    mark_used(path);
    char *bytes = file_read(path, MAX_ENTRY_BYTES, &length, &(struct error){0});
    if (bytes && length > CHECKSUM_DIGITS) {
        length -= CHECKSUM_DIGITS;
        take_checksum(key, bytes, length, checksum);
        const char *separator = memrchr(bytes, '\0', length);
        if (separator && strcmp(bytes + length, checksum) == 0) {
            bytes[length] = '\0';
            *inputs = separator + 1;
            return bytes;
        }
    }
    free(bytes);
    return NULL;
}

char *cache_read(const struct cache *cache, const struct digest *key)
{
    return read_entry(cache, key, &(const char *){NULL});
}

bool cache_is_whole(const struct cache *cache, const struct digest *key)
{
    char *bytes = cache_read(cache, key);
    bool is_whole = bytes != NULL;
    free(bytes);
    return is_whole;
}

bool cache_has(const struct cache *cache, const struct digest *key)
{
    const char *inputs = NULL;
    char *bytes = read_entry(cache, key, &inputs);
    bool is_current = bytes && inputs_are_unchanged(inputs);
    free(bytes);
    return is_current;
}

bool cache_make_scratch(const struct cache *cache, char *path, struct error *error)
{
    text_format(path, PATH_MAX, "%s/" SCRATCH_FOLDER, cache->folder);
    if (!folder_make(path, error)) /* The user may delete the cache at any time. */
        return false;
    text_append(path, PATH_MAX, "/XXXXXX");
    return mkdtemp(path) || fail_errno(error, "cannot make a folder in %s", cache->folder);
}

/* Appends the list of inputs and the checksum. Sets errno on failure. */
static bool append_trailer(const struct digest *key, const char *path, const char *inputs,
                           size_t *length)
{
    char checksum[CHECKSUM_DIGITS + 1], *bytes = NULL;
    FILE *file = fopen(path, "ae");
    if (!file)
        return false;
    bool ok = fprintf(file, "%c%s", '\0', inputs) > 0 && fflush(file) == 0 &&
              (bytes = file_read(path, MAX_ENTRY_BYTES, length, &(struct error){0}));
    if (ok) {
        take_checksum(key, bytes, *length, checksum);
        *length += CHECKSUM_DIGITS;
        ok = fputs(checksum, file) >= 0;
    }
    free(bytes);
    return fclose(file) == 0 && ok;
}

static void count_entry(struct cache *cache, int64_t bytes)
{
    pthread_mutex_lock(&cache->lock);
    cache->bytes += bytes;
    if (cache->bytes > cache->max_bytes && !cache->is_all_in_use)
        trim(cache);
    pthread_mutex_unlock(&cache->lock);
}

/* The file is not synced. What a power cut leaves of it fails the checksum, and is built again. */
bool cache_add(struct cache *cache, const struct digest *key, const char *file, const char *inputs,
               struct error *error)
{
    char path[PATH_MAX];
    size_t length = 0;
    cache_path(cache, key, path);
    bool replaces = access(path, F_OK) == 0 && !cache_has(cache, key);
    bool is_complete = append_trailer(key, file, inputs, &length);
    if (is_complete)
        mark_used(file);
    if (!is_complete || rename(file, path) != 0)
        return fail_errno(error, "cannot add a build to %s", cache->folder);
    cache->replacements += replaces;
    count_entry(cache, (int64_t)length);
    return true;
}

bool cache_has_plain(const struct cache *cache, const struct digest *key)
{
    char path[PATH_MAX];
    cache_path(cache, key, path);
    mark_used(path);
    return access(path, F_OK) == 0;
}

/* Such a file has no checksum, so it is synced. */
bool cache_add_plain(struct cache *cache, const struct digest *key, const char *file,
                     struct error *error)
{
    char path[PATH_MAX];
    struct stat status;
    struct cache_lease lease;
    if (cache_has_plain(cache, key))
        return true;
    cache_path(cache, key, path);
    cache_lease(cache, &lease);
    mark_used(file);
    bool ok =
        path_sync(file, error) && ((stat(file, &status) == 0 && rename(file, path) == 0) ||
                                   fail_errno(error, "cannot add a file to %s", cache->folder));
    if (ok)
        count_entry(cache, status.st_size);
    cache_end_lease(cache, &lease);
    return ok;
}

bool cache_write(struct cache *cache, const struct digest *key, const char *text,
                 struct error *error)
{
    char folder[PATH_MAX], file[PATH_MAX];
    if (!cache_make_scratch(cache, folder, error))
        return false;
    bool ok = path_join(file, folder, "text", error) && file_write(file, text, error) &&
              cache_add(cache, key, file, "", error);
    folder_remove(folder);
    return ok;
}

void cache_lease(struct cache *cache, struct cache_lease *lease)
{
    pthread_mutex_lock(&cache->lock);
    *lease = (struct cache_lease){cache->leases, time(NULL)};
    cache->leases = lease;
    pthread_mutex_unlock(&cache->lock);
}

void cache_end_lease(struct cache *cache, struct cache_lease *lease)
{
    pthread_mutex_lock(&cache->lock);
    struct cache_lease **link = &cache->leases;
    while (*link && *link != lease)
        link = &(*link)->next;
    bool was_oldest = *link && !lease->next;
    if (*link)
        *link = lease->next;
    if (was_oldest && cache->bytes > cache->max_bytes)
        trim(cache);
    pthread_mutex_unlock(&cache->lock);
}
