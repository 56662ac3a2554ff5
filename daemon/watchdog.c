#include "daemon/watchdog.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <systemd/sd-daemon.h>

#include "clients/http/call.h"
#include "daemon/core/log.h"
#include "daemon/store/store.h"

/* Each of the manager's periods has several checks, so one or two may fail on a busy machine. */
enum { CHECKS = 6 };

struct watchdog {
    const struct service *service;
    struct hone_address address;
    int interval_ms; /* This is the time between checks. A reply may take twice as long. */
    atomic_bool stopping;
    CURLM *multi; /* Its waits, in a check and between checks, can be cut short. */
    pthread_t thread;
    bool has_thread;
};

static bool is_running(struct hone_call *call)
{
    const struct watchdog *watchdog = call->context;
    return !watchdog->stopping;
}

/* If one of the locks
 * is held for good then this thread hangs too, and so rightly stops feeding the watchdog. */
static void check(struct watchdog *watchdog)
{
    struct hone_call call = {.address = &watchdog->address,
                             .method = "HEAD",
                             .path = "/healthz",
                             .timeout_ms = 2L * watchdog->interval_ms,
                             .is_to_self = true,
                             .goes_on = is_running,
                             .context = watchdog};
    CURLcode result = hone_call_perform(&call, watchdog->multi);
    free(call.text);
    if (watchdog->stopping)
        return;
    store_await_writer(watchdog->service->node->store);
    double half_period_s = watchdog->interval_ms * 1e-3 * CHECKS / 2;
    const struct device *stuck =
        scheduler_stuck_device(watchdog->service->scheduler, half_period_s);
    if (result != CURLE_OK)
        log_line("the watchdog is not fed, as /healthz failed: %s", curl_easy_strerror(result));
    else if (call.status >= 400)
        log_line("the watchdog is not fed, as /healthz failed: HTTP status %ld", call.status);
    else if (stuck)
        log_line("the watchdog is not fed, as the thread of %s is stuck", stuck->name);
    else
        sd_notify(0, "WATCHDOG=1");
}

static void *watch(void *context)
{
    struct watchdog *watchdog = context;
    while (!watchdog->stopping) {
        check(watchdog);
        if (!watchdog->stopping)
            curl_multi_poll(watchdog->multi, NULL, 0, watchdog->interval_ms, NULL);
    }
    return NULL;
}

struct watchdog *watchdog_start(const struct service *service, const char *url, struct error *error)
{
    uint64_t period_us = 0;
    struct watchdog *watchdog = allocated(calloc(1, sizeof *watchdog), error);
    if (!watchdog || sd_watchdog_enabled(0, &period_us) <= 0)
        return watchdog;
    watchdog->service = service;
    watchdog->interval_ms = (int)MIN(period_us / 1000 / CHECKS + 1, INT_MAX / 2);
    watchdog->has_thread = (watchdog->multi = curl_multi_init()) &&
                           hone_address_read(&watchdog->address, url) &&
                           pthread_create(&watchdog->thread, NULL, watch, watchdog) == 0;
    if (watchdog->has_thread)
        return watchdog;
    error_set(error, ERROR_SYSTEM, NULL, "cannot start the watchdog's thread");
    watchdog_stop(watchdog);
    return NULL;
}

void watchdog_stop(struct watchdog *watchdog)
{
    if (!watchdog)
        return;
    if (watchdog->has_thread) {
        watchdog->stopping = true;
        curl_multi_wakeup(watchdog->multi);
        pthread_join(watchdog->thread, NULL);
    }
    curl_multi_cleanup(watchdog->multi);
    free(watchdog);
}
