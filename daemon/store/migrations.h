/* The files of schema/sql, in order. The build writes the table. A database's user_version is the
 * number of them that it has had. */
#ifndef HONE_MIGRATIONS_H
#define HONE_MIGRATIONS_H

extern const char *const migrations[];
extern const int migration_count;

#endif
