/* honed: starts the parts in order, waits for signals, and stops the parts in reverse. */
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "daemon/http/server.h"
#include "daemon/log.h"
#include "daemon/shelf/shelf.h"
#include "daemon/winners/memo.h"

enum { EXIT_USAGE = 2 };

/* Every thread inherits this mask, so the signals reach only sigwait. */
static sigset_t block_signals(void)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGINT);
    sigaddset(&awaited, SIGTERM);
    sigaddset(&awaited, SIGHUP);
    sigset_t blocked = awaited;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, children's statuses would be lost */
    return awaited;
}

/* Many clients at once must not leave a compiler without files. */
static void raise_file_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static void wait_for_the_end(const struct node *node, const sigset_t *awaited)
{
    int received = 0;
    while (sigwait(awaited, &received) == 0 && received == SIGHUP) {
        struct error error;
        if (shelf_reload(node, &error))
            log_line("read the kernel folders again");
        else
            log_line("the kernels stay as they were: %s", error.message);
    }
    log_line("stopping on SIG%s", sigabbrev_np(received));
}

static bool serve(const struct settings *settings, struct error *error)
{
    sigset_t awaited = block_signals();
    raise_file_limit();
    struct service service = {0};
    struct server *server = NULL;
    struct node *node = node_open(settings, error);
    service.node = node;
    bool ok = node && (server = server_create(&service, error)) &&
              (service.misses = misses_create(error)) && (service.memo = memo_create(error)) &&
              (service.scheduler = scheduler_create(node, server_job_ended, server, error)) &&
              server_start(server, error);
    if (ok) {
        log_line("honed " HONE_VERSION ": %zu kernels, state in %s", node->catalog->kernel_count,
                 node->state);
        log_line("listening on %s", server_url(server));
        wait_for_the_end(node, &awaited);
    }
    scheduler_halt(service.scheduler);
    server_free(server);
    scheduler_free(service.scheduler);
    memo_free(service.memo);
    misses_free(service.misses);
    node_close(node);
    return ok;
}

int main(int argc, char **argv)
{
    (void)argc;
    struct settings settings;
    struct error error;
    int status = EXIT_SUCCESS;
    if (!settings_read(&settings, argv, &error))
        status = EXIT_USAGE;
    else if (settings.wants_help)
        settings_print_help(stdout);
    else if (settings.wants_version)
        puts("honed " HONE_VERSION);
    else if (!(sodium_init() >= 0 || fail(&error, ERROR_SYSTEM, NULL, "libsodium cannot start")) ||
             !serve(&settings, &error))
        status = EXIT_FAILURE;
    if (status != EXIT_SUCCESS)
        log_line("honed: %s%s", error.message, status == EXIT_USAGE ? " (see honed --help)" : "");
    settings_free(&settings);
    return status;
}
