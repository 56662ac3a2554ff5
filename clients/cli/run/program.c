#include "clients/cli/run/program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tuner/base/clock.h"
#include "tuner/base/text.h"

enum { CANNOT_EXECUTE = 126, NOT_FOUND = 127, SIGNALLED = 128 };

/* A signal to the whole process group, such as Ctrl-C, reaches the program by itself, and passing
 * it on would deliver it twice. A signal does not say to whom it was sent, so an idle child in the
 * group is asked whether it got the same one. Linux signals a group's youngest members first. */
struct witness {
    pid_t pid;
    int fd;
};

static struct witness witness_start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct witness){-1, -1};
    pid_t pid = fork();
    if (pid != 0) {
        close(ends[1]);
        return (struct witness){pid, ends[0]};
    }
    /* With our name, it would also get what pkill sends to us alone. */
    prctl(PR_SET_NAME, "signal-witness");
    memset(program_invocation_name, ' ', strlen(program_invocation_name));
    dup2(ends[1], STDIN_FILENO);
    close_range(STDIN_FILENO + 1, ~0U, 0);
    for (int number; read(STDIN_FILENO, &number, sizeof number) == sizeof number;) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, number);
        bool has_come = sigtimedwait(&one, NULL, &(struct timespec){0}) == number;
        send(STDIN_FILENO, &has_come, sizeof has_come, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

static bool witness_saw(const struct witness *witness, int number)
{
    bool has_come = false;
    return send(witness->fd, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
           read(witness->fd, &has_come, sizeof has_come) > 0 && has_come;
}

static void witness_stop(const struct witness *witness)
{
    close(witness->fd);
    if (witness->pid > 0 && kill(witness->pid, SIGKILL) == 0)
        waitpid(witness->pid, NULL, 0);
}

/* Returns the child, or -1 with errno set. If we are killed, so is the child. */
static pid_t start(char *const *argv, char *const *variables, const sigset_t *mask)
{
    int failure[2], cause = 0;
    if (pipe2(failure, O_CLOEXEC) != 0)
        return -1;
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        for (; *variables; variables++)
            putenv(*variables);
        for (int number = 1; number < NSIG; number++) /* Our handlers must not take its signals. */
            if (signal(number, SIG_DFL) == SIG_IGN)
                signal(number, SIG_IGN);
        sigprocmask(SIG_SETMASK, mask, NULL);
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
            execvp(argv[0], argv);
        _exit(write(failure[1], &errno, sizeof errno) < 0 ? CANNOT_EXECUTE : NOT_FOUND);
    }
    cause = errno;
    close(failure[1]);
    if (child > 0 && read(failure[0], &cause, sizeof cause) > 0) {
        waitpid(child, NULL, 0);
        child = -1;
    }
    close(failure[0]);
    errno = cause;
    return child;
}

/* Whoever is at the other end of a pipe then sees it close when the program is done with it. */
static void give_up_streams(void)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        dup2(nothing, STDOUT_FILENO);
    if (nothing > STDERR_FILENO)
        close(nothing);
    setvbuf(stdout, NULL, _IOLBF, 0);
}

static void pass_signals_on(pid_t child, const sigset_t *awaited, const struct witness *witness,
                            struct program_end *end)
{
    while (waitpid(child, &end->status, WNOHANG) == 0) {
        int number = sigwaitinfo(awaited, NULL);
        end->was_told_to_stop |= number == SIGTERM || number == SIGHUP;
        if (number > 0 && number != SIGCHLD &&
            !(witness_saw(witness, number) && getpgid(child) == getpgrp()))
            kill(child, number);
    }
    /* What came with the program's end was meant for it. */
    for (int number; (number = sigtimedwait(awaited, NULL, &(struct timespec){0})) > 0;)
        end->was_told_to_stop |= number == SIGTERM || number == SIGHUP;
}

bool program_run(char *const *argv, char *const *variables, struct program_end *end,
                 struct error *error)
{
    /* These stop and continue us along with the program, which is how a shell sees a job stop. */
    static const int job_control[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    sigset_t awaited, before;
    sigfillset(&awaited);
    for (size_t i = 0; i < LENGTH(job_control); i++)
        sigdelset(&awaited, job_control[i]);
    sigprocmask(SIG_BLOCK, &awaited, &before);
    *end = (struct program_end){0};
    double start_s = clock_monotonic_s();
    pid_t child = start(argv, variables, &before);
    if (child < 0) {
        end->status = W_EXITCODE(errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE, 0);
        error_set_errno(error, "cannot run %s", argv[0]);
    } else {
        struct witness witness = witness_start();
        give_up_streams();
        pass_signals_on(child, &awaited, &witness, end);
        end->elapsed_s = clock_monotonic_s() - start_s;
        witness_stop(&witness);
    }
    signal(SIGPIPE, SIG_IGN); /* A reader that has gone must not change the exit status. */
    sigprocmask(SIG_SETMASK, &before, NULL);
    return child > 0;
}

void program_end_alike(const struct program_end *end)
{
    if (WIFEXITED(end->status))
        exit(WEXITSTATUS(end->status));
    int number = WTERMSIG(end->status);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    fflush(stdout);
    prctl(PR_SET_DUMPABLE, 0); /* Our core must not replace the program's. */
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    raise(number);
    _exit(SIGNALLED + number);
}
