/* Tells whether the files that a result came from have changed. A build has a list of inputs: a
 * text with a line for each file that the compiler read, with its stamp, the digest of its content
 * and its path. A result that is kept in memory has a watch. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <time.h>

#include "tuner/base/digest.h"
#include "tuner/confine/confinement.h"

/* Returns a file's stamp: a number that changes whenever the file is written or replaced, even if
 * its size and its date are put back. It costs one stat, and is 0 if there is no such file. */
uint64_t input_stamp(const char *path);

/* Adds the file's content to the digest. False if it is not a regular file that can be read. */
bool input_digest(const char *path, struct digest *digest);

/* Whether the path leads to a regular file that compilers may read. honed looks at no other on a
 * kernel's behalf, as even a digest tells something of a secret. */
bool input_is_readable(const struct confinement *confinement, const char *path);

/* Appends to a list the files with absolute paths that a rule for make names. One that was written
 * after `started` is listed as changed, as the compiler may have read it before that. */
void inputs_write(FILE *list, char *rule, const struct confinement *confinement,
                  struct timespec started);

bool inputs_are_unchanged(const char *list);

/* A set of paths with their stamps. It holds for as long as none of them changes, appears or goes.
 * A zeroed watch is empty. It has no lock of its own. */
struct watch {
    struct watched *newest;
    void *by_path; /* This is a tree for tsearch. */
    struct arena arena;
    bool lacked_memory; /* If so, it does not hold. */
};

/* Call this before the file is read. Returns false if the path was there already, or memory ran
 * out. */
bool watch_add(struct watch *watch, const char *path);

/* Whether nothing has changed. It costs a stat of each path. */
bool watch_holds(const struct watch *watch);

void watch_free(struct watch *watch);
