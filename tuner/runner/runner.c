#include "tuner/runner/runner.h"

#include <stdarg.h>

const char *const trial_status_names[TRIAL_STATUS_COUNT + 1] = {
    [TRIAL_OK] = "ok",
    [TRIAL_WRONG] = "wrong",
    [TRIAL_COMPILE_ERROR] = "compile_error",
    [TRIAL_LAUNCH_ERROR] = "launch_error",
    [TRIAL_CRASH] = "crash",
    [TRIAL_TIMEOUT] = "timeout",
    [TRIAL_SKIPPED] = "skipped",
};

void verdict_pass(struct verdict *verdict)
{
    verdict->status = TRIAL_OK;
    verdict->slow_call_s = 0;
    verdict->message[0] = '\0';
}

void verdict_set(struct verdict *verdict, enum trial_status status, const char *format, ...)
{
    verdict->status = status;
    verdict->slow_call_s = 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(verdict->message, sizeof verdict->message, format, arguments);
    va_end(arguments);
}

void verdict_cut(struct verdict *verdict, const struct deadline *deadline)
{
    verdict_set(verdict, TRIAL_SKIPPED, "%s",
                deadline_cancelled(deadline) ? "the job was cancelled"
                                             : "cut by the time budget: raise budget_s to try it");
}
