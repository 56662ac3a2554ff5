/* honed: starts the parts in order, waits for signals, and stops the parts in reverse. */
#include <curl/curl.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>

#include "daemon/catalog/catalog_manager.h"
#include "daemon/core/log.h"
#include "daemon/http/server.h"
#include "daemon/startup/default_state.h"
#include "daemon/startup/device_selection.h"
#include "daemon/startup/node_open.h"
#include "daemon/startup/state.h"
#include "daemon/upstream/upstream.h"
#include "daemon/watchdog.h"
#include "daemon/winners/best_cache.h"

enum { EXIT_USAGE = 2, SAVE_MISSES_EVERY_S = 5 };

/* Every thread inherits this mask, so the signals reach only sigtimedwait. */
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

static void reload(const struct node *node)
{
    struct error error;
    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%.0f", clock_monotonic_s() * 1e6);
    if (catalog_manager_load(node, &error))
        log_line("read the kernel folders again");
    else
        log_line("the kernels stay as they were: %s", error.message);
    sd_notify(0, "READY=1");
}

static void wait_for_the_end(const struct service *service, const char *url,
                             const sigset_t *awaited)
{
    const struct node *node = service->node;
    int received = 0;
    const struct catalog *catalog = node_hold_catalog(node);
    log_line("honed " HONE_VERSION ": %zu kernels, state in %s", catalog->kernel_count,
             node->state);
    catalog_free(catalog);
    log_line("listening on %s", url);
    sd_notifyf(0, "READY=1\nSTATUS=listening on %s", url);
    while (received != SIGINT && received != SIGTERM) {
        received = sigtimedwait(awaited, NULL, &(struct timespec){.tv_sec = SAVE_MISSES_EVERY_S});
        if (received == SIGHUP)
            reload(node);
        else if (received < 0)
            misses_save(service->misses, node->store);
    }
    sd_notify(0, "STOPPING=1");
    log_line("stopping on SIG%s", sigabbrev_np(received));
}

static bool serve(const struct settings *settings, struct error *error)
{
    sigset_t awaited = block_signals();
    raise_file_limit();
    struct service service = {0};
    struct server *server = NULL;
    struct watchdog *watchdog = NULL;
    struct node *node = node_open(settings, error);
    service.node = node;
    bool ok = node && (server = server_create(&service, error)) &&
              (service.misses = misses_create(node->store, error)) &&
              (service.best_cache = best_cache_create(error)) &&
              (service.scheduler = scheduler_create(node, server_job_ended, server, error)) &&
              (!settings->upstream || (service.upstream = upstream_start(node, error))) &&
              server_start(server, error) &&
              (watchdog = watchdog_start(&service, server_url(server), error));
    if (ok)
        wait_for_the_end(&service, server_url(server), &awaited);
    watchdog_stop(watchdog);
    scheduler_halt(service.scheduler);
    upstream_halt(service.upstream);
    server_free(server);
    upstream_free(service.upstream);
    scheduler_free(service.scheduler);
    best_cache_free(service.best_cache);
    if (node)
        misses_save(service.misses, node->store);
    misses_free(service.misses);
    node_close(node);
    return ok;
}

static bool choose_state(struct settings *settings, struct error *error)
{
    char path[PATH_MAX];
    return settings->state || (default_state_choose(path, error) &&
                               (settings->state = arena_text(&settings->arena, path, error)));
}

static bool run(const struct settings *settings, struct error *error)
{
    if (settings->backup)
        return state_back_up(settings->state, settings->backup, error);
    if (settings->restore)
        return state_restore(settings->state, settings->restore, error);
    if (sodium_init() < 0 || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return fail(error, ERROR_SYSTEM, NULL, "libsodium or libcurl cannot start");
    bool ok = device_selection_keep_cpus(&settings->cpus, error) && serve(settings, error);
    curl_global_cleanup();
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
    else if (!choose_state(&settings, &error) || !run(&settings, &error))
        status = EXIT_FAILURE;
    if (status != EXIT_SUCCESS)
        log_line("honed: %s%s", error.message, status == EXIT_USAGE ? " (see honed --help)" : "");
    settings_free(&settings);
    return status;
}
