/* The files and folders that confined processes may read and run. Landlock can only grant a whole
 * tree, so a folder with a secret in it is replaced by the rest of what it holds at the time. */
#pragma once

#include "tuner/base/arena.h"

struct path_link {
    struct path_link *next;
    char path[]; /* It has no symbolic link in it. */
};

/* A zeroed one is empty. The owner frees the arena. */
struct readable {
    struct path_link *paths, *secrets;
    struct arena arena;
    bool lacked_memory; /* A path could not be added, which confinement_open reports. */
};

/* Puts the path, as it is, at the head of a list that lives in the arena. */
void readable_push(struct readable *readable, struct path_link **list, const char *path);

/* All of these pass over a path that does not exist. Secrets must come first. */
void readable_add_secret(struct readable *readable, const char *path);
void readable_add(struct readable *readable, const char *path);

/* Adds folders that are separated by colons, and the libraries that symbolic links in them lead to.
 * `folders` may be NULL. */
void readable_add_search_path(struct readable *readable, const char *folders);

/* Adds the system's programs, headers and libraries, wherever the loader and the compiler are told
 * to look for them. */
void readable_add_system(struct readable *readable);

/* Whether the path, with its symbolic links followed, is one that may be read. */
bool readable_has(const struct readable *readable, const char *path);
