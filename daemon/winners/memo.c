#include "daemon/winners/memo.h"

#include <pthread.h>
#include <stdlib.h>
#include <xxhash.h>

#include "daemon/store/store.h"

enum { BUCKETS = 1 << 15, MAX_BYTES = 24 << 20, KEY_SIZE = 512 };

static const double library_check_s = 1;

struct key {
    char bytes[KEY_SIZE]; /* each name and value, with its NUL */
    size_t length;
};

struct entry {
    struct entry *next;
    struct remark remark;
    size_t key_length;
    char key[]; /* then the remark's texts */
};

struct memo {
    pthread_rwlock_t lock; /* of the entries and their stamp */
    struct memo_stamp stamp;
    struct entry *buckets[BUCKETS];
    size_t bytes;
    struct arena arena;
    _Atomic double libraries_due_s;
    atomic_uint_fast64_t libraries;
};

struct memo *memo_create(struct error *error)
{
    struct memo *memo = allocated(calloc(1, sizeof *memo), error);
    if (memo)
        memo->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    return memo;
}

void memo_free(struct memo *memo)
{
    if (memo)
        arena_free(&memo->arena);
    free(memo);
}

/* The only part of a kernel's provenance that can change while honed runs. */
static uint64_t hash_libraries(const struct node *node)
{
    uint64_t hash = 0;
    const struct devices *devices = node->devices;
    for (const struct device *device = devices->items; device < devices->items + devices->count;
         device++) {
        if (device > devices->items && device[-1].type == device->type)
            continue;
        for (size_t i = 0; i < node->catalog->kernel_count; i++) {
            const struct kernel *kernel = node->catalog->kernels[i];
            struct provenance now;
            struct error ignored;
            if (*kernel->link && kernel->device == device->type->kind &&
                device_provenance(device, kernel, &now, &ignored))
                hash = XXH3_64bits_withSeed(now.libraries, strlen(now.libraries), hash);
        }
    }
    return hash;
}

struct memo_stamp memo_stamp(struct memo *memo, const struct node *node)
{
    double now_s = clock_monotonic_s(), due_s = memo->libraries_due_s;
    if (now_s >= due_s &&
        atomic_compare_exchange_strong(&memo->libraries_due_s, &due_s, now_s + library_check_s))
        memo->libraries = hash_libraries(node);
    return (struct memo_stamp){store_revision(node->store), node->edition, memo->libraries};
}

static bool add_text(struct key *key, const char *text)
{
    size_t size = strlen(text) + 1;
    if (size > KEY_SIZE - key->length)
        return false;
    memcpy(key->bytes + key->length, text, size);
    key->length += size;
    return true;
}

/* NULL if the query is too long. */
static struct entry **bucket_of(struct memo *memo, const cJSON *query, struct key *key)
{
    key->length = 0;
    for (const cJSON *member = query->child; member; member = member->next)
        if (!add_text(key, member->string) || !add_text(key, member->valuestring))
            return NULL;
    return &memo->buckets[XXH3_64bits(key->bytes, key->length) % BUCKETS];
}

static bool has_stamp(const struct memo *memo, const struct memo_stamp *stamp)
{
    return memcmp(&memo->stamp, stamp, sizeof *stamp) == 0;
}

bool memo_recall(struct memo *memo, const struct memo_stamp *stamp, const cJSON *query,
                 void (*use)(void *context, const struct remark *remark), void *context)
{
    struct key key;
    struct entry **bucket = bucket_of(memo, query, &key);
    pthread_rwlock_rdlock(&memo->lock);
    const struct entry *entry = bucket && has_stamp(memo, stamp) ? *bucket : NULL;
    while (entry &&
           (entry->key_length != key.length || memcmp(entry->key, key.bytes, key.length) != 0))
        entry = entry->next;
    if (entry)
        use(context, &entry->remark);
    pthread_rwlock_unlock(&memo->lock);
    return entry != NULL;
}

void memo_keep(struct memo *memo, const struct memo_stamp *stamp, const cJSON *query,
               const struct remark *remark)
{
    struct key key;
    struct entry **bucket = bucket_of(memo, query, &key);
    if (!bucket)
        return;
    size_t size =
        sizeof(struct entry) + key.length + strlen(remark->text) + strlen(remark->missed) + 2;
    struct arena forgotten = {0};
    struct error ignored;
    pthread_rwlock_wrlock(&memo->lock);
    if (!has_stamp(memo, stamp) || memo->bytes + size > MAX_BYTES) {
        memset(memo->buckets, 0, sizeof memo->buckets);
        forgotten = memo->arena;
        memo->arena = (struct arena){0};
        memo->bytes = 0;
        memo->stamp = *stamp;
    }
    struct entry *entry = arena_array(&memo->arena, 1, size, &ignored);
    if (entry) {
        char *text = mempcpy(entry->key, key.bytes, key.length);
        char *missed = stpcpy(text, remark->text) + 1;
        stpcpy(missed, remark->missed);
        entry->remark = (struct remark){remark->match, text, missed};
        entry->key_length = key.length;
        entry->next = *bucket;
        *bucket = entry;
        memo->bytes += size;
    }
    pthread_rwlock_unlock(&memo->lock);
    arena_free(&forgotten);
}
