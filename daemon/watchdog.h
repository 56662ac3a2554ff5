/* Feeds a service manager's watchdog for as long as honed answers a real request, and neither the
 * database's writer, the scheduler nor a device's thread is stuck. With no WATCHDOG_USEC it does
 * nothing. */
#pragma once

#include "daemon/http/route.h"

struct watchdog;

/* `url` is where the service is being served. */
struct watchdog *watchdog_start(const struct service *service, const char *url,
                                struct error *error);
void watchdog_stop(struct watchdog *watchdog); /* may be NULL */
