/* The database, hone.db. Any thread may use it. Reads have a connection of their own, so they never
 * wait for a write. The other headers in this folder have the operations, one for each kind of row.
 */
#pragma once

#include <stdint.h>

#include "tuner/base/error.h"

struct store;
struct connection;

/* Something to do inside a transaction, which is rolled back if this fails. */
typedef bool store_work(struct connection *writer, void *context, struct error *error);

/* Makes the database, or brings it up to date. One from a newer version is refused untouched. */
struct store *store_open(const char *path, struct error *error);
void store_close(struct store *store);

/* Returns once no write is under way, so never if one hangs. */
void store_await_writer(struct store *store);

/* Copies a database as it is at one moment, without holding up a daemon that writes to it. `to`
 * must not exist. Fails unless the copy is sound, and one that store_open would take. */
bool store_copy(const char *from, const char *to, struct error *error);

/* It rises whenever winners or peaks have changed. What is read after this call is at least as new.
 */
uint64_t store_revision(struct store *store);

/* False only if neither the key's winners nor any peak has changed since that revision. */
bool store_may_have_changed(struct store *store, int64_t key_id, uint64_t revision);
