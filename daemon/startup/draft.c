/* A draft is the folder "new" in a hidden folder, beside a file that its maker keeps locked. */
#include "daemon/startup/draft.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tuner/base/file.h"
#include "tuner/base/text.h"

#define PREFIX ".hone-draft-"

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

/* "new" is made after the lock is taken, so a draft that is just being opened is left alone. */
static void remove_if_abandoned(const char *folder)
{
    char lock[PATH_MAX], draft[PATH_MAX];
    struct error ignored;
    if (!path_join(lock, folder, "lock", &ignored) || !path_join(draft, folder, "new", &ignored) ||
        access(draft, F_OK) != 0)
        return;
    int fd = open(lock, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    bool is_abandoned = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0;
    if (fd >= 0)
        close(fd);
    if (is_abandoned)
        folder_remove(folder);
}

static void remove_abandoned_drafts(const char *parent)
{
    DIR *entries = opendir(parent);
    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        char folder[PATH_MAX];
        struct stat status;
        struct error ignored;
        if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) == 0 &&
            path_join(folder, parent, entry->d_name, &ignored) && lstat(folder, &status) == 0 &&
            S_ISDIR(status.st_mode) && status.st_uid == geteuid())
            remove_if_abandoned(folder);
    }
    if (entries)
        closedir(entries);
}

/* Closing every file tells the child to begin. */
static void end_after_removal(int number)
{
    close_range(STDERR_FILENO + 1, ~0U, 0);
    wait(NULL);
    raise(number);
}

/* The child has the stop signals blocked from its start. The parent puts it in a group of its own,
 * as it may not have run yet when the parent's group is killed. */
static bool start_cleaner(struct draft *draft, const char *folder, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(error, "cannot make a pipe");
    sigset_t stops, former;
    sigemptyset(&stops);
    for (size_t i = 0; i < LENGTH(stop_signals); i++)
        sigaddset(&stops, stop_signals[i]);
    sigprocmask(SIG_BLOCK, &stops, &former);
    pid_t child = fork();
    if (child == 0) {
        char unused = 0;
        close(ends[1]);
        if (read(ends[0], &unused, 1) == 0)
            folder_remove(folder);
        _exit(0);
    }
    bool started = child > 0 || fail_errno(error, "cannot start a process");
    if (started)
        setpgid(child, child);
    close(ends[0]);
    draft->cleaner_fd = ends[1];
    struct sigaction action = {
        .sa_handler = end_after_removal, .sa_mask = stops, .sa_flags = (int)SA_RESETHAND};
    struct sigaction old;
    for (size_t i = 0; i < LENGTH(stop_signals); i++)
        if (sigaction(stop_signals[i], NULL, &old) == 0 &&
            old.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(stop_signals[i], &action, NULL);
    sigprocmask(SIG_SETMASK, &former, NULL);
    return started;
}

/* On a file system with no locks this goes on without one. No draft there is taken as abandoned. */
static bool lock_and_make(struct draft *draft, const char *folder, struct error *error)
{
    char lock[PATH_MAX];
    if (!path_join(lock, folder, "lock", error) || !path_join(draft->path, folder, "new", error))
        return false;
    draft->lock_fd = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (draft->lock_fd < 0)
        return fail_errno(error, "cannot make %s", lock);
    flock(draft->lock_fd, LOCK_EX | LOCK_NB);
    return mkdir(draft->path, 0700) == 0 || fail_errno(error, "cannot make %s", draft->path);
}

bool draft_open(struct draft *draft, const char *parent, struct error *error)
{
    char folder[PATH_MAX];
    *draft = (struct draft){.cleaner_fd = -1, .lock_fd = -1};
    remove_abandoned_drafts(parent);
    if (!path_join(folder, parent, PREFIX "XXXXXX", error))
        return false;
    if (!mkdtemp(folder))
        return fail_errno(error, "cannot make a folder in %s", parent);
    if (start_cleaner(draft, folder, error) && lock_and_make(draft, folder, error))
        return true;
    draft_close(draft);
    folder_remove(folder);
    return false;
}

void draft_close(struct draft *draft)
{
    if (draft->lock_fd >= 0)
        close(draft->lock_fd);
    if (draft->cleaner_fd >= 0)
        close(draft->cleaner_fd);
    wait(NULL);
}
