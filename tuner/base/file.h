/* Reads and writes whole files, and builds their paths. Every `path` that is written to has
 * PATH_MAX bytes. An error names the file. */
#pragma once

#include <limits.h>
#include <stddef.h>

#include "tuner/base/error.h"

bool path_join(char *path, const char *folder, const char *name, struct error *error);

/* Gives the path of `name` in the folder that holds `file`. An absolute `name` stands as it is. */
bool path_beside(char *path, const char *file, const char *name, struct error *error);

/* Returns the whole file, less a byte order mark, and followed by a NUL. The caller frees it. A
 * file with more than `limit` bytes is refused. `length` may be NULL. */
char *file_read(const char *path, size_t limit, size_t *length, struct error *error);

/* The first is file_read for a command's argument, where "-" is standard input. The second gives
 * the name that a message should use for that argument. */
char *file_read_input(const char *path, size_t limit, size_t *length, struct error *error);
const char *file_input_name(const char *path);

bool file_write(const char *path, const char *text, struct error *error);

/* Returns once the file, or the folder's list of entries, is on the disk. */
bool path_sync(const char *path, struct error *error);

/* Makes the folder and its parents, for this user alone. */
bool folder_make(const char *path, struct error *error);

/* Removes the folder with all that is in it, as far as it can. */
void folder_remove(const char *path);
