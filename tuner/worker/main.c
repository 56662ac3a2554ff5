/* hone-worker BACKEND [ARGUMENT]...: the process in which kernels run. honed starts it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tuner/base/process.h"
#include "tuner/worker/backend.h"
#include "tuner/worker/libraries.h"
#include "tuner/worker/pool.h"
#include "tuner/worker/reference.h"

static const struct backend *const backends[] = {&cpu_backend, &cuda_backend};

#ifdef __SANITIZE_ADDRESS__
/* A confined process cannot be searched for leaks, and the attempt would hide a kernel's `exit`. */
int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void)
{
    return 1;
}
#endif

struct session {
    const struct backend *backend;
    void *state;
    struct workspace workspaces[WORKSPACE_COUNT];
};

static enum worker_answer run(struct session *session, struct worker_request *request,
                              struct worker_reply *reply, struct error *error);

static bool run_reference(struct session *session, const struct worker_request *request,
                          struct error *error)
{
    struct worker_request call = {VERB_CALL, request->workspace, .run.batch.calls = 1};
    if (request->prepare.workload.standard == STANDARD_ON_DEVICE) {
        call.run.invocation = request->prepare.reference;
        if (run(session, &call, &(struct worker_reply){0}, error) != ANSWER_DONE) {
            error->code = ERROR_SYSTEM;
            return fail_at(error, "the default config, which stands in for a reference, failed");
        }
    }
    return reference_run(&session->workspaces[request->workspace], error);
}

/* Makes the workspace ready for a call that will be checked. It fails with ERROR_INVALID if the
 * reference has no proper result for these inputs. */
static bool prepare(struct session *session, const struct worker_request *request,
                    struct error *error)
{
    struct workspace *workspace = &session->workspaces[request->workspace];
    const struct workload *workload = &request->prepare.workload;
    int round = request->prepare.round;
    bool is_in_place = workspace->is_filled && workload_equal(&workspace->workload, workload) &&
                       workspace->round == MIN(round, workspace->op->exact_rounds) &&
                       workspace_can_reset(workspace);
    if (memcmp((const char *)&workspace->workload, (const char *)workload,
               offsetof(struct workload, position)) != 0)
        workspace->reference.has_run = false;
    workspace->returned_hash = 0;
    if (!is_in_place && !workspace_fill(workspace, workload, round, error))
        return false;
    if (!workspace->op->check && !workspace->reference.has_run &&
        !run_reference(session, request, error))
        return workspace->is_filled = false;
    if (is_in_place || !workspace->op->check)
        workspace_reset(workspace);
    return true;
}

static bool results_are_right(struct workspace *workspace, bool each_element, struct error *error)
{
    if (!workspace->op->check)
        return reference_compare(workspace, each_element, error);
    char message[CHECK_MESSAGE_BYTES] = "the op's check failed";
    return workspace->op->check(workspace->values, workspace->round, workspace->workload.seed,
                                message) ||
           fail(error, ERROR_INVALID, NULL, "%.*s", CHECK_MESSAGE_BYTES, message);
}

/* Verifies the outputs of the calls since then. An error with the code ERROR_INVALID blames the
 * kernel, and any other the machine. */
static bool verify(struct workspace *workspace, bool each_element, struct error *error)
{
    ptrdiff_t offset = 0;
    if (!workspace->op)
        return fail(error, ERROR_SYSTEM, NULL, "no call has been prepared");
    if (!workspace_is_intact(workspace, error))
        return false;
    if (!buffer_guards_hold(&workspace->work, &offset))
        return fail(error, ERROR_INVALID, NULL,
                    "it wrote out of bounds, to byte %td of work; work_bytes is %zu", offset,
                    workspace->work.bytes);
    if (!results_are_right(workspace, each_element, error))
        return false;
    if (workspace->returned_hash && workspace->returned_hash != workspace_hash_outputs(workspace))
        return fail(error, ERROR_INVALID, NULL,
                    "its outputs changed after it had returned: it must wait for its threads");
    workspace->verified_hash = workspace->returned_hash;
    return true;
}

static enum worker_answer run(struct session *session, struct worker_request *request,
                              struct worker_reply *reply, struct error *error)
{
    struct workspace *workspace = &session->workspaces[request->workspace];
    bool checked = request->verb == VERB_CALL;
    if (!workspace_set_work(workspace, request->run.invocation.work_bytes, checked, error))
        return ANSWER_CANNOT_LAUNCH;
    if (checked && !workspace_can_reset(workspace))
        request->run.batch = (struct batch){.calls = 1};
    enum worker_answer answer =
        session->backend->run(session->state, request, workspace, reply, error);
    /* After a failure, a device's copy of the buffers may be made again from outputs that are not
     * blank. */
    workspace->is_filled &= answer == ANSWER_DONE;
    return answer;
}

static enum worker_answer serve(struct session *session, struct worker_request *request,
                                struct worker_reply *reply, struct error *error)
{
    struct workspace *workspace = &session->workspaces[request->workspace];
    switch (request->verb) {
    case VERB_PREPARE:
        pool_reset(pool_size());
        if (!prepare(session, request, error))
            return error->code == ERROR_INVALID ? ANSWER_UNSUITED : ANSWER_FAULT;
        reply->round = workspace->round;
        return ANSWER_DONE;
    case VERB_VERIFY:
        pool_reset(pool_size());
        if (!verify(workspace, request->verify.each_element, error))
            return error->code == ERROR_INVALID ? ANSWER_WRONG : ANSWER_FAULT;
        reply->wrote_all = request->verify.tell_if_all_written && workspace_is_written(workspace);
        return ANSWER_DONE;
    case VERB_TRIM:
        for (size_t i = 0; i < WORKSPACE_COUNT; i++)
            workspace_trim(&session->workspaces[i]);
        if (session->backend->trim)
            session->backend->trim(session->state);
        return ANSWER_DONE;
    default:
        return run(session, request, reply, error);
    }
}

static bool answer_with(struct worker_reply *reply, enum worker_answer answer,
                        const struct error *error)
{
    reply->answer = answer;
    if (answer != ANSWER_DONE)
        text_copy(reply->message, sizeof reply->message, error->message);
    return TEMP_FAILURE_RETRY(send(PROCESS_CHANNEL_FD, reply, sizeof *reply, MSG_NOSIGNAL)) > 0;
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], LIBRARIES_COMMAND) == 0) {
        libraries_report(argv[2]);
        _exit(0);
    }
    struct session session = {0};
    for (size_t i = 0; argc > 1 && i < LENGTH(backends); i++)
        if (strcmp(backends[i]->name, argv[1]) == 0)
            session.backend = backends[i];
    if (!session.backend) {
        fputs("hone-worker is started by honed, and is not for use on its own\n", stderr);
        return 2;
    }
    struct error error;
    session.state = session.backend->open(argv + 2, &error);
    struct worker_reply reply = {0};
    bool connected = answer_with(&reply, session.state ? ANSWER_DONE : ANSWER_FAULT, &error);
    struct worker_request request;
    while (session.state && connected &&
           TEMP_FAILURE_RETRY(recv(PROCESS_CHANNEL_FD, &request, sizeof request, 0)) ==
               sizeof request) {
        memset(&reply, 0, sizeof reply);
        connected = answer_with(&reply, serve(&session, &request, &reply, &error), &error);
    }
    _exit(0); /* The destructors of users' code are not run. */
}
