/* The HTTP server: it takes requests in, finds their routes, and sends what the handlers give. */
#pragma once

#include "daemon/http/route.h"

struct server;

/* Binds the address, but serves nothing yet. It needs only the service's node so far, and the
 * service must outlive it. */
struct server *server_create(const struct service *service, struct error *error);

bool server_start(struct server *server, struct error *error);

/* Stops the server. Clients that are waiting for jobs are told that those will be resumed. */
void server_free(struct server *server);

const char *server_url(const struct server *server);

/* The scheduler calls this when a job ends, to wake its clients. `context` is the server. */
job_listener server_job_ended;
