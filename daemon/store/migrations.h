/* The files of schema/sql, in order. The build writes the table. A database's user_version is the
 * number of them that it has had. */
#pragma once

extern const char *const migrations[];
extern const int migration_count;
