/* The database, hone.db. Any thread may use it. Reads have a connection of their own, so they never
 * wait for a write. job_store.h and winner_store.h have the operations. */
#ifndef HONE_STORE_H
#define HONE_STORE_H

#include <stdint.h>

#include "tuner/base/error.h"

struct store;

/* Makes the database, or brings it up to date. One from a newer version is refused untouched. */
struct store *store_open(const char *path, struct error *error);
void store_close(struct store *store);

/* It rises whenever winners or peaks have changed. What is read after this call is at least as new.
 */
uint64_t store_revision(struct store *store);

#endif
