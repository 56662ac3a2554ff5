#include "tuner/base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tuner/base/environment.h"
#include "tuner/base/text.h"

enum { CAPTURE_TIMEOUT_MS = 30000 };

static void lower_limit(__rlimit_resource_t resource, rlim_t value)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max = MIN(value, limit.rlim_max);
    setrlimit(resource, &limit);
}

/* PR_SET_PDEATHSIG does not reach a child's children. But when one end of a pipe is closed, as by
 * our death, the kernel signals the owner of the other, and that can be a group. Only we keep the
 * ends. */
static bool kill_group_on_close(const int kill_pipe[2])
{
    for (int end = 0; end < 2; end++)
        if (fcntl(kill_pipe[end], F_SETOWN, -getpid()) != 0 ||
            fcntl(kill_pipe[end], F_SETSIG, SIGKILL) != 0 ||
            fcntl(kill_pipe[end], F_SETFL, O_ASYNC) != 0)
            return false;
    return true;
}

static void die_first_if_memory_runs_out(void)
{
    static const char highest[] = "1000";
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    (void)TEMP_FAILURE_RETRY(write(fd, highest, sizeof highest - 1));
}

/* Runs between fork and exec, so it takes no lock and allocates nothing. Returns only on failure,
 * with errno set. */
static void exec_child(const struct process *process, const struct process_options *options,
                       const char **environment, pid_t parent)
{
    int output_fd = process->output_fd;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGXFSZ, SIG_IGN); /* a child that prints past its limit loses the text, not its life */
    if (setpgid(0, 0) != 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent ||
        !kill_group_on_close(process->kill_pipe))
        return;
    die_first_if_memory_runs_out();
    int input_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (dup2(input_fd, STDIN_FILENO) < 0 || dup2(output_fd, STDOUT_FILENO) < 0 ||
        dup2(output_fd, STDERR_FILENO) < 0 || (options->folder && chdir(options->folder) != 0))
        return;
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    if (options->channel_fd && (dup2(options->channel_fd, PROCESS_CHANNEL_FD) < 0 ||
                                fcntl(PROCESS_CHANNEL_FD, F_SETFD, 0) != 0))
        return;
    lower_limit(RLIMIT_CORE, 0);
    lower_limit(RLIMIT_FSIZE, options->file_bytes);
    if (options->cpu_s)
        lower_limit(RLIMIT_CPU, options->cpu_s);
    if (options->memory_bytes)
        lower_limit(RLIMIT_AS, options->memory_bytes);
    if (options->guard.enter && !options->guard.enter(options->guard.context))
        return;
    execvpe(options->argv[0], (char *const *)options->argv, (char *const *)environment);
}

/* Returns once the child has run exec, or has failed to. Sets errno on failure. */
static bool spawn(struct process *process, const struct process_options *options,
                  const char **environment)
{
    int failure[2];
    if (pipe2(process->kill_pipe, O_CLOEXEC) != 0 || pipe2(failure, O_CLOEXEC) != 0)
        return false;
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        exec_child(process, options, environment, parent);
        _exit(write(failure[1], &errno, sizeof errno) < 0 ? 126 : 127);
    }
    int cause = errno;
    close(failure[1]);
    process->pid = MAX(child, 0);
    bool started = child > 0 && TEMP_FAILURE_RETRY(read(failure[0], &cause, sizeof cause)) == 0;
    close(failure[0]);
    errno = cause;
    return started && (process->exit_fd = (int)syscall(SYS_pidfd_open, child, 0)) >= 0;
}

bool process_is_supported(struct error *error)
{
    int fd = (int)syscall(SYS_pidfd_open, getpid(), 0);
    if (fd < 0)
        return fail_errno(error, "hone needs Linux 5.11 or later, and a container or a unit that "
                                 "allows the system call pidfd_open, which fails here");
    close(fd);
    return true;
}

bool process_start(struct process *process, const struct process_options *options,
                   struct error *error)
{
    *process = (struct process){.output_fd = memfd_create("output", MFD_CLOEXEC)};
    const char **environment =
        environment_for_child(options->environment, options->inherits_environment);
    bool started = environment && process->output_fd >= 0 &&
                   fcntl(process->output_fd, F_SETFL, O_APPEND) == 0 &&
                   spawn(process, options, environment);
    if (!started) {
        error_set_errno(error, "cannot run %s", options->argv[0]);
        process_end(process);
    }
    free(environment);
    return started;
}

static bool exits_within(const struct process *process, int wait_ms)
{
    struct pollfd exited = {.fd = process->exit_fd, .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&exited, 1, wait_ms)) > 0;
}

bool process_has_exited(const struct process *process)
{
    return exits_within(process, 0);
}

size_t process_resident_bytes(const struct process *process)
{
    char path[32], pages[128] = ""; /* the size of its address space, then what is resident */
    text_format(path, sizeof path, "/proc/%d/statm", (int)process->pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    (void)TEMP_FAILURE_RETRY(read(fd, pages, sizeof pages - 1));
    close(fd);
    return strtoull(pages + strcspn(pages, " "), NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

static void read_output(const struct process *process, off_t from, char *text, size_t size)
{
    ssize_t length = pread(process->output_fd, text, size - 1, from);
    text[MAX(length, 0)] = '\0';
}

void process_output_head(const struct process *process, char *text, size_t size)
{
    read_output(process, 0, text, size);
}

void process_output_tail(const struct process *process, char *text, size_t size)
{
    off_t from = lseek(process->output_fd, 0, SEEK_END) - (off_t)(size - 1);
    read_output(process, MAX(from, 0), text, size);
}

void process_output_clear(const struct process *process)
{
    (void)TEMP_FAILURE_RETRY(ftruncate(process->output_fd, 0));
}

int process_end(struct process *process)
{
    int status = 0;
    if (process->pid > 0) {
        kill(-process->pid, SIGKILL);
        kill(process->pid, SIGKILL); /* it may have left its group */
        (void)TEMP_FAILURE_RETRY(waitpid(process->pid, &status, 0));
    }
    const int fds[] = {process->output_fd, process->exit_fd, process->kill_pipe[0],
                       process->kill_pipe[1]};
    for (size_t i = 0; i < LENGTH(fds); i++)
        if (fds[i] > 0)
            close(fds[i]);
    *process = (struct process){0};
    return status;
}

void process_describe_end(int status, char *text, size_t size)
{
    if (WIFEXITED(status))
        text_format(text, size, "exited with status %d", WEXITSTATUS(status));
    else if (sigabbrev_np(WTERMSIG(status)))
        text_format(text, size, "died of SIG%s (%s)", sigabbrev_np(WTERMSIG(status)),
                    sigdescr_np(WTERMSIG(status)));
    else
        text_format(text, size, "died of signal %d", WTERMSIG(status));
}

bool process_capture(const char *const *argv, char *output, size_t size, struct error *error)
{
    static const char *const plain_language[] = {"LC_ALL=C", NULL};
    struct process_options options = {
        .argv = argv, .environment = plain_language, .file_bytes = size};
    struct process process;
    if (!process_start(&process, &options, error))
        return false;
    exits_within(&process, CAPTURE_TIMEOUT_MS);
    process_output_head(&process, output, size);
    int status = process_end(&process);
    if (status == 0)
        return true;
    char end[64];
    process_describe_end(status, end, sizeof end);
    return fail(error, ERROR_SYSTEM, NULL, "%s %s: %.500s", argv[0], end, output);
}
