#include "clients/cli/local.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "clients/cli/interrupt.h"
#include "clients/cli/token.h"
#include "tuner/base/file.h"
#include "tuner/base/json_read.h"
#include "tuner/base/text.h"

enum { MAX_FOLDERS = 32, LOG_SIZE = 1 << 16, LOOK_EVERY_MS = 10, STOP_WITHIN_MS = 5000 };

static bool exits_within(const struct local_daemon *daemon, int wait_ms)
{
    struct pollfd exited = {.fd = daemon->process.exit_fd, .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&exited, 1, wait_ms)) > 0;
}

static bool find_url(struct local_daemon *daemon)
{
    char log[LOG_SIZE], end = '\0';
    process_output_tail(&daemon->process, log, sizeof log);
    const char *line = strstr(log, "listening on http");
    return line && sscanf(line, "listening on %63s%c", daemon->url, &end) == 2;
}

void local_explain(const struct local_daemon *daemon, struct error *error)
{
    char log[800];
    if (daemon->process.pid == 0 || !exits_within(daemon, LOOK_EVERY_MS))
        return;
    process_output_tail(&daemon->process, log, sizeof log);
    error_set(error, ERROR_UNAVAILABLE, NULL, "the private daemon has ended. Its log says:\n%s",
              text_trim(log));
}

static void show_warnings(const struct local_daemon *daemon)
{
    char log[LOG_SIZE], *rest = log;
    process_output_head(&daemon->process, log, sizeof log);
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (strncmp(line, "warning: ", strlen("warning: ")) == 0)
            fprintf(stderr, "hone: %s\n", line);
}

static bool await_start(struct local_daemon *daemon, struct error *error)
{
    while (!find_url(daemon)) {
        if (interrupt_level() > 0)
            return fail(error, ERROR_UNAVAILABLE, NULL, "interrupted");
        if (exits_within(daemon, LOOK_EVERY_MS)) {
            local_explain(daemon, error);
            return false;
        }
    }
    show_warnings(daemon);
    return true;
}

static bool make_scratch(struct local_daemon *daemon, struct error *error)
{
    const char *parent = daemon->scratch_parent ? daemon->scratch_parent : getenv("TMPDIR");
    char path[PATH_MAX];
    parent = parent && *parent ? parent : "/tmp";
    return path_join(path, parent, "hone-XXXXXX", error) &&
           (mkdtemp(path) || fail_errno(error, "cannot make a folder in %s", parent)) &&
           text_copy(daemon->scratch, sizeof daemon->scratch, path);
}

bool local_cache_folder(char *folder)
{
    const char *cache_home = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (cache_home && cache_home[0] == '/')
        return text_format(folder, PATH_MAX, "%s/hone", cache_home);
    return home && *home && text_format(folder, PATH_MAX, "%s/.cache/hone", home);
}

/* Two daemons cannot share a state folder, and would spoil each other's timings. Where no lock can
 * be made, the second is still refused by honed. */
static bool await_turn(struct local_daemon *daemon, struct error *error)
{
    char folder[PATH_MAX], path[PATH_MAX];
    struct utsname system;
    struct error ignored;
    uname(&system);
    if (!local_cache_folder(folder) || !folder_make(folder, &ignored) ||
        !text_format(path, sizeof path, "%s/private-daemon-%s.lock", folder, system.nodename))
        return true;
    daemon->turn_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (flock(daemon->turn_fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return true;
    if (daemon->never_waits)
        return fail(error, ERROR_BUSY, NULL, "another hone command has the private daemon");
    fputs("hone: waiting for another hone command to finish tuning\n", stderr);
    return (interrupt_level() == 0 && flock(daemon->turn_fd, LOCK_EX) == 0) ||
           fail(error, ERROR_UNAVAILABLE, NULL, "interrupted");
}

bool local_start(struct local_daemon *daemon, const char *state, const cJSON *folders,
                 struct error *error)
{
    char self[PATH_MAX], program[PATH_MAX];
    if (json_count(folders) > MAX_FOLDERS)
        return fail(error, ERROR_LIMIT, NULL, "--load may be given at most %d times", MAX_FOLDERS);
    if (!realpath("/proc/self/exe", self))
        return fail_errno(error, "cannot find honed, which is beside this program");
    if (!process_is_supported(error) || !path_beside(program, self, "honed", error))
        return false;
    if (!state &&
        !(daemon->has_default_state ? await_turn(daemon, error) : make_scratch(daemon, error)))
        return false;
    state = state ? state : daemon->scratch;
    /* Only this user can send it code, and would otherwise run that code directly. */
    const char *argv[8 + 2 * MAX_FOLDERS + MAX_LOCAL_FLAGS] = {
        program, "--listen", "127.0.0.1:0", "--trust-uploads", "on", "--state", state};
    size_t count = *state ? 7 : 5;
    for (const cJSON *folder = json_first(folders); folder; folder = json_next(folders, folder)) {
        argv[count++] = "--kernels";
        argv[count++] = folder->valuestring;
    }
    for (size_t i = 0; daemon->flags && daemon->flags[i] && i < MAX_LOCAL_FLAGS; i++)
        argv[count++] = daemon->flags[i];
    argv[count] = NULL;
    /* A service manager's sockets and watchdog are meant for whoever runs this command. */
    static const char *const environment[] = {"LISTEN_", "NOTIFY_SOCKET", "WATCHDOG_", NULL};
    struct process_options options = {.argv = argv,
                                      .environment = environment,
                                      .inherits_environment = true,
                                      .file_bytes = SIZE_MAX};
    if (!process_start(&daemon->process, &options, error) || !await_start(daemon, error))
        return false;
    char chosen[PATH_MAX]; /* by the daemon, which has made the folder by now */
    if (!*state && !token_own_folder(chosen))
        return fail(error, ERROR_MISSING, NULL, "there is no home folder: give --state DIR");
    return path_join(daemon->token_file, *state ? state : chosen, "token", error);
}

void local_stop(struct local_daemon *daemon)
{
    if (daemon->process.pid > 0 && kill(daemon->process.pid, SIGTERM) == 0)
        exits_within(daemon, STOP_WITHIN_MS);
    process_end(&daemon->process);
    if (daemon->turn_fd > 0)
        close(daemon->turn_fd);
    if (*daemon->scratch)
        folder_remove(daemon->scratch);
}
