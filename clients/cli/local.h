/* A private daemon: the honed beside this program, on a free loopback port. It does
 * not outlive this process. */
#pragma once

#include <cjson/cJSON.h>
#include <limits.h>

#include "tuner/base/process.h"

enum { MAX_LOCAL_FLAGS = 32 };

/* A zeroed one is not running. The caller may set the first four before it starts. */
struct local_daemon {
    const char *scratch_parent; /* NULL for the system's temporary folder */
    const char *const *flags;   /* more of honed's, at most MAX_LOCAL_FLAGS; ends with NULL */
    bool has_default_state; /* with no state folder named, it takes honed's and not a temporary one
                             */
    bool never_waits;       /* for another command's daemon to leave that folder */
    int turn_fd;            /* holds the lock by which those daemons take turns */
    struct process process;
    char scratch[PATH_MAX]; /* its state folder, if that is temporary */
    char token_file[PATH_MAX];
    char url[64];
};

/* `state` is NULL for a temporary folder. `folders` of kernels are a string, a list or NULL. Call
 * local_stop even if this fails. */
bool local_start(struct local_daemon *daemon, const char *state, const cJSON *folders,
                 struct error *error);

/* If the daemon has ended by itself, that replaces the error, with the end of its log. */
void local_explain(const struct local_daemon *daemon, struct error *error);

void local_stop(struct local_daemon *daemon);

/* The user's folder for hone's caches, which need not exist. `folder` has PATH_MAX bytes. False if
 * there is no home folder. */
bool local_cache_folder(char *folder);
