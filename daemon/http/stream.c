#include "daemon/http/stream.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/core/log.h"

enum { BLOCK_BYTES = 32 << 10 };

struct flow {
    struct http_stream stream;
    char *piece;
    size_t length, sent;
    bool is_last;
};

static bool take_piece(struct flow *flow, struct error *error)
{
    free(flow->piece);
    flow->piece = NULL;
    flow->sent = 0;
    FILE *out = allocated(text_stream_open(&flow->piece, &flow->length), error);
    if (!out)
        return false;
    bool ok = flow->stream.write_piece(flow->stream.state, out, &flow->is_last, error);
    return (text_stream_close(out, &flow->piece) || fail_memory(error)) && ok;
}

static ssize_t read_block(void *context, uint64_t position, char *block, size_t size)
{
    (void)position;
    struct flow *flow = context;
    while (flow->sent == flow->length) {
        struct error error;
        if (flow->is_last)
            return MHD_CONTENT_READER_END_OF_STREAM;
        if (!take_piece(flow, &error)) {
            log_line("a reply was cut short: %s", error.message);
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
    }
    size = MIN(size, flow->length - flow->sent);
    memcpy(block, flow->piece + flow->sent, size);
    flow->sent += size;
    return (ssize_t)size;
}

static void close_flow(void *context)
{
    struct flow *flow = context;
    flow->stream.close(flow->stream.state);
    free(flow->piece);
    free(flow);
}

struct MHD_Response *stream_response(struct http_stream stream)
{
    struct flow *flow = calloc(1, sizeof *flow);
    if (!flow) {
        stream.close(stream.state);
        return NULL;
    }
    flow->stream = stream;
    struct MHD_Response *response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES,
                                                                      read_block, flow, close_flow);
    if (!response)
        close_flow(flow);
    return response;
}
