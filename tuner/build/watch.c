#include "tuner/build/watch.h"

#include <search.h>
#include <string.h>

#include "tuner/build/inputs.h"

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
