/* Routes: what a handler is given and what it gives back. Handlers know nothing of the HTTP
 * library. To add one, write it in its resource's file and give it a row in route.c. */
#ifndef HONE_ROUTE_H
#define HONE_ROUTE_H

#include "daemon/jobs/scheduler.h"
#include "daemon/winners/misses.h"

struct service {
    const struct node *node;
    struct scheduler *scheduler;
    struct misses *misses;
};

struct http_request {
    const struct service *service;
    int64_t id;         /* from the path, if the route has one */
    const cJSON *query; /* an object of strings */
    const char *body;   /* followed by a NUL */
    size_t body_length;
    bool may_wait; /* there is room for one more waiting client */
};

struct http_reply {
    unsigned status; /* 200 unless the handler changes it */
    cJSON *json;     /* the server takes it over */
    char *text;      /* a body in place of the JSON; the server frees it */
    char location[64];
    int64_t awaited_job; /* if set, the reply is that job, once it has ended */
};

typedef bool handler(const struct http_request *request, struct http_reply *reply,
                     struct error *error);

struct route {
    const char *method;
    const char *path; /* ID stands for a number */
    handler *handle;
    const char *const *query_keys; /* ends with NULL; NULL if the handler checks them */
};

struct route_match {
    const struct route *route;
    int64_t id;
    char allowed[64]; /* the methods that the path has */
};

bool route_find(const char *method, const char *path, struct route_match *match,
                struct error *error);

handler get_index, get_health, get_devices;
handler get_ops, get_kernels, get_suites;
handler post_bench, get_jobs, get_job, delete_job, get_trials;
handler get_best, get_source, get_history, get_misses;

/* The job with its results. */
bool reply_with_job(const struct service *service, int64_t id, struct http_reply *reply,
                    struct error *error);

#endif
