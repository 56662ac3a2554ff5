/* The state folder as a whole: having it to oneself, backing it up, and restoring it. A backup is a
 * folder with the database and the uploads, laid out as they are in the state folder. */
#pragma once

#include "tuner/base/error.h"

#define STATE_DATABASE "hone.db"
#define STATE_UPLOADS "uploads"

/* Makes the folder, and gives its real path. Returns a descriptor that keeps others out, on other
 * hosts too, until it is closed; or -1, with a message that names the holder. */
int state_claim(const char *folder, char *real_path, struct error *error);

/* A daemon may be running. `backup` must be new or empty, and appears whole or not at all. */
bool state_back_up(const char *state, const char *backup, struct error *error);

/* Fails while a daemon runs. Changes nothing unless the backup is sound. What it replaces is kept
 * in a folder inside the state folder. */
bool state_restore(const char *state, const char *backup, struct error *error);
