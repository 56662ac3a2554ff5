/* The uploads that are kept in a folder. Each is one file, with its sources inside it, so it is
 * replaced in one step and the names of its sources never reach the disk. */
#pragma once

#include "tuner/catalog/catalog.h"

/* The uploads as read into memory. A zeroed struct is empty. */
struct upload_store {
    struct upload *items;
    size_t count;
};

/* The caller frees the list, also on failure. A file that cannot be read is logged and left out.
 */
bool upload_store_read(struct upload_store *uploads, const char *folder, struct error *error);
void upload_store_free(struct upload_store *uploads);

/* These two change the list in memory. Names are the same in any letter case. */
bool upload_store_drop(struct upload_store *uploads, enum entry_kind kind,
                       const char *name); /* false if absent */
bool upload_store_append(struct upload_store *uploads, const struct upload *upload,
                         struct error *error);

/* These change the folder, or fail and leave it as it was. The caller then syncs it. */
bool upload_store_save(const char *folder, const struct upload *upload, struct error *error);
bool upload_store_erase(const char *folder, enum entry_kind kind, const char *name,
                        struct error *error);

/* Reads one upload's manifest. The caller frees the text. */
char *upload_store_text(const char *folder, enum entry_kind kind, const char *name,
                        struct error *error);

/* When it was last saved, in seconds since 1970, or 0 if that cannot be told. */
double upload_store_saved_s(const char *folder, enum entry_kind kind, const char *name);
