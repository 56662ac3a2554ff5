#include "daemon/startup/state.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "daemon/catalog/upload_store.h"
#include "daemon/core/log.h"
#include "daemon/startup/draft.h"
#include "daemon/store/store.h"
#include "tuner/base/file.h"

/* A log that stayed behind would be replayed into the restored database. */
static const char *const replaced_entries[] = {STATE_DATABASE, STATE_DATABASE "-wal",
                                               STATE_DATABASE "-shm", STATE_UPLOADS};

/* Network file systems keep a lock on a folder to each host, and GPFS does so with any flock. A
 * record lock on a file reaches the server. Sets errno on failure. */
static bool lock(int fd)
{
    enum { TRIES = 50, PAUSE_US = 10000 };
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    /* A child that a killed daemon had just forked shares its lock, until it too has died. */
    for (int tries = 1; fcntl(fd, F_OFD_SETLK, &whole) != 0; tries++) {
        if (tries == TRIES || (errno != EAGAIN && errno != EACCES))
            return false;
        usleep(PAUSE_US);
    }
    return true;
}

/* The text only serves another daemon's message, so a full disk may lose it. */
static void record_holder(int fd)
{
    struct utsname system;
    uname(&system);
    if (ftruncate(fd, 0) == 0 && dprintf(fd, "process %d on %s\n", getpid(), system.nodename) > 0)
        fsync(fd);
}

static void explain_lock_failure(const char *path, const char *folder, struct error *error)
{
    if (errno != EAGAIN && errno != EACCES) {
        error_set_errno(error, "cannot lock %s, so give --state a folder on another file system",
                        path);
        return;
    }
    /* It is opened anew, as NFS may otherwise give what it had cached. */
    char *holder = file_read(path, PATH_MAX, NULL, error);
    error_set(
        error, ERROR_BUSY, NULL,
        "another honed is using the state folder %s (%.100s): stop it, or give another --state",
        folder, holder && *holder ? text_trim(holder) : "unnamed");
    free(holder);
}

int state_claim(const char *folder, char *real_path, struct error *error)
{
    char path[PATH_MAX];
    if (!folder_make(folder, error) ||
        !(realpath(folder, real_path) ||
          fail_errno(error, "cannot open the state folder %s", folder)) ||
        !path_join(path, real_path, "lock", error))
        return -1;
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (fd < 0) {
        error_set_errno(error, "cannot open %s", path);
    } else if (lock(fd)) {
        record_holder(fd);
    } else {
        explain_lock_failure(path, real_path, error);
        close(fd);
        return -1;
    }
    return fd;
}

static bool copy_uploads(const char *from, const char *to, struct error *error)
{
    char source[PATH_MAX], copy[PATH_MAX];
    struct upload_store upload_store = {0};
    bool ok = path_join(source, from, STATE_UPLOADS, error) &&
              path_join(copy, to, STATE_UPLOADS, error) &&
              upload_store_read(&upload_store, source, error);
    for (size_t i = 0; ok && i < upload_store.count; i++)
        ok = upload_store_save(copy, &upload_store.items[i], error);
    upload_store_free(&upload_store);
    return ok;
}

/* The uploads come second, so that none of the winners is for a kernel that came too late. */
static bool copy_state(const char *from, const char *to, struct error *error)
{
    char source[PATH_MAX], copy[PATH_MAX];
    return path_join(source, from, STATE_DATABASE, error) &&
           path_join(copy, to, STATE_DATABASE, error) && store_copy(source, copy, error) &&
           copy_uploads(from, to, error) && path_sync(to, error);
}

static bool publish(const char *draft, const char *backup, struct error *error)
{
    if (rename(draft, backup) == 0)
        return true;
    return errno == ENOTEMPTY || errno == EEXIST || errno == ENOTDIR
               ? fail(error, ERROR_INVALID, NULL, "%s exists already: name a new folder", backup)
               : fail_errno(error, "cannot make %s", backup);
}

bool state_back_up(const char *state, const char *backup, struct error *error)
{
    char path[PATH_MAX];
    struct draft draft;
    text_copy(path, sizeof path, backup);
    const char *parent = dirname(path);
    if (!folder_make(parent, error) || !draft_open(&draft, parent, error))
        return false;
    bool ok = copy_state(state, draft.path, error) && publish(draft.path, backup, error);
    draft_close(&draft);
    if (!ok || !path_sync(parent, error))
        return false;
    log_line("backed up %s in %s", state, backup);
    return true;
}

static bool move_entries(const char *from, const char *to, struct error *error)
{
    for (size_t i = 0; i < LENGTH(replaced_entries); i++) {
        char source[PATH_MAX], target[PATH_MAX];
        if (!path_join(source, from, replaced_entries[i], error) ||
            !path_join(target, to, replaced_entries[i], error))
            return false;
        if (rename(source, target) != 0 && errno != ENOENT)
            return fail_errno(error, "cannot move %s to %s", source, to);
    }
    return path_sync(to, error);
}

static bool swap_in(const char *state, const char *draft, struct error *error)
{
    char aside[PATH_MAX];
    if (!path_join(aside, state, "replaced-XXXXXX", error))
        return false;
    if (!mkdtemp(aside))
        return fail_errno(error, "cannot make a folder in %s", state);
    if (!move_entries(state, aside, error))
        return false;
    if (rmdir(aside) != 0)
        log_line("what was there is now in %s", aside);
    return move_entries(draft, state, error);
}

/* Files that root made could not be opened by a daemon that has a user of its own. */
static bool is_ours(const char *state, struct error *error)
{
    struct stat status;
    if (stat(state, &status) != 0)
        return errno == ENOENT || fail_errno(error, "cannot examine %s", state);
    return status.st_uid == geteuid() ||
           fail(error, ERROR_FORBIDDEN, NULL,
                "%s belongs to another user: restore it as that one, with sudo -u '#%u'", state,
                (unsigned)status.st_uid);
}

bool state_restore(const char *state, const char *backup, struct error *error)
{
    char real[PATH_MAX];
    struct draft draft;
    int fd = is_ours(state, error) ? state_claim(state, real, error) : -1;
    bool has_draft = fd >= 0 && draft_open(&draft, real, error);
    bool ok =
        has_draft && copy_state(backup, draft.path, error) && swap_in(real, draft.path, error);
    if (has_draft)
        draft_close(&draft);
    if (fd >= 0)
        close(fd);
    if (ok)
        log_line("restored %s from %s", real, backup);
    return ok;
}
