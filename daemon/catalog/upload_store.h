/* The uploads that are kept in a folder. Each is one file, with its sources inside it, so it is
 * replaced in one step and the names of its sources never reach the disk. */
#pragma once

#include "tuner/catalog/catalog.h"

/* A zeroed one is empty. */
struct stock {
    struct upload *items;
    size_t count;
};

/* The caller frees the stock, also on failure. A file that cannot be read is logged and left out.
 */
bool stock_read(struct stock *stock, const char *folder, struct error *error);
void stock_free(struct stock *stock);

/* These two change the stock in memory. Names are the same in any letter case. */
bool stock_drop(struct stock *stock, enum entry_kind kind, const char *name); /* false if absent */
bool stock_append(struct stock *stock, const struct upload *upload, struct error *error);

/* These change the folder, or fail and leave it as it was. The caller then syncs it. */
bool stock_save(const char *folder, const struct upload *upload, struct error *error);
bool stock_erase(const char *folder, enum entry_kind kind, const char *name, struct error *error);

/* The caller frees it. */
char *stock_text(const char *folder, enum entry_kind kind, const char *name, struct error *error);
