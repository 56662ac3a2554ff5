#include "tuner/build/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include "tuner/base/text.h"

enum { STAMP_DIGITS = 16, DIGEST_COLUMN = STAMP_DIGITS + 1 };
enum { PATH_COLUMN = DIGEST_COLUMN + DIGEST_SIZE };
enum { NO_FILES_STAMP = 2 }; /* The stamp of a file is odd. */

static int64_t nanoseconds(struct timespec time)
{
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

uint64_t input_stamp(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return 0;
    const int64_t facts[] = {(int64_t)status.st_dev, (int64_t)status.st_ino, status.st_size,
                             nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
    return XXH3_64bits(facts, sizeof facts) | 1;
}

/* This uses XXH3, which is ten times as fast as digest_add, as a library may have half a
 * gigabyte. */
bool input_digest(const char *path, struct digest *digest)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    char block[1 << 16];
    ssize_t length = -1;
    XXH3_state_t state = {0};
    XXH3_128bits_reset(&state);
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        while ((length = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) > 0)
            XXH3_128bits_update(&state, block, (size_t)length);
    close(fd);
    if (length < 0)
        return false;
    XXH128_hash_t hash = XXH3_128bits_digest(&state);
    text_format(block, sizeof block, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    digest_add(digest, block);
    return true;
}

bool input_is_readable(const struct confinement *confinement, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           (!confinement->modules || readable_has(&confinement->readable, path));
}

/* Cuts the next word from a rule for make, and undoes its escapes in place. NULL at the end. */
static const char *next_word(char **rule)
{
    char *from = *rule;
    while (*from == ' ' || *from == '\n' || (*from == '\\' && from[1] == '\n'))
        from++;
    char *word = from, *to = from;
    for (; *from && *from != ' ' && *from != '\n'; from++) {
        if ((*from == '\\' && from[1] && strchr(" \t#", from[1])) || strncmp(from, "$$", 2) == 0)
            from++;
        *to++ = *from;
    }
    *rule = from + (*from != '\0');
    *to = '\0';
    return *word ? word : NULL;
}

/* A date in the future comes from a file server's clock, and says nothing. */
static bool was_written_since(const char *path, struct timespec started)
{
    struct stat status;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return stat(path, &status) != 0 || (nanoseconds(status.st_ctim) >= nanoseconds(started) &&
                                        nanoseconds(status.st_ctim) <= nanoseconds(now));
}

void inputs_write(FILE *list, char *rule, const struct confinement *confinement,
                  struct timespec started)
{
    for (const char *path; (path = next_word(&rule));) {
        if (*path != '/' || !input_is_readable(confinement, path))
            continue;
        struct digest content = {0};
        uint64_t stamp = input_stamp(path);
        bool is_known = input_digest(path, &content) && !was_written_since(path, started);
        fprintf(list, "%0*" PRIx64 " %*s %s\n", STAMP_DIGITS, is_known ? stamp : NO_FILES_STAMP,
                DIGEST_SIZE - 1, is_known ? content.hex : "changed", path);
    }
}

bool inputs_are_unchanged(const char *list)
{
    for (const char *line = list, *end; (end = strchr(line, '\n')); line = end + 1) {
        char path[PATH_MAX];
        struct digest content = {0};
        if (end - line <= PATH_COLUMN)
            return false;
        text_format(path, sizeof path, "%.*s", (int)(end - line - PATH_COLUMN), line + PATH_COLUMN);
        if (input_stamp(path) != strtoull(line, NULL, 16) &&
            !(input_digest(path, &content) &&
              strncmp(content.hex, line + DIGEST_COLUMN, DIGEST_SIZE - 1) == 0))
            return false;
    }
    return true;
}

struct watched {
    struct watched *next;
    uint64_t stamp;
    char path[];
};

static int compare_paths(const void *a, const void *b)
{
    return strcmp(a, b);
}

bool watch_add(struct watch *watch, const char *path)
{
    if (tfind(path, &watch->by_path, compare_paths))
        return false;
    size_t size = strlen(path) + 1;
    struct watched *file = arena_array(&watch->arena, 1, sizeof *file + size, &(struct error){0});
    if (!file || !tsearch(memcpy(file->path, path, size), &watch->by_path, compare_paths)) {
        watch->lacked_memory = true;
        return false;
    }
    file->stamp = input_stamp(path);
    file->next = watch->newest;
    watch->newest = file;
    return true;
}

bool watch_holds(const struct watch *watch)
{
    const struct watched *file = watch->newest;
    while (file && input_stamp(file->path) == file->stamp)
        file = file->next;
    return !file && !watch->lacked_memory;
}

static void leave_to_arena(void *path)
{
    (void)path;
}

void watch_free(struct watch *watch)
{
    tdestroy(watch->by_path, leave_to_arena);
    arena_free(&watch->arena);
    *watch = (struct watch){0};
}
