#include "clients/cli/run/winner_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

#include "clients/cli/local.h"
#include "clients/cli/run/tool.h"
#include "tuner/base/file.h"

#include "tuner/base/text.h"

enum { MAX_FILE_BYTES = 1 << 30, MAX_VERDICTS = MAX_WINNERS };

/* The last bytes of the file. The checksum covers all that comes before it. */
struct ending {
    uint64_t library_bytes, verdict_count, checksum;
};

static void unload(struct winner_cache *cache)
{
    if (cache->content)
        munmap(cache->content, cache->content_bytes);
    free(cache->winners);
    cache->content = cache->winners = NULL;
    cache->winner_count = 0;
}

static bool parse(struct winner_cache *cache)
{
    const char *bytes = cache->content;
    struct ending ending;
    memcpy(&ending, bytes + cache->content_bytes - sizeof ending, sizeof ending);
    if (ending.checksum != XXH3_64bits_withSeed(
                               bytes, cache->content_bytes - sizeof ending.checksum, cache->seed) ||
        !(cache->winners = calloc(ending.verdict_count + 1, sizeof *cache->winners)))
        return false;
    bytes += cache->library_bytes = ending.library_bytes;
    for (; cache->winner_count < ending.verdict_count; cache->winner_count++) {
        struct cached_winner *winner = &cache->winners[cache->winner_count];
        memcpy(&winner->verdict, bytes, sizeof winner->verdict);
        winner->object = bytes + sizeof winner->verdict;
        bytes += sizeof winner->verdict + winner->verdict.object_bytes;
    }
    return true;
}

/* Returns the file's descriptor, or -1 if the cache is empty. */
static int load(struct winner_cache *cache)
{
    struct stat status = {0};
    unload(cache);
    int fd = open(cache->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    cache->fault = fd < 0 && errno != ENOENT && errno != ENOTDIR ? "cannot be read" : NULL;
    if (fd < 0)
        return -1;
    fstat(fd, &status);
    cache->content_bytes = (size_t)status.st_size;
    void *content = mmap(NULL, cache->content_bytes, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
    cache->content = content == MAP_FAILED ? NULL : content;
    if (status.st_uid != geteuid() && status.st_uid != 0)
        cache->fault = "belongs to another user";
    else if (!cache->content || cache->content_bytes < sizeof(struct ending) || !parse(cache))
        cache->fault = "is damaged, or was built by another version of hone";
    if (!cache->fault)
        return fd;
    unload(cache);
    close(fd);
    return -1;
}

/* LD_PRELOAD has no way to write a space or a colon, so such a file is named by our descriptor. */
static void choose_preloaded(struct winner_cache *cache, const char *plain)
{
    struct statvfs mount;
    if (cache->fd >= 0 && fstatvfs(cache->fd, &mount) == 0 && mount.f_flag & ST_NOEXEC)
        cache->fault = "is on a file system that is mounted noexec";
    bool has_winners = cache->fd >= 0 && !cache->fault;
    if (realpath(has_winners ? cache->path : plain, cache->preloaded) &&
        !strpbrk(cache->preloaded, " :$"))
        return;
    if (!has_winners) {
        close(cache->fd);
        cache->fd = open(plain, O_RDONLY | O_CLOEXEC);
    }
    text_format(cache->preloaded, sizeof cache->preloaded, "/proc/%d/fd/%d", getpid(), cache->fd);
}

bool winner_cache_open(struct winner_cache *cache, const char *state, struct error *error)
{
    char self[PATH_MAX], plain[PATH_MAX], parent[PATH_MAX];
    size_t length = 0;
    *cache = (struct winner_cache){.fd = -1};
    if (!realpath("/proc/self/exe", self))
        return fail_errno(error, "cannot find where hone is installed");
    char *content = path_beside(cache->helpers, self, "../libexec/hone", error) &&
                            path_join(plain, cache->helpers, BLAS_LIBRARY_NAME, error)
                        ? file_read(plain, MAX_FILE_BYTES, &length, error)
                        : NULL;
    if (!content)
        return false;
    cache->seed = XXH3_64bits_withSeed(content, length, sizeof(struct replay_result));
    free(content);
    if (state || local_cache_folder(parent)) {
        if (!path_join(cache->folder, state ? state : parent, "blas", error) ||
            !path_join(cache->path, cache->folder, BLAS_LIBRARY_NAME, error))
            return false;
        cache->fd = load(cache);
    }
    choose_preloaded(cache, plain);
    return true;
}

/* Whether all the calls of `inner` are also calls of `outer`. */
static bool covers(const struct winner_scope *outer, const struct winner_scope *inner)
{
    return call_range_covers(&outer->calls, &inner->calls) && outer->library == inner->library &&
           outer->least_threads <= inner->least_threads &&
           outer->most_threads >= inner->most_threads;
}

static int precedence(const struct replay_result *verdict)
{
    return !call_range_is_family(&verdict->scope.calls) ? 2 : verdict->object_bytes > 0;
}

const struct cached_winner *winner_cache_find(const struct winner_cache *cache,
                                              struct call_range calls, uint64_t library,
                                              int threads)
{
    struct winner_scope wanted = {calls, library, threads, threads, 1};
    const struct cached_winner *found = NULL;
    for (const struct cached_winner *each = cache->winners;
         each < cache->winners + cache->winner_count; each++)
        if (covers(&each->verdict.scope, &wanted) &&
            (!found || precedence(&each->verdict) >= precedence(&found->verdict)))
            found = each;
    return found;
}

static bool write_bytes(const char *path, const void *bytes, size_t count, struct error *error)
{
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(bytes, 1, count, file) == count;
    return (file && fclose(file) == 0 && written) || fail_errno(error, "cannot write %s", path);
}

/* A scope is written as its bytes, so that no header has to be installed. */
static void write_table(FILE *out, const struct cached_winner *winners, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (winners[i].verdict.object_bytes)
            fprintf(out, "void %s(void);\n", winners[i].verdict.symbol);
    fprintf(out,
            "const struct { unsigned char scope[%zu]; void (*run)(void); } hone_winners[] = {\n",
            offsetof(struct blas_winner, run));
    for (size_t i = count; i-- > 0;) {
        fputs("{{", out);
        for (size_t j = 0; j < sizeof(struct winner_scope); j++)
            fprintf(out, "%u,", ((const unsigned char *)&winners[i].verdict.scope)[j]);
        fprintf(out, "}, %s},\n",
                winners[i].verdict.object_bytes ? winners[i].verdict.symbol : "0");
    }
    fputs("{{0}}};\n", out);
}

bool winner_cache_link(const struct winner_cache *cache, const struct cached_winner *winners,
                       size_t count, const char *scratch, struct error *error)
{
    char core[PATH_MAX], path[PATH_MAX], names[MAX_VERDICTS][16], *table = NULL;
    const char *argv[MAX_VERDICTS + 16] = {
        "gcc",
        "-shared",
        "-fPIC",
        "-o",
        BLAS_LIBRARY_NAME,
        "table.c",
        "-Wl,--whole-archive",
        core,
        "-Wl,--no-whole-archive",
        "-Wl,-z,defs,-z,nodelete,--version-script=exports,--as-needed"};
    size_t length = 0, words = 0;
    while (argv[words])
        words++;
    FILE *out = allocated(text_stream_open(&table, &length), error);
    if (!out)
        return false;
    write_table(out, winners, count);
    bool ok = (text_stream_close(out, &table) || fail_memory(error)) &&
              path_join(core, cache->helpers, "libhone_blas_core.a", error) &&
              path_join(path, scratch, "table.c", error) && file_write(path, table, error) &&
              path_join(path, scratch, "exports", error) &&
              file_write(path, "{ local: hone_*; };\n", error);
    free(table);
    for (size_t i = 0; ok && i < count; i++) {
        if (!winners[i].verdict.object_bytes)
            continue;
        text_format(names[i], sizeof *names, "%zu.o", i);
        ok = path_join(path, scratch, argv[words++] = names[i], error) &&
             write_bytes(path, winners[i].object, winners[i].verdict.object_bytes, error);
    }
    argv[words] = "-lm";
    return ok && tool_run(&(struct process_options){.argv = argv, .folder = scratch}, error);
}

/* Programs that have the old file loaded keep it. */
static bool replace(const char *path, const void *bytes, size_t count, struct error *error)
{
    char draft[PATH_MAX];
    if (!text_format(draft, sizeof draft, "%s.%d~", path, getpid()))
        return fail(error, ERROR_LIMIT, NULL, "the path %.200s... is too long", path);
    bool ok = write_bytes(draft, bytes, count, error) && path_sync(draft, error) &&
              (rename(draft, path) == 0 || fail_errno(error, "cannot write %s", path));
    if (!ok)
        unlink(draft);
    return ok;
}

static bool store(const struct winner_cache *cache, const struct cached_winner *winners,
                  size_t count, const char *scratch, struct error *error)
{
    char path[PATH_MAX];
    size_t length = 0, total = sizeof(struct ending);
    char *library = winner_cache_link(cache, winners, count, scratch, error) &&
                            path_join(path, scratch, BLAS_LIBRARY_NAME, error)
                        ? file_read(path, MAX_FILE_BYTES, &length, error)
                        : NULL;
    for (size_t i = 0; i < count; i++)
        total += sizeof(struct replay_result) + winners[i].verdict.object_bytes;
    char *content = library ? allocated(malloc(total += length), error) : NULL;
    if (content) {
        char *end = mempcpy(content, library, length);
        for (size_t i = 0; i < count; i++) {
            end = mempcpy(end, &winners[i].verdict, sizeof(struct replay_result));
            if (winners[i].verdict.object_bytes)
                end = mempcpy(end, winners[i].object, winners[i].verdict.object_bytes);
        }
        end = mempcpy(end, &(struct ending){length, count, 0}, offsetof(struct ending, checksum));
        uint64_t checksum = XXH3_64bits_withSeed(content, (size_t)(end - content), cache->seed);
        memcpy(end, &checksum, sizeof checksum);
    }
    bool ok = content && replace(cache->path, content, total, error);
    free(content);
    free(library);
    return ok;
}

bool winner_cache_put(struct winner_cache *cache, const struct cached_winner *winner,
                      const char *scratch, struct error *error)
{
    struct cached_winner kept[MAX_VERDICTS];
    struct winner_cache latest = *cache;
    char path[PATH_MAX];
    if (!folder_make(cache->folder, error) || !path_join(path, cache->folder, "lock", error))
        return false;
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (lock < 0)
        return fail_errno(error, "cannot write %s", path);
    flock(lock, LOCK_EX);
    latest.content = latest.winners = NULL;
    close(load(&latest));
    size_t count = 0;
    for (size_t i = 0; i < latest.winner_count; i++)
        if (!covers(&winner->verdict.scope, &latest.winners[i].verdict.scope) ||
            precedence(&winner->verdict) < precedence(&latest.winners[i].verdict))
            kept[count++] = latest.winners[i];
    if (count == MAX_VERDICTS) /* The oldest makes room. */
        memmove(kept, kept + 1, --count * sizeof *kept);
    kept[count++] = *winner;
    bool ok = store(cache, kept, count, scratch, error);
    unload(&latest);
    if (ok)
        close(load(cache));
    close(lock);
    return ok;
}

bool winner_cache_save(const struct winner_cache *cache, const char *folder, struct error *error)
{
    char path[PATH_MAX];
    size_t length = cache->library_bytes;
    char *plain = NULL;
    if (!cache->content && !(path_join(path, cache->helpers, BLAS_LIBRARY_NAME, error) &&
                             (plain = file_read(path, MAX_FILE_BYTES, &length, error))))
        return false;
    bool ok = folder_make(folder, error) && path_join(path, folder, BLAS_LIBRARY_NAME, error) &&
              replace(path, plain ? plain : cache->content, length, error);
    free(plain);
    return ok;
}

void winner_cache_close(struct winner_cache *cache)
{
    unload(cache);
    if (cache->fd >= 0)
        close(cache->fd);
}
