#include "clients/cli/interrupt.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "tuner/base/text.h"

/* A handler can reach nothing but a static variable. */
static volatile sig_atomic_t first_signal, level;

static void note(int signal_number)
{
    if (level == 0)
        first_signal = signal_number;
    if (signal_number != SIGPIPE || level == 0) /* Each write to a closed pipe raises it again. */
        level = level == 0 && signal_number != SIGHUP ? 1 : 2;
}

void interrupt_catch(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    struct sigaction action = {.sa_handler = note}, inherited;
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < LENGTH(signals); i++)
        if (sigaction(signals[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, a private daemon's status would be lost */
}

void interrupt_if_output_closed(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    if (ferror(stdout) && poll(&output, 1, 0) == 1 && output.revents & (POLLERR | POLLHUP))
        note(SIGPIPE);
}

int interrupt_level(void)
{
    return level;
}

void interrupt_reraise(void)
{
    if (level == 0)
        return;
    signal(first_signal, SIG_DFL);
    raise(first_signal);
}
