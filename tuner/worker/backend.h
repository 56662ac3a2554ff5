/* A back end loads, calls and times a candidate on one kind of device. It does not fill or check
 * the arguments: main.c does. To add one, give it a row there. */
#pragma once

#include "tuner/worker/workspace.h"

struct backend {
    const char *name;
    /* `arguments` are what the daemon's side of the device put on the worker's command line. The
     * state that it returns lasts as long as the process. */
    void *(*open)(char *const *arguments, struct error *error);
    /* Runs the request's batch on the workspace's arguments, and puts what it measured in the
     * reply. After VERB_CALL, the buffers and their guards must hold what the last call left. */
    enum worker_answer (*run)(void *state, const struct worker_request *request,
                              struct workspace *workspace, struct worker_reply *reply,
                              struct error *error);
    /* Gives large buffers back. May be NULL. */
    void (*trim)(void *state);
};

extern const struct backend cpu_backend, cuda_backend;
