/* The routes, with what a handler is given and what it gives back. Handlers know nothing of the
 * HTTP library. One that returns false has its error sent as the reply. To add a route, write its
 * handler in the file of its resource, and give it a row in route.c. */
#pragma once

#include "daemon/jobs/scheduler.h"
#include "daemon/winners/best_cache.h"
#include "daemon/winners/misses.h"

struct service {
    const struct node *node;
    struct scheduler *scheduler;
    struct misses *misses;
    struct best_cache *best_cache;
    struct upstream *upstream; /* NULL if there is none */
};

struct http_request {
    const struct service *service;
    const struct catalog *catalog; /* It is held until the reply has been sent. */
    const char *path;              /* of the route, as in struct route */
    int64_t id;                    /* from the path, if the route has one */
    const char *name;              /* likewise; any text with no slash */
    const cJSON *query;            /* an object of strings */
    const char *body;              /* followed by a NUL */
    size_t body_length;
    const char *body_file; /* in its place, on a route with ROUTE_DATA_BODY; NULL if it was empty */
    bool may_wait;         /* there is room for one more waiting client */
    int socket;            /* A handler may only poll it, to learn that its client has gone. */
    bool has_asked_upstream;
    bool is_on_http_thread;  /* see ROUTE_QUICK */
    const atomic_bool *stop; /* set when honed is stopping: a slow handler gives up */
};

/* A body that is written a piece at a time, as the client reads it. Other requests wait while a
 * piece is written, so it should take a millisecond or so. A failure cuts the connection. */
struct http_stream {
    bool (*write_piece)(void *state, FILE *out, bool *is_last, struct error *error);
    void (*close)(void *state); /* always called */
    void *state;
};

/* The body is one of the four after `status`. The server takes it over, also on failure. */
struct http_reply {
    unsigned status; /* 200 unless the handler changes it */
    cJSON *json;
    char *printed_json;
    char *text;
    struct http_stream stream;
    const char *type;    /* of a text or a stream, as a literal; NULL for plain text */
    char file_name[128]; /* if set, a browser saves the body; odd characters become `_` */
    char location[128];
    int64_t awaited_job;    /* if set, the reply is that job, once it has ended */
    uint64_t awaited_round; /* see reply_after_upstream */
};

typedef bool handler(const struct http_request *request, struct http_reply *reply,
                     struct error *error);

/* Unless its route is quick, a handler runs on a thread of its own, so that no other request waits
 * for it. */
enum route_trait {
    ROUTE_TOKEN = 1,      /* needs the token on any address */
    ROUTE_LARGE_BODY = 2, /* its limit is max-import-bytes */
    ROUTE_SLOW = 4,       /* its work is heavy, so only a few such handlers may run at once */
    ROUTE_WAITS = 8,      /* its reply may wait for a job */
    /* It usually takes less time than starting a thread, and so is called on an HTTP thread. If it
     * fails there with ERROR_BUSY, and has set no reply, it is called again on a thread of its own.
     */
    ROUTE_QUICK = 16,
    ROUTE_DATA_BODY = 32, /* its body goes to a file as it arrives, up to max-data-bytes */
};

struct route {
    const char *method;
    const char *path; /* ID stands for a number, and NAME for a name */
    handler *handle;
    const char *const *query_keys; /* ends with NULL; NULL if the handler checks them */
    unsigned traits;
};

extern const struct route routes[];
extern const size_t route_count;

struct route_match {
    const struct route *route;
    int64_t id;
    char name[128];
    char allowed[64]; /* the methods that the path has */
};

bool route_find(const char *method, const char *path, struct route_match *match,
                struct error *error);

handler get_web_file, get_openapi, get_metrics, get_report, get_winners;
handler get_health, get_devices;
handler get_ops, get_kernels, get_suites;
handler put_entry, post_data, get_entry, delete_entry;
handler post_bench, get_jobs, get_job, delete_job, post_step, get_trials;
handler get_changes, get_export, post_import, get_provenance;
handler get_best, get_source, get_history, get_misses;

/* Sets the reply to the job of the request's id, with its results. */
handler reply_with_job;

/* Asks the upstream, if there is one, after a look-up found no exact winner. If this returns true,
 * the handler must return true with no body, and is called again when the upstream has answered. */
bool reply_after_upstream(const struct http_request *request, struct http_reply *reply);
