#include "clients/cli/run/tool.h"

#include <poll.h>
#include <stdint.h>
#include <string.h>

#include "clients/cli/interrupt.h"
#include "tuner/base/clock.h"
#include "tuner/base/text.h"

enum { LOOK_EVERY_MS = 200, TIMEOUT_S = 300 };

bool tool_run(const struct process_options *options, struct error *error)
{
    struct process_options unlimited = *options;
    struct process process;
    char output[600], end[64];
    unlimited.file_bytes = SIZE_MAX;
    if (!process_start(&process, &unlimited, error))
        return false;
    double end_s = clock_monotonic_s() + TIMEOUT_S;
    struct pollfd exited = {.fd = process.exit_fd, .events = POLLIN};
    while (poll(&exited, 1, LOOK_EVERY_MS) <= 0 && interrupt_level() == 0 &&
           clock_monotonic_s() < end_s)
        continue;
    process_output_head(&process, output, sizeof output);
    int status = process_end(&process);
    process_describe_end(status, end, sizeof end);
    return status == 0 || fail(error, ERROR_SYSTEM, NULL, "%s %s: %s", basename(options->argv[0]),
                               end, text_trim(output));
}
