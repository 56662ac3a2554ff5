/* /jobs/ID/report. */
#include "daemon/report/report.h"

#include <inttypes.h>

#include "daemon/http/route.h"

bool get_report(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    struct report *report = report_open(request->service->node, request->catalog, request->id,
                                        request->query, request->stop, error);
    if (!report)
        return false;
    reply->stream = (struct http_stream){report_write_piece, report_close, report};
    reply->type = report->format->type;
    text_format(reply->file_name, sizeof reply->file_name, "hone-job-%" PRId64 ".%s", request->id,
                report->format->extension);
    return true;
}
