#include "daemon/watchdog.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <systemd/sd-daemon.h>

#include "daemon/core/log.h"
#include "daemon/store/store.h"

/* In each of the manager's periods, so that one or two may fail on a busy machine. */
enum { CHECKS = 6 };

struct watchdog {
    const struct service *service;
    int interval_ms; /* between checks; a reply may take twice as long */
    CURLM *multi;    /* its wait can be cut short */
    CURL *request;
    atomic_bool stopping;
    pthread_t thread;
    bool has_thread;
};

static CURLcode ask(struct watchdog *watchdog)
{
    int running = 0;
    curl_multi_add_handle(watchdog->multi, watchdog->request);
    while (!watchdog->stopping && curl_multi_perform(watchdog->multi, &running) == CURLM_OK &&
           running)
        curl_multi_poll(watchdog->multi, NULL, 0, watchdog->interval_ms, NULL);
    const CURLMsg *end = curl_multi_info_read(watchdog->multi, &running);
    CURLcode result = end ? end->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl_multi_remove_handle(watchdog->multi, watchdog->request);
    return result;
}

/* If one of the locks is held for good this thread hangs too, which is the right answer. */
static void *watch(void *context)
{
    struct watchdog *watchdog = context;
    double stuck_s = watchdog->interval_ms * 1e-3 * CHECKS / 2; /* half of the manager's period */
    while (!watchdog->stopping) {
        CURLcode result = ask(watchdog);
        if (watchdog->stopping)
            break;
        store_await_writer(watchdog->service->node->store);
        const struct device *stuck = scheduler_stuck_device(watchdog->service->scheduler, stuck_s);
        if (result != CURLE_OK)
            log_line("the watchdog is not fed, as /healthz failed: %s", curl_easy_strerror(result));
        else if (stuck)
            log_line("the watchdog is not fed, as the thread of %s is stuck", stuck->name);
        else
            sd_notify(0, "WATCHDOG=1");
        curl_multi_poll(watchdog->multi, NULL, 0, watchdog->interval_ms, NULL);
    }
    return NULL;
}

/* The peer is this very process, under an address that its certificate need not name. A new
 * connection each time shows that they are still being accepted. */
static bool prepare(struct watchdog *watchdog, const char *url)
{
    char health[128];
    text_format(health, sizeof health, "%s/healthz", url);
    CURL *request = watchdog->request = curl_easy_init();
    return request && (watchdog->multi = curl_multi_init()) &&
           !curl_easy_setopt(request, CURLOPT_URL, health) &&
           !curl_easy_setopt(request, CURLOPT_NOBODY, 1L) &&
           !curl_easy_setopt(request, CURLOPT_FAILONERROR, 1L) &&
           !curl_easy_setopt(request, CURLOPT_PROXY, "") &&
           !curl_easy_setopt(request, CURLOPT_NOSIGNAL, 1L) &&
           !curl_easy_setopt(request, CURLOPT_FORBID_REUSE, 1L) &&
           !curl_easy_setopt(request, CURLOPT_SSL_VERIFYPEER, 0L) &&
           !curl_easy_setopt(request, CURLOPT_SSL_VERIFYHOST, 0L) &&
           !curl_easy_setopt(request, CURLOPT_TIMEOUT_MS, 2L * watchdog->interval_ms);
}

struct watchdog *watchdog_start(const struct service *service, const char *url, struct error *error)
{
    uint64_t period_us = 0;
    struct watchdog *watchdog = allocated(calloc(1, sizeof *watchdog), error);
    if (!watchdog || sd_watchdog_enabled(0, &period_us) <= 0)
        return watchdog;
    watchdog->service = service;
    watchdog->interval_ms = (int)MIN(period_us / 1000 / CHECKS + 1, INT_MAX / 2);
    watchdog->has_thread =
        prepare(watchdog, url) && pthread_create(&watchdog->thread, NULL, watch, watchdog) == 0;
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
    curl_easy_cleanup(watchdog->request);
    curl_multi_cleanup(watchdog->multi);
    free(watchdog);
}
