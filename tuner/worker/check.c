#include "tuner/worker/check.h"

#include <sys/param.h>

#include "tuner/worker/reference.h"

bool check_prepare(struct workspace *workspace, const struct workload *workload, int round,
                   struct error *error)
{
    bool is_in_place = workspace->is_filled && workload_equal(&workspace->workload, workload) &&
                       workspace->round == MIN(round, workspace->op->exact_rounds) &&
                       workspace_can_reset(workspace);
    if (memcmp((const char *)&workspace->workload, (const char *)workload,
               offsetof(struct workload, position)) != 0)
        workspace->reference.has_run = false;
    workspace->returned_hash = 0;
    if (!is_in_place && !workspace_fill(workspace, workload, round, error))
        return false;
    if (!workspace->op->check && !workspace->reference.has_run && !reference_run(workspace, error))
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

bool check_verify(struct workspace *workspace, bool each_element, struct error *error)
{
    ptrdiff_t offset = 0;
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
