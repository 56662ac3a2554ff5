/* Records the files that a compiler says it read, and tells later whether any has changed. A list
 * of inputs is a text with a line for each file: its stamp, the digest of its content, and its
 * path. */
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
